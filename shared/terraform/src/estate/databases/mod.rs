//! Database instances, clusters and their members.

mod port;
mod settings;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use driftless_rds::{Class, Database, DatabaseId, Facts, Listed, Setting, Value as Held};
use driftless_reconcile::Kind;
use itertools::Itertools;
use strum::VariantArray;

use super::{
    Builder,
    groups::GROUPS,
    origin::{Origin, tags_of},
    view::Moment,
};
use crate::plan::{Resource, Type, Value};

const DATABASES: &[Type] = &[Type::Cluster, Type::Database, Type::Member];
/// Stands for a version that RDS is yet to choose, which will be a recent one.
const LATEST_VERSION: &str = "999";

impl<'p> Builder<'p> {
    pub(super) fn add_databases(&mut self) {
        let view = self.view;
        let vpcs = view.each(&[Type::SubnetGroup]).filter_map(|(group, value)| {
            let vpc = value.get("vpc_id").text().map(String::from);
            let by_subnets = || self.estate.networks.vpc_by_subnets(view, group, "subnet_ids");
            Some((view.id(group), vpc.or_else(by_subnets)?))
        });
        let vpcs: HashMap<_, _> = vpcs.collect();
        let members = view.each(&[Type::Member]).filter_map(|(it, _)| self.cluster_of(it)).counts();
        let mut cluster_vpcs = HashMap::new();
        let managed = view.each(DATABASES).filter(|(it, _)| !it.is_data);
        for (resource, value) in managed.sorted_by_key(|(it, _)| it.kind != Type::Cluster) {
            let Some(place) = self.places.of(resource) else { continue };
            let mut origin = Origin::of(Kind::Rds, resource, value, &place);
            let mut database = self.database(&mut origin, value);
            let of_cluster = database.cluster.as_ref().and_then(|id| cluster_vpcs.get(id));
            database.vpc = of_cluster.cloned().or_else(|| self.vpc_of_database(resource, &vpcs));
            cluster_vpcs.extend(database.vpc.clone().map(|vpc| (database.id.clone(), vpc)));
            self.estate.networks.doubt(database.vpc.as_deref(), &mut origin.unknowns);
            if resource.kind == Type::Cluster {
                let is_spread = self.is_spread(&mut origin, value, members.get(&database.id));
                database.current.insert(Setting::MultiAz, Held::Flag(is_spread));
            }
            let is_replica = ["replicate_source_db", "replication_source_identifier"]
                .iter()
                .any(|key| value.get(key).text().is_some() || view.plan.sets(resource, key));
            self.origins.insert((place.scope.clone(), database.id.to_string()), origin);
            let listed = Listed::new(database, is_replica).with_facts(facts(resource, value));
            self.estate.databases.push((place.scope, listed));
        }
    }

    fn database(&self, origin: &mut Origin<'p>, value: &'p Value) -> Database {
        let (view, resource) = (self.view, origin.resource);
        let (class, key) = match resource.kind {
            Type::Cluster => (Class::Cluster, "cluster_identifier"),
            _ => (Class::Instance, "identifier"),
        };
        origin.unknowns.name = view.given(resource, key).is_none() && view.plan.sets(resource, key);
        origin.unknowns.id = origin.unknowns.name;
        // A replica or a restored snapshot takes its source's.
        let engine = view.given(resource, "engine");
        origin.unknowns.engine = engine.is_none();
        let version = ["engine_version_actual", "engine_version"]
            .iter()
            .find_map(|key| value.get(key).text());
        Database {
            id: DatabaseId::new(class, &view.id(resource)),
            cluster: self.cluster_of(resource),
            engine: engine.unwrap_or("mysql").into(),
            engine_version: version.unwrap_or(LATEST_VERSION).into(),
            status: "available".into(),
            vpc: None,
            subnet_group: None,
            tags: tags_of(value).tags(),
            current: Setting::VARIANTS
                .iter()
                .filter_map(|&it| Some((it, self.setting(it, origin, value)?)))
                .collect(),
            pending: BTreeMap::new(),
            other_pending: BTreeSet::new(),
            is_under_aws_backup: false,
        }
    }

