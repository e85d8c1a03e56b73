//! Faults that take a stale read, a lost reply or a crash, each as the shortest story that shows it.

use std::{rc::Rc, time::Duration};

use driftless_rds::{Setting, Value};
use driftless_reconcile::{Fault, FollowUp, Hint, Kind, Outcome, Status::*, Targets};
use driftless_sim::{Cloud, Past, acls::entry, statuses};

const CHANGE: &str = "ChangeResourceRecordSets";
const HOSTS: &str =
    "dns: [{name: hosts, match: {all: true}, zone: corp.example, record: '{tag:Name}'}]";
const SSH: &str = "allow 6 22-22 0.0.0.0/0";
const HTTPS: &str = "allow 6 443-443 0.0.0.0/0";
const SWAPPED: &str = "network_acls: [{name: app, match: {all: true}, ingress: [
    {number: 1, action: allow, protocol: tcp, ports: 443, cidr: 0.0.0.0/0},
    {number: 2, action: allow, protocol: tcp, ports: 22, cidr: 0.0.0.0/0}]}]";
const LAG: Duration = Duration::from_secs(4);

fn cloud_with_instance(tags: &[(&str, &str)]) -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.route53.add_zone("Z1", "corp.example", Some("vpc-1"));
    cloud.instances.launch("i-1", "10.0.1.5", tags);
    cloud
}

