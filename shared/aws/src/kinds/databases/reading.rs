//! RDS's descriptions, as our model.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_rds::types::{
    ClusterPendingModifiedValues, DbCluster, DbInstance, PendingCloudwatchLogsExports, Tag,
    VpcSecurityGroupMembership,
};
use driftless_rds::{Class, Database, DatabaseId, Facts, Listed, Setting, Update, Value, Window};
use driftless_reconcile::{CloudError, CloudResult, Fault, Tags};

use super::{DESCRIBE_CLUSTERS, DESCRIBE_INSTANCES};

pub(super) fn instance(live: DbInstance) -> CloudResult<Listed> {
    let (other_pending, facts) = (queued_on_instance(&live), facts_of_instance(&live));
    let identifier = live.db_instance_identifier.ok_or_else(|| nameless(DESCRIBE_INSTANCES))?;
    let (subnet_group, vpc) = live
        .db_subnet_group
        .map(|group| (group.db_subnet_group_name, group.vpc_id))
        .unwrap_or_default();
    let pending = live.pending_modified_values.map(|next| {
        known([
            (
                Setting::IamAuthentication,
                next.iam_database_authentication_enabled.map(pending_flag),
            ),
            (Setting::MultiAz, next.multi_az.map(pending_flag)),
            (Setting::LogExports, next.pending_cloudwatch_logs_exports.and_then(pending_logs)),
            (Setting::BackupRetentionDays, next.backup_retention_period.map(pending_number)),
        ])
    });
    let database = Database {
        id: DatabaseId::new(Class::Instance, &identifier),
        cluster: given(live.db_cluster_identifier).map(|id| DatabaseId::new(Class::Cluster, &id)),
        engine: live.engine.unwrap_or_default(),
        engine_version: live.engine_version.unwrap_or_default(),
        status: live.db_instance_status.unwrap_or_default(),
        vpc,
        subnet_group,
        tags: tags(live.tag_list),
        current: known([
            (Setting::LogExports, Some(logs(live.enabled_cloudwatch_logs_exports))),
            (Setting::DeletionProtection, live.deletion_protection.map(Value::Flag)),
            (Setting::BackupRetentionDays, live.backup_retention_period.map(Value::Number)),
            (Setting::PubliclyAccessible, live.publicly_accessible.map(Value::Flag)),
            (Setting::MultiAz, live.multi_az.map(Value::Flag)),
            (Setting::IamAuthentication, live.iam_database_authentication_enabled.map(Value::Flag)),
            (Setting::AutoMinorVersionUpgrade, live.auto_minor_version_upgrade.map(Value::Flag)),
            (Setting::CopyTagsToSnapshot, live.copy_tags_to_snapshot.map(Value::Flag)),
            (Setting::PerformanceInsights, live.performance_insights_enabled.map(Value::Flag)),
            (Setting::MonitoringInterval, live.monitoring_interval.map(Value::Number)),
            (Setting::MonitoringRole, Some(role(live.monitoring_role_arn))),
            (Setting::BackupWindow, window(live.preferred_backup_window, Window::daily)),
            (Setting::MaintenanceWindow, window(live.preferred_maintenance_window, Window::weekly)),
            (Setting::SecurityGroups, live.vpc_security_groups.map(groups)),
        ]),
        other_pending,
        pending: pending.unwrap_or_default(),
        is_under_aws_backup: given(live.aws_backup_recovery_point_arn).is_some(),
    };
    let source = given(live.read_replica_source_db_instance_identifier)
        .or(given(live.read_replica_source_db_cluster_identifier));
    Ok(Listed::new(database, source.is_some()).with_facts(facts))
}

