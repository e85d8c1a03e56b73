//! `when: in_service`.

use std::time::Duration;

use driftless_lambda::Notifier;
use driftless_reconcile::{Fault, Status};
use driftless_sim::{Past, queue::Queue, statuses};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::*;

const MEMBERS: &str = "DescribeAutoScalingInstances";
const POOL: &str = "{name: pool, match: {all: true}, zone: corp.example, record: web, shared: true, when: in_service}";
const BROKERS: &str = "{name: brokers, match: {all: true}, zone: corp.example, record: 'k{slot}', max_slots: 1, when: in_service}";
const HOSTS: &str =
    "{name: hosts, match: {all: true}, zone: corp.example, record: '{instance_id}'}";

fn policy(entries: &[&str]) -> String {
    format!("limits: {{max_removals: 0}}\ndns: [{}]\n", entries.join(", "))
}

/// A member in each state, from `i-1` on, swept once some time ago.
async fn group(states: &[&str], policy: &str) -> Rc<Cloud> {
    let cloud = cloud();
    cloud.share_ledger();
    for (n, state) in (1..).zip(states) {
        cloud.instances.set_member(&launch(&cloud, n), state);
    }
    cloud.converge(policy).await;
    sleep(Duration::from_mins(5)).await;
    cloud.route53.take_batches();
    cloud.calls.take();
    cloud
}

/// Hands the event to the real worker, and then whatever that sends itself.
async fn deliver(cloud: &Rc<Cloud>, policy: &str, event: Value) {
    let queue = Queue::default();
    queue.push(event.to_string(), Duration::ZERO);
    let tally = queue.drain(cloud, &cloud.engine(policy), &Notifier::default()).await;
    assert_eq!(tally.dead_letters, 0);
}

fn lifecycle(kind: &str, id: &str) -> Value {
    json!({"detail-type": kind, "detail": {"EC2InstanceId": id}})
}

fn warning(id: &str) -> Value {
    json!({"detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": id}})
}

#[tokio::test(start_paused = true)]
async fn only_members_in_service_and_instances_of_no_group_get_the_name() {
    let states = ["InService", "Pending:Wait", "Warmed:Running", "Standby", "Terminating:Wait"];
    let cloud = group(&states, &policy(&[POOL])).await;

    settle(&cloud, &policy(&[POOL]), &launch(&cloud, 9)).await;

    assert_eq!(holders(&cloud), "web=1 web=9");
}

