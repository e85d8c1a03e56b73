//! The setting of one run: where, when, and with what leave to write.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{Change, Finding, Guard, Kind, Proposal, Refusal, Retry, Scope};

/// Wall-clock time that advances with Tokio's, so that tests can pause it.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    wall: Timestamp,
    monotonic: Instant,
}

impl Clock {
    pub fn system() -> Self {
        Self::starting_at(Timestamp::now())
    }

    pub fn starting_at(wall: Timestamp) -> Self {
        Self { wall, monotonic: Instant::now() }
    }

    pub fn now(&self) -> Timestamp {
        self.wall.checked_add(self.monotonic.elapsed()).unwrap_or(Timestamp::MAX)
    }
}

/// The changes that a person has seen and agreed to.
#[derive(Debug, Default)]
pub struct Approval(BTreeMap<(Kind, Scope, String), Vec<Value>>);

impl Approval {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut approval = Self::default();
        for finding in findings.into_iter().filter(|finding| finding.is_repairable()) {
            let key = (finding.kind, finding.scope.clone(), finding.resource.clone());
            approval.0.entry(key).or_default().extend(finding.changes.iter().map(|c| json!(c)));
        }
        approval
    }

    fn covers(&self, kind: Kind, scope: &Scope, resource: &str, change: &Change) -> bool {
        let approved = self.0.get(&(kind, scope.clone(), resource.to_owned()));
        approved.is_some_and(|changes| changes.contains(&json!(change)))
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Intent<'a> {
    /// Write nothing.
    Plan,
    Apply,
    /// Write only what was approved.
    ApplyApproved(&'a Approval),
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub scope: &'a Scope,
    /// What belongs to no region, such as a fixed DNS record, is handled in one scope only.
    pub is_first_scope: bool,
    pub intent: Intent<'a>,
    pub clock: Clock,
    pub retry: &'a Retry,
    pub guard: &'a dyn Guard,
}

impl Run<'_> {
    pub fn may_write(&self) -> bool {
        !matches!(self.intent, Intent::Plan)
    }

    /// Asks the guard, and then whether a person approved. A snooze or a limit is the truer
    /// reason: what it held was never up for approval.
    pub async fn admit(&self, kind: Kind, proposal: &Proposal<'_>) -> Result<(), Refusal> {
        self.guard.admit(proposal).await?;
        let Intent::ApplyApproved(approval) = self.intent else { return Ok(()) };
        let is_approved = |it: &&Change| approval.covers(kind, self.scope, proposal.resource, it);
        if proposal.changes.iter().all(is_approved) {
            return Ok(());
        }
        self.guard.refund(proposal.removals).await;
        Err(Refusal::Held("it changed after the plan was made; plan again".into()))
    }
}
