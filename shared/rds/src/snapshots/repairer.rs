//! Joins the planner to the port.

use std::{collections::BTreeMap, rc::Rc, slice, time::Duration};

use async_trait::async_trait;
use driftless_policy::Entry;
use driftless_reconcile::{
    Applicability, CloudResult, Fault, Judgement, Kind, Lag, Plan, Repairer, Run, Tags, Targets,
};
use serde_json::json;

use super::{
    PUBLIC, SnapshotId,
    planner::{Subject, plan},
};
use crate::{Class, DatabaseId, RdsEntry, RdsPort, listing};

pub(crate) struct Snapshots {
    port: Rc<dyn RdsPort>,
    entries: Vec<Entry<RdsEntry>>,
}

impl Snapshots {
    pub fn new(port: Rc<dyn RdsPort>, entries: &[Entry<RdsEntry>]) -> Self {
        let own = entries.iter().filter(|entry| !entry.body.snapshots.is_empty());
        Self { port, entries: own.cloned().collect() }
    }

    async fn read_sharing(&self, run: &Run<'_>, subject: &mut Subject) {
        let id = &subject.snapshot.id;
        subject.is_public = Some(run.retry.call(|| self.port.is_public(run.scope, id)).await);
        subject.read_at = run.clock.now();
    }
}

#[async_trait(?Send)]
impl Repairer for Snapshots {
    const KIND: Kind = Kind::Rds;
    const LAG: Lag = Lag::Long(Duration::from_mins(5));
    type Resource = Subject;
    type Edit = bool;

    fn name_of(&self, subject: &Subject) -> String {
        subject.snapshot.id.to_string()
    }

    fn display_name(&self, subject: &Subject) -> Option<String> {
        Some(subject.snapshot.id.identifier.clone())
    }

    fn tags_of<'r>(&self, subject: &'r Subject) -> Option<&'r Tags> {
        Some(&subject.snapshot.tags)
    }

    fn applicability(&self, subject: &Subject) -> Vec<Applicability> {
        let relation = |it: &RdsEntry| it.selector.relation(&subject.seen(), subject.read_at);
        self.entries.iter().map(|it| Applicability::new(&it.source, relation(&it.body))).collect()
    }

    fn snapshot(&self, subject: &Subject) -> serde_json::Value {
        let is_public = subject.is_public.iter().flatten();
        is_public.map(|is_public| (PUBLIC, json!(is_public))).collect()
    }

    fn marks(&self, subject: &Subject) -> Vec<String> {
        subject.seen().marks(&self.entries)
    }

    async fn list(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Subject>> {
        let names_one = targets.hints.keys().any(|name| name.parse::<SnapshotId>().is_ok());
        if self.entries.is_empty() || !(targets.whole_scope || names_one) {
            return Ok(Vec::new());
        }
        let mut all = Vec::new();
        for class in [Class::Cluster, Class::Instance] {
            all.extend(run.retry.call(|| self.port.snapshots(run.scope, class)).await?);
        }
        all.retain(|snapshot| targets.covers(&snapshot.id.to_string()));
        all.sort_by(|one, other| one.id.cmp(&other.id));
        let databases =
            if all.is_empty() { vec![] } else { listing::read(&*self.port, run).await? };
        let databases: BTreeMap<_, _> = databases.iter().map(|it| (&it.database.id, it)).collect();
        let subjects = all.into_iter().map(|snapshot| {
            let source = databases.get(&DatabaseId::new(snapshot.id.class, &snapshot.source));
            Subject::new(run.scope, snapshot, source.copied(), run.clock.now())
        });
        Ok(subjects.collect())
    }

    /// One call for each, so the deadline may end a part. Any other failure is one snapshot's.
    async fn read_details(&self, run: &Run<'_>, subjects: &mut [Subject]) -> CloudResult<()> {
        for subject in subjects.iter_mut().filter(|it| it.is_public.is_none()) {
            let asks = |Entry { body, .. }: &Entry<RdsEntry>| {
                body.snapshots.is_public.is_some() && body.selector.selects(&subject.seen())
            };
            if self.entries.iter().any(asks) {
                self.read_sharing(run, subject).await;
            }
            match &subject.is_public {
                Some(Err(error)) if error.fault == Fault::NotFound => {
                    subject.is_public = Some(Ok(false));
                }
                Some(Err(error)) if error.fault.is_temporary() => return Err(error.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Subject>> {
        let mut subjects = self.list(run, targets).await?;
        self.read_details(run, &mut subjects).await?;
        Ok(subjects)
    }

    async fn refresh(&self, run: &Run<'_>, subject: &Subject) -> CloudResult<Option<Subject>> {
        let mut fresh = subject.clone();
        self.read_sharing(run, &mut fresh).await;
        match fresh.is_public.clone() {
            Some(Err(error)) if error.fault == Fault::NotFound => Ok(None),
            Some(Err(error)) => Err(error),
            _ => Ok(Some(fresh)),
        }
    }

    fn plan(&self, subject: &Subject) -> Plan<bool> {
        plan(&self.entries, subject)
    }

    fn judge(&self, subject: &Subject, _: &Plan<bool>) -> Vec<Judgement> {
        let alone = |entry| plan(slice::from_ref(entry), subject).items;
        subject.seen().judge(&self.entries, |_| false, alone)
    }

    async fn write(
        &self,
        run: &Run<'_>,
        subject: &mut Subject,
        edits: &[&bool],
    ) -> CloudResult<()> {
        for &&is_public in edits {
            let id = &subject.snapshot.id;
            run.retry.write(&[], || self.port.set_public(run.scope, id, is_public)).await?;
        }
        Ok(())
    }
}
