//! Each RDS setting, as the provider spells it.

use driftless_rds::{Setting, Value as Held, Window};

use crate::{estate::view::Guess, plan::Value};

/// Its attribute on an instance, and on a cluster or a member if that is another.
pub fn attributes(setting: Setting) -> &'static [&'static str] {
    match setting {
        Setting::LogExports => &["enabled_cloudwatch_logs_exports"],
        Setting::DeletionProtection => &["deletion_protection"],
        Setting::BackupRetentionDays => &["backup_retention_period"],
        Setting::PubliclyAccessible => &["publicly_accessible"],
        Setting::MultiAz => &["multi_az"],
        Setting::IamAuthentication => &["iam_database_authentication_enabled"],
        Setting::AutoMinorVersionUpgrade => &["auto_minor_version_upgrade"],
        Setting::CopyTagsToSnapshot => &["copy_tags_to_snapshot"],
        Setting::PerformanceInsights => &["performance_insights_enabled"],
        Setting::MonitoringInterval => &["monitoring_interval"],
        Setting::MonitoringRole => &["monitoring_role_arn"],
        Setting::BackupWindow => &["backup_window", "preferred_backup_window"],
        Setting::MaintenanceWindow => &["maintenance_window", "preferred_maintenance_window"],
        Setting::SecurityGroups => &["vpc_security_group_ids"],
    }
}

/// An attribute that is null is off: the provider resets what the code leaves out, unless it
/// computes it, and then the plan has the live value.
pub fn known(setting: Setting, value: &Value) -> Option<Held> {
    Some(match setting {
        Setting::LogExports | Setting::SecurityGroups => {
            Held::names(value.items().iter().filter_map(Value::text))
        }
        Setting::BackupRetentionDays | Setting::MonitoringInterval => {
            Held::Number(value.number().unwrap_or(0))
        }
        Setting::MonitoringRole => value.text().map_or(Held::Nothing, |it| Held::Text(it.into())),
        Setting::BackupWindow => Held::Window(Window::daily(value.text()?).ok()?),
        Setting::MaintenanceWindow => Held::Window(Window::weekly(value.text()?).ok()?),
        Setting::DeletionProtection
        | Setting::PubliclyAccessible
        | Setting::MultiAz
        | Setting::IamAuthentication
        | Setting::AutoMinorVersionUpgrade
        | Setting::CopyTagsToSnapshot
        | Setting::PerformanceInsights => Held::Flag(value.is_true()),
    })
}

pub fn guessed(setting: Setting, guess: &Guess) -> Option<Held> {
    let (least, most) = match setting {
        Setting::LogExports => ("", "unknown"),
        Setting::SecurityGroups => ("sg-0", "sg-1"),
        Setting::BackupRetentionDays => ("0", "35"),
        Setting::MonitoringInterval => ("0", "60"),
        Setting::MonitoringRole => ("", "unknown"),
        Setting::BackupWindow => ("00:01-00:31", "12:01-12:31"),
        Setting::MaintenanceWindow => ("mon:06:01-mon:06:31", "thu:18:01-thu:18:31"),
        _ => ("false", "true"),
    };
    known(setting, &Value::Text(guess.pick(least, most).into()))
}
