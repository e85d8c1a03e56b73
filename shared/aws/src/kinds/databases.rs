//! RDS instances and clusters.

mod parameters;
mod reading;
mod snapshots;
mod unknown;

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_rds::{
    Client,
    types::{CloudwatchLogsExportConfiguration, Filter},
};
use driftless_policy::VpcNames;
use driftless_rds::{
    Class, Database, DatabaseId, DbSnapshot, Listed, Parameter, ParameterGroup, ParameterUpdate,
    RdsPort, Request, Setting, SnapshotId, Update, Value, Which,
};
use driftless_reconcile::{CloudError, CloudResult, Fault, Scope};

use self::{
    reading::{cluster, instance},
    unknown::UnknownPending,
};
use crate::{Aws, error::During, listing::list};

const DESCRIBE_CLUSTERS: &str = "DescribeDBClusters";
const DESCRIBE_INSTANCES: &str = "DescribeDBInstances";

#[async_trait(?Send)]
impl RdsPort for Aws {
    async fn databases(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Database>> {
        Ok(self.listing(scope, class).await?.into_iter().map(|it| it.database).collect())
    }

    async fn listing(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Listed>> {
        describe(&self.client(scope, Client::new)?, class, None).await
    }

    async fn pending_maintenance(
        &self,
        scope: &Scope,
        id: &DatabaseId,
    ) -> CloudResult<Vec<String>> {
        let name = if id.class() == Class::Cluster { "db-cluster-id" } else { "db-instance-id" };
        let request = self.client(scope, Client::new)?.describe_pending_maintenance_actions();
        let request = request.filters(Filter::builder().name(name).values(id.identifier()).build());
        list!("DescribePendingMaintenanceActions", request, set_marker(marker), |page| {
            let resources = page.pending_maintenance_actions.into_iter().flatten();
            let actions =
                resources.filter_map(|it| it.pending_maintenance_action_details).flatten();
            actions.map(|it| Ok(it.action.unwrap_or_else(|| "maintenance".into())))
        })
    }

    async fn database(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Database> {
        Ok(self.listed(scope, id).await?.database)
    }

    async fn listed(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Listed> {
        let rds = self.client(scope, Client::new)?;
        let found = describe(&rds, id.class(), Some(id.identifier().to_owned())).await?;
        found.into_iter().find(|it| it.database.id == *id).ok_or_else(|| {
            CloudError::new(Fault::NotFound, format!("reading {id}"), "RDS does not list it")
        })
    }

    async fn parameters(
        &self,
        scope: &Scope,
        group: &ParameterGroup,
        which: Which<'_>,
    ) -> CloudResult<Vec<Parameter>> {
        parameters::describe(&self.client(scope, Client::new)?, group, which).await
    }

    async fn modify_parameters(
        &self,
        scope: &Scope,
        group: &ParameterGroup,
        updates: &[&ParameterUpdate],
    ) -> CloudResult<()> {
        parameters::modify(&self.client(scope, Client::new)?, group, updates).await
    }

    async fn snapshots(&self, scope: &Scope, class: Class) -> CloudResult<Vec<DbSnapshot>> {
        snapshots::manual(&self.client(scope, Client::new)?, class).await
    }

    async fn is_public(&self, scope: &Scope, id: &SnapshotId) -> CloudResult<bool> {
        snapshots::is_public(&self.client(scope, Client::new)?, id).await
    }

    async fn set_public(&self, scope: &Scope, id: &SnapshotId, is_public: bool) -> CloudResult<()> {
        snapshots::set_public(&self.client(scope, Client::new)?, id, is_public).await
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<VpcNames> {
        self.names_of_vpcs(scope).await
    }

    async fn subnet_group_vpcs(&self, scope: &Scope) -> CloudResult<BTreeMap<String, String>> {
        let request = self.client(scope, Client::new)?.describe_db_subnet_groups();
        let vpcs = list!("DescribeDBSubnetGroups", request, set_marker(marker), |page| {
            let groups = page.db_subnet_groups.into_iter().flatten();
            groups.filter_map(|group| group.db_subnet_group_name.zip(group.vpc_id)).map(Ok)
        })?;
        Ok(vpcs.into_iter().collect())
    }

    async fn exportable_log_types(
        &self,
        scope: &Scope,
        engine: &str,
        version: &str,
    ) -> CloudResult<BTreeSet<String>> {
        let request = self.client(scope, Client::new)?.describe_db_engine_versions();
        // Without `include_all`, a deprecated version is not listed.
        let request = request.engine(engine).engine_version(version).include_all(true);
        let types = list!("DescribeDBEngineVersions", request, set_marker(marker), |page| {
            let versions = page.db_engine_versions.into_iter().flatten();
            versions.filter_map(|version| version.exportable_log_types).flatten().map(Ok)
        })?;
        Ok(types.into_iter().collect())
    }

    async fn modify_database(
        &self,
        scope: &Scope,
        id: &DatabaseId,
        request: &Request,
    ) -> CloudResult<()> {
        let rds = self.client(scope, Client::new)?;
        match id.class() {
            Class::Cluster => modify_cluster(&rds, id.identifier(), request).await,
            Class::Instance => modify_instance(&rds, id.identifier(), request).await,
        }
    }
}

async fn describe(rds: &Client, class: Class, only: Option<String>) -> CloudResult<Vec<Listed>> {
    let unknown = UnknownPending::default();
    let mut all = match class {
        Class::Cluster => {
            let request = rds.describe_db_clusters().set_db_cluster_identifier(only);
            list!(DESCRIBE_CLUSTERS, request, set_marker(marker), read by unknown.clone(), |page| {
                page.db_clusters.into_iter().flatten().map(cluster)
            })
        }
        Class::Instance => {
            let request = rds.describe_db_instances().set_db_instance_identifier(only);
            list!(DESCRIBE_INSTANCES, request, set_marker(marker), read by unknown.clone(), |page| {
                page.db_instances.into_iter().flatten().map(instance)
            })
        }
    }?;
    for Listed { database, .. } in
        all.iter_mut().filter(|it| unknown.is_on(it.database.id.identifier()))
    {
        database.other_pending.insert("a setting that this release does not know");
    }
    Ok(all)
}

/// Fills in a call. The two builders share no trait, but name their common parameters alike.
macro_rules! with_parameters {
    ($builder:expr, $request:expr, $action:expr $(, $flag:ident => $setter:ident)*) => {{
        let mut call = $builder.apply_immediately($request.apply_immediately);
        for (setting, update) in &$request.updates {
            call = match (setting, update) {
                (Setting::LogExports, Update::Toggle { enable, disable }) => {
                    call.cloudwatch_logs_export_configuration(log_configuration(enable, disable))
                }
                (Setting::DeletionProtection, &Update::Set(Value::Flag(on))) => {
                    call.deletion_protection(on)
                }
                (Setting::IamAuthentication, &Update::Set(Value::Flag(on))) => {
                    call.enable_iam_database_authentication(on)
                }
                (Setting::AutoMinorVersionUpgrade, &Update::Set(Value::Flag(on))) => {
                    call.auto_minor_version_upgrade(on)
                }
                (Setting::CopyTagsToSnapshot, &Update::Set(Value::Flag(on))) => {
                    call.copy_tags_to_snapshot(on)
                }
                (Setting::PerformanceInsights, &Update::Set(Value::Flag(on))) => {
                    call.enable_performance_insights(on)
                }
                (Setting::BackupRetentionDays, &Update::Set(Value::Number(days))) => {
                    call.backup_retention_period(days)
                }
                (Setting::MonitoringInterval, &Update::Set(Value::Number(seconds))) => {
                    call.monitoring_interval(seconds)
                }
                (Setting::MonitoringRole, Update::Set(Value::Text(arn))) => {
                    call.monitoring_role_arn(arn)
                }
                (Setting::BackupWindow, Update::Set(Value::Window(window))) => {
                    call.preferred_backup_window(window.to_string())
                }
                (Setting::MaintenanceWindow, Update::Set(Value::Window(window))) => {
                    call.preferred_maintenance_window(window.to_string())
                }
                (Setting::SecurityGroups, Update::Set(Value::Names(ids))) => {
                    call.set_vpc_security_group_ids(Some(ids.iter().cloned().collect()))
                }
                $((Setting::$flag, &Update::Set(Value::Flag(on))) => call.$setter(on),)*
                _ => {
                    let detail = format!("it has no parameter for {setting:?}");
                    return Err(CloudError::new(Fault::Rejected, $action, detail));
                }
            };
        }
        call
    }};
}

async fn modify_instance(rds: &Client, identifier: &str, request: &Request) -> CloudResult<()> {
    let action = "ModifyDBInstance";
    let call = with_parameters!(
        rds.modify_db_instance().db_instance_identifier(identifier),
        request,
        action,
        PubliclyAccessible => publicly_accessible,
        MultiAz => multi_az
    );
    call.send().await.during(action).map(drop)
}

async fn modify_cluster(rds: &Client, identifier: &str, request: &Request) -> CloudResult<()> {
    let action = "ModifyDBCluster";
    let call = rds.modify_db_cluster().db_cluster_identifier(identifier);
    with_parameters!(call, request, action).send().await.during(action).map(drop)
}

fn log_configuration(
    enable: &BTreeSet<String>,
    disable: &BTreeSet<String>,
) -> CloudwatchLogsExportConfiguration {
    // The SDK would send an empty list as a bare `EnableLogTypes=`.
    let list =
        |types: &BTreeSet<String>| (!types.is_empty()).then(|| Vec::from_iter(types.clone()));
    CloudwatchLogsExportConfiguration::builder()
        .set_enable_log_types(list(enable))
        .set_disable_log_types(list(disable))
        .build()
}
