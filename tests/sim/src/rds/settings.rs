//! Which database takes which setting, and what a change of it does.

use driftless_rds::{Class, Database, Setting, Update, Value};

use crate::refusal::{Answer, refuse};

pub struct Relations {
    /// The cluster that it is a member of.
    pub cluster: Option<Database>,
    pub is_replica: bool,
}

/// Whether the setting is another's: its cluster's, its members', or nobody's.
fn is_misplaced(database: &Database, cluster: Option<&Database>, setting: Setting) -> bool {
    let (is_cluster, is_member) =
        (database.id.class() == Class::Cluster, database.cluster.is_some());
    let is_aurora = database.engine.starts_with("aurora");
    let belongs_to_cluster = |telling| cluster.unwrap_or(database).current.contains_key(&telling);
    match setting {
        _ if is_member && !is_aurora => true,
        Setting::PubliclyAccessible => is_cluster,
        Setting::MultiAz => is_cluster || is_member,
        _ if !is_aurora => false,
        Setting::MaintenanceWindow => false,
        Setting::AutoMinorVersionUpgrade => is_cluster,
        Setting::PerformanceInsights => is_cluster != belongs_to_cluster(setting),
        Setting::MonitoringInterval | Setting::MonitoringRole => {
            is_cluster != belongs_to_cluster(Setting::MonitoringInterval)
        }
        _ => is_member,
    }
}

fn is_lacking(database: &Database, is_replica: bool, setting: Setting) -> bool {
    let is = |starts: &[&str]| starts.iter().any(|start| database.engine.starts_with(start));
    match setting {
        Setting::IamAuthentication => !is(&["aurora", "mariadb", "mysql", "postgres"]),
        Setting::PerformanceInsights => is(&["custom", "db2"]),
        Setting::LogExports | Setting::MonitoringInterval | Setting::MultiAz => is(&["custom"]),
        Setting::BackupRetentionDays | Setting::BackupWindow => {
            let is_old = is(&["postgres"]) && database.engine_version.as_str() < "14.1";
            is_replica && (is_old || is(&["sqlserver"]))
        }
        _ => false,
    }
}

pub fn apply(
    database: &mut Database,
    relations: &Relations,
    setting: &Setting,
    update: &Update,
) -> Answer<()> {
    if is_misplaced(database, relations.cluster.as_ref(), *setting)
        || is_lacking(database, relations.is_replica, *setting)
    {
        return refuse("InvalidParameterCombination", format!("{setting:?} cannot be set here"));
    }
    let is_cluster = database.id.class() == Class::Cluster;
    let current = database.current[setting].clone();
    match (setting, update) {
        (Setting::LogExports, Update::Toggle { enable, disable }) => {
            let supported = log_types(&database.engine);
            if let Some(name) =
                enable.union(disable).find(|name| !supported.contains(&name.as_str()))
            {
                return refuse(
                    "InvalidParameterCombination",
                    format!("cannot use log type '{name}'"),
                );
            }
        }
        (Setting::LogExports, Update::Set(_)) => panic!("log exports are sent as a difference"),
        (Setting::BackupRetentionDays, Update::Set(Value::Number(days))) => {
            if database.is_under_aws_backup || !(i32::from(is_cluster)..=35).contains(days) {
                return refuse("InvalidParameterValue", format!("retention cannot become {days}"));
            }
            if (*days == 0) != (current == Value::Number(0)) {
                database.pending.insert(*setting, update.clone());
                return Ok(());
            }
        }
        (Setting::MultiAz | Setting::IamAuthentication, Update::Set(value))
            if *value != current =>
        {
            database.pending.insert(*setting, update.clone());
            return Ok(());
        }
        _ => {}
    }
    let base = match database.pending.remove(setting) {
        Some(queued) => current.after(&queued),
        None => current,
    };
    database.current.insert(*setting, base.after(update));
    Ok(())
}

pub fn log_types(engine: &str) -> &'static [&'static str] {
    match engine {
        "sqlserver-se" => &["agent", "error"],
        "mysql" | "mariadb" | "aurora-mysql" => {
            &["audit", "error", "general", "slowquery", "iam-db-auth-error"]
        }
        "postgres" => &["postgresql", "upgrade", "iam-db-auth-error"],
        "aurora-postgresql" => &["postgresql", "instance", "iam-db-auth-error"],
        _ => &[],
    }
}
