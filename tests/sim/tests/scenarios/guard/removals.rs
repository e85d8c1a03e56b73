//! `limits.max_removals`.

use driftless_ledger::Waiver;
use driftless_reconcile::Intent;

use driftless_reconcile::{Approval, SNOOZE_TAG};

use super::*;

fn with_groups(count: usize) -> Rc<Cloud> {
    let cloud = cloud_with(&[SSH]);
    (2..=count).for_each(|n| cloud.groups.add(&format!("sg-{n}"), &format!("g{n}"), &[SSH]));
    cloud
}

fn emptied(cloud: &Cloud, count: usize) -> usize {
    (1..=count).filter(|n| cloud.groups.rules(&format!("sg-{n}")).is_empty()).count()
}

#[tokio::test(start_paused = true)]
async fn fifty_invocations_at_once_stop_at_the_limit_until_the_window_has_passed() {
    let cloud = with_groups(50);
    let names: Vec<String> = (1..=50).map(|n| format!("sg-{n}")).collect();

    futures::future::join_all(names.iter().map(|name| event(&cloud, NO_INGRESS, name, "x"))).await;
    assert!(emptied(&cloud, 50) <= 25);
    let outcome = cloud.converge(NO_INGRESS).await;
    assert_eq!((emptied(&cloud, 50), tally(&outcome, Held)), (25, 25));
    assert_last_reason(
        &outcome,
        "1 removal would pass the limit of 25, with 25 already in the last 1h",
    );

    advance(Duration::from_mins(61)).await;
    cloud.converge(NO_INGRESS).await;
    assert_eq!(emptied(&cloud, 50), 50);
}

#[tokio::test(start_paused = true)]
async fn a_resource_is_held_whole_and_a_smaller_change_still_fits() {
    let cloud = cloud_with(&[SSH, HTTP, "udp 53 53 10.0.0.0/8"]);
    cloud.groups.add("sg-2", "small", &[SSH]);
    let policy = "limits: {max_removals: 2}
security_groups: [{name: a, match: {all: true}, ingress: [{protocol: tcp, ports: 1, group: self}]}]";

    let outcome = cloud.converge(policy).await;

    assert_eq!(statuses(&outcome), [("sg-1", Held), ("sg-2", Repaired)]);
    assert_last_reason(&outcome, "3 removals would pass the limit of 2, with 0 already");
    assert_eq!(cloud.groups.rules("sg-1").len(), 3);
}

const LIMITED_HOSTS: &str = "limits: {max_removals: 2}
dns: [{name: hosts, match: {all: true}, zone: corp.example, record: '{tag:Name}'}]";

/// Instances from `i-1` on, each registered under its first names and then tagged with its second.
async fn renamed(names: &[(&str, &str)]) -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud.route53.add_zone("Z1", "corp.example", Some("vpc-1"));
    for ((old, _), n) in names.iter().zip(1..) {
        cloud.instances.launch(&format!("i-{n}"), &format!("10.0.0.{n}"), &[("Name", old)]);
    }
    cloud.converge(LIMITED_HOSTS).await;
    for ((_, new), n) in names.iter().zip(1..) {
        cloud.instances.tag(&format!("i-{n}"), "Name", new);
    }
    cloud
}

