//! Asks each selected kind for its entries.

use std::rc::Rc;

use driftless_engine::Session;
use driftless_kind::{AwsKind, Obstacle, import::Drafts};
use driftless_network::{AclKind, AclPort, GroupKind, GroupPort};
use driftless_policy::Owner;
use driftless_rds::{RdsKind, RdsPort};
use driftless_reconcile::{Intent, Run};
use itertools::Itertools;

use crate::{ImportError, Imported, Purpose, Selection};

/// Like [`import_among`], with the kinds of these three ports.
pub async fn import<P: AclPort + GroupPort + RdsPort + 'static>(
    port: Rc<P>,
    session: Session<'_>,
    selection: &Selection,
    owner: Option<&Owner>,
) -> Result<Imported, ImportError> {
    let kinds: [Box<dyn AwsKind>; _] = [
        Box::new(AclKind(port.clone())),
        Box::new(GroupKind(port.clone())),
        Box::new(RdsKind(port)),
    ];
    import_among(&kinds, session, selection, owner).await
}

/// Only reads. Any read that fails is an error, since a part would pass for the whole.
pub async fn import_among(
    kinds: &[Box<dyn AwsKind>],
    Session { home, clock, retry, .. }: Session<'_>,
    selection: &Selection,
    owner: Option<&Owner>,
) -> Result<Imported, ImportError> {
    let run = Run { clock, ..Run::new(home, Intent::Plan, retry) };
    let mut imported = Imported::empty(home, std::slice::from_ref(home), Purpose::Policy(owner));
    imported.read(kinds, &run, selection, |_| {}).await?;
    imported.finish(selection)
}

impl Imported {
    /// Adds what `selection` picks in one scope. `edit` sees each kind's drafts first.
    pub async fn read(
        &mut self,
        kinds: &[Box<dyn AwsKind>],
        run: &Run<'_>,
        selection: &Selection,
        edit: impl Fn(&mut Drafts),
    ) -> Result<(), ImportError> {
        for (kind, criteria) in selection.criteria_by_kind()? {
            let Some(importer) = kinds.iter().find(|it| it.kind() == kind) else { continue };
            let mut drafts = importer.import(run, criteria).await.map_err(|it| match it {
                Obstacle::Unread(cause) => ImportError::Unread { kind, cause },
                Obstacle::Impossible(why) => ImportError::Invalid(why),
            })?;
            edit(&mut drafts);
            self.add(run.scope, drafts);
        }
        Ok(())
    }

    /// An error if nothing was read.
    pub fn finish(mut self, selection: &Selection) -> Result<Self, ImportError> {
        let found = self.drafts.iter().map(|draft| draft.id.as_str()).collect_vec();
        if found.is_empty() {
            return Err(ImportError::NothingMatches { scope: self.home, skipped: self.notes });
        }
        let missed = selection.missed_ids(&found);
        self.notes.extend(missed.iter().map(|id| format!("nothing was imported for `{id}`")));
        Ok(self)
    }
}
