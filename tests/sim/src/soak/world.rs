//! One cloud for each scope, behind ports that route by scope. The first has the ledger.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use async_trait::async_trait;
use driftless_dns::{
    Cursor, DnsPort, Page,
    model::{Batch, Instance, InstanceId, Membership, Zone, ZoneId},
};
use driftless_engine::{Engine, Policy};
use driftless_network::{
    Acl, AclPort, Deletion, Direction, Group, GroupPort, Lookup, NewGroup, PrefixList, RawEntry,
    RawPermission, RawRule, Subnet,
};
use driftless_policy::VpcId;
use driftless_rds::{Class, Database, DatabaseId, RdsPort, Request};
use driftless_reconcile::{CloudResult, Scope, Tags};

use crate::{Cloud, home};

pub struct World {
    pub clouds: BTreeMap<Scope, Rc<Cloud>>,
}

impl World {
    pub fn home(&self) -> &Rc<Cloud> {
        &self.clouds[&home()]
    }

    pub fn scope_of(&self, cloud: &Cloud) -> &Scope {
        self.clouds.iter().find(|(_, each)| std::ptr::eq(each.as_ref(), cloud)).unwrap().0
    }

    pub fn engine(self: &Rc<Self>, policy: Policy) -> Engine {
        let engine = Engine::new(policy)
            .with_dns(self.clone())
            .with_network(self.clone())
            .with_rds(self.clone());
        self.home().shared_ledger().into_iter().fold(engine, Engine::with_ledger)
    }
}

/// Implements a port by handing each call to the cloud of its scope.
macro_rules! route {
    ($port:ident: $($call:ident($($name:ident: $type:ty),*) -> $answer:ty;)*) => {
        #[async_trait(?Send)]
        impl $port for World {
            $(async fn $call(&self, scope: &Scope, $($name: $type),*) -> CloudResult<$answer> {
                $port::$call(self.clouds[scope].as_ref(), scope, $($name),*).await
            })*
        }
    };
}

route! { AclPort:
    all_acls() -> Vec<Acl>;
    acls_by_id(ids: &[&str]) -> Vec<Acl>;
    acls_in_vpc(vpc: &str) -> Vec<Acl>;
    subnets_in_vpc(vpc: &str) -> Vec<Subnet>;
    create_acl(vpc: &str, tags: &Tags, token: &str) -> String;
    delete_acl(acl: &str) -> ();
    tag_acl(acl: &str, tags: &Tags) -> ();
    associate(association: &str, acl: &str) -> ();
    create_entry(acl: &str, entry: &RawEntry) -> ();
    replace_entry(acl: &str, entry: &RawEntry) -> ();
    delete_entry(acl: &str, direction: Direction, number: u16) -> ();
}

route! { GroupPort:
    groups(which: Lookup<'_>) -> Vec<Group>;
    group_rules(which: Lookup<'_>) -> Vec<RawRule>;
    prefix_lists() -> Vec<PrefixList>;
    interfaces_in_group(group: &str) -> Vec<String>;
    create_group(group: &NewGroup) -> String;
    delete_group(group: &str) -> Deletion;
    tag_group(group: &str, key: &str, value: &str) -> ();
    authorize(group: &str, direction: Direction, permissions: &[RawPermission]) -> ();
    modify_rule(group: &str, rule: &str, permission: &RawPermission) -> ();
    revoke(group: &str, direction: Direction, rules: &[&str]) -> ();
}

route! { RdsPort:
    databases(class: Class) -> Vec<Database>;
    database(id: &DatabaseId) -> Database;
    subnet_group_vpcs() -> BTreeMap<String, String>;
    exportable_log_types(engine: &str, version: &str) -> BTreeSet<String>;
    modify_database(id: &DatabaseId, request: &Request) -> ();
}

route! { DnsPort:
    instances(ids: Option<&[InstanceId]>) -> Vec<Instance>;
    members(ids: &[InstanceId]) -> BTreeMap<InstanceId, Membership>;
    zones() -> Vec<Zone>;
    zones_attached_to(vpc: &VpcId) -> Vec<ZoneId>;
    records(zone: &ZoneId, start: Option<&Cursor>, limit: u16) -> Page;
    change(zone: &ZoneId, batch: &Batch) -> ();
}
