//! The table of settings: the one place where each is described.

use driftless_policy::{Fields, FromYaml};
use driftless_reconcile::Field;
use serde::{Deserialize, Serialize};

use crate::{
    Update, Value,
    desired::{
        DailyWindow, Desired, GroupId, Interval, LogExports, OrIfUnset, Retention, RoleArn,
        WeeklyWindow,
    },
    engine::Support,
};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    LogExports,
    DeletionProtection,
    BackupRetentionDays,
    PubliclyAccessible,
    MultiAz,
    IamAuthentication,
    AutoMinorVersionUpgrade,
    CopyTagsToSnapshot,
    PerformanceInsights,
    MonitoringInterval,
    MonitoringRole,
    BackupWindow,
    MaintenanceWindow,
    SecurityGroups,
}

pub(crate) struct Row {
    pub key: &'static str,
    about: &'static str,
    read: fn(&Row, &mut Fields<'_>) -> Option<Field<Desired>>,
    pub engines: Support,
    /// An instance outside any cluster holds every setting itself.
    pub in_aurora: Owner,
    pub in_multi_az_cluster: Owner,
    /// For a change that is not applied immediately.
    pub takes_effect: Timing,
    pub outage: Outage,
}

impl Setting {
    /// Its key in an entry, and its field in a change.
    pub fn key(self) -> &'static str {
        self.row().key
    }

