//! The facts about an instance that a name can depend on.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use driftless_policy::{Candidate, VpcId, is_ec2_id};
use driftless_reconcile::{Tags, checked_string};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

checked_string!(InstanceId, "an instance id", |text| is_ec2_id(text, "i-"));

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    /// Its addresses may not be final yet.
    Starting,
    Running,
    /// Stopping or stopped.
    Stopped,
    /// Shutting down or terminated.
    Ended,
}

/// Addresses are the primary ones of the primary interface.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    pub id: InstanceId,
    pub lifecycle: Lifecycle,
    pub launched: Option<Timestamp>,
    pub vpc: Option<VpcId>,
    pub availability_zone: Option<String>,
    pub private_ip: Option<Ipv4Addr>,
    pub public_ip: Option<Ipv4Addr>,
    pub ipv6: Option<Ipv6Addr>,
    pub private_host_name: Option<String>,
    pub public_host_name: Option<String>,
    pub tags: Tags,
}

impl Instance {
    pub fn name(&self) -> Option<&str> {
        self.tags.get("Name").map(String::as_str)
    }

    /// Whether it has the tag of an Auto Scaling group.
    pub fn is_member(&self) -> bool {
        self.tags.contains_key(super::GROUP_TAG)
    }

    pub fn candidate(&self) -> Candidate<'_> {
        Candidate {
            id: self.id.as_str().into(),
            name: self.name(),
            vpc: self.vpc.as_ref().map(VpcId::as_str),
            tags: &self.tags,
            engine: None,
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        let v4 = [self.private_ip, self.public_ip].into_iter().flatten().map(IpAddr::from);
        v4.chain(self.ipv6.map(IpAddr::from))
    }
}
