//! News that is easily lost: our own failures, what is new among much that is old, and runs that died.

use std::time::Duration;

use driftless_ledger::{Condition, Key, LedgerPort, Row};
use driftless_reconcile::Fault;
use driftless_sim::home;
use serde_json::{Value, json};
use tokio::time::{Instant, advance, timeout};

use super::{
    rig::{Rig, sweep_item},
    stack::{ACL, ACTOR, ENFORCE, REPORT, SSH, Stack, edit},
};

const GROUPS: &str =
    "mode: report\nsecurity_groups: [{name: shut, match: {all: true}, ingress: []}]";

fn failures(rig: &Rig) -> u64 {
    rig.log.lines("metrics").iter().filter_map(|line| line["Failures"].as_u64()).sum()
}

fn within(seconds: u64) -> Rig {
    Rig { deadline: Some(Instant::now() + Duration::from_secs(seconds)), ..Rig::new() }
}

fn group_edit() -> Value {
    let mut event = edit();
    event["detail"]["eventName"] = json!("AuthorizeSecurityGroupIngress");
    event["detail"]["requestParameters"] = json!({"groupId": "sg-1"});
    event
}

#[tokio::test(start_paused = true)]
async fn a_denied_ledger_or_topic_counts_as_a_failure_in_report_mode() {
    for (is_topic_down, denied_puts, expected) in [(false, 0, 0), (true, 0, 1), (false, 99, 1)] {
        let (stack, rig) = (Stack::new(REPORT), Rig::new());
        stack.inbox.is_down.set(is_topic_down);
        stack.cloud.calls.refuse("PutItem", 400, "AccessDeniedException", denied_puts);

        stack.set(&[SSH]).invoke_on(&rig, &[sweep_item("network_acl")]).await;

        assert_eq!(failures(&rig), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_mail_and_the_status_lead_with_the_new_change() {
    for old in [6, 25, 1100] {
        let stack = Stack::new(GROUPS);
        stack.cloud.groups.add("sg-1", "web", &[]);
        (0..old).for_each(|n| {
            stack.cloud.groups.put("sg-1", &format!("tcp {0} {0} 10.0.0.0/8", 100 + n))
        });
        stack.deliver(sweep_item("security_group")).await.unwrap();
        stack.cloud.groups.put("sg-1", "tcp 22 22 0.0.0.0/0");

        let mail = stack.deliver(group_edit()).await.unwrap();

        let told = format!("tcp 22 0.0.0.0/0\n  and {old} already told\n  Changed by: {ACTOR}");
        assert!(mail.contains(&told) && !mail.contains("10.0.0.0/8"), "{mail}");
        assert_eq!(stack.deliver(sweep_item("security_group")).await, None);
        let [open] = stack.cloud.ledger().open_findings().await.unwrap().try_into().unwrap();
        assert!(open.changes[0].contains("tcp 22 "), "{open:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn forbid_goes_on_in_a_fight_which_is_told_once_with_the_other_party() {
    let forbid = "forbid: [{protocol: tcp, ports: 22, from: internet}]";
    let stack =
        Stack::new(&format!("security_groups: [{{name: a, match: {{all: true}}, {forbid}}}]"));
    stack.cloud.groups.add("sg-1", "web", &["tcp 22 22 0.0.0.0/0"]);
    stack.deliver(sweep_item("security_group")).await.unwrap();

    let mut mails = Vec::new();
    for _ in 0..6 {
        stack.cloud.groups.put("sg-1", "tcp 22 22 0.0.0.0/0");
        mails.extend(stack.deliver(group_edit()).await);
        assert_eq!(stack.cloud.groups.rules("sg-1"), []);
    }

    let [mail] = mails.try_into().unwrap();
    assert!(mail.contains(&format!("{ACTOR} keeps adding what the policy forbids")), "{mail}");
}

#[tokio::test(start_paused = true)]
async fn a_damaged_item_of_findings_is_a_failure_and_loses_no_news() {
    let (stack, rig) = (Stack::new(REPORT), Rig::new());
    stack.set(&[SSH]).cloud.acls.add("acl-2", &[], &[SSH]);
    let key = Key::new(format!("findings#{}#network_acl", home()), ACL);
    let row = Row { key, revision: "1".into(), expires: None, body: r#"{"v":9}"#.into() };
    stack.cloud.table.put(&row, Condition::Always).await.unwrap();

    let (mail, _) = stack.invoke_on(&rig, &[sweep_item("network_acl")]).await;

    assert!(mail.unwrap().contains("2 drifted"));
    assert_eq!((failures(&rig), stack.sweep().await), (1, None));
    assert_eq!(stack.cloud.ledger().open_findings().await.unwrap().len(), 1);
    assert!(stack.cloud.table.rows().contains(&row));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_the_deadline_parts_from_its_read_back_is_told_at_once() {
    let stack = Stack::new(ENFORCE);
    stack
        .cloud
        .calls
        .before("DeleteNetworkAclEntry", |it| _ = it.calls.hang("DescribeNetworkAcls", 1));

    let (mail, _) = stack.set(&[SSH]).invoke_on(&within(5), &[edit()]).await;

    let id = &stack.cloud.ledger().history(None).await.unwrap()[0].id;
    assert!(mail.unwrap().contains(&format!("driftless undo {id}")));
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_throttling_stops_halfway_is_told_at_once() {
    let stack = Stack::new(ENFORCE);
    let delete = "DeleteNetworkAclEntry";
    stack.cloud.calls.allow(delete, 1).fail(delete, Fault::Throttled, 99);

    let mail = stack.set(&[SSH, "91 allow 6 23-23 0.0.0.0/0"]).deliver(edit()).await;

    let id = &stack.cloud.ledger().history(None).await.unwrap()[0].id;
    assert!(mail.unwrap().contains(&format!("driftless undo {id}")));
}

#[tokio::test(start_paused = true)]
async fn a_repair_whose_process_died_before_telling_is_told_once_by_a_later_sweep() {
    for last_call in ["DescribeNetworkAcls", "DeleteItem"] {
        let dying = Stack::new(ENFORCE);
        dying
            .cloud
            .calls
            .before("DeleteNetworkAclEntry", move |it| _ = it.calls.hang(last_call, 1));
        assert!(timeout(Duration::from_secs(2), dying.set(&[SSH]).deliver(edit())).await.is_err());
        advance(Duration::from_mins(3)).await;
        let stack = Stack::on(&dying.cloud, ENFORCE);

        let mail = stack.sweep().await.unwrap();

        assert!(
            mail.contains(ACTOR) && mail.contains("was cut short") && mail.contains("undo"),
            "{mail}"
        );
        assert!(stack.cloud.ledger().history(None).await.unwrap()[0].is_complete);
        advance(Duration::from_hours(2)).await;
        assert_eq!(stack.sweep().await, None);
    }
}

#[tokio::test(start_paused = true)]
async fn findings_that_there_is_no_time_to_note_are_handed_on() {
    let stack = Stack::new(REPORT);
    (0..2000).for_each(|n| stack.cloud.acls.add(&format!("acl-{n:08x}"), &[], &[SSH]));
    let (mut bodies, mut told, mut invocations) = (vec![sweep_item("network_acl")], 0, 0);

    while !bodies.is_empty() {
        let rig = within(1);
        let mail = stack.invoke_on(&rig, &bodies).await.0.unwrap();
        told += mail.split(' ').nth(2).unwrap().parse::<usize>().unwrap();
        bodies = rig.sent.take().into_iter().map(|(_, item)| json!(item.body)).collect();
        invocations += 1;
        assert_eq!(failures(&rig), 0);
    }

    assert_eq!((told, invocations), (2000, 2));
    assert_eq!(stack.cloud.ledger().open_findings().await.unwrap().len(), 2000);
}

#[tokio::test(start_paused = true)]
async fn standing_drift_is_logged_in_full_only_while_it_is_news() {
    let stack = Stack::new(REPORT);
    for (entries, is_news) in
        [(&[SSH][..], true), (&[SSH], false), (&[SSH, "91 allow -1 0.0.0.0/0"], true)]
    {
        let rig = Rig::new();
        stack.set(entries).invoke_on(&rig, &[sweep_item("network_acl")]).await;

        let [line] = rig.log.lines("finding").try_into().unwrap();
        assert_eq!((line["changes"].is_array(), line["known_changes"] == 1), (is_news, !is_news));
        assert_eq!((&line["resource"], &line["account"]), (&json!(ACL), &json!("123456789012")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_neither_the_table_nor_the_topic_took_is_told_later() {
    let stack = Stack::new(ENFORCE);
    stack.inbox.is_down.set(true);
    stack.cloud.calls.allow("Query", 3).fail("Query", Fault::Unreachable, 1);
    assert_eq!(stack.set(&[SSH]).sweep().await, None);
    advance(Duration::from_mins(3)).await;

    assert!(Stack::on(&stack.cloud, ENFORCE).sweep().await.unwrap().contains("driftless undo"));
}