pub(super) fn cluster(live: DbCluster) -> CloudResult<Listed> {
    let other_pending = live.pending_modified_values.iter().flat_map(queued_on_cluster).collect();
    let facts = facts_of_cluster(&live);
    let identifier = live.db_cluster_identifier.ok_or_else(|| nameless(DESCRIBE_CLUSTERS))?;
    let pending = live.pending_modified_values.map(|next| {
        known([
            (
                Setting::IamAuthentication,
                next.iam_database_authentication_enabled.map(pending_flag),
            ),
            (Setting::LogExports, next.pending_cloudwatch_logs_exports.and_then(pending_logs)),
            (Setting::BackupRetentionDays, next.backup_retention_period.map(pending_number)),
        ])
    });
    let database = Database {
        id: DatabaseId::new(Class::Cluster, &identifier),
        cluster: None,
        engine: live.engine.unwrap_or_default(),
        engine_version: live.engine_version.unwrap_or_default(),
        status: live.status.unwrap_or_default(),
        vpc: None,
        subnet_group: live.db_subnet_group,
        tags: tags(live.tag_list),
        current: known([
            (Setting::LogExports, Some(logs(live.enabled_cloudwatch_logs_exports))),
            (Setting::DeletionProtection, live.deletion_protection.map(Value::Flag)),
            (Setting::BackupRetentionDays, live.backup_retention_period.map(Value::Number)),
            (Setting::MultiAz, live.multi_az.map(Value::Flag)),
            (Setting::IamAuthentication, live.iam_database_authentication_enabled.map(Value::Flag)),
            (Setting::AutoMinorVersionUpgrade, live.auto_minor_version_upgrade.map(Value::Flag)),
            (Setting::CopyTagsToSnapshot, live.copy_tags_to_snapshot.map(Value::Flag)),
            (Setting::PerformanceInsights, live.performance_insights_enabled.map(Value::Flag)),
            (Setting::MonitoringInterval, live.monitoring_interval.map(Value::Number)),
            (Setting::MonitoringRole, Some(role(live.monitoring_role_arn))),
            (Setting::BackupWindow, window(live.preferred_backup_window, Window::daily)),
            (Setting::MaintenanceWindow, window(live.preferred_maintenance_window, Window::weekly)),
            (Setting::SecurityGroups, live.vpc_security_groups.map(groups)),
        ]),
        other_pending,
        pending: pending.unwrap_or_default(),
        is_under_aws_backup: given(live.aws_backup_recovery_point_arn).is_some(),
    };
    Ok(Listed::new(database, given(live.replication_source_identifier).is_some()).with_facts(facts))
}

fn facts_of_instance(live: &DbInstance) -> Facts {
    let (mut facts, group) = (Facts::default(), live.db_parameter_groups().first());
    facts.is_encrypted = live.storage_encrypted;
    // `DbInstancePort` is 0 unless the port differs from a cluster's.
    facts.port = live.endpoint().and_then(|it| it.port);
    facts.note_master_user(live.master_username());
    facts.parameter_group = given(group.and_then(|it| it.db_parameter_group_name.clone()));
    facts.parameter_status = group.and_then(|it| it.parameter_apply_status.clone());
    facts
}

fn facts_of_cluster(live: &DbCluster) -> Facts {
    let mut facts = Facts::default();
    (facts.is_encrypted, facts.port) = (live.storage_encrypted, live.port);
    // RDS leaves the window out while backtracking is off.
    facts.can_backtrack = Some(live.backtrack_window.is_some_and(|seconds| seconds > 0));
    facts.note_master_user(live.master_username());
    facts.parameter_group = given(live.db_cluster_parameter_group.clone());
    let members = live.db_cluster_members().iter();
    let statuses = members.filter_map(|it| given(it.db_cluster_parameter_group_status.clone()));
    facts.parameter_status = statuses.max_by_key(|it| (it != "in-sync", it != "applying"));
    facts
}

/// Every pending value that is not one of our settings.
fn queued_on_instance(live: &DbInstance) -> BTreeSet<&'static str> {
    let mut options = live.option_group_memberships().iter().filter_map(|group| group.status());
    let mut parameters =
        live.db_parameter_groups().iter().filter_map(|group| group.parameter_apply_status());
    let mut queued = vec![
        ("option group", options.any(|status| status.starts_with("pending"))),
        ("parameter group", parameters.any(|status| status.starts_with("pending"))),
    ];
    if let Some(next) = &live.pending_modified_values {
        queued.extend([
            ("engine version", next.engine_version.is_some()),
            ("storage size", next.allocated_storage.is_some()),
            ("storage type", next.storage_type.is_some()),
            ("IOPS", next.iops.is_some()),
            ("master password", next.master_user_password.is_some()),
            ("instance class", next.db_instance_class.is_some()),
            ("port", next.port.is_some()),
            ("license model", next.license_model.is_some()),
            ("storage throughput", next.storage_throughput.is_some()),
            ("identifier", next.db_instance_identifier.is_some()),
            ("CA certificate", next.ca_certificate_identifier.is_some()),
            ("subnet group", next.db_subnet_group_name.is_some()),
            ("automation mode", next.automation_mode.is_some()),
            ("automation pause", next.resume_full_automation_mode_time.is_some()),
            ("tenancy", next.multi_tenant.is_some()),
            ("log volume", next.dedicated_log_volume.is_some()),
            ("engine", next.engine.is_some()),
            ("capacity reservation", next.db_capacity_reservation_identifier.is_some()),
            ("processor features", !next.processor_features().is_empty()),
            ("storage volumes", !next.additional_storage_volumes().is_empty()),
        ]);
    }
    present(queued)
}