#[tokio::test(start_paused = true)]
async fn a_name_is_given_up_in_one_window_and_taken_in_the_next() {
    let cloud = renamed(&[("a", "b"), ("b,c", "d")]).await;

    assert_eq!(statuses(&cloud.sweep(LIMITED_HOSTS).await), [("i-1", Held), ("i-2", Repaired)]);
    advance(Duration::from_mins(61)).await;
    assert_eq!(statuses(&cloud.converge(LIMITED_HOSTS).await), [("i-1", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_waits_for_a_name_takes_none_of_the_limit_from_others() {
    let cloud = renamed(&[("a,b", "c"), ("c,d,e", "f"), ("g", "h")]).await;

    let outcome = cloud.converge(LIMITED_HOSTS).await;

    assert_eq!(statuses(&outcome), [("i-1", Held), ("i-2", Held), ("i-3", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_waits_takes_none_of_the_limit_from_those_that_share_its_successor() {
    let cloud = renamed(&[("a,b,c", "z"), ("r,s", "a"), ("g", "h"), ("u", "s,g")]).await;

    let outcome = cloud.converge(LIMITED_HOSTS).await;

    assert_eq!(
        statuses(&outcome),
        [("i-1", Held), ("i-2", Held), ("i-3", Repaired), ("i-4", Held)]
    );
}

#[tokio::test(start_paused = true)]
async fn instances_that_exchange_names_go_before_one_that_follows_them() {
    let cloud = renamed(&[("c", "x"), ("a,x", "b"), ("b", "a")]).await;
    let policy = LIMITED_HOSTS.replace("max_removals: 2", "max_removals: 3");

    let outcome = cloud.converge(&policy).await;

    assert_eq!(statuses(&outcome), [("i-1", Held), ("i-2", Repaired), ("i-3", Repaired)]);
    assert!(outcome.findings.iter().all(|it| it.effects[0].starts_with("a record goes")));
}

#[tokio::test(start_paused = true)]
async fn a_plan_shows_what_would_be_held_and_spends_nothing() {
    let cloud = with_groups(30);
    for _ in 0..2 {
        let plan = cloud.plan(NO_INGRESS).await;
        assert_eq!((tally(&plan, Drifted), tally(&plan, Held)), (25, 5));
    }
    assert_eq!(cloud.table.rows(), []);
}

#[tokio::test(start_paused = true)]
async fn without_a_ledger_the_limit_holds_for_each_run() {
    let cloud = Cloud::new();
    (1..=30).for_each(|n| cloud.groups.add(&format!("sg-{n}"), &format!("g{n}"), &[SSH]));

    assert_last_reason(&cloud.sweep(NO_INGRESS).await, "25 already in this run");
    assert_eq!(tally(&cloud.converge(NO_INGRESS).await, Repaired), 5);
}

#[tokio::test(start_paused = true)]
async fn force_lifts_the_limit() {
    let cloud = with_groups(30);
    let engine = cloud.engine(NO_INGRESS).waiving(Waiver::Limits);
    engine.run_all(cloud.session(&home(), Intent::Apply), |_| {}).await;
    assert_eq!(emptied(&cloud, 30), 30);
}

#[tokio::test(start_paused = true)]
async fn a_removal_that_was_refused_by_aws_is_not_counted() {
    let (cloud, policy) =
        (cloud_with(&[SSH]), format!("limits: {{max_removals: 1}}\n{NO_INGRESS}"));
    cloud.calls.fail(REVOKE, Fault::Denied, 1);

    assert_eq!(statuses(&cloud.sweep(&policy).await), [("sg-1", Failed)]);
    assert_eq!(cloud.ledger().history(None).await.unwrap(), []);
    assert_eq!(statuses(&cloud.converge(&policy).await), [("sg-1", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn a_count_whose_reply_is_lost_is_made_once() {
    let (cloud, policy) = (with_groups(2), format!("limits: {{max_removals: 2}}\n{NO_INGRESS}"));
    cloud.calls.allow("PutItem", 1).lose_reply("PutItem");
    assert_eq!(tally(&cloud.converge(&policy).await, Repaired), 2);
}

#[tokio::test(start_paused = true)]
async fn rules_that_appear_during_a_repair_answer_to_the_limit_too() {
    let (cloud, policy) =
        (cloud_with(&[SSH]), format!("limits: {{max_removals: 1}}\n{NO_INGRESS}"));
    let rules = "DescribeSecurityGroupRules";
    cloud.calls.allow(rules, 2).before(rules, |cloud| cloud.groups.put("sg-1", HTTP));

    cloud.sweep(&policy).await;

    assert_eq!(cloud.calls.take_writes(), NONE);
}

#[tokio::test(start_paused = true)]
async fn log_types_that_are_turned_off_count() {
    let cloud = cloud_with(&[]);
    cloud.rds.add("db:orders", "mysql");
    let policy = |logs| {
        format!(
            "limits: {{max_removals: 1}}\nrds: [{{name: a, match: {{all: true}}, log_exports: {logs}}}]"
        )
    };
    cloud.converge(&policy("[audit, error]")).await;

    assert_eq!(statuses(&cloud.converge(&policy("[]")).await), [("db:orders", Held)]);
}

#[tokio::test(start_paused = true)]
async fn an_honest_scale_in_is_never_held() {
    let cloud = cloud_with(&[]);
    launch(&cloud, 60);
    cloud.converge(HOSTS).await;
    (0..30).for_each(|n| cloud.instances.terminate(&format!("i-{n}")));
    (30..60).for_each(|n| cloud.instances.stop(&format!("i-{n}")));

    assert_eq!(tally(&cloud.converge(HOSTS).await, Repaired), 60);
    assert_eq!(cloud.table.rows(), []);
}

#[tokio::test(start_paused = true)]
async fn records_of_running_or_merely_unlisted_instances_count() {
    for are_unlisted in [false, true] {
        let cloud = cloud_with(&[]);
        launch(&cloud, 60);
        cloud.converge(HOSTS).await;
        (0..60).filter(|_| are_unlisted).for_each(|n| cloud.instances.forget(&format!("i-{n}")));
        advance(Duration::from_mins(20)).await;

        let outcome = cloud.converge(if are_unlisted { HOSTS } else { "dns: []" }).await;

        assert_eq!((tally(&outcome, Held), cloud.route53.answers("Z1").len()), (35, 35));
    }
}

#[tokio::test(start_paused = true)]
async fn the_record_of_an_address_that_an_instance_has_lost_does_not_count() {
    let cloud = cloud_with(&[]);
    let policy = format!(
        "limits: {{max_removals: 0}}\n{}",
        HOSTS.replace("zone:", "address: public, zone:")
    );
    launch(&cloud, 1);
    cloud.instances.set_public_ip("i-0", "203.0.113.7");
    cloud.converge(&policy).await;
    cloud.instances.edit("i-0", |instance| instance.public_ip = None);

    assert_eq!(statuses(&cloud.converge(&policy).await), [("i-0", Repaired)]);
}

fn removals_counted(cloud: &Cloud) -> u64 {
    let rows = cloud.table.rows().into_iter().filter(|it| it.key.partition.starts_with("removals"));
    let items = rows.map(|row| serde_json::from_str::<serde_json::Value>(&row.body).unwrap());
    let marks = items.flat_map(|item| item["marks"].as_array().unwrap().clone());
    marks.map(|mark| mark["count"].as_u64().unwrap()).sum()
}

#[tokio::test(start_paused = true)]
async fn a_record_that_is_admitted_and_then_withheld_costs_no_removal() {
    let cloud = cloud_with(&[]);
    launch(&cloud, 3);
    cloud.converge(HOSTS).await;
    cloud.instances.tag("i-0", "Name", "moved");
    cloud.instances.tag("i-0", SNOOZE_TAG, "2026-01-01T04:00:00Z");
    cloud.instances.tag("i-1", "Name", "h0");
    cloud.instances.tag("i-2", "Name", "");
    cloud.calls.refuse("ChangeResourceRecordSets", 400, "InvalidChangeBatch", 1);

    let outcome = cloud.converge(HOSTS).await;

    assert_eq!(statuses(&outcome), [("i-0", Snoozed), ("i-1", Held), ("i-2", Repaired)]);
    assert_eq!(removals_counted(&cloud), 1);
}

#[tokio::test(start_paused = true)]
async fn an_unapproved_change_is_refunded_once_however_many_rounds_it_lasts() {
    let cloud = cloud_with(&[]);
    launch(&cloud, 2);
    cloud.converge(HOSTS).await;
    cloud.instances.tag("i-0", "Name", "");
    let approval = Approval::of(&cloud.plan(HOSTS).await.findings);
    cloud.instances.tag("i-1", "Name", "");
    cloud.calls.refuse("ChangeResourceRecordSets", 400, "InvalidChangeBatch", 1);

    let (home, engine) = (home(), cloud.engine(HOSTS));
    let outcome =
        engine.run_all(cloud.session(&home, Intent::ApplyApproved(&approval)), |_| {}).await;

    assert_eq!(statuses(&outcome), [("i-0", Repaired), ("i-1", Held)]);
    assert_eq!(removals_counted(&cloud), 1);
}
