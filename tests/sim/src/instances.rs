//! EC2 instances.
//!
//! As in AWS, a stopped instance loses its public address, and an ended one loses every address
//! and its tags. A listing is one call, however long it is. Auto Scaling lists warm members too,
//! ignores ids that it does not know, and takes 50 at most.

use std::{cell::RefCell, collections::BTreeMap, net::Ipv4Addr};

use driftless_dns::model::{GROUP_TAG, Instance, InstanceId, Lifecycle, Membership};
use jiff::Timestamp;

use crate::refusal::{Answer, refuse};

#[derive(Clone, Default)]
pub struct Instances {
    pub(crate) all: RefCell<BTreeMap<InstanceId, Instance>>,
    /// The `LifecycleState` of each instance that Auto Scaling lists.
    pub(crate) members: RefCell<BTreeMap<InstanceId, String>>,
    /// Each network interface, and the instance that has it.
    pub interfaces: RefCell<BTreeMap<String, InstanceId>>,
}

impl Instances {
    /// A running instance in `vpc-1`, younger than all before it.
    pub fn launch(&self, id: &str, private_ip: &str, tags: &[(&str, &str)]) {
        let address: Ipv4Addr = private_ip.parse().unwrap();
        let mut all = self.all.borrow_mut();
        let instance = Instance {
            id: id.parse().unwrap(),
            lifecycle: Lifecycle::Running,
            launched: Timestamp::from_second(all.len().try_into().unwrap()).ok(),
            vpc: "vpc-1".parse().ok(),
            availability_zone: Some("us-east-1a".into()),
            private_ip: Some(address),
            public_ip: None,
            ipv6: None,
            private_host_name: Some(format!("ip-{}.ec2.internal", private_ip.replace('.', "-"))),
            public_host_name: None,
            tags: tags.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        };
        all.insert(instance.id.clone(), instance);
    }

    pub fn edit(&self, id: &str, edit: impl FnOnce(&mut Instance)) {
        edit(self.all.borrow_mut().get_mut(&id.parse().unwrap()).unwrap());
    }

    pub fn tag(&self, id: &str, key: &str, value: &str) {
        self.edit(id, |instance| drop(instance.tags.insert(key.into(), value.into())));
    }

    /// Makes it a member of an Auto Scaling group, in a `LifecycleState` such as `Pending:Wait`.
    pub fn set_member(&self, id: &str, state: &str) {
        self.tag(id, GROUP_TAG, "fleet");
        self.members.borrow_mut().insert(id.parse().unwrap(), state.into());
    }

    pub fn set_public_ip(&self, id: &str, address: &str) {
        self.edit(id, |instance| {
            instance.public_ip = Some(address.parse().unwrap());
            instance.public_host_name =
                Some(format!("ec2-{}.amazonaws.com", address.replace('.', "-")));
        });
    }

    pub fn stop(&self, id: &str) {
        self.edit(id, |instance| {
            instance.lifecycle = Lifecycle::Stopped;
            (instance.public_ip, instance.public_host_name) = (None, None);
        });
    }

    pub fn start(&self, id: &str) {
        self.edit(id, |instance| instance.lifecycle = Lifecycle::Running);
    }

    pub fn terminate(&self, id: &str) {
        self.stop(id);
        self.members.borrow_mut().remove(&id.parse().unwrap());
        self.edit(id, |instance| {
            instance.lifecycle = Lifecycle::Ended;
            (instance.vpc, instance.private_ip, instance.ipv6) = (None, None, None);
            instance.tags.clear();
        });
    }

    /// Makes EC2 stop listing it.
    pub fn forget(&self, id: &str) {
        self.all.borrow_mut().remove(&id.parse().unwrap());
    }

    pub(crate) fn list_members(
        &self,
        ids: &[InstanceId],
    ) -> Answer<BTreeMap<InstanceId, Membership>> {
        if ids.len() > 50 {
            return refuse("ValidationError", "more than 50 instance ids");
        }
        let members = self.members.borrow();
        // With no ids it lists every member.
        let listed = members.iter().filter(|(id, _)| ids.is_empty() || ids.contains(id));
        Ok(listed.map(|(id, state)| (id.clone(), Membership::listed(state))).collect())
    }

    pub(crate) fn list(&self, ids: Option<&[InstanceId]>) -> Vec<Instance> {
        let all = self.all.borrow();
        match ids {
            Some(ids) => ids.iter().filter_map(|id| all.get(id)).cloned().collect(),
            None => all.values().cloned().collect(),
        }
    }
}
