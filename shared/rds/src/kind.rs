//! Undo, import and look-up of databases and their snapshots.

use std::rc::Rc;

use async_trait::async_trait;
use driftless_kind::{
    AwsKind, Obstacle,
    import::{Draft, Drafts, Importer, describe},
    look_up::{Found, Name},
    undo::{PastRepair, UndoPlan},
};
use driftless_policy::Entry;
use driftless_reconcile::{CloudResult, Fault, Kind, Repairer, Run};
use serde_json::{Map, Value, json};

use crate::{DatabaseId, Databases, RdsEntry, RdsPort, Setting, SnapshotId, Subject, undo};

pub struct RdsKind(pub Rc<dyn RdsPort>);

#[async_trait(?Send)]
impl AwsKind for RdsKind {
    fn kind(&self) -> Kind {
        Kind::Rds
    }

    async fn undo(&self, _: &Run<'_>, repair: PastRepair) -> Result<UndoPlan, Obstacle> {
        Ok(undo::plan(self.0.clone(), repair)?)
    }

    async fn import(&self, run: &Run<'_>, criteria: Value) -> Result<Drafts, Obstacle> {
        describe(self, run, criteria).await
    }

    fn spell(&self, text: &str) -> Result<Option<String>, String> {
        Ok(text.parse::<SnapshotId>().ok().map(|id| id.to_string()))
    }

    async fn look_up(&self, run: &Run<'_>, name: &Name) -> CloudResult<Found> {
        let Run { scope, retry, .. } = run;
        let found = match (name, name.to_string().parse::<SnapshotId>()) {
            (Name::Id(id), _) => {
                let id = DatabaseId::from(id);
                retry.call(|| self.0.database(scope, &id)).await.map(|it| Found::Tagged(it.tags))
            }
            (_, Ok(id)) => {
                let read = retry.call(|| self.0.is_public(scope, &id)).await;
                read.map(|_| Found::Untaggable { warning: None })
            }
            _ => Ok(Found::Nothing),
        };
        match found {
            Err(error) if error.fault == Fault::NotFound => Ok(Found::Nothing),
            found => found,
        }
    }
}

impl Importer for RdsKind {
    type Entry = RdsEntry;
    type Repairer = Databases;

    fn repairer(&self, entries: Vec<Entry<RdsEntry>>) -> Databases {
        Databases::new(self.0.clone(), entries).importing()
    }

    fn any_field(&self) -> (&'static str, Value) {
        (Setting::DeletionProtection.row().key, json!(true))
    }

    /// Its settings, and the parameters that someone has set.
    fn draft(&self, databases: &Databases, subject: &Subject) -> Draft {
        let mut draft =
            Draft::new(Kind::Rds, databases.name_of(subject), None, &subject.database.tags);
        for (key, value) in databases.snapshot(subject).as_object().into_iter().flatten() {
            draft.take::<RdsEntry>(key, value.clone());
        }
        let all = subject.parameters.all().into_iter().flatten();
        let set = all.filter(|(_, it)| it.is_set_by_user && it.value.is_some());
        let set: Map<_, _> = set.map(|(name, it)| (name.clone(), it.written())).collect();
        match &subject.parameters.values {
            Some(Err(error)) => draft.give_up("parameters", &error.to_string()),
            _ if set.is_empty() => {}
            _ => draft.take::<RdsEntry>("parameters", set.into()),
        }
        draft
    }
}
