//! `{slot}` and `max_slots`.

use std::time::Duration;

use driftless_dns::Adoption;
use driftless_engine::{Engine, Policy};
use driftless_lambda::Notifier;
use driftless_reconcile::{Fault, Focus, FollowUp, Intent, Located, Retry, Status};
use driftless_sim::{
    home,
    queue::{BATCH_SIZE, Function, Queue},
    route53::record,
    statuses,
};
use serde_json::json;

use super::*;

fn numbered(record: &str, extra: &str) -> String {
    format!(
        "dns: [{{name: brokers, match: {{tags: {{role: kafka}}}}, zone: corp.example, record: '{record}', {extra}}}]\n"
    )
}

fn brokers(extra: &str) -> String {
    numbered("kafka-{slot}", extra)
}

/// `i-1` to `i-size`, swept once.
async fn fleet(size: usize, policy: &str) -> Rc<Cloud> {
    let cloud = cloud();
    (1..=size).for_each(|n| _ = launch(&cloud, n));
    cloud.converge(policy).await;
    cloud.route53.take_batches();
    cloud
}

async fn adopt(cloud: &Rc<Cloud>, policy: &str, names: &[&str]) {
    let adoption = Rc::new(Adoption::of(names.iter().map(|name| name.parse().unwrap())));
    let engine = Engine::new(Cloud::policy(policy)).with_dns_adoption(cloud.clone(), adoption);
    engine.run_all(cloud.session(&home(), Intent::Apply), |_| {}).await;
}

