//! Holds network ACLs to the policy, with no gap and no hole between two writes.
//!
//! `acl` has what is particular to ACLs. The modules beside it describe traffic, whatever filters it.

mod acl;
mod cidr;
mod direction;
mod forbid;
mod group;
mod icmp;
mod meaning;
mod packets;
mod ports;
mod protocol;
mod subject;
mod tags;
mod traffic;

pub use acl::{Acl, AclEntry, AclPort, Direction, NetworkAcls, RawEntry, Subnet};
pub use group::{
    Deletion, Group, GroupEntry, GroupPort, Lookup, NewGroup, PrefixList, RawPeer, RawPermission,
    RawRule, SecurityGroups, rules,
};