#[tokio::test(start_paused = true)]
async fn leaving_and_entering_service_is_routine_and_touches_no_other_entry() {
    let policy = policy(&[HOSTS, POOL]);
    let cloud = group(&["InService"], &policy).await;
    for state in ["Standby", "Warmed:Pending:Wait", "Pending", "Terminating:Wait"] {
        cloud.instances.set_member("i-1", state);
        let left = settle(&cloud, &policy, "i-1").await;
        assert_eq!(holders(&cloud), "i-1=1", "{state}");
        assert!(left.findings[0].effects[0].starts_with("a record goes, as the instance is"));

        cloud.instances.set_member("i-1", "InService");
        settle(&cloud, &policy, "i-1").await;
        assert_eq!(holders(&cloud), "i-1=1 web=1");
        sleep(Duration::from_mins(5)).await;
    }
    assert_eq!(cloud.ledger().history(None).await.unwrap().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn what_the_policy_takes_from_a_member_on_standby_still_counts_as_a_removal() {
    let cloud = group(&["Standby"], &policy(&[HOSTS, POOL])).await;

    let outcome = cloud.converge(&policy(&[POOL])).await;

    assert_eq!(statuses(&outcome), [("i-1", Status::Held)]);
}

#[tokio::test(start_paused = true)]
async fn a_draining_member_hands_its_slot_to_one_in_service_and_not_to_an_older_warm_one() {
    let policy = policy(&[BROKERS]);
    let cloud = group(&["InService", "Warmed:Running", "InService"], &policy).await;
    cloud.instances.set_member("i-1", "Terminating:Wait");

    deliver(&cloud, &policy, lifecycle("EC2 Instance-terminate Lifecycle Action", "i-1")).await;

    assert_eq!(holders(&cloud), "k1=3");
    assert_eq!(cloud.route53.take_batches().len(), 1);
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn giving_up_a_slot_whose_record_is_gone_is_routine_too_and_even_a_late_launch_event_does_it()
{
    let policy = policy(&[BROKERS]);
    let cloud = group(&["InService", "InService"], &policy).await;
    cloud.route53.remove("Z1", "k1.corp.example");
    cloud.instances.set_member("i-1", "Terminating:Wait");

    let outcome = event(&cloud, &policy, "i-1", Hint::created()).await;

    assert_eq!(holders(&cloud), "k1=2");
    assert!(outcome.findings.iter().all(|finding| finding.is_routine));
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_of_auto_scaling_withdraws_nothing_adds_nothing_and_blocks_no_other() {
    let policy = policy(&[HOSTS, POOL]);
    for fault in [Fault::Denied, Fault::Throttled] {
        let cloud = group(&["InService", "Standby"], &policy).await;
        launch(&cloud, 3);
        cloud.calls.fail(MEMBERS, fault, 100);

        let outcome = cloud.converge(&policy).await;

        assert_eq!(holders(&cloud), "i-1=1 i-2=2 i-3=3 web=1 web=3");
        assert_eq!(statuses(&outcome)[..2], [("i-1", Status::Failed), ("i-2", Status::Failed)]);
        assert!(reasons(&outcome).contains(MEMBERS));
        assert_eq!(outcome.unfinished.contains_key("i-1"), fault == Fault::Throttled);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slot_outlasts_its_holder_only_while_a_retry_may_find_its_successor() {
    let policy = policy(&[BROKERS]);
    for (fault, left) in [(Fault::Throttled, "k1=1"), (Fault::Denied, "")] {
        let cloud = group(&["InService", "InService"], &policy).await;
        cloud.instances.terminate("i-1");
        cloud.calls.fail(MEMBERS, fault, 100);
        event(&cloud, &policy, "i-1", Hint::changed()).await;
        assert_eq!(holders(&cloud), left);

        cloud.calls.cancel_mishaps();
        cloud.converge(&policy).await;
        assert_eq!(holders(&cloud), "k1=2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_is_not_listed_yet_gets_its_name_with_no_further_event() {
    let (cloud, policy) = (cloud(), policy(&[POOL]));
    cloud.instances.tag(&launch(&cloud, 1), "aws:autoscaling:groupName", "fleet");
    assert_eq!(statuses(&cloud.sweep(&policy).await), [("i-1", Status::Pending)]);
    cloud.calls.lag(MEMBERS, Past::of(&cloud), Duration::from_secs(90));
    cloud.instances.set_member("i-1", "InService");

    deliver(&cloud, &policy, lifecycle("EC2 Instance Launch Successful", "i-1")).await;

    assert_eq!(holders(&cloud), "web=1");
}

#[tokio::test(start_paused = true)]
async fn a_drain_that_auto_scaling_does_not_show_yet_is_found_by_a_second_look() {
    let policy = policy(&[POOL]);
    let cloud = group(&["InService"], &policy).await;
    cloud.calls.lag(MEMBERS, Past::of(&cloud), Duration::from_secs(30));
    cloud.instances.set_member("i-1", "Standby");
    let detail =
        json!({"eventName": "EnterStandby", "requestParameters": {"instanceIds": ["i-1"]}});
    let call = json!({"source": "aws.autoscaling", "detail-type": "AWS API Call via CloudTrail", "detail": detail});

    deliver(&cloud, &policy, call).await;

    assert_eq!(holders(&cloud), "");
}

#[tokio::test(start_paused = true)]
async fn a_read_from_before_a_member_entered_service_does_not_cost_it_its_slot() {
    let policy = policy(&[BROKERS]);
    let cloud = group(&["Pending"], &policy).await;
    let past = Past::of(&cloud);
    cloud.instances.set_member("i-1", "InService");
    cloud.converge(&policy).await;
    cloud.calls.lag(MEMBERS, past, Duration::from_mins(1));

    let outcome = cloud.converge(&policy).await;

    assert_eq!(
        (statuses(&outcome), holders(&cloud).as_str()),
        (vec![("i-1", Status::Pending)], "k1=1")
    );
}

#[tokio::test(start_paused = true)]
async fn a_member_that_drains_while_its_name_is_being_written_loses_it_again() {
    let cloud = group(&[], &policy(&[POOL])).await;
    cloud.instances.set_member(&launch(&cloud, 1), "InService");
    cloud.calls.before(CHANGE, |cloud| cloud.instances.set_member("i-1", "Terminating:Wait"));

    event(&cloud, &policy(&[POOL]), "i-1", Hint::created()).await;

    assert_eq!(holders(&cloud), "");
}

#[tokio::test(start_paused = true)]
async fn spots_warning_drains_a_name_until_it_expires_or_the_instance_starts_again() {
    let policy = policy(&[POOL]);
    let cloud = group(&[], &policy).await;
    (1..=2).for_each(|n| _ = launch(&cloud, n));
    cloud.converge(&policy).await;

    for id in ["i-1", "i-2"] {
        deliver(&cloud, &policy, warning(id)).await;
    }
    cloud.assert_settled(&policy).await;
    assert_eq!(holders(&cloud), "");

    cloud.instances.edit("i-2", |it| it.launched = Some(cloud.clock.now()));
    cloud.converge(&policy).await;
    assert_eq!(holders(&cloud), "web=2");

    sleep(Duration::from_mins(11)).await;
    cloud.converge(&policy).await;
    assert_eq!(holders(&cloud), "web=1 web=2");
}

#[tokio::test(start_paused = true)]
async fn a_warning_that_the_ledger_did_not_take_comes_again() {
    let policy = policy(&[POOL]);
    let cloud = group(&["InService"], &policy).await;
    cloud.calls.fail("PutItem", Fault::Denied, 1);

    deliver(&cloud, &policy, warning("i-1")).await;

    assert_eq!(holders(&cloud), "");
}

#[tokio::test(start_paused = true)]
async fn without_the_ledger_a_sweep_restores_nothing_and_a_launch_gets_its_name() {
    let policy = policy(&[POOL]);
    let cloud = group(&["InService"], &policy).await;
    deliver(&cloud, &policy, warning("i-1")).await;
    cloud.calls.fail("Query", Fault::Unreachable, 1000);

    assert!(statuses(&cloud.sweep(&policy).await).contains(&("i-1", Status::Failed)));
    event(&cloud, &policy, &launch(&cloud, 2), Hint::created()).await;

    assert_eq!(holders(&cloud), "web=2");
}

#[tokio::test(start_paused = true)]
async fn a_policy_without_when_makes_no_request_for_a_fleets_events_and_asks_nothing_new() {
    let policy = policy(&[HOSTS]);
    let cloud = group(&["Standby"], &policy).await;
    deliver(&cloud, &policy, warning("i-1")).await;
    deliver(&cloud, &policy, lifecycle("EC2 Instance Launch Successful", "i-1")).await;
    assert_eq!(cloud.calls.take(), NONE);

    cloud.instances.set_member(&launch(&cloud, 2), "Pending");
    let engine = cloud.engine(&policy);
    cloud.react(&engine, Kind::Dns, &Targets::one("i-2", Hint::created())).await;

    assert_eq!(holders(&cloud), "i-1=1 i-2=2");
    let (zones, instance, name) =
        ("ListHostedZones", "DescribeInstances", "ListResourceRecordSets");
    assert_eq!(cloud.calls.take(), [zones, instance, name, "Query", CHANGE, instance]);
}

#[tokio::test(start_paused = true)]
async fn auto_scaling_is_asked_about_fifty_at_a_time() {
    let policy = policy(&[BROKERS]).replace("max_slots: 1", "max_slots: 200");
    let cloud = group(&["InService"; 101], &policy).await;

    assert_eq!(statuses(&cloud.sweep(&policy).await), []);

    assert_eq!(cloud.calls.take().into_iter().filter(|call| *call == MEMBERS).count(), 3);
}