async fn launch_event(cloud: &Rc<Cloud>) -> Outcome {
    cloud.react(&cloud.engine(HOSTS), Kind::Dns, &Targets::one("i-1", Hint::created())).await
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_never_arrived_is_not_repaired_just_because_it_is_no_longer_needed() {
    let cloud = cloud_with_instance(&[("Name", "web")]);
    cloud.calls.fail(CHANGE, Fault::Unreachable, 1);
    cloud.calls.allow("DescribeInstances", 1);
    cloud.calls.before("DescribeInstances", |cloud| cloud.instances.terminate("i-1"));

    assert_eq!(statuses(&launch_event(&cloud).await), []);
    cloud.assert_settled(HOSTS).await;
}

#[tokio::test(start_paused = true)]
async fn a_batch_whose_fate_cannot_be_read_is_failed_and_tried_again() {
    let cloud = cloud_with_instance(&[("Name", "web")]);
    cloud.calls.fail(CHANGE, Fault::Unreachable, 1);
    cloud.calls.allow("ListResourceRecordSets", 1);
    cloud.calls.fail("ListResourceRecordSets", Fault::Unreachable, 1);

    let outcome = launch_event(&cloud).await;

    assert_eq!(statuses(&outcome), [("Z1", Failed), ("i-1", Failed)]);
    assert_eq!(outcome.unfinished["i-1"], FollowUp::Retry);
}

#[tokio::test(start_paused = true)]
async fn the_loser_of_a_race_does_not_report_the_winners_batch() {
    let cloud = cloud_with_instance(&[("Name", "web")]);

    let (first, second) = tokio::join!(launch_event(&cloud), launch_event(&cloud));

    assert_eq!([statuses(&first), statuses(&second)].concat(), [("i-1", Repaired)]);
    cloud.assert_settled(HOSTS).await;
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_reads_two_ways_in_one_run_is_looked_at_again_later() {
    let cloud = cloud_with_instance(&[]);
    let untagged = Past::of(&cloud);
    cloud.instances.tag("i-1", "Name", "web");
    cloud.calls.before(CHANGE, |cloud| cloud.calls.lag("DescribeInstances", untagged, LAG));

    assert_eq!(launch_event(&cloud).await.unfinished["i-1"], FollowUp::Later);
}

#[tokio::test(start_paused = true)]
async fn a_group_whose_creation_lost_its_reply_still_loses_its_default_egress() {
    let (cloud, policy) = (Cloud::new(), "security_groups: [{name: cage, vpc: vpc-1, egress: []}]");
    cloud.groups.add("sg-0", "default", &[]);
    cloud.calls.lose_reply("CreateSecurityGroup");
    cloud.calls.lag("DescribeSecurityGroupRules", Past::of(&cloud), LAG);

    cloud.converge(policy).await;

    assert_eq!(cloud.groups.rules(&cloud.groups.named("cage").unwrap().id), []);
}

#[tokio::test(start_paused = true)]
async fn drift_that_only_the_read_back_shows_is_reported_and_tried_again() {
    let cloud = Cloud::new();
    cloud.acls.add("acl-1", &[], &["90 allow 6 22-22 0.0.0.0/0"]);
    cloud.calls.before("DeleteNetworkAclEntry", |cloud| {
        cloud.acls.put("acl-1", entry("egress 90 allow -1 0.0.0.0/0"));
    });

    let policy = "network_acls: [{name: app, match: {all: true}, ingress: [], egress: []}]";
    let outcome = cloud.sweep(policy).await;

    assert_eq!(statuses(&outcome), [("acl-1", Repaired), ("acl-1", Drifted)]);
    assert_eq!(outcome.unfinished["acl-1"], FollowUp::Retry);
}

#[tokio::test(start_paused = true)]
async fn drift_of_a_resource_that_a_second_read_misses_is_pending_and_not_silent() {
    let cloud = Cloud::new();
    cloud.share_ledger();
    let without_it = Past::of(&cloud);
    cloud.acls.add("acl-1", &[], &["90 allow 6 22-22 0.0.0.0/0"]);
    cloud.calls.before("PutItem", |cloud| cloud.calls.lag("DescribeNetworkAcls", without_it, LAG));

    let outcome = cloud.sweep("network_acls: [{name: app, match: {all: true}, ingress: []}]").await;

    assert_eq!(statuses(&outcome), [("acl-1", Pending)]);
}

#[tokio::test(start_paused = true)]
async fn a_finished_list_that_still_reads_as_it_was_is_not_deleted_and_made_again() {
    let cloud = Cloud::new();
    cloud.acls.add("acl-1", &[], &[&format!("1 {SSH}"), &format!("2 {HTTPS}")]);
    cloud.calls.lag("DescribeNetworkAcls", Past::of(&cloud), LAG);
    cloud.acls.add("acl-1", &[], &[&format!("1 {HTTPS}"), &format!("2 {SSH}")]);

    cloud.sweep(SWAPPED).await;

    assert_eq!(cloud.calls.take_writes(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_was_left_behind_and_edited_does_not_hold_the_list_for_ever() {
    let cloud = Cloud::new();
    cloud.acls.add(
        "acl-1",
        &[],
        &[&format!("1 {SSH}"), &format!("2 {HTTPS}"), "32766 deny 17 53-53 0.0.0.0/0"],
    );

    cloud.converge(SWAPPED).await;

    assert_eq!(
        cloud.acls.entries("acl-1"),
        [format!("1 {HTTPS}"), format!("2 {SSH}")].map(|it| entry(&it))
    );
}

#[tokio::test(start_paused = true)]
async fn an_immediate_change_is_not_sent_once_the_last_read_shows_that_it_would_restart() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "postgres");
    cloud.calls.allow("DescribeDBInstances", 1).before("DescribeDBInstances", |cloud| {
        cloud.rds.get("db:orders").with(Setting::BackupRetentionDays, Value::Number(0));
    });
    let policy = "rds: [{name: all, match: {all: true}, apply_immediately: true, multi_az: true, \
                  backup_retention_days: 7}]";

    cloud.converge(policy).await;

    assert_eq!(cloud.rds.take_requests(), ["db:orders MultiAz=true ApplyImmediately"]);
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_someone_adds_by_protocol_number_during_a_repair_is_not_added_twice() {
    let cloud = Cloud::new();
    cloud.groups.add("sg-1", "web", &[]);
    cloud.calls.before("AuthorizeSecurityGroupIngress", |cloud| {
        cloud.groups.put("sg-1", "6 22 22 0.0.0.0/0")
    });
    let ingress = "[{protocol: tcp, ports: 22, cidr: 0.0.0.0/0}]";

    cloud
        .converge(&format!(
            "security_groups: [{{name: web, match: {{all: true}}, ingress: {ingress}}}]"
        ))
        .await;

    assert_eq!(cloud.groups.rules("sg-1").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_is_refused_halfway_stays_in_history_though_reads_lag() {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.acls.add("acl-1", &[], &[&format!("1 {SSH}"), &format!("2 {HTTPS}")]);
    let untouched = Past::of(&cloud);
    cloud.calls.before("DeleteNetworkAclEntry", |cloud| {
        cloud.calls.lag("DescribeNetworkAcls", untouched, LAG);
    });
    cloud.calls.fail("DeleteNetworkAclEntry", Fault::Denied, 1);

    cloud.sweep("network_acls: [{name: app, match: {all: true}, ingress: []}]").await;

    let history = cloud.ledger().history(None).await.unwrap();
    assert_eq!(history[0].after["ingress"].as_array().map(Vec::len), Some(1));
}

#[tokio::test(start_paused = true)]
async fn an_open_record_finds_the_group_that_was_made_in_place_of_one_that_vanished() {
    let cloud = Cloud::new();
    let policy = "security_groups: [{name: cage, vpc: vpc-1, egress: []}]";
    cloud.share_ledger();
    cloud.groups.add("sg-0", "default", &[]);
    cloud.groups.add("sg-1", "cage", &["egress -1 -1 -1 0.0.0.0/0"]);
    cloud.calls.before("PutItem", |cloud| cloud.groups.remove("sg-1"));
    cloud.calls.hang("RevokeSecurityGroupEgress", 1);
    tokio::time::timeout(Duration::from_mins(1), cloud.sweep(policy)).await.unwrap_err();
    tokio::time::sleep(Duration::from_mins(3)).await;

    cloud.sweep(policy).await;

    let history = cloud.ledger().history(None).await.unwrap();
    assert_eq!(history[0].resource, cloud.groups.named("cage").unwrap().id);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_is_being_created_is_not_repaired_under_its_new_id_meanwhile() {
    let cloud = Cloud::new();
    let policy = "security_groups: [{name: cage, vpc: vpc-1, egress: []}]";
    cloud.share_ledger();
    cloud.groups.add("sg-0", "default", &[]);
    cloud.calls.hang("RevokeSecurityGroupEgress", 1);
    let second = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        cloud.sweep(policy).await
    };

    let second = tokio::select! {
        first = cloud.sweep(policy) => panic!("{first:#?}"),
        second = second => second,
    };

    let reason = second.findings[0].reason.as_deref().unwrap_or_default();
    assert!(reason.contains("another run is repairing it"), "{second:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_modification_that_rds_has_already_had_is_no_failure() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "postgres");
    cloud.calls.before("ModifyDBInstance", |cloud| {
        cloud.rds.get("db:orders").with(Setting::BackupRetentionDays, Value::Number(9));
    });

    let outcome =
        cloud.converge("rds: [{name: all, match: {all: true}, backup_retention_days: 9}]").await;

    assert_eq!(statuses(&outcome), [("db:orders", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn a_read_back_from_before_the_drift_is_not_kept_as_the_state_after_the_repair() {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.acls.add("acl-1", &[], &[]);
    let long_ago = Past::of(&cloud);
    cloud.acls.add("acl-1", &[], &[&format!("1 {SSH}"), &format!("200 {HTTPS}")]);
    cloud.calls.before("DeleteNetworkAclEntry", |cloud| {
        cloud.calls.lag("DescribeNetworkAcls", long_ago, LAG);
    });

    cloud
        .sweep("network_acls: [{name: band, match: {all: true}, numbers: 1-9, ingress: []}]")
        .await;

    let history = cloud.ledger().history(None).await.unwrap();
    assert_eq!(history[0].after["ingress"][0]["number"], 200);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_never_arrived_is_not_repaired_by_a_read_from_before_the_drift() {
    let cloud = Cloud::new();
    cloud.acls.add("acl-1", &[], &[]);
    let long_ago = Past::of(&cloud);
    cloud.acls.add("acl-1", &[], &[&format!("1 {SSH}"), &format!("2 {HTTPS}")]);
    cloud.calls.before("DeleteNetworkAclEntry", |cloud| {
        cloud.calls.lag("DescribeNetworkAcls", long_ago, LAG);
    });
    cloud.calls.fail("DeleteNetworkAclEntry", Fault::Unreachable, 1);

    let outcome = cloud.sweep("network_acls: [{name: app, match: {all: true}, ingress: []}]").await;

    assert_eq!(statuses(&outcome), [("acl-1", Failed)]);
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_finds_its_work_done_before_its_first_write_leaves_no_record() {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.acls.add("acl-1", &[], &[&format!("1 {SSH}")]);
    cloud.calls.allow("DescribeNetworkAcls", 2);
    cloud.calls.before("DescribeNetworkAcls", |cloud| cloud.acls.add("acl-1", &[], &[]));

    let outcome = cloud.sweep("network_acls: [{name: app, match: {all: true}, ingress: []}]").await;

    assert_eq!(statuses(&outcome), [("acl-1", Pending)]);
    assert_eq!(cloud.ledger().history(None).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_state_halfway_through_someones_writes_does_not_go_on_record() {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.acls.add("acl-1", &[], &[&format!("1 {SSH}")]);
    let halfway = Past::of(&cloud);
    cloud.acls.put("acl-1", entry(&format!("2 {HTTPS}")));
    cloud.calls.before("PutItem", |cloud| cloud.calls.lag("DescribeNetworkAcls", halfway, LAG));

    cloud.converge("network_acls: [{name: app, match: {all: true}, ingress: []}]").await;

    let history = cloud.ledger().history(None).await.unwrap();
    assert_eq!(history[0].before["ingress"].as_array().map(Vec::len), Some(2));
}

#[tokio::test(start_paused = true)]
async fn narrowing_copies_no_later_allow_that_a_deny_hides() {
    let cloud = Cloud::new();
    let (all, later) =
        ("allow -1 0.0.0.0/0", ["300 deny 6 0-65535 0.0.0.0/0", "400 allow -1 10.0.0.0/16"]);
    cloud.acls.add("acl-1", &[], &[&format!("100 {all}"), later[0], later[1]]);
    let forbid = "[{protocol: tcp, ports: 22, from: internet, remedy: narrow}]";

    cloud
        .converge(&format!("network_acls: [{{name: a, match: {{all: true}}, forbid: {forbid}}}]"))
        .await;

    let expected = ["99 deny 6 22-22 0.0.0.0/0", &format!("100 {all}"), later[0], later[1]];
    assert_eq!(cloud.acls.entries("acl-1"), expected.map(entry));
}

#[tokio::test(start_paused = true)]
async fn narrowing_that_is_cut_short_still_spares_what_a_later_rule_allows() {
    let forbid = "[{protocol: tcp, ports: 22, from: internet, remedy: narrow}]";
    let policy = format!("network_acls: [{{name: a, match: {{all: true}}, forbid: {forbid}}}]");
    for action in ["CreateNetworkAclEntry", "ReplaceNetworkAclEntry"] {
        let cloud = Cloud::new();
        let (all, team) = ("allow -1 0.0.0.0/0", "300 allow 6 1-65535 10.0.0.0/16");
        cloud.acls.add("acl-1", &[], &[&format!("1 {all}"), team, &format!("400 {all}")]);
        cloud.calls.fail(action, Fault::Denied, 1);

        assert_eq!(statuses(&cloud.sweep(&policy).await), [("acl-1", Failed)]);
        cloud.converge(&policy).await;

        let first = cloud.acls.entries("acl-1").remove(0);
        assert_eq!(first, entry("1 allow 6 22-22 10.0.0.0/16"), "after a refused {action}");
    }
}

const RETAINED: &str = "rds: [{name: all, match: {all: true}, backup_retention_days: 7}]";

fn set_retention(cloud: &Cloud, days: i32) {
    cloud.rds.get("db:orders").with(Setting::BackupRetentionDays, Value::Number(days));
}

#[tokio::test(start_paused = true)]
async fn someone_elses_change_during_a_refused_modification_is_not_kept_as_our_repair() {
    for (locked, state, status) in [("", "backing-up", Pending), ("db:orders", "available", Failed)]
    {
        let cloud = Cloud::new();
        cloud.share_ledger();
        cloud.rds.add("db:orders", "postgres");
        cloud.lock(locked);
        cloud.calls.before("ModifyDBInstance", move |cloud| {
            set_retention(cloud, 2);
            cloud.rds.get("db:orders").status(state);
        });

        assert_eq!(statuses(&cloud.sweep(RETAINED).await), [("db:orders", status)]);
        assert_eq!(cloud.ledger().history(None).await.unwrap(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_reads_back_as_it_was_long_ago_is_read_again() {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.rds.add("db:orders", "postgres");
    set_retention(&cloud, 0);
    let long_ago = Past::of(&cloud);
    set_retention(&cloud, 2);
    cloud.calls.before("ModifyDBInstance", |cloud| {
        cloud.calls.lag("DescribeDBInstances", long_ago, LAG);
    });

    assert_eq!(statuses(&cloud.converge(RETAINED).await), [("db:orders", Repaired)]);
    let history = cloud.ledger().history(None).await.unwrap();
    assert_eq!(history[0].after["backup_retention_days"], 7);
}
