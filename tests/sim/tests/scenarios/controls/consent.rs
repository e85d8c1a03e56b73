//! A control cuts only what it is about, unless its entry allows more.

use driftless_rds::{Setting, Value};
use driftless_sim::acls::entry;

use super::{estate::*, *};

#[tokio::test(start_paused = true)]
async fn a_wide_rule_loses_only_the_port_and_named_ranges_keep_it() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &["tcp 20 25 0.0.0.0/0", "tcp 22 22 192.0.2.0/24"]);

    cloud.converge(&policy("ids: EC2.13, keep_open_to: 10.0.0.0/8")).await;

    let kept = ["20 21 0.0.0.0/0", "22 22 10.0.0.0/8", "22 22 192.0.2.0/24", "23 25 0.0.0.0/0"];
    assert_eq!(group_rules(&cloud, "sg-1"), kept.map(|it| format!("tcp {it}")));
}

#[tokio::test(start_paused = true)]
async fn a_rule_for_all_protocols_is_split_only_with_consent() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &["-1 -1 -1 0.0.0.0/0"]);
    cloud.acls.add("acl-1", &[], &["100 allow -1 0.0.0.0/0"]);

    let outcome = cloud.sweep(&policy("ids: [EC2.13, EC2.21]")).await;
    assert_eq!(statuses(&outcome), [("acl-1", Held), ("sg-1", Held)]);
    assert_says(&outcome, "`allow_disruption: true`");
    assert_eq!(cloud.calls.take_writes(), [""; 0]);

    cloud.converge(&policy("ids: [EC2.13, EC2.21], allow_disruption: true")).await;
    let kept = ["icmp -1 -1", "tcp 0 21", "tcp 23 65535", "udp 0 65535"];
    assert_eq!(group_rules(&cloud, "sg-1"), kept.map(|it| format!("{it} 0.0.0.0/0")));
    let pieces = [
        "6 0-21",
        "6 23-3388",
        "6 3390-65535",
        "17 0-21",
        "17 23-3388",
        "17 3390-65535",
        "1 -1/-1",
    ];
    let pieces = (100..).zip(pieces).map(|(at, it)| entry(&format!("{at} allow {it} 0.0.0.0/0")));
    assert_eq!(cloud.acls.entries("acl-1"), pieces.collect_vec());
}

#[tokio::test(start_paused = true)]
async fn a_default_group_that_is_in_use_keeps_its_rules_without_consent() {
    let cloud = estate(false);
    cloud.groups.interfaces.borrow_mut().push(("eni-1".into(), "sg-0".into()));

    let outcome = cloud.sweep(&policy("ids: EC2.2")).await;
    assert_eq!(statuses(&outcome), [("sg-0", Held)]);
    assert_says(&outcome, "cuts off the network interfaces");

    cloud.groups.interfaces.take();
    assert_eq!(statuses(&cloud.converge(&policy("ids: EC2.2")).await), [("sg-0", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn a_standby_a_restart_and_forcing_tls_are_held_without_consent() {
    let cloud = Cloud::new();
    cloud
        .rds
        .add("db:pg", "postgres")
        .using("own")
        .with(Setting::BackupRetentionDays, Value::Number(0));

    let outcome = cloud.sweep(&policy("ids: [RDS.5, RDS.11, RDS.38]")).await;

    assert_eq!(statuses(&outcome), [("db:pg", Held); 3]);
    assert!(
        outcome.findings.iter().all(|it| it.reason.as_ref().unwrap().contains("allow_disruption"))
    );
    assert_eq!(cloud.calls.take_writes(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_database_that_passes_in_its_own_way_is_left_as_it_is() {
    let cloud = estate(true);
    cloud.rds.get("db:pg").with(Setting::LogExports, Value::names(["iam-db-auth-error"]));

    let keys = format!("ids: [RDS.6, RDS.9, RDS.11, RDS.45], monitoring_role: '{ROLE}'");
    cloud.converge(&policy(&keys)).await;

    assert_eq!(cloud.rds.take_requests(), ["db:pg LogExports=+postgresql+upgrade"]);
}
