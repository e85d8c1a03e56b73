//! What a plan says of AWS at one moment, behind the kinds' own ports.

mod acls;
mod databases;
mod groups;
mod lists;
mod networks;
mod origin;
mod places;
mod records;
mod view;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use driftless_dns::model::{Instance, RecordSet, Zone, ZoneId};
use driftless_engine::Policy;
use driftless_network::Acl;
use driftless_policy::{Candidate, Seen, VpcNames};
use driftless_rds::Listed;
use driftless_reconcile::{Kind, Scope};

pub use self::places::Whereabouts;
use self::{
    acls::ACLS,
    groups::{GROUPS, Groups},
    networks::Networks,
    origin::tags_of,
};
pub(crate) use self::{
    lists::DIRECTIONS,
    origin::{Origin, is_of},
    places::Places,
    view::{Extreme, Guess, Moment, PLANNED, View, with_addresses},
};
use crate::plan::{Resource, Type, Value};

/// Implements each kind's port, and can write nothing.
pub struct Estate {
    networks: Networks,
    groups: Groups,
    acls: Vec<(Scope, Acl)>,
    databases: Vec<(Scope, Listed)>,
    instances: Vec<(Scope, Instance)>,
    zones: BTreeMap<ZoneId, (Zone, Vec<RecordSet>)>,
    /// Where the apply may leave no group or no ACL.
    emptied_vpcs: BTreeSet<(Scope, String)>,
    guess: Guess,
}

/// An estate, and the way back from its resources to the code.
pub struct Mapped<'p> {
    pub estate: Rc<Estate>,
    /// By scope, and by the name that findings know each by.
    pub origins: BTreeMap<(Scope, String), Origin<'p>>,
    /// The new name and type of each record that the apply renames, by its old ones.
    pub aliases: HashMap<(Scope, String), (Scope, String)>,
    /// The groups and ACLs that the apply may delete or rename, by `VPC/NAME`, as a missing one is known.
    pub deleted: HashMap<(Scope, String), &'p Resource>,
    /// The records that the apply changes, and that cannot be placed.
    pub unclear_records: Vec<&'p Resource>,
}

struct Builder<'p> {
    view: View<'p>,
    places: &'p Places<'p>,
    estate: Estate,
    origins: BTreeMap<(Scope, String), Origin<'p>>,
    aliases: HashMap<(Scope, String), (Scope, String)>,
    unclear_records: Vec<&'p Resource>,
    /// Of the groups and ACLs that the workspace has now.
    managed_ids: HashSet<&'p str>,
    entries_name_peers: bool,
}

impl<'p> Mapped<'p> {
    /// Records are read only for a `policy`, which is governed from the scope that comes with it.
    pub fn new(view: View<'p>, places: &'p Places<'p>, policy: Option<(&Policy, &Scope)>) -> Self {
        let managed = view.ever(GROUPS).chain(view.ever(ACLS)).filter(|it| !it.is_data);
        let managed: Vec<_> = managed.filter_map(|it| Some((it, it.before.as_deref()?))).collect();
        let (mut emptied_vpcs, mut deleted) = (BTreeSet::new(), HashMap::new());
        for &(resource, value) in managed.iter().filter(|(it, _)| it.is_changed()) {
            let name =
                [value.get("name"), tags_of(value).get("Name")].into_iter().find_map(Value::text);
            if let Some((place, vpc)) = places.of(resource).zip(value.get("vpc_id").text()) {
                emptied_vpcs.insert((place.scope.clone(), vpc.into()));
                deleted.extend(name.map(|name| ((place.scope, format!("{vpc}/{name}")), resource)));
            }
        }
        let (groups, acls, databases, instances, zones) = Default::default();
        let (networks, guess) = (Networks::of(view), view.guess.clone());
        let entries = policy.iter().flat_map(|(policy, _)| &policy.security_groups);
        let mut builder = Builder {
            view,
            places,
            estate: Estate {
                networks,
                groups,
                acls,
                databases,
                instances,
                zones,
                emptied_vpcs,
                guess,
            },
            origins: BTreeMap::new(),
            aliases: HashMap::new(),
            unclear_records: Vec::new(),
            managed_ids: managed.iter().filter_map(|(_, value)| value.get("id").text()).collect(),
            entries_name_peers: entries.clone().any(|entry| entry.body.names_a_peer()),
        };
        builder.add_groups();
        builder.add_acls();
        builder.add_databases();
        if let Some((policy, home)) = policy.filter(|(policy, _)| policy.governs(Kind::Dns)) {
            builder.add_records(policy, home);
        }
        let Builder { estate, origins, aliases, unclear_records, .. } = builder;
        Self { estate: estate.into(), origins, aliases, deleted, unclear_records }
    }

    /// Each that has a group, an ACL, a database or an instance.
    pub fn scopes(&self) -> BTreeSet<&Scope> {
        let Estate { instances, emptied_vpcs, .. } = &*self.estate;
        let scopes = self.origins.keys().map(|(scope, _)| scope);
        let scopes = scopes.chain(emptied_vpcs.iter().map(|(scope, _)| scope));
        scopes.chain(instances.iter().map(|(scope, _)| scope)).collect()
    }
}

impl Estate {
    pub fn names_of_vpcs(&self) -> &VpcNames {
        &self.networks.vpc_names
    }

    /// Each group, ACL and database as a selector sees it.
    pub fn candidates(&self) -> impl Iterator<Item = (&Scope, Candidate<'_>, Seen<'_>)> {
        let groups = self.groups.values().map(|(scope, it, _)| {
            let (name, vpc) = (Some(it.name.as_str()), it.vpc.as_deref());
            let candidate =
                Candidate { id: (&it.id).into(), name, vpc, tags: &it.tags, engine: None };
            (scope, candidate.clone(), Seen::new(scope, candidate).described(Some(&it.description)))
        });
        let acls = self.acls.iter().map(|(scope, it)| (scope, it.candidate(), it.seen(scope)));
        let databases =
            self.databases.iter().map(|(scope, Listed { database, is_replica, .. })| {
                (scope, database.candidate(), database.seen(scope, *is_replica))
            });
        groups.chain(acls).chain(databases)
    }
}

/// Whether a finding can be about a resource of this type.
pub fn kind_of(resource: &Resource) -> Option<Kind> {
    match resource.kind {
        _ if resource.is_data => None,
        Type::Group
        | Type::DefaultGroup
        | Type::GroupRule
        | Type::IngressRule
        | Type::EgressRule => Some(Kind::SecurityGroup),
        Type::Acl | Type::DefaultAcl | Type::AclRule => Some(Kind::NetworkAcl),
        Type::Database | Type::Cluster | Type::Member => Some(Kind::Rds),
        Type::Record => Some(Kind::Dns),
        _ => None,
    }
}