#[tokio::test(start_paused = true)]
async fn a_replacement_takes_the_lowest_free_slot_and_nobody_else_moves() {
    let (policy, cloud) = (brokers(""), fleet(3, &brokers("")).await);
    assert_eq!(holders(&cloud), "kafka-1=1 kafka-2=2 kafka-3=3");

    cloud.instances.terminate("i-2");
    settle(&cloud, &policy, "i-2").await;
    assert_eq!(holders(&cloud), "kafka-1=1 kafka-3=3");

    for n in [4, 5] {
        let outcome = event(&cloud, &policy, &launch(&cloud, n), Hint::created()).await;
        assert!(outcome.findings.iter().all(|finding| finding.is_routine));
    }
    assert_eq!(holders(&cloud), "kafka-1=1 kafka-2=4 kafka-3=3 kafka-4=5");
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_waits_and_gets_a_name_in_the_batch_that_frees_it() {
    let policy = brokers("max_slots: 2");
    let cloud = fleet(2, &policy).await;
    for n in [3, 4] {
        let id = launch(&cloud, n);
        let outcome = event(&cloud, &policy, &id, Hint::created()).await;
        assert_eq!(statuses(&outcome), [(id.as_str(), Status::Pending)]);
        assert_eq!(outcome.unfinished[&id], FollowUp::Later);
        assert!(reasons(&outcome).contains("kafka-{slot}.corp.example has no free slot up to 2"));
    }

    cloud.instances.terminate("i-2");
    settle(&cloud, &policy, "i-2").await;

    assert_eq!(holders(&cloud), "kafka-1=1 kafka-2=3");
    assert_eq!(cloud.route53.take_batches().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_takes_over_from_a_holder_whose_end_nobody_was_told_of() {
    let policy = brokers("max_slots: 2");
    let cloud = fleet(2, &policy).await;
    cloud.instances.terminate("i-1");

    event(&cloud, &policy, &launch(&cloud, 3), Hint::created()).await;

    assert_eq!(holders(&cloud), "kafka-1=3 kafka-2=2");
    assert_eq!(cloud.route53.take_batches().len(), 1);
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn each_zone_is_numbered_apart_and_each_slot_has_its_pointer() {
    let (cloud, policy) = (cloud(), numbered("kafka-{slot}.{az}", "ptr: true, max_slots: 1"));
    cloud.route53.add_zone("ZREV", "10.in-addr.arpa", Some("vpc-1"));
    (1..=3).for_each(|n| _ = launch(&cloud, n));
    cloud.instances.edit("i-2", |it| it.availability_zone = Some("us-east-1b".into()));
    cloud.converge(&policy).await;
    assert_eq!(holders(&cloud), "kafka-1.us-east-1a=1 kafka-1.us-east-1b=2");

    cloud.instances.terminate("i-1");
    settle(&cloud, &policy, "i-1").await;

    assert_eq!(
        cloud.route53.answers("ZREV"),
        [
            "2.0.0.10.in-addr.arpa PTR kafka-1.us-east-1b.corp.example. (ttl 60)",
            "3.0.0.10.in-addr.arpa PTR kafka-1.us-east-1a.corp.example. (ttl 60)"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_holder_keeps_its_slot_through_a_hand_deletion_a_lower_bound_and_a_new_entry_name() {
    let cloud = fleet(3, &brokers("")).await;
    cloud.route53.remove("Z1", "kafka-2.corp.example");
    event(&cloud, &brokers(""), &launch(&cloud, 4), Hint::created()).await;
    assert_eq!(holders(&cloud), "kafka-1=1 kafka-3=3 kafka-4=4");

    cloud.converge(&brokers("max_slots: 2").replace("brokers", "renamed")).await;

    assert_eq!(holders(&cloud), "kafka-1=1 kafka-2=2 kafka-3=3 kafka-4=4");
}

#[tokio::test(start_paused = true)]
async fn someone_elses_record_and_a_fixed_one_cost_only_their_own_numbers() {
    let fixed =
        "dns_records: [{name: old, zone: corp.example, record: kafka-2, type: A, state: absent}]";
    let (cloud, policy) = (cloud(), brokers("") + fixed);
    cloud.route53.put("Z1", record("kafka-1.corp.example", "A", 60, &["10.9.9.99"]));
    cloud.route53.put("Z1", record("kafka-3.corp.example", "TXT", 60, &["\"note\""]));

    settle(&cloud, &policy, &launch(&cloud, 1)).await;

    assert_eq!(holders(&cloud), "kafka-1=99 kafka-3=1");
}

#[tokio::test(start_paused = true)]
async fn instances_that_were_numbered_by_hand_keep_their_numbers_once_adopted() {
    let (cloud, policy) = (cloud(), brokers(""));
    for (n, name) in [(1, "kafka-2.corp.example"), (2, "kafka-1.corp.example")] {
        launch(&cloud, n);
        cloud.route53.put("Z1", record(name, "A", 60, &[&format!("10.0.0.{n}")]));
    }
    let outcome = cloud.converge(&policy).await;
    assert_eq!(statuses(&outcome), [("i-1", Status::Conflict), ("i-2", Status::Conflict)]);
    assert!(reasons(&outcome).contains("`driftless adopt kafka-2.corp.example`"));

    adopt(&cloud, &policy, &[]).await;

    assert_eq!(statuses(&cloud.converge(&policy).await), []);
    assert_eq!(holders(&cloud), "kafka-1=2 kafka-2=1");
}

#[tokio::test(start_paused = true)]
async fn a_slot_that_points_to_nobody_of_ours_is_adopted_only_by_name() {
    let (cloud, policy) = (cloud(), brokers("max_slots: 1"));
    cloud.route53.put("Z1", record("kafka-1.corp.example", "A", 60, &["10.9.9.99"]));
    let outcome = settle(&cloud, &policy, &launch(&cloud, 1)).await;
    assert_eq!(statuses(&outcome), [("i-1", Status::Conflict)]);
    assert!(reasons(&outcome).contains("`driftless adopt kafka-1.corp.example`"));

    adopt(&cloud, &policy, &[]).await;
    assert_eq!(holders(&cloud), "kafka-1=99");

    adopt(&cloud, &policy, &["kafka-1.corp.example"]).await;
    assert_eq!(holders(&cloud), "kafka-1=1");
    cloud.assert_settled(&policy).await;
}

#[tokio::test(start_paused = true)]
async fn a_freed_slot_passes_over_instances_that_are_snoozed_excepted_or_stopped() {
    let exception = "exceptions: [{entries: [brokers], match: {ids: i-3}, reason: test}]";
    let policy = brokers("max_slots: 1, on_stop: keep") + exception;
    let cloud = fleet(5, &policy).await;
    cloud.instances.tag("i-2", "driftless:snooze-until", "2026-01-02T00:00:00Z");
    cloud.instances.stop("i-4");

    cloud.instances.terminate("i-1");
    settle(&cloud, &policy, "i-1").await;

    assert_eq!(holders(&cloud), "kafka-1=5");
    assert_eq!(cloud.route53.take_batches().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_slot_whose_record_is_gone_passes_on_only_with_its_claim() {
    let policy = brokers("max_slots: 1");
    let cloud = fleet(2, &policy).await;
    cloud.route53.remove("Z1", "kafka-1.corp.example");
    cloud.instances.stop("i-1");
    cloud.instances.tag("i-1", "driftless:snooze-until", "2026-01-02T00:00:00Z");
    cloud.converge(&policy).await;
    assert_eq!(holders(&cloud), "");

    cloud.instances.terminate("i-1");
    settle(&cloud, &policy, "i-1").await;

    assert_eq!(holders(&cloud), "kafka-1=2");
    assert_eq!(cloud.route53.take_batches().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_command_that_leaves_the_successor_out_does_not_delete_its_slot() {
    let policy = brokers("max_slots: 1");
    let cloud = fleet(2, &policy).await;
    cloud.instances.terminate("i-1");
    let (mut engine, mut focus) = (cloud.engine(&policy), Focus::default());
    focus.resources = [Located { kind: Kind::Dns, scope: home(), resource: "i-1".into() }].into();
    engine.focus_on(focus);

    let outcome = engine.run_all(cloud.session(&home(), Intent::Apply), |_| {}).await;

    assert_eq!(holders(&cloud), "kafka-1=1");
    assert!(reasons(&outcome).contains("its slot passes to i-2"));
}

#[tokio::test(start_paused = true)]
async fn another_entrys_name_in_the_series_does_not_renumber_its_holder() {
    let cloud = fleet(2, &brokers("")).await;
    cloud.instances.terminate("i-1");
    let alias = ", {name: alias, match: {ids: i-2}, zone: corp.example, record: kafka-1}]";

    cloud.converge(&brokers("").replace("]\n", alias)).await;

    assert_eq!(holders(&cloud), "kafka-1=2 kafka-2=2");
}

#[tokio::test(start_paused = true)]
async fn a_second_entry_for_a_series_agrees_in_silence_or_is_a_conflict() {
    let twin = |keys| {
        let entry = format!(
            ", {{name: twin, match: {{all: true}}, zone: corp.example, record: 'kafka-{{slot}}', {keys}}}]"
        );
        brokers("").replace("]\n", &entry)
    };
    for (keys, status) in [("mode: report", Status::Repaired), ("ttl: 5", Status::Conflict)] {
        let cloud = cloud();
        launch(&cloud, 1);
        assert_eq!(statuses(&cloud.converge(&twin(keys)).await), [("i-1", status)]);
    }
}

#[tokio::test(start_paused = true)]
async fn two_entries_with_one_series_give_an_instance_one_slot() {
    let entry = |name, kind| {
        format!(
            "{{name: {name}, match: {{all: true}}, zone: corp.example, record: 'k{{slot}}', types: [{kind}]}}"
        )
    };
    let (cloud, policy) =
        (cloud(), format!("dns: [{}, {}]", entry("v4", "A"), entry("v6", "AAAA")));
    (1..=2).for_each(|n| _ = launch(&cloud, n));
    cloud.instances.edit("i-2", |it| it.ipv6 = "2001:db8::2".parse().ok());

    cloud.converge(&policy).await;

    assert_eq!(holders(&cloud), "k1=1 k2=2");
    assert_eq!(cloud.route53.answers("Z1")[2], "k2.corp.example AAAA 2001:db8::2 (ttl 60)");
}

#[tokio::test(start_paused = true)]
async fn a_plan_and_report_mode_show_the_slots_that_enforcing_gives() {
    let cloud = cloud();
    (1..=2).for_each(|n| _ = launch(&cloud, n));
    for outcome in [cloud.plan(&brokers("")).await, cloud.sweep(&brokers("mode: report")).await] {
        let fields = outcome.findings.iter().map(|it| it.changes[0].field.as_str()).collect_vec();
        assert_eq!(fields, ["kafka-1.corp.example A", "kafka-2.corp.example A"]);
    }
    assert_eq!(holders(&cloud), "");
}

#[tokio::test(start_paused = true)]
async fn a_claim_of_the_first_release_is_kept_as_it_is_and_holds_its_slot() {
    let (cloud, policy) = (cloud(), brokers(""));
    let line = "\"v=1 at=2025-06-01T00:00:00Z entry=brokers name=kafka-7.corp.example type=A data=10.0.0.1\"";
    let claim = record("i-1.eb805c6c.test._driftless.corp.example", "TXT", 300, &[line]);
    cloud.route53.put("Z1", claim.clone());
    cloud.route53.put("Z1", record("kafka-7.corp.example", "A", 60, &["10.0.0.1"]));
    (1..=2).for_each(|n| _ = launch(&cloud, n));

    cloud.converge(&policy).await;

    assert_eq!(holders(&cloud), "kafka-1=2 kafka-7=1");
    let new =
        line.replace("2025-06", "2026-01").replace("kafka-7", "kafka-1").replace("0.1\"", "0.2\"");
    let [old, written] = cloud.route53.claims("Z1").try_into().unwrap();
    assert_eq!((old, written.values()), (claim, &[new][..]));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_route_53_refuses_costs_only_its_own_instance() {
    let cloud = cloud();
    cloud.route53.refuse("kafka-2.corp.example");
    (1..=4).for_each(|n| _ = launch(&cloud, n));

    let outcome = cloud.sweep(&brokers("")).await;

    assert_eq!(holders(&cloud), "kafka-1=1 kafka-3=3 kafka-4=4");
    assert!(statuses(&outcome).contains(&("i-2", Status::Failed)));
}

#[tokio::test(start_paused = true)]
async fn claims_that_cannot_be_read_give_no_slot() {
    let cloud = fleet(2, &brokers("")).await;
    cloud.calls.fail("ListResourceRecordSets", Fault::Denied, 1);

    let outcome = event(&cloud, &brokers(""), &launch(&cloud, 3), Hint::created()).await;

    assert_eq!(statuses(&outcome), [("Z1", Status::Failed)]);
    assert_eq!(holders(&cloud), "kafka-1=1 kafka-2=2");
}

/// The requests of one launch in a warm function, after 500 others and among 3,000 other records.
async fn cost_of_a_launch(policy: &str) -> usize {
    let cloud = fleet(500, policy).await;
    for n in 0..3000 {
        cloud.route53.put("Z1", record(&format!("other-{n}.corp.example"), "A", 60, &["10.9.9.9"]));
    }
    let engine = cloud.engine(policy);
    cloud.react(&engine, Kind::Dns, &Targets::whole_scope()).await;
    cloud.calls.take();
    cloud.react(&engine, Kind::Dns, &Targets::one(launch(&cloud, 501), Hint::created())).await;
    cloud.calls.take().len()
}

#[tokio::test(start_paused = true)]
async fn a_launch_into_500_slots_costs_two_requests_more_than_a_plain_one() {
    let plain = cost_of_a_launch(&numbered("{instance_id}", "")).await;

    assert_eq!(cost_of_a_launch(&brokers("")).await, plain + 2);
    assert_eq!(cost_of_a_launch(&brokers("max_slots: 501")).await, plain + 2);
    assert_eq!(cost_of_a_launch(&brokers("max_slots: 500")).await, plain, "it waits");
}

#[tokio::test(start_paused = true)]
async fn a_hundred_launches_at_once_get_a_hundred_slots_in_a_few_batches() {
    for (seed, spacing) in (0..8).cartesian_product([0, 5, 20]) {
        let (cloud, queue, policy) = (cloud(), Queue::default(), brokers("max_slots: 100"));
        for n in 1..=100 {
            let detail = json!({"instance-id": launch(&cloud, n), "state": "running"});
            let event =
                json!({"detail-type": "EC2 Instance State-change Notification", "detail": detail});
            queue.push(event.to_string(), Duration::from_millis(spacing * n as u64));
        }
        let work = async |seed| {
            let (runner, notifier) = (&cloud.engine(&policy), &Notifier::default());
            loop {
                let batch = queue.poll(BATCH_SIZE, Duration::ZERO).await;
                let function = Function { runner, notifier, clock: cloud.clock };
                queue.invoke(function, &Retry::seeded(None, seed), &batch).await;
            }
        };
        tokio::select! {
            biased;
            () = queue.emptied() => {}
            _ = async { tokio::join!(work(2 * seed), work(2 * seed + 1)) } => {}
        }

        let names = cloud.route53.answers("Z1");
        assert!((1..=100).all(|n| names.iter().any(|it| it.starts_with(&format!("kafka-{n}.")))));
        let refused = cloud.calls.take_writes().len() - cloud.route53.take_batches().len();
        assert!(refused <= 5, "{refused} batches lost a race, {spacing} ms apart");
        cloud.assert_settled(&policy).await;
    }
}

#[test]
fn mistakes_about_slots_are_named() {
    let fixed = "dns_records: [{name: a, zone: corp.example, record: 'k{slot}', type: A, values: [10.0.0.1]}]";
    for (text, cause) in [
        (brokers("shared: true"), "a slot has one holder"),
        (brokers("max_slots: 0"), "a whole number from 1 to 99999"),
        (numbered("kafka", "max_slots: 3"), "needs `{slot}` in `record`"),
        (brokers("when: healthy"), "in_service"),
        (fixed.into(), "placeholder"),
    ] {
        let error =
            Policy::parse(&format!("version: 1\nowner: test\n{text}")).unwrap_err().render();
        assert!(error.contains(cause), "{error}");
    }
}
