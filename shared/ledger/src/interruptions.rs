//! Spot's warnings. The instance goes on running, so only this keeps a sweep from restoring its name.

use std::time::Duration;

use driftless_reconcile::{CloudResult, Interruptions, Scope};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Key, Ledger, format::Item};

/// A warning comes two minutes ahead. An instance that outlives it by this much has been spared.
const HOLDS_FOR: Duration = Duration::from_mins(10);

#[derive(Serialize, Deserialize)]
struct Warning {
    at: Timestamp,
}

impl Item for Warning {}

impl Ledger<'_> {
    /// Remembers that AWS warned `at` that time of the resource's interruption.
    pub async fn note_interruption(
        self,
        scope: &Scope,
        resource: &str,
        at: Option<Timestamp>,
    ) -> CloudResult<()> {
        let at = at.map_or(self.now(), |at| at.min(self.now()));
        match at.checked_add(HOLDS_FOR).ok().filter(|end| self.now() < *end) {
            Some(end) => self.put(key(scope, resource), &Warning { at }, Some(end)).await,
            None => Ok(()),
        }
    }

    pub(crate) async fn interruptions(self, scope: &Scope) -> CloudResult<Interruptions> {
        let mut all = Interruptions::new();
        for row in self.rows(&key(scope, "")).await? {
            let stored = self.tolerate(self.open::<Warning>(&row).await)?;
            all.extend(stored.and_then(|it| it.item).map(|it| (row.key.sort, it.at)));
        }
        Ok(all)
    }
}

fn key(scope: &Scope, resource: &str) -> Key {
    Key::new(format!("interruptions#{scope}"), resource)
}