    pub(crate) fn row(self) -> Row {
        match self {
            Self::LogExports => Row {
                key: "log_exports",
                about: "The log types to send to CloudWatch Logs, `all`, or `at_least` some. `[]` turns all off.",
                read: read::<LogExports>,
                engines: Support::NotCustom,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::DeletionProtection => Row {
                key: "deletion_protection",
                about: "Whether RDS refuses to delete the database.",
                read: read::<bool>,
                engines: Support::All,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::BackupRetentionDays => Row {
                key: "backup_retention_days",
                about: "Days to keep automated backups: a number, or `min` and/or `max`.",
                read: read::<Retention>,
                engines: Support::KeepsBackups,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::WindowIfOutage,
                outage: Outage::ToOrFromZero,
            },
            Self::PubliclyAccessible => Row {
                key: "publicly_accessible",
                about: "Whether the instance has a public address.",
                read: read::<bool>,
                engines: Support::All,
                in_aurora: Owner::Instance,
                in_multi_az_cluster: Owner::FixedMember,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::MultiAz => Row {
                key: "multi_az",
                about: "Whether there is a standby in another zone. A cluster is only checked.",
                read: read::<bool>,
                engines: Support::NotCustom,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::Window,
                outage: Outage::Never,
            },
            Self::IamAuthentication => Row {
                key: "iam_authentication",
                about: "Whether IAM identities can log in.",
                read: read::<bool>,
                engines: Support::OpenSource,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::Window,
                outage: Outage::Never,
            },
            Self::AutoMinorVersionUpgrade => Row {
                key: "auto_minor_version_upgrade",
                about: "Whether RDS installs minor versions in the maintenance window.",
                read: read::<bool>,
                engines: Support::NotCustom,
                in_aurora: Owner::Instance,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::CopyTagsToSnapshot => Row {
                key: "copy_tags_to_snapshot",
                about: "Whether snapshots get the database's tags.",
                read: read::<bool>,
                engines: Support::All,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::PerformanceInsights => Row {
                key: "performance_insights",
                about: "Whether Performance Insights is on.",
                read: read::<bool>,
                engines: Support::NotCustomOrDb2,
                in_aurora: Owner::ClusterIfSet,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::MonitoringInterval => Row {
                key: "monitoring_interval",
                about: "Seconds between Enhanced Monitoring samples. 0 turns it off.",
                read: read::<OrIfUnset<Interval>>,
                engines: Support::NotCustom,
                in_aurora: Owner::ClusterIfSet,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::MonitoringRole => Row {
                key: "monitoring_role",
                about: "The ARN of the role for Enhanced Monitoring. Omitted, the live one is kept.",
                read: read::<OrIfUnset<RoleArn>>,
                engines: Support::NotCustom,
                in_aurora: Owner::ClusterIfSet,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::BackupWindow => Row {
                key: "backup_window",
                about: "When daily backups run, in UTC, as `03:00-03:30`.",
                read: read::<DailyWindow>,
                engines: Support::KeepsBackups,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
            Self::MaintenanceWindow => Row {
                key: "maintenance_window",
                about: "When weekly maintenance runs, in UTC, as `sun:05:00-sun:06:00`.",
                read: read::<WeeklyWindow>,
                engines: Support::All,
                in_aurora: Owner::Both,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::OverThePresent,
            },
            Self::SecurityGroups => Row {
                key: "security_groups",
                about: "Exactly the VPC security groups, by id.",
                read: read::<Vec<GroupId>>,
                engines: Support::NotCustom,
                in_aurora: Owner::Cluster,
                in_multi_az_cluster: Owner::Cluster,
                takes_effect: Timing::AtOnce,
                outage: Outage::Never,
            },
        }
    }

    pub(crate) fn update(self, from: &Value, to: &Value) -> Update {
        if self == Self::LogExports { from.toggle_to(to) } else { Update::Set(to.clone()) }
    }

    pub(crate) fn read(self, fields: &mut Fields<'_>) -> Option<Field<Desired>> {
        let row = self.row();
        (row.read)(&row, fields)
    }
}

fn read<T: FromYaml + Into<Desired>>(row: &Row, fields: &mut Fields<'_>) -> Option<Field<Desired>> {
    Some(fields.field::<T>(row.key, row.about)?.map(Into::into))
}

/// Who holds a setting within a cluster.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Owner {
    Cluster,
    Instance,
    /// The cluster if RDS describes it with the setting, and otherwise each member.
    #[strum(to_string = "cluster if it has one, else instance")]
    ClusterIfSet,
    /// A member that RDS lets nobody modify.
    #[strum(to_string = "instance, only checked")]
    FixedMember,
    /// Each has a value of its own.
    Both,
}

#[derive(Debug, Clone, Copy, strum::Display)]
pub(crate) enum Timing {
    #[strum(to_string = "at once")]
    AtOnce,
    #[strum(to_string = "in the maintenance window")]
    Window,
    #[strum(to_string = "at once, or in the window if it disrupts")]
    WindowIfOutage,
}

impl Row {
    /// Whether RDS keeps this change for the maintenance window.
    pub fn defers(&self, from: &Value, to: &Value) -> bool {
        match self.takes_effect {
            Timing::AtOnce => false,
            Timing::Window => from != to,
            Timing::WindowIfOutage => self.outage.follows(from, to),
        }
    }
}

/// Which changes of a setting interrupt the database.
#[derive(Debug, Clone, Copy, strum::Display)]
pub(crate) enum Outage {
    #[strum(to_string = "never")]
    Never,
    #[strum(to_string = "to or from 0")]
    ToOrFromZero,
    /// Depends on the clock and the queue, so `joint` judges it.
    #[strum(to_string = "if moved over the present")]
    OverThePresent,
}

impl Outage {
    pub fn follows(self, from: &Value, to: &Value) -> bool {
        match self {
            Self::Never | Self::OverThePresent => false,
            Self::ToOrFromZero => from != to && [from, to].contains(&&Value::Number(0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn the_manual_has_the_same_table() {
        let manual = include_str!("../../../docs/rds.md");
        for setting in Setting::VARIANTS {
            let Row { key, engines, in_aurora, in_multi_az_cluster, takes_effect, outage, .. } =
                setting.row();
            let line = format!(
                "| `{key}` | {engines} | {in_aurora} | {in_multi_az_cluster} | {takes_effect} | {outage} |"
            );
            assert!(manual.contains(&line), "docs/rds.md lacks: {line}");
        }
    }
}