fn queued_on_cluster(next: &ClusterPendingModifiedValues) -> BTreeSet<&'static str> {
    present([
        ("engine version", next.engine_version.is_some()),
        ("storage size", next.allocated_storage.is_some()),
        ("storage type", next.storage_type.is_some()),
        ("IOPS", next.iops.is_some()),
        ("master password", next.master_user_password.is_some()),
        ("identifier", next.db_cluster_identifier.is_some()),
        ("RDS Custom configuration", next.rds_custom_cluster_configuration.is_some()),
        ("CA certificate", next.certificate_details.is_some()),
    ])
}

fn present(names: impl IntoIterator<Item = (&'static str, bool)>) -> BTreeSet<&'static str> {
    names.into_iter().filter_map(|(name, is_present)| is_present.then_some(name)).collect()
}

fn role(arn: Option<String>) -> Value {
    given(arn).map_or(Value::Nothing, Value::Text)
}

fn window(text: Option<String>, parse: fn(&str) -> Result<Window, String>) -> Option<Value> {
    parse(&text?).ok().map(Value::Window)
}

/// A group that is on its way out stays listed for a while.
fn groups(memberships: Vec<VpcSecurityGroupMembership>) -> Value {
    let staying = memberships.into_iter().filter(|group| group.status() != Some("removing"));
    Value::names(staying.filter_map(|group| group.vpc_security_group_id))
}

fn nameless(action: &str) -> CloudError {
    CloudError::new(Fault::Unreachable, action, "the answer has a database with no identifier")
}

/// An empty XML element says as little as a missing one.
pub(super) fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn known<T>(values: impl IntoIterator<Item = (Setting, Option<T>)>) -> BTreeMap<Setting, T> {
    values.into_iter().filter_map(|(setting, value)| Some((setting, value?))).collect()
}

/// RDS leaves the list out when nothing is exported.
fn logs(types: Option<Vec<String>>) -> Value {
    Value::names(types.into_iter().flatten())
}

/// The SDK's comments on these two fields are swapped; their names are right.
fn pending_logs(next: PendingCloudwatchLogsExports) -> Option<Update> {
    let enable = BTreeSet::from_iter(next.log_types_to_enable.unwrap_or_default());
    let disable = BTreeSet::from_iter(next.log_types_to_disable.unwrap_or_default());
    (!enable.is_empty() || !disable.is_empty()).then_some(Update::Toggle { enable, disable })
}

fn pending_flag(flag: bool) -> Update {
    Update::Set(Value::Flag(flag))
}

fn pending_number(number: i32) -> Update {
    Update::Set(Value::Number(number))
}

pub(super) fn tags(list: Option<Vec<Tag>>) -> Tags {
    let pair = |tag: Tag| Some((tag.key?, tag.value.unwrap_or_default()));
    list.into_iter().flatten().filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    use aws_sdk_rds::types::PendingModifiedValues;

    use super::*;

    #[test]
    fn pending_values_are_read_and_a_missing_flag_stays_unknown() {
        let logs = PendingCloudwatchLogsExports::builder().log_types_to_enable("audit").build();
        let pending = PendingModifiedValues::builder()
            .db_instance_class("db.r7g.large")
            .multi_az(true)
            .backup_retention_period(7)
            .pending_cloudwatch_logs_exports(logs);
        let live = DbInstance::builder().db_instance_identifier("orders");
        let read =
            instance(live.pending_modified_values(pending.build()).build()).unwrap().database;

        assert!(!read.current.contains_key(&Setting::MultiAz));
        assert_eq!(read.current[&Setting::LogExports], Value::Names([].into()));
        assert_eq!(read.other_pending, ["instance class"].into());
        assert_eq!(read.pending[&Setting::MultiAz], Update::Set(Value::Flag(true)));
        assert_eq!(read.pending[&Setting::BackupRetentionDays], Update::Set(Value::Number(7)));
        assert_eq!(
            read.pending[&Setting::LogExports],
            Update::Toggle { enable: ["audit".into()].into(), disable: [].into() }
        );
    }
}
