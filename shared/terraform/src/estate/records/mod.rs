//! Hosted zones, their records, and the instances that names follow.
//!
//! A plan has no claims. Each fixed record of the policy is taken to be ours and in step, unless
//! the workspace has a record of its own in that place.

mod port;

use std::{collections::HashSet, net::Ipv4Addr};

use driftless_dns::{
    Page,
    model::{
        Alias, Content, DnsName, Instance, Lifecycle, RecordSet, RecordType, Registry, Routing,
        Zone, ZoneId,
    },
};
use driftless_engine::Policy;
use driftless_reconcile::{Kind, Scope};
use itertools::Itertools;

use super::{
    Builder,
    origin::{Origin, tags_of},
    places::Place,
    view::{Moment, planned},
};
use crate::plan::{Resource, Type, Value};

/// Stands for an address that EC2 is yet to give.
const ANY_ADDRESS: Ipv4Addr = Ipv4Addr::new(240, 0, 0, 1);

impl<'p> Builder<'p> {
    /// Fixed records are governed in the policy's first scope, which is `home`.
    pub(super) fn add_records(&mut self, policy: &Policy, home: &Scope) {
        let view = self.view;
        for (resource, value) in view.each(&[Type::Zone]) {
            let is_private = value.get("vpc").is_set() || value.get("private_zone").is_true();
            let name = value.get("name").text().map(DnsName::listed);
            name.into_iter().for_each(|name| self.add_zone(&view.id(resource), name, is_private));
        }
        let may_hold_our_zones = |Place { scope, is_account_known, .. }: &Place| {
            let central = policy.dns.zone_accounts(true).into_iter().map(|it| it.as_str());
            let scopes = policy.settings.scopes.as_ref().filter(|_| *is_account_known);
            scopes.is_none_or(|all| {
                all.iter().map(Scope::account).chain(central).contains(scope.account())
            })
        };
        let mut deleted = HashSet::new();
        for resource in view.ever(&[Type::Record]) {
            let Some(value) = view.value(resource).or(resource.before.as_deref()) else { continue };
            let Some(place) = self.places.of(resource).filter(may_hold_our_zones) else { continue };
            let mut origin = Origin::of(Kind::Dns, resource, value, &place);
            let Some((zone, set)) = self.record(policy, &mut origin, value) else {
                self.unclear_records.extend(origin.is_changed.then_some(resource));
                continue;
            };
            self.note_overwrite(policy, &mut origin, (&zone, &set));
            // What the apply renames leaves its old place too.
            let old = resource.before.as_deref().filter(|_| view.moment != Moment::Before);
            if let Some(key) = old.and_then(|old| key_of(old, &zone)).filter(|_| origin.is_changed)
            {
                self.aliases
                    .insert((home.clone(), key.clone()), (home.clone(), set.key().to_string()));
                deleted.insert((zone.id.clone(), key));
            }
            self.origins.insert((home.clone(), set.key().to_string()), origin);
            let (_, sets) = self.estate.zones.entry(zone.id.clone()).or_insert((zone, Vec::new()));
            sets.extend(view.value(resource).map(|_| set));
        }
        self.add_our_records(policy, home, &deleted);
        view.each(&[Type::Instance])
            .for_each(|(resource, value)| self.add_instance(resource, value));
    }

    fn add_zone(&mut self, id: &str, name: DnsName, is_private: bool) {
        let zone = Zone { id: ZoneId::new(id), name, is_private, record_count: 0 };
        self.estate.zones.entry(zone.id.clone()).or_insert((zone, Vec::new()));
    }

    /// `None` if its zone or its name is unknown.
    fn record(
        &mut self,
        policy: &Policy,
        origin: &mut Origin<'p>,
        value: &Value,
    ) -> Option<(Zone, RecordSet)> {
        let (view, resource) = (self.view, origin.resource);
        let id = value.get("zone_id").text().map(String::from);
        let id = ZoneId::new(&id.or_else(|| view.link(resource, "zone_id", &[Type::Zone]).id())?);
        let zone = match self.estate.zones.get(&id) {
            Some((zone, _)) => zone.clone(),
            None => presumed_zone(policy, id, value)?,
        };
        let kind = RecordType::listed(value.get("type").text()?);
        let routing = match value.get("set_identifier").text().map(String::from) {
            None => Routing::Simple,
            Some(id) if value.get("multivalue_answer_routing_policy").is_true() => {
                Routing::Multivalue(id)
            }
            Some(id) => Routing::Other(id),
        };
        let content = match ["records", "ttl", "alias"]
            .iter()
            .find(|key| value.get(key).has_unknown())
        {
            Some(key) => {
                origin.lacks("record", format!("`{key}` of `{}`", resource.address));
                Content::Values { ttl: view.guess.pick(0, 1), values: vec![planned("", resource)] }
            }
            None => content(value, &kind),
        };
        let set =
            RecordSet { name: name_in(value, &zone)?, kind, routing, content, health_check: None };
        Some((zone, set))
    }

