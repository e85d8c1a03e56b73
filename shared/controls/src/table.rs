//! The table of controls: the one place where each is described.
//!
//! The conditions are those of Security Hub's own pages, with each parameter at its default.

use driftless_policy::{Only, Sort};
use driftless_reconcile::Kind;

use crate::{Control, Repair};

const GROUPS: Only = Only::sorts(&[Sort::Group, Sort::DefaultGroup]);
const ACLS: Only = Only::sorts(&[Sort::Acl, Sort::DefaultAcl]);
const OWN_ACLS: Only = Only::sorts(&[Sort::Acl]);
const LONE: Only = Only::sorts(&[Sort::Instance]);
const INSTANCES: Only = Only::sorts(&[Sort::Instance, Sort::Member]);
const CLUSTERS: Only = Only::sorts(&[Sort::AuroraCluster, Sort::Cluster]);
const AURORA: Only = Only::sorts(&[Sort::AuroraCluster]);
const MULTI_AZ_CLUSTERS: Only = Only::sorts(&[Sort::Cluster]).engines(&["mysql", "postgres"]);
/// For a control on instances whose setting may be their cluster's, which then has the result.
const HOLDERS: Only =
    Only::sorts(&[Sort::Instance, Sort::Member, Sort::AuroraCluster, Sort::Cluster]);
const SNAPSHOTS: Only = Only::sorts(&[Sort::Snapshot, Sort::ClusterSnapshot]);

const OPEN_SOURCE: &[&str] = &["aurora", "mariadb", "mysql", "postgres"];
const WITH_LOGS: &[&str] = &["aurora", "mariadb", "mysql", "oracle", "postgres", "sqlserver"];
const PROTECTABLE: &[&str] =
    &["custom-oracle", "mariadb", "mysql", "oracle", "postgres", "sqlserver"];
const NOT_GRAPH_OR_DOCUMENT: &[&str] =
    &["aurora", "custom", "db2", "mariadb", "mysql", "oracle", "postgres", "sqlserver"];

const CHECKED: Repair = Repair::Never;
const OF_ALL_PROTOCOLS: Repair = Repair::WithConsentIf("for a rule for all protocols");
const FORCES_TLS: Repair = Repair::WithConsentIf("to refuse clients without TLS");

