//! Databases and their snapshots, as one kind.

use std::rc::Rc;

use async_trait::async_trait;
use driftless_policy::Entry;
use driftless_reconcile::{
    Aftermath, Audit, CloudResult, Explanation, Interrupted, Kind, Outcome, Reconciler, Run,
    Targets,
};

use crate::{Databases, RdsEntry, RdsPort, SnapshotId, snapshots::Snapshots};

pub struct Rds {
    databases: Databases,
    snapshots: Snapshots,
}

impl Rds {
    pub fn new(port: Rc<dyn RdsPort>, entries: Vec<Entry<RdsEntry>>) -> Self {
        let snapshots = Snapshots::new(port.clone(), &entries);
        Self { databases: Databases::new(port, entries), snapshots }
    }
}

fn is_snapshot(name: &str) -> bool {
    name.parse::<SnapshotId>().is_ok()
}

#[async_trait(?Send)]
impl Reconciler for Rds {
    fn kind(&self) -> Kind {
        Kind::Rds
    }

    /// Snapshots go first, as a public one is a leak that is under way.
    async fn reconcile(&self, run: &Run<'_>, targets: &Targets) -> Outcome {
        let part = |of_snapshots| {
            let mut part = targets.clone();
            part.hints.retain(|name, _| is_snapshot(name) == of_snapshots);
            part
        };
        let mut outcome = self.snapshots.reconcile(run, &part(true)).await;
        let of_databases = self.databases.reconcile(run, &part(false)).await;
        // Both read the databases, and one failure is one finding.
        if let (Some(error), Some(_)) = (&of_databases.unread, &outcome.unread) {
            outcome.findings.retain(|it| it.resource != run.scope.to_string());
            outcome.note_unread(error);
        }
        outcome.absorb(of_databases);
        outcome
    }

    async fn explain(&self, run: &Run<'_>, words: &str) -> CloudResult<Vec<Explanation>> {
        match self.databases.explain(run, words).await? {
            found if found.is_empty() => self.snapshots.explain(run, words).await,
            found => Ok(found),
        }
    }

    async fn audit(&self, run: &Run<'_>) -> Audit {
        let mut audit = self.databases.audit(run).await;
        audit.absorb(self.snapshots.audit(run).await);
        audit
    }

    async fn aftermath(
        &self,
        run: &Run<'_>,
        repairs: &[Interrupted],
    ) -> CloudResult<Vec<Aftermath>> {
        let is_of_snapshot = |repair: &Interrupted| is_snapshot(&repair.before.resource);
        let (of_snapshots, others): (Vec<_>, Vec<_>) =
            repairs.iter().cloned().partition(is_of_snapshot);
        let mut of_snapshots = self.snapshots.aftermath(run, &of_snapshots).await?.into_iter();
        let mut others = self.databases.aftermath(run, &others).await?.into_iter();
        let next = |it| if is_of_snapshot(it) { of_snapshots.next() } else { others.next() };
        Ok(repairs.iter().filter_map(next).collect())
    }
}