    fn setting(&self, setting: Setting, origin: &mut Origin<'p>, all: &'p Value) -> Option<Held> {
        let (view, resource, field) = (self.view, origin.resource, setting.key());
        let keys = settings::attributes(setting);
        let key = if resource.kind == Type::Database { keys.first() } else { keys.last() }?;
        let (is_set, constant) = (view.plan.sets(resource, key), resource.constant(key));
        let value = constant.filter(|_| view.moment == Moment::Declared).unwrap_or(all.get(key));
        // An optional attribute of a variable may be null, which the code alone does not show.
        let is_set = is_set && (constant.is_some() || all.get(key).is_set());
        if !is_set {
            origin.undeclared.push((field, None));
            if resource.changes(key) && !resource.is_new {
                let remark = format!("the code leaves out `{key}`, so the apply resets it");
                origin.remarks.extend((view.moment == Moment::After).then_some((field, remark)));
            }
        } else if constant.is_none() && resource.absorbs_an_edit(key) {
            let why = "it was edited outside Terraform, and the plan keeps that, as `ignore_changes` does";
            origin.undeclared.push((field, Some(why.into())));
        }
        // A cluster that is not given these leaves them to its members.
        let is_optional =
            matches!(setting, Setting::PerformanceInsights | Setting::MonitoringInterval);
        if resource.kind == Type::Cluster
            && is_optional
            && !is_set
            && !value.is_true()
            && value.number().unwrap_or(0) == 0
        {
            return None;
        }
        if !value.has_unknown() {
            return settings::known(setting, value);
        }
        origin.lacks(field, format!("`{key}` of `{}`", resource.address));
        settings::guessed(setting, view.guess)
    }

    fn cluster_of(&self, member: &'p Resource) -> Option<DatabaseId> {
        (member.kind == Type::Member).then(|| {
            let id = self.view.link(member, "cluster_identifier", &[Type::Cluster]).id();
            DatabaseId::new(Class::Cluster, &id.unwrap_or_default())
        })
    }

    fn vpc_of_database(
        &self,
        resource: &'p Resource,
        vpcs: &HashMap<String, String>,
    ) -> Option<String> {
        let (view, key) = (self.view, "vpc_security_group_ids");
        let subnet_group = view.link(resource, "db_subnet_group_name", &[Type::SubnetGroup]).id();
        subnet_group.and_then(|name| vpcs.get(&name).cloned()).or_else(|| {
            let known = view.value(resource)?.get(key).items().iter().filter_map(Value::text);
            let referents = view.plan.referents(resource, key, GROUPS).into_iter();
            let mut ids = known.map(String::from).chain(referents.map(|it| view.id(it)));
            ids.find_map(|id| self.estate.groups.get(&id)?.1.vpc.clone())
        })
    }

    /// A cluster has no attribute for it: its members' zones decide.
    fn is_spread(&self, origin: &mut Origin<'p>, value: &Value, members: Option<&usize>) -> bool {
        let is_multi_az_cluster = value.get("db_cluster_instance_class").text().is_some();
        if is_multi_az_cluster || members == Some(&1) {
            return is_multi_az_cluster;
        }
        origin.lacks(Setting::MultiAz.key(), format!("the zones of `{}`", origin.resource.address));
        self.view.guess.pick(false, true)
    }
}

/// A master user's name and the values of parameters are not read, as either may be a secret.
fn facts(resource: &Resource, value: &Value) -> Facts {
    let known = |key| Some(value.get(key)).filter(|it| !it.is_unknown());
    let mut facts = Facts::default();
    facts.is_encrypted = known("storage_encrypted").map(Value::is_true);
    facts.port = value.get("port").number();
    if resource.kind == Type::Cluster {
        facts.can_backtrack = known("backtrack_window").map(|it| it.number().unwrap_or(0) > 0);
    }
    facts
}
