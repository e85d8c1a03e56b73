//! Which engines and deployments have a setting.

use crate::Database;

/// An engine's name up to its first hyphen. The same API also lists DocumentDB and Neptune.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Family {
    Aurora,
    Custom,
    Db2,
    MariaDb,
    MySql,
    Oracle,
    Postgres,
    SqlServer,
}

impl Family {
    pub fn default_port(engine: &str) -> i32 {
        let ports = [("postgres", 5432), ("oracle", 1521), ("sqlserver", 1433), ("db2", 50000)];
        ports.into_iter().find(|(name, _)| engine.contains(name)).map_or(3306, |(_, port)| port)
    }
}

/// The log types that every version of an engine exports, and those that only some do.
pub fn usual_log_types(engine: &str) -> (&'static [&'static str], &'static [&'static str]) {
    const MYSQL: &[&str] = &["audit", "error", "general", "slowquery"];
    match engine.split('-').next().unwrap_or(engine) {
        "aurora" if engine.contains("postgres") => {
            (&["postgresql"], &["iam-db-auth-error", "instance"])
        }
        "aurora" => (MYSQL, &["iam-db-auth-error", "instance"]),
        "mysql" | "mariadb" => (MYSQL, &["iam-db-auth-error"]),
        "postgres" => (&["postgresql", "upgrade"], &["iam-db-auth-error"]),
        "oracle" => (&["alert", "audit", "listener", "trace"], &["oemagent"]),
        "sqlserver" => (&["error"], &["agent"]),
        "db2" => (&["diag.log", "notify.log"], &[]),
        _ => (&[], &[]),
    }
}

/// The first version of PostgreSQL whose replicas can keep backups.
const REPLICA_BACKUPS_SINCE: [u32; 2] = [14, 1];

/// Who has a setting.
#[derive(Debug, Clone, Copy, strum::Display)]
pub(crate) enum Support {
    #[strum(to_string = "all")]
    All,
    #[strum(to_string = "not Custom")]
    NotCustom,
    #[strum(to_string = "not Custom or Db2")]
    NotCustomOrDb2,
    #[strum(to_string = "Aurora, MariaDB, MySQL and PostgreSQL")]
    OpenSource,
    #[strum(to_string = "not replicas of SQL Server, or of PostgreSQL before 14.1")]
    KeepsBackups,
}

impl Support {
    /// The sort of database that lacks the setting, if `database` is of such a sort.
    pub fn lack(self, database: &Database, is_replica: bool) -> Option<String> {
        let Database { engine, engine_version, .. } = database;
        let replicas = |of: &str| is_replica.then(|| format!("replicas of {engine}{of}"));
        match (self, database.family()?) {
            (Self::NotCustom | Self::NotCustomOrDb2 | Self::OpenSource, Family::Custom)
            | (Self::NotCustomOrDb2 | Self::OpenSource, Family::Db2)
            | (Self::OpenSource, Family::Oracle | Family::SqlServer) => Some(engine.clone()),
            (Self::KeepsBackups, Family::SqlServer) => replicas(""),
            (Self::KeepsBackups, Family::Postgres) => {
                let version =
                    engine_version.split(['.', '-']).map_while(|it| it.parse::<u32>().ok());
                version.lt(REPLICA_BACKUPS_SINCE).then(|| replicas(" before 14.1"))?
            }
            _ => None,
        }
    }
}