const fn row(kind: Kind, [id, title, keys]: [&'static str; 3], only: Only) -> Control {
    let repair = Repair::Freely;
    Control { id, title, kind, keys, repair, is_in_fsbp: false, cis: None, only, only_in_cis: None }
}

const fn group(id: &'static str, title: &'static str, only: Only, keys: &'static str) -> Control {
    row(Kind::SecurityGroup, [id, title, keys], only)
}

const fn closed(id: &'static str, title: &'static str, keys: &'static str) -> Control {
    group(id, title, GROUPS, keys).repaired(OF_ALL_PROTOCOLS)
}

const fn acl(id: &'static str, title: &'static str, only: Only, keys: &'static str) -> Control {
    row(Kind::NetworkAcl, [id, title, keys], only)
}

const fn rds(id: &'static str, title: &'static str, only: Only, keys: &'static str) -> Control {
    row(Kind::Rds, [id, title, keys], only)
}

const fn unjudged(id: &'static str, title: &'static str, need: &'static str) -> Control {
    rds(id, title, HOLDERS, "").repaired(Repair::Unjudged(need))
}

#[rustfmt::skip]
pub static CONTROLS: &[Control] = &[
    group("EC2.2", "A VPC's default group has no rules", Only::sorts(&[Sort::DefaultGroup]),
        "{ingress: [], egress: []}")
        .fsbp().cis("5.5").repaired(Repair::WithConsentIf("if the group is in use")),
    closed("EC2.13", "SSH is not open to anywhere",
        "{forbid: [{protocol: tcp, ports: 22, from: anywhere}]}"),
    closed("EC2.14", "RDP is not open to anywhere",
        "{forbid: [{protocol: tcp, ports: 3389, from: anywhere}]}"),
    acl("EC2.16", "An ACL has a subnet", OWN_ACLS, "{in_use: true}").fsbp().repaired(CHECKED),
    closed("EC2.18", "Only TCP 80 and 443 are open to anywhere",
        "{forbid: [{protocol: tcp, except_ports: [80, 443], from: anywhere}, \
                   {protocol: udp, from: anywhere}]}")
        .fsbp(),
    closed("EC2.19", "No high-risk port is open to anywhere",
        "{forbid: [{protocol: tcp, ports: [20-23, 25, 110, 135, 143, 445, 1433, 1434, 3000, 3306, \
          3389, 4333, 5000, 5432, 5500, 5601, 8080, 8088, 8888, 9200, 9300], from: anywhere}]}")
        .fsbp(),
    acl("EC2.21", "No ACL entry allows SSH or RDP from anywhere", OWN_ACLS,
        "{forbid: [{protocol: tcp, ports: [22, 3389], from: anywhere, even_if_denied: true}, \
                   {protocol: udp, ports: [22, 3389], from: anywhere, even_if_denied: true}]}")
        .fsbp().cis("5.2").in_cis_for(ACLS).repaired(OF_ALL_PROTOCOLS),
    group("EC2.22", "A group is on a network interface", Only::sorts(&[Sort::Group]),
        "{in_use: true}")
        .repaired(CHECKED),
    acl("EC2.41", "An ACL is tagged", ACLS, "{tagged: true}").repaired(CHECKED),
    group("EC2.43", "A group is tagged", GROUPS, "{tagged: true}").repaired(CHECKED),
    closed("EC2.53", "Administration ports are not open to 0.0.0.0/0",
        "{forbid: [{protocol: tcp, ports: [22, 3389], from: anywhere_ipv4}, \
                   {protocol: udp, ports: [22, 3389], from: anywhere_ipv4}]}")
        .cis("5.3"),
    closed("EC2.54", "Administration ports are not open to ::/0",
        "{forbid: [{protocol: tcp, ports: [22, 3389], from: anywhere_ipv6}, \
                   {protocol: udp, ports: [22, 3389], from: anywhere_ipv6}]}")
        .cis("5.4"),
    closed("CIS.5.1.2", "CIFS is not open to anywhere",
        "{forbid: [{protocol: tcp, ports: 445, from: anywhere}]}")
        .cis("5.1.2"),

    rds("RDS.1", "A snapshot is not public", SNAPSHOTS, "{public_snapshots: false}").fsbp(),
    rds("RDS.2", "An instance has no public address", INSTANCES, "{publicly_accessible: false}")
        .fsbp().cis("2.2.3"),
    rds("RDS.3", "An instance is encrypted", INSTANCES, "{storage_encrypted: true}")
        .fsbp().cis("2.2.1").repaired(CHECKED),
    rds("RDS.4", "A snapshot is encrypted", SNAPSHOTS, "{encrypted_snapshots: true}")
        .fsbp().repaired(CHECKED),
    rds("RDS.5", "An instance has a standby in another zone", LONE, "{multi_az: true}")
        .fsbp().cis("2.2.4").repaired(Repair::WithConsent("a standby costs as much as its instance")),
    rds("RDS.6", "Enhanced Monitoring is on", HOLDERS, "{monitoring_interval: {if_unset: 60}}")
        .fsbp(),
    rds("RDS.7", "A cluster has deletion protection", CLUSTERS, "{deletion_protection: true}")
        .fsbp(),
    rds("RDS.8", "An instance has deletion protection", LONE.engines(PROTECTABLE),
        "{deletion_protection: true}")
        .fsbp(),
    rds("RDS.9", "An instance exports its engine's logs", HOLDERS.engines(WITH_LOGS),
        "{log_exports: {at_least: [agent, alert, audit, error, general, listener, postgresql, \
          slowquery, trace, upgrade]}}")
        .fsbp(),
    rds("RDS.10", "An instance has IAM authentication", HOLDERS.engines(OPEN_SOURCE),
        "{iam_authentication: true}")
        .fsbp(),
    rds("RDS.11", "An instance keeps backups for 7 days", HOLDERS.without_replicas(),
        "{backup_retention_days: {min: 7}}")
        .fsbp().repaired(Repair::WithConsentIf("from 0 days, which restarts it")),
    rds("RDS.12", "A cluster has IAM authentication", CLUSTERS, "{iam_authentication: true}").fsbp(),
    rds("RDS.13", "An instance takes minor upgrades", HOLDERS, "{auto_minor_version_upgrade: true}")
        .fsbp().cis("2.2.2"),
    rds("RDS.14", "An Aurora MySQL cluster can backtrack", AURORA.engines(&["aurora-mysql"]),
        "{backtracking: true}")
        .fsbp().repaired(CHECKED),
    rds("RDS.15", "A cluster spans zones", CLUSTERS, "{multi_az: true}")
        .fsbp().cis("2.2.4").repaired(CHECKED),
    rds("RDS.16", "An Aurora cluster copies tags to snapshots", AURORA,
        "{copy_tags_to_snapshot: true}")
        .fsbp(),
    rds("RDS.17", "An instance copies tags to snapshots", HOLDERS, "{copy_tags_to_snapshot: true}")
        .fsbp(),
    unjudged("RDS.19", "Subscriptions cover critical cluster events", "event subscriptions").fsbp(),
    unjudged("RDS.20", "Subscriptions cover critical instance events", "event subscriptions").fsbp(),
    unjudged("RDS.21", "Subscriptions cover parameter groups", "event subscriptions").fsbp(),
    unjudged("RDS.22", "Subscriptions cover DB security groups", "event subscriptions").fsbp(),
    rds("RDS.23", "An instance is not on its engine's usual port", LONE, "{default_port: false}")
        .fsbp().repaired(CHECKED),
    rds("RDS.24", "A cluster's master user has a name of its own",
        CLUSTERS.engines(NOT_GRAPH_OR_DOCUMENT), "{default_master_user: false}")
        .fsbp().repaired(CHECKED),
    rds("RDS.25", "An instance's master user has a name of its own",
        LONE.engines(NOT_GRAPH_OR_DOCUMENT), "{default_master_user: false}")
        .fsbp().repaired(CHECKED),
    unjudged("RDS.26", "An instance is in a backup plan", "AWS Backup's plans"),
    rds("RDS.27", "A cluster is encrypted", CLUSTERS, "{storage_encrypted: true}")
        .fsbp().repaired(CHECKED),
    rds("RDS.28", "A cluster is tagged", CLUSTERS, "{tagged: true}").repaired(CHECKED),
    rds("RDS.29", "A cluster's snapshot is tagged", Only::sorts(&[Sort::ClusterSnapshot]),
        "{tagged_snapshots: true}")
        .repaired(CHECKED),
    rds("RDS.30", "An instance is tagged", INSTANCES, "{tagged: true}").repaired(CHECKED),
    unjudged("RDS.31", "A DB security group is tagged", "DB security groups"),
    rds("RDS.32", "An instance's snapshot is tagged", Only::sorts(&[Sort::Snapshot]),
        "{tagged_snapshots: true}")
        .repaired(CHECKED),
    unjudged("RDS.33", "A DB subnet group is tagged", "the tags of subnet groups"),
    rds("RDS.34", "An Aurora MySQL cluster exports its audit log", AURORA.engines(&["aurora-mysql"]),
        "{log_exports: {at_least: [audit]}}")
        .fsbp(),
    rds("RDS.35", "A Multi-AZ cluster takes minor upgrades", MULTI_AZ_CLUSTERS,
        "{auto_minor_version_upgrade: true}")
        .fsbp(),
    rds("RDS.36", "PostgreSQL exports its log", HOLDERS.engines(&["postgres"]),
        "{log_exports: {at_least: [postgresql]}}")
        .fsbp(),
    rds("RDS.37", "Aurora PostgreSQL exports its log", AURORA.engines(&["aurora-postgresql"]),
        "{log_exports: {at_least: [postgresql]}}")
        .fsbp(),
    rds("RDS.38", "PostgreSQL requires TLS", LONE.engines(&["postgres"]),
        "{parameters: {rds.force_ssl: 1}}")
        .repaired(FORCES_TLS),
    rds("RDS.39", "MySQL requires TLS", LONE.engines(&["mysql"]),
        "{parameters: {require_secure_transport: 1}}")
        .repaired(FORCES_TLS),
    rds("RDS.40", "SQL Server exports its logs", LONE.engines(&["sqlserver"]),
        "{log_exports: {at_least: [agent, error]}}")
        .fsbp(),
    rds("RDS.41", "SQL Server requires TLS", LONE.engines(&["sqlserver"]),
        "{parameters: {rds.force_ssl: 1}}")
        .fsbp().repaired(FORCES_TLS),
    rds("RDS.42", "MariaDB exports its logs", LONE.engines(&["mariadb"]),
        "{log_exports: {at_least: [audit, error]}}")
        .fsbp(),
    unjudged("RDS.43", "A proxy requires TLS", "RDS proxies").fsbp(),
    rds("RDS.44", "MariaDB requires TLS", LONE.engines(&["mariadb"]).since([10, 5]),
        "{parameters: {require_secure_transport: 1}}")
        .fsbp().repaired(FORCES_TLS),
    rds("RDS.45", "Aurora MySQL writes an audit log", AURORA.engines(&["aurora-mysql"]),
        "{parameters: {server_audit_logging: 1, \
          server_audit_events: {if_unset: 'CONNECT,QUERY_DCL,QUERY_DDL'}}}")
        .fsbp(),
    unjudged("RDS.46", "An instance is in no public subnet", "route tables").fsbp(),
    rds("RDS.47", "A PostgreSQL cluster copies tags to snapshots",
        MULTI_AZ_CLUSTERS.engines(&["postgres"]), "{copy_tags_to_snapshot: true}")
        .fsbp(),
    rds("RDS.48", "A MySQL cluster copies tags to snapshots", MULTI_AZ_CLUSTERS.engines(&["mysql"]),
        "{copy_tags_to_snapshot: true}")
        .fsbp(),
    rds("RDS.50", "A cluster keeps backups for 7 days", CLUSTERS, "{backup_retention_days: {min: 7}}"),
    unjudged("RDS.51", "A global cluster runs a supported version", "global clusters"),
];

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn of_security_hubs_61_controls_51_are_judged_and_35_repaired() {
        let all = || CONTROLS.iter().filter(|it| !it.id.starts_with("CIS")).unique_by(|it| it.id);
        let judged = all().filter(|it| it.is_judged()).count();
        let repaired = all().filter(|it| it.is_repaired()).count();

        assert_eq!([all().count(), judged, repaired], [61, 51, 35]);
    }

    #[test]
    fn the_manual_has_the_same_table() {
        let line = |Control { id, title, keys, repair, is_in_fsbp, cis, .. }: &Control| {
            let keys = keys.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let keys = keys.map(|it| format!("`{it}`")).unwrap_or_default();
            let (fsbp, cis) = (if *is_in_fsbp { "yes" } else { "" }, cis.unwrap_or_default());
            format!("| {id} | {title} | {fsbp} | {cis} | {repair} | {keys} |")
        };
        let table = CONTROLS.iter().map(line).join("\n");

        let manual = include_str!("../../../docs/control-list.md");
        assert!(manual.contains(&table), "docs/control-list.md should have:\n{table}");
    }
}
