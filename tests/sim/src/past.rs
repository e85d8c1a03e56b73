//! What EC2, Auto Scaling and RDS held at an earlier time, which is what a stale read gives.
//!
//! Route 53 lists a change as soon as it is accepted, and the ledger's reads are consistent.

use std::{cell::RefCell, collections::BTreeMap};

use driftless_dns::model::{Instance, InstanceId};
use driftless_network::{Acl, Group, RawRule};
use driftless_rds::Database;

use crate::Cloud;

pub struct Past {
    instances: RefCell<BTreeMap<InstanceId, Instance>>,
    members: RefCell<BTreeMap<InstanceId, String>>,
    acls: RefCell<BTreeMap<String, Acl>>,
    groups: RefCell<BTreeMap<String, Group>>,
    rules: RefCell<Vec<RawRule>>,
    databases: RefCell<BTreeMap<String, Database>>,
}

impl Past {
    pub fn of(cloud: &Cloud) -> Self {
        Self {
            instances: cloud.instances.all.clone(),
            members: cloud.instances.members.clone(),
            acls: cloud.acls.acls.clone(),
            groups: cloud.groups.groups.clone(),
            rules: cloud.groups.rules.clone(),
            databases: cloud.rds.databases.clone(),
        }
    }

    /// Runs `read` on the cloud as it was.
    pub(crate) fn revisit<T>(&self, cloud: &Cloud, read: impl FnOnce() -> T) -> T {
        self.swap(cloud);
        let answer = read();
        self.swap(cloud);
        answer
    }

    fn swap(&self, cloud: &Cloud) {
        self.instances.swap(&cloud.instances.all);
        self.members.swap(&cloud.instances.members);
        self.acls.swap(&cloud.acls.acls);
        self.groups.swap(&cloud.groups.groups);
        self.rules.swap(&cloud.groups.rules);
        self.databases.swap(&cloud.rds.databases);
    }
}
