//! Controls by name, and `audit`.

mod audit;
mod consent;
mod each;
mod entries;
mod estate;

use std::rc::Rc;

use driftless_audit::Evidence;
use driftless_reconcile::{Compliance, Intent, Outcome, Status::*};
use driftless_sim::{Cloud, home, statuses};
use itertools::Itertools;

/// One entry that matches everything.
fn policy(keys: &str) -> String {
    format!("controls: [{{name: base, match: {{all: true}}, {keys}}}]\n")
}

/// Checks that it writes nothing.
pub async fn audit(cloud: &Rc<Cloud>, policy: &str) -> Evidence {
    let (engine, home) = (cloud.engine(policy), home());
    cloud.calls.take();
    let audits = engine.audit(cloud.session(&home, Intent::Plan)).await;
    assert_eq!(cloud.calls.take_writes(), [""; 0]);
    Evidence::new(engine.policy(), &home, cloud.clock.now(), audits)
}

/// Each as `CONTROL RESOURCE RESULT`.
pub fn results(evidence: &Evidence) -> Vec<String> {
    let line = |it: &driftless_audit::Row| {
        format!("{} {} {}", it.control, it.resource.as_deref().unwrap_or("-"), it.result)
    };
    evidence.results.iter().map(line).collect()
}

fn group_rules(cloud: &Cloud, group: &str) -> Vec<String> {
    crate::guardrails::rules(cloud, group)
}

#[track_caller]
fn assert_says(outcome: &Outcome, part: &str) {
    assert!(
        outcome.findings.iter().flat_map(|it| &it.reason).join("\n").contains(part),
        "{outcome:#?}"
    );
}
