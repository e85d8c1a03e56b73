//! RDS instances and clusters.

mod clusters;
mod consent;
mod engines;
mod entries;
mod faults;
mod logs;
mod parameters;
mod safety;
mod settings;
mod slow;
mod snapshots;

use driftless_reconcile::Outcome;

const NO_REQUESTS: [&str; 0] = [];

/// One entry that matches everything.
fn policy(settings: &str) -> String {
    format!("rds: [{{name: all, match: {{all: true}}, {settings}}}]")
}

/// The reason of the only finding that has one.
fn reason(outcome: &Outcome) -> &str {
    let reasons: Vec<_> = outcome.findings.iter().filter_map(|f| f.reason.as_deref()).collect();
    assert_eq!(reasons.len(), 1, "{reasons:?}");
    reasons[0]
}
