//! RDS instances and clusters.

mod stored;

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use driftless_policy::VpcNames;
use driftless_rds::{
    Class, Database, DatabaseId, DbSnapshot, Listed, Parameter, ParameterGroup, RdsPort, Request,
    SnapshotId, Which,
};
use driftless_reconcile::{CloudError, CloudResult, Fault, Reading, Run, Scope};
use serde::{Deserialize, Serialize};

use self::stored::Kept;
use crate::{Snapshot, snapshot::errors_of};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Databases {
    clusters: Reading<Vec<Kept>>,
    instances: Reading<Vec<Kept>>,
    subnet_group_vpcs: Reading<BTreeMap<String, String>>,
    /// By database.
    maintenance: BTreeMap<String, Reading<Vec<String>>>,
    /// By engine and version, with a space between.
    log_types: BTreeMap<String, Reading<BTreeSet<String>>>,
    /// By class and name, with a space between. Only the groups that are in use.
    #[serde(default)]
    parameters: BTreeMap<String, Reading<Vec<Parameter>>>,
    /// By class.
    #[serde(default)]
    snapshots: BTreeMap<String, Reading<Vec<DbSnapshot>>>,
    /// By snapshot.
    #[serde(default)]
    is_public: BTreeMap<String, Reading<bool>>,
}

impl Databases {
    pub async fn read(port: &dyn RdsPort, Run { scope, retry, .. }: &Run<'_>) -> Self {
        let clusters = retry.call(|| port.listing(scope, Class::Cluster)).await;
        let instances = retry.call(|| port.listing(scope, Class::Instance)).await;
        let (mut maintenance, mut log_types) = (BTreeMap::new(), BTreeMap::new());
        for Listed { database, .. } in clusters.iter().chain(&instances).flatten() {
            let Database { id, engine, engine_version: version, .. } = database;
            let waiting = retry.call(|| port.pending_maintenance(scope, id)).await;
            maintenance.insert(id.to_string(), waiting.into());
            let key = format!("{engine} {version}");
            if !version.is_empty() && !log_types.contains_key(&key) {
                let types = retry.call(|| port.exportable_log_types(scope, engine, version)).await;
                log_types.insert(key, types.into());
            }
        }
        let mut parameters = BTreeMap::new();
        let groups = clusters.iter().chain(&instances).flatten().filter_map(ParameterGroup::of);
        for group in groups.collect::<BTreeSet<_>>() {
            let all = retry.call(|| port.parameters(scope, &group, Which::All)).await;
            parameters.insert(key_of(&group), all.into());
        }
        let (mut snapshots, mut is_public) = (BTreeMap::new(), BTreeMap::new());
        for class in [Class::Cluster, Class::Instance] {
            let all = retry.call(|| port.snapshots(scope, class)).await;
            for DbSnapshot { id, .. } in all.iter().flatten().filter(|it| it.may_be_public()) {
                let answer = retry.call(|| port.is_public(scope, id)).await;
                is_public.insert(id.to_string(), answer.into());
            }
            snapshots.insert(class.to_string(), all.into());
        }
        let keep = |all: CloudResult<Vec<Listed>>| {
            all.map(|all| all.into_iter().map(Kept).collect()).into()
        };
        Self {
            clusters: keep(clusters),
            instances: keep(instances),
            subnet_group_vpcs: retry.call(|| port.subnet_group_vpcs(scope)).await.into(),
            maintenance,
            log_types,
            parameters,
            snapshots,
            is_public,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &CloudError> {
        let errors =
            [self.clusters.error(), self.instances.error(), self.subnet_group_vpcs.error()];
        errors
            .into_iter()
            .flatten()
            .chain(errors_of(&self.maintenance))
            .chain(errors_of(&self.log_types))
            .chain(errors_of(&self.parameters))
            .chain(errors_of(&self.snapshots))
            .chain(errors_of(&self.is_public))
    }
}

fn key_of(group: &ParameterGroup) -> String {
    format!("{} {}", group.class, group.name)
}

#[async_trait(?Send)]
impl RdsPort for Snapshot {
    async fn databases(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Database>> {
        Ok(self.listing(scope, class).await?.into_iter().map(|it| it.database).collect())
    }

    async fn listing(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Listed>> {
        let Databases { clusters, instances, .. } = &self.region(scope)?.databases;
        let kept = if class == Class::Cluster { clusters } else { instances };
        Ok(kept.get()?.iter().map(|Kept(listed)| listed.clone()).collect())
    }

    async fn pending_maintenance(
        &self,
        scope: &Scope,
        id: &DatabaseId,
    ) -> CloudResult<Vec<String>> {
        Reading::of(self.region(scope)?.databases.maintenance.get(&id.to_string()), id).cloned()
    }

    async fn database(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Database> {
        let found = self.databases(scope, id.class()).await?.into_iter().find(|it| it.id == *id);
        found.ok_or_else(|| CloudError::new(Fault::NotFound, format!("reading {id}"), "it is gone"))
    }

    async fn parameters(
        &self,
        scope: &Scope,
        group: &ParameterGroup,
        _: Which<'_>,
    ) -> CloudResult<Vec<Parameter>> {
        Reading::of(self.region(scope)?.databases.parameters.get(&key_of(group)), group).cloned()
    }

    async fn snapshots(&self, scope: &Scope, class: Class) -> CloudResult<Vec<DbSnapshot>> {
        let kept = self.region(scope)?.databases.snapshots.get(&class.to_string());
        Reading::of(kept, format!("the {class} snapshots")).cloned()
    }

    async fn is_public(&self, scope: &Scope, id: &SnapshotId) -> CloudResult<bool> {
        Reading::of(self.region(scope)?.databases.is_public.get(&id.to_string()), id).copied()
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<VpcNames> {
        self.names_of_vpcs(scope)
    }

    async fn subnet_group_vpcs(&self, scope: &Scope) -> CloudResult<BTreeMap<String, String>> {
        self.region(scope)?.databases.subnet_group_vpcs.get().cloned()
    }

    async fn exportable_log_types(
        &self,
        scope: &Scope,
        engine: &str,
        version: &str,
    ) -> CloudResult<BTreeSet<String>> {
        let key = format!("{engine} {version}");
        Reading::of(self.region(scope)?.databases.log_types.get(&key), &key).cloned()
    }

    async fn modify_database(&self, _: &Scope, _: &DatabaseId, _: &Request) -> CloudResult<()> {
        Err(CloudError::read_only())
    }
}
