//! What people are told, and how often.

use std::time::Duration;

use driftless_reconcile::Fault;
use serde_json::json;
use tokio::time::advance;

use super::{
    rig::{event, sweep_item},
    stack::{ACL, ACTOR, ENFORCE, REPORT, SSH, Stack, edit},
};

const RDP: &str = "91 allow 6 3389-3389 0.0.0.0/0";

fn add_acls(stack: &Stack, count: usize) {
    (0..count).for_each(|n| stack.cloud.acls.add(&format!("acl-{n:08x}"), &[], &[SSH]));
}

#[tokio::test(start_paused = true)]
async fn a_repair_names_its_actor_and_the_command_that_undoes_it() {
    let stack = Stack::new(ENFORCE);
    assert_eq!(stack.set(&[]).sweep().await, None);
    let mail = stack.set(&[SSH]).deliver(edit()).await.unwrap();
    let id = &stack.cloud.ledger().history(None).await.unwrap()[0].id;
    assert!(mail.contains(&format!("Changed by: {ACTOR}")), "{mail}");
    assert!(mail.ends_with(&format!("driftless undo {id} --stack prod --region us-east-1")));
    assert_eq!(stack.sweep().await, None);
    stack.cloud.assert_settled(ENFORCE).await;
}

#[tokio::test(start_paused = true)]
async fn drift_is_told_when_it_opens_grows_or_returns_with_or_without_a_ledger() {
    for stack in [Stack::new(REPORT), Stack::without_ledger(REPORT)] {
        let steps: [(&[&str], bool); 6] = [
            (&[SSH], true),
            (&[SSH], false),
            (&[SSH, RDP], true),
            (&[RDP], false),
            (&[], false),
            (&[RDP], true),
        ];
        for (entries, is_told) in steps {
            assert_eq!(stack.set(entries).sweep().await.is_some(), is_told, "{entries:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_fight_gives_its_first_repair_and_then_one_stand_down() {
    let (stack, mut mails) = (Stack::new(ENFORCE), Vec::new());
    for _ in 0..8 {
        mails.extend(stack.set(&[SSH]).deliver(edit()).await);
        mails.extend(stack.sweep().await);
        mails.extend(stack.set(&[]).sweep().await);
        advance(Duration::from_mins(1)).await;
    }
    let [repair, stand_down] = mails.try_into().unwrap();
    assert!(repair.contains("1 repaired"));
    assert!(stand_down.contains(&format!("{ACTOR} keeps changing it")), "{stand_down}");

    advance(Duration::from_hours(1)).await;
    assert!(stack.set(&[SSH]).deliver(edit()).await.unwrap().contains("1 repaired"));
}

#[tokio::test(start_paused = true)]
async fn resources_held_by_one_limit_read_as_one_item() {
    let stack = Stack::new(&format!("limits: {{max_removals: 2}}\n{ENFORCE}"));
    add_acls(&stack, 27);
    let mail = stack.sweep().await.unwrap();
    assert!(mail.starts_with("Driftless (prod): 25 held, 2 repaired"), "{mail}");
    assert_eq!((mail.matches("Why:").count(), mail.matches("and 15 more").count()), (1, 1));
    assert_eq!(stack.sweep().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_long_message_counts_what_it_leaves_out() {
    let stack = Stack::new(REPORT);
    add_acls(&stack, 300);
    let mail = stack.sweep().await.unwrap();
    let rest = 300 - mail.matches("driftless snooze").count();
    assert!(rest > 0 && mail.contains(&format!("\nand {rest} more\n")));
}

#[tokio::test(start_paused = true)]
async fn drift_in_another_scope_gives_that_scope() {
    let scopes = "scopes: [{account: '123456789012', regions: [eu-west-1]}]";
    let (stack, mut item) = (Stack::new(&format!("{REPORT}\n{scopes}")), sweep_item("network_acl"));
    item["region"] = json!("eu-west-1");
    let mail = stack.set(&[SSH]).deliver(item).await.unwrap();
    let flags = "--scope 123456789012/eu-west-1 --stack prod --region us-east-1";
    assert!(mail.ends_with(&format!("driftless snooze {ACL} --for 4h {flags}")), "{mail}");
}

#[tokio::test(start_paused = true)]
async fn two_workers_do_not_both_tell_one_drift() {
    let first = Stack::new(REPORT);
    let second = Stack::on(&first.cloud, REPORT);
    let (one, other) = tokio::join!(first.set(&[SSH]).sweep(), second.sweep());
    assert!(one.is_some() != other.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_could_not_be_published_is_told_by_the_next_run() {
    for stack in [Stack::new(ENFORCE), Stack::without_ledger(ENFORCE)] {
        stack.inbox.is_down.set(true);
        assert_eq!(stack.set(&[SSH]).invoke(edit()).await, (None, 0));
        stack.inbox.is_down.set(false);
        assert!(stack.sweep().await.unwrap().contains(ACTOR));
        assert_eq!(stack.sweep().await, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_claim_that_was_never_settled_lapses() {
    let stack = Stack::new(REPORT);
    stack.inbox.is_down.set(true);
    stack.cloud.calls.allow("PutItem", 2).fail("PutItem", Fault::Denied, 1);
    stack.set(&[SSH]).deliver(edit()).await;
    let other = Stack::on(&stack.cloud, REPORT);
    assert_eq!(other.sweep().await, None);
    advance(Duration::from_mins(4)).await;
    assert!(other.sweep().await.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_is_being_retried_is_not_told() {
    let stack = Stack::new(ENFORCE);
    for action in ["DescribeNetworkAcls", "DeleteNetworkAclEntry", "GetItem"] {
        stack.cloud.calls.fail(action, Fault::Unreachable, 99);
        assert_eq!(stack.set(&[SSH]).invoke(edit()).await, (None, 1), "{action}");
        stack.cloud.calls.cancel_mishaps();
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_is_told_although_its_findings_cannot_be_noted() {
    let stack = Stack::new(ENFORCE);
    // The first listings are the guard's: open records, the pause switch and the fight counts.
    stack.cloud.calls.allow("Query", 3).fail("Query", Fault::Unreachable, 1);
    let (mail, failed) = stack.set(&[SSH]).invoke(sweep_item("network_acl")).await;
    assert_eq!((mail.unwrap().contains("driftless undo"), failed), (true, 0));
    assert_eq!(stack.sweep().await, None);
}

#[tokio::test(start_paused = true)]
async fn instances_come_and_go_untold_even_while_the_ledger_and_the_topic_are_down() {
    let policy = "dns: [{name: hosts, match: {all: true}, zone: corp.example, record: web}]";
    for failures in [0, 99] {
        let (stack, id) = (Stack::new(policy), "i-0a1b2c3d4e5f67890");
        let cloud = &stack.cloud;
        stack.inbox.is_down.set(failures > 0);
        for action in ["GetItem", "Query", "PutItem"] {
            cloud.calls.fail(action, Fault::Unreachable, failures);
        }
        cloud.route53.add_zone("Z1", "corp.example", Some("vpc-1"));
        cloud.instances.launch(id, "10.0.1.5", &[]);
        assert_eq!(stack.invoke(event("instance-running")).await, (None, 0));
        assert_eq!(cloud.route53.answers("Z1").len(), 1);
        assert!(!cloud.calls.take().iter().any(|action| action.ends_with("Item")));
        cloud.instances.terminate(id);
        assert_eq!(stack.invoke(event("instance-terminated")).await, (None, 0));
        assert_eq!(cloud.route53.answers("Z1").len(), 0);
        cloud.assert_settled(policy).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_of_another_tools_resource_says_that_it_may_be_put_back() {
    for stack in [Stack::new(ENFORCE), Stack::without_ledger(ENFORCE)] {
        stack.cloud.acls.add(ACL, &[("aws:cloudformation:stack-name", "network")], &[SSH]);

        let mail = stack.deliver(edit()).await.unwrap();

        assert!(
            mail.contains("Managed by: CloudFormation, which may put the change back"),
            "{mail}"
        );
    }
}
