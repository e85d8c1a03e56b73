//! Log lines in CloudWatch's embedded metric format. Dashboards and alarms rely on these names.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
};

use driftless_reconcile::{Kind, Outcome, Status, Targets};
use jiff::Timestamp;
use serde_json::{Value, json};
use tracing::info;

use crate::finished::Finished;

/// Logged whatever the level.
pub(crate) const TARGET: &str = "driftless_metrics";
/// CloudWatch drops a line that has more.
const VALUES_PER_METRIC: usize = 100;
/// `essential` keeps only the one metric that an alarm reads, as CloudWatch charges for each.
const MONITORING_VARIABLE: &str = "DRIFTLESS_MONITORING";
const FAILURES: &str = "Failures";
const EVENT_TO_REPAIR: &str = "EventToRepair";

/// The value of the `Stack` dimension, which must not be empty.
pub(crate) fn stack(variable: &dyn Fn(&str) -> Option<String>) -> String {
    let name = ["DRIFTLESS_STACK", "AWS_LAMBDA_FUNCTION_NAME"].into_iter().find_map(variable);
    name.unwrap_or_else(|| "driftless".into())
}

/// Milliseconds from its event until `now`, for each repaired resource that an event named.
pub(crate) fn repair_times(targets: &Targets, outcome: &Outcome, now: Timestamp) -> Vec<u64> {
    let repairs = outcome.findings.iter().filter(|finding| finding.status == Status::Repaired);
    let resources: BTreeSet<_> = repairs.map(|finding| &finding.resource).collect();
    let events = resources.into_iter().filter_map(|name| targets.hints.get(name)?.cause.at);
    // An event's clock can be ahead of ours.
    events.map(|at| now.duration_since(at).as_millis().try_into().unwrap_or(0)).collect()
}

pub(crate) fn of_runs(stack: &str, now: Timestamp, runs: &[Finished<'_>]) {
    let mut by_kind: BTreeMap<Kind, Vec<&Finished<'_>>> = BTreeMap::new();
    for run in runs {
        by_kind.entry(run.job.kind).or_default().push(run);
    }
    for (kind, runs) in by_kind {
        let count = |statuses: &[Status]| {
            let findings = runs.iter().flat_map(|run| &run.outcome.findings);
            json!(findings.filter(|finding| statuses.contains(&finding.status)).count())
        };
        let counts = [
            ("Drift", count(&[Status::Drifted, Status::Conflict])),
            ("Repairs", count(&[Status::Repaired])),
            ("Held", count(&[Status::Held])),
            (FAILURES, count(&[Status::Failed])),
        ];
        emit(stack, Some(kind), now, "Count", &counts);
        let times: Vec<_> = runs.iter().flat_map(|run| &run.repair_times).collect();
        for times in times.chunks(VALUES_PER_METRIC) {
            emit(stack, Some(kind), now, "Milliseconds", &[(EVENT_TO_REPAIR, json!(times))]);
        }
    }
}

/// Of the ledger, the topic or the queue, which no finding shows. CloudWatch adds them to the others.
pub(crate) fn of_own_failures(stack: &str, kind: Option<Kind>, now: Timestamp, failures: usize) {
    if failures > 0 {
        emit(stack, kind, now, "Count", &[(FAILURES, json!(failures))]);
    }
}

pub(crate) fn of_sweep(stack: &str, now: Timestamp) {
    emit(stack, None, now, "Count", &[("Sweeps", json!(1))]);
}

fn emit(stack: &str, kind: Option<Kind>, now: Timestamp, unit: &str, values: &[(&str, Value)]) {
    let is_full = env::var(MONITORING_VARIABLE).ok().is_none_or(|it| it != "essential");
    let mut line = json!({"Stack": stack});
    let mut dimensions = vec![vec!["Stack"]];
    if let Some(kind) = kind {
        line["Kind"] = json!(kind);
        dimensions.extend(is_full.then(|| vec!["Stack", "Kind"]));
    }
    let mut metrics = Vec::new();
    for (name, value) in values {
        line[name] = value.clone();
        metrics.extend((is_full || *name == FAILURES).then(|| json!({"Name": name, "Unit": unit})));
    }
    if metrics.is_empty() {
        return;
    }
    let directive = json!({"Namespace": "Driftless", "Dimensions": dimensions, "Metrics": metrics});
    line["_aws"] = json!({"Timestamp": now.as_millisecond(), "CloudWatchMetrics": [directive]});
    info!(target: TARGET, inline_json = line.to_string(), "metrics");
}