    /// An instance that the plan lacks may hold the name.
    fn note_overwrite(
        &self,
        policy: &Policy,
        origin: &mut Origin<'p>,
        (zone, set): (&Zone, &RecordSet),
    ) {
        let resource = origin.resource;
        let overwrites = resource.after.iter().any(|it| it.get("allow_overwrite").is_true());
        if resource.is_new && resource.before.is_none() && set.kind.is_address() {
            let entry = policy.dns.may_give(zone, &set.name, overwrites);
            let doubt = format!("whether an instance holds the name {}", set.name);
            origin.doubts.extend(entry.map(|it| (it.name.clone(), doubt)));
        }
    }

    fn add_our_records(
        &mut self,
        policy: &Policy,
        home: &Scope,
        deleted: &HashSet<(ZoneId, String)>,
    ) {
        for (at, wanted) in policy.dns.zones().enumerate() {
            let is_there = self.estate.zones.values().any(|(zone, _)| wanted.may_name(zone));
            if let Some(name) = wanted.known_name().filter(|_| !is_there) {
                self.add_zone(
                    &format!("ZOTHER{at}"),
                    name.clone(),
                    wanted.is_private == Some(true),
                );
            }
        }
        let registry = Registry::new(&policy.settings.owner, home);
        for (zone, sets) in self.estate.zones.values_mut() {
            let theirs = sets.iter().cloned().into_group_map_by(|set| set.name.clone());
            for (record, claim) in policy.dns.as_written(zone, &registry) {
                let is_taken =
                    theirs.get(&record.name).into_iter().flatten().any(|it| it.excludes(&record));
                let is_gone = deleted.contains(&(zone.id.clone(), record.key().to_string()));
                sets.extend((!is_taken && !is_gone).then_some(record).into_iter().chain(claim));
            }
            Page::sort(sets);
            zone.record_count = sets.len();
        }
    }

    fn add_instance(&mut self, resource: &'p Resource, value: &Value) {
        let (view, networks) = (self.view, &self.estate.networks);
        let address =
            |key| value.get(key).text().and_then(|it| it.parse().ok()).or(Some(ANY_ADDRESS));
        let vpc = networks.vpc_by_subnets(view, resource, "subnet_id");
        let Some((id, place)) = view.id(resource).parse().ok().zip(self.places.of(resource)) else {
            return;
        };
        let instance = Instance {
            id,
            lifecycle: Lifecycle::Running,
            launched: None,
            vpc: vpc.and_then(|id| id.parse().ok()),
            availability_zone: value.get("availability_zone").text().map(Into::into),
            private_ip: address("private_ip"),
            public_ip: address("public_ip"),
            ipv6: None,
            private_host_name: None,
            public_host_name: None,
            tags: tags_of(value).tags(),
        };
        self.estate.instances.push((place.scope, instance));
    }
}

/// For a zone that the plan knows only by its id: what a record's two names, or the policy, imply.
fn presumed_zone(policy: &Policy, id: ZoneId, record: &Value) -> Option<Zone> {
    let name = DnsName::listed(record.get("name").text()?);
    let whole = record.get("fqdn").text().map(DnsName::listed);
    let rest =
        whole.as_ref().and_then(|it| it.as_str().strip_prefix(name.as_str())?.strip_prefix('.'));
    let rest = rest.map(DnsName::listed);
    let wanted = policy.dns.zones().filter_map(|it| Some((it.known_name()?, it.is_private)));
    let fitting =
        wanted.filter(|(zone, _)| rest.as_ref().map_or(name.is_within(zone), |it| it == *zone));
    let (name, is_private) = match fitting.max_by_key(|(zone, _)| zone.as_str().len()) {
        Some((zone, is_private)) => (zone.clone(), is_private == Some(true)),
        None => (rest.or(whole)?, false),
    };
    Some(Zone { id, name, is_private, record_count: 0 })
}

/// The provider takes a name with or without its zone.
fn name_in(record: &Value, zone: &Zone) -> Option<DnsName> {
    let name = record.get("name");
    match name.text().map(DnsName::listed) {
        Some(name) if name.is_within(&zone.name) => Some(name),
        Some(name) => Some(DnsName::listed(&format!("{name}.{}", zone.name))),
        None => (!name.is_unknown()).then(|| zone.name.clone()),
    }
}

fn key_of(record: &Value, zone: &Zone) -> Option<String> {
    Some(format!("{} {}", name_in(record, zone)?, record.get("type").text()?))
}

fn content(record: &Value, kind: &RecordType) -> Content {
    if let [alias] = record.get("alias").items() {
        return Content::Alias(Alias {
            target: DnsName::listed(alias.get("name").text().unwrap_or_default()),
            zone_id: alias.get("zone_id").text().unwrap_or_default().into(),
            evaluate_target_health: alias.get("evaluate_target_health").is_true(),
        });
    }
    // The provider adds the outer quotes.
    let spell = |it: &str| if *kind == RecordType::Txt { format!("\"{it}\"") } else { it.into() };
    Content::Values {
        ttl: record.get("ttl").number().and_then(|it| it.try_into().ok()).unwrap_or(0),
        values: record.get("records").items().iter().filter_map(Value::text).map(spell).collect(),
    }
}
