//! Holds network ACLs and security groups to the policy, with no gap and no hole between two writes.
//!
//! `acl` and `group` have what is particular to each. The modules beside them serve both.

mod acl;
mod cells;
mod checks;
mod cidr;
mod direction;
mod forbid;
mod group;
mod icmp;
mod import;
mod meaning;
mod packets;
mod ports;
mod protocol;
mod subject;
mod tags;
mod traffic;
mod undo;

pub use acl::{Acl, AclEntry, AclKind, AclPort, Direction, NetworkAcls, RawEntry, Subnet};
pub use group::{
    Deletion, Group, GroupEntry, GroupKind, GroupPort, ListedPrefixList, Lookup, NewGroup,
    PrefixList, RawPeer, RawPermission, RawRule, SecurityGroups, rules,
};
