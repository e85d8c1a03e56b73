//! Manual snapshots. An encrypted one cannot be made public.

use driftless_rds::{DbSnapshot, SnapshotId};

use super::{Rds, VPC};
use crate::refusal::{Answer, Refusal, refuse};

impl Rds {
    /// Adds `snapshot:NAME` or `cluster-snapshot:NAME`, unencrypted, of the database `source`.
    pub fn add_snapshot(&self, name: &str, source: &str, is_public: bool) {
        let mut snapshot = DbSnapshot::new(name.parse().unwrap(), source, "mysql");
        (snapshot.vpc, snapshot.is_encrypted) = (Some(VPC.into()), Some(false));
        self.snapshots.borrow_mut().insert(name.into(), (snapshot, is_public));
    }

    pub fn edit_snapshot(&self, name: &str, change: impl FnOnce(&mut DbSnapshot)) {
        change(&mut self.snapshots.borrow_mut().get_mut(name).unwrap().0);
    }

    pub fn is_public(&self, name: &str) -> bool {
        self.snapshots.borrow()[name].1
    }

    pub(super) fn sharing(&self, id: &SnapshotId) -> Answer<bool> {
        let missing = || Refusal::reply(404, "DBSnapshotNotFound", format!("{id} not found"));
        self.snapshots.borrow().get(&id.to_string()).map(|it| it.1).ok_or_else(missing)
    }

    pub(super) fn share(&self, id: &SnapshotId, is_public: bool) -> Answer<()> {
        self.sharing(id)?;
        let mut snapshots = self.snapshots.borrow_mut();
        let (snapshot, live) = snapshots.get_mut(&id.to_string()).unwrap();
        if is_public && snapshot.is_encrypted == Some(true) {
            return refuse("InvalidParameterValue", "an encrypted snapshot cannot be public");
        }
        *live = is_public;
        Ok(())
    }
}
