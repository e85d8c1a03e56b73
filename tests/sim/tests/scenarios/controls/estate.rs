//! A resource of every sort that some control is about.

use driftless_rds::{Setting::*, Value};

use super::*;

pub const ROLE: &str = "arn:aws:iam::123456789012:role/monitoring";

/// Name, engine, usual port, and the cluster that it is a member of.
const DATABASES: [(&str, &str, i32, &str); 13] = [
    ("db:pg", "postgres", 5432, ""),
    ("db:my", "mysql", 3306, ""),
    ("db:maria", "mariadb", 3306, ""),
    ("db:old-maria", "mariadb", 3306, ""),
    ("db:ms", "sqlserver-se", 1433, ""),
    ("db:ibm", "db2-se", 50000, ""),
    ("db:copy", "mysql", 3306, ""),
    ("cluster:amy", "aurora-mysql", 3306, ""),
    ("db:amy-1", "aurora-mysql", 3306, "amy"),
    ("cluster:apg", "aurora-postgresql", 5432, ""),
    ("cluster:mpg", "postgres", 5432, ""),
    ("cluster:mmy", "mysql", 3306, ""),
    ("cluster:docs", "docdb", 27017, ""),
];

/// Everything in it passes every control, or else fails every one.
pub fn estate(passes: bool) -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.share_ledger();
    add_network(&cloud, passes);
    DATABASES.into_iter().for_each(|database| add_database(&cloud, database, passes));
    cloud.rds.get("db:copy").replica();
    cloud.rds.get("db:old-maria").edit(|it| it.engine_version = "10.4.34".into());
    for (name, source) in [("snapshot:my", "my"), ("cluster-snapshot:amy", "amy")] {
        cloud.rds.add_snapshot(name, source, !passes);
        cloud
            .rds
            .edit_snapshot(name, |it| (it.is_encrypted, it.tags) = (Some(passes), tags(passes)));
    }
    cloud
}

/// A tag of AWS's own does not count.
fn tags(passes: bool) -> driftless_reconcile::Tags {
    [(if passes { "team" } else { "aws:cloudformation:logical-id" }.into(), "x".into())].into()
}

fn add_network(cloud: &Cloud, passes: bool) {
    let (open, near_misses) = (
        ["tcp 0 65535 0.0.0.0/0", "udp 22 22 ::/0"],
        ["tcp 443 443 0.0.0.0/0", "tcp 22 22 0.0.0.0/1", "icmp -1 -1 0.0.0.0/0"],
    );
    cloud.groups.add("sg-1", "web", if passes { &near_misses } else { &open });
    cloud.groups.add("sg-0", "default", if passes { &[] } else { &["egress -1 -1 -1 0.0.0.0/0"] });
    let entries: &[_] = match passes {
        true => &["100 allow 6 3390-65535 0.0.0.0/0", "110 allow 6 22-22 10.0.0.0/8"],
        false => &["90 deny 6 3389-3389 0.0.0.0/0", "100 allow 6 1024-65535 0.0.0.0/0"],
    };
    cloud.acls.add("acl-1", &[], entries);
    cloud.acls.add("acl-0", &[], entries);
    cloud.acls.edit("acl-0", |acl| acl.is_default = true);
    cloud.acls.edit("acl-1", |acl| acl.tags = tags(passes));
    cloud.groups.edit("sg-1", |group| group.tags = tags(passes));
    if passes {
        cloud.acls.add_subnet("subnet-1", "a", "acl-1");
        cloud.groups.interfaces.borrow_mut().push(("eni-1".into(), "sg-1".into()));
    }
}

fn add_database(
    cloud: &Cloud,
    (name, engine, port, cluster): (&str, &str, i32, &str),
    passes: bool,
) {
    let group = name.replace(':', "-");
    let mut database = cloud.rds.add(name, engine).using(&group).facts(|it| {
        (it.is_encrypted, it.can_backtrack) = (Some(passes), Some(passes));
        it.port = Some(port + i32::from(passes));
        it.note_master_user(Some(if passes { "keeper" } else { "Admin" }));
    });
    database = database.edit(|it| (it.engine_version, it.tags) = ("16.4".into(), tags(passes)));
    if !cluster.is_empty() {
        database = database.member_of(cluster);
    }
    if !passes {
        database.with(PubliclyAccessible, Value::Flag(true));
        return;
    }
    for flag in [
        DeletionProtection,
        MultiAz,
        IamAuthentication,
        AutoMinorVersionUpgrade,
        CopyTagsToSnapshot,
    ] {
        database = database.with(flag, Value::Flag(true));
    }
    let logs = driftless_rds::usual_log_types(engine);
    let logs = logs.0.iter().chain(logs.1).copied();
    let database =
        database.with(BackupRetentionDays, Value::Number(14)).with(LogExports, Value::names(logs));
    database
        .with(MonitoringInterval, Value::Number(5))
        .with(MonitoringRole, Value::Text(format!("{ROLE}-own")));
    for (parameter, value) in [
        ("rds.force_ssl", "1"),
        ("require_secure_transport", "ON"),
        ("server_audit_logging", "1"),
        ("server_audit_events", "QUERY"),
    ] {
        cloud.rds.set_parameter(&group, parameter, value);
    }
}
