//! The ordinary planners, run on a plan's estate at one moment.

use std::collections::BTreeSet;

use driftless_engine::{Engine, Job, Policy, Session};
use driftless_ledger::Waiver;
use driftless_reconcile::{
    Clock, Finding, Intent, Kind, Outcome, ReasonCode, Retry, Scope, Status, Targets,
};
use itertools::Itertools;

use crate::estate::Mapped;

/// A resource of the estate: its scope, and the name that findings know it by.
pub type Located = (Scope, String);

/// A finding about something that the workspace has a part in.
#[derive(Clone)]
pub struct Verdict {
    /// As in [`Origin::key`](crate::estate::Origin::key).
    pub key: String,
    pub about: Located,
    pub finding: Finding,
}

#[derive(Default)]
pub struct Verdicts {
    pub all: Vec<Verdict>,
    pub warnings: BTreeSet<String>,
    /// The entries that match something.
    pub matched: BTreeSet<(Kind, String)>,
}

pub async fn of(mapped: &Mapped<'_>, policy: &Policy, home: &Scope, clock: Clock) -> Verdicts {
    let estate = &mapped.estate;
    let engine = Engine::new(policy.clone()).waiving(Waiver::Limits).with_dns(estate.clone());
    let engine = engine.with_network(estate.clone()).with_rds(estate.clone());
    let session = Session { home, intent: Intent::Plan, clock, retry: &Retry::until(None) };
    let scopes = mapped.scopes().into_iter().filter(|scope| is_governed(policy, scope));
    let mut verdicts = Verdicts::default();
    for (scope, &kind) in scopes.cartesian_product(engine.kinds()) {
        let job = Job { kind, scope: scope.clone() };
        let Outcome { findings, warnings, matched, .. } =
            engine.run(session, &job, &Targets::whole_scope()).await;
        verdicts.all.extend(findings.into_iter().filter_map(|it| locate(mapped, home, it)));
        // What DNS warns of is about zones and instances, most of which a plan lacks.
        verdicts.warnings.extend(warnings.into_iter().filter(|_| kind != Kind::Dns));
        verdicts.matched.extend(matched.into_iter().filter(|(kind, _)| *kind != Kind::Dns));
    }
    verdicts
}

pub fn is_governed(policy: &Policy, scope: &Scope) -> bool {
    policy.settings.scopes.as_ref().is_none_or(|scopes| scopes.contains(scope))
}

/// `None` for what is no business of the workspace, such as a group that only the policy has.
fn locate(mapped: &Mapped<'_>, home: &Scope, finding: Finding) -> Option<Verdict> {
    let about = match (finding.kind, &finding.reason_code) {
        // A conflict is about the record that is in the way, whoever wants its place.
        (Kind::Dns, Some(ReasonCode::Part(record))) if finding.status == Status::Conflict => {
            (home.clone(), record.clone())
        }
        (Kind::Dns, _) => (home.clone(), finding.resource.clone()),
        _ => (finding.scope.clone(), finding.resource.clone()),
    };
    let about = mapped
        .aliases
        .get(&about)
        .filter(|_| !mapped.origins.contains_key(&about))
        .unwrap_or(&about)
        .clone();
    let key = match mapped.origins.get(&about) {
        Some(origin) => origin.key.clone(),
        None => mapped.deleted.get(&about)?.address.clone(),
    };
    Some(Verdict { key, about, finding })
}
