use driftless_ledger::{Pause, Snooze};
use driftless_sim::groups::rule;

use super::*;

const SSH: &str = "tcp 22 22 0.0.0.0/0 incident";
const CLOSED: &str = "security_groups: [{name: web, match: {name: web}, ingress: []}]";

async fn repaired() -> (Rc<Cloud>, String) {
    let cloud = cloud();
    cloud.groups.add("sg-1", "web", &[SSH]);
    let id = repair(&cloud, CLOSED).await;
    (cloud, id)
}

#[track_caller]
fn assert_rules(cloud: &Cloud, group: &str, expected: &[&str]) {
    let live = cloud.groups.rules(group).into_iter().map(|it| (it.egress.unwrap(), it.permission));
    assert_eq!(Vec::from_iter(live), Vec::from_iter(expected.iter().map(|text| rule(text))));
}

#[tokio::test(start_paused = true)]
async fn a_rule_comes_back_while_paused_and_stays_until_the_snooze_ends() {
    let (cloud, id) = repaired().await;
    let ledger = cloud.ledger();
    ledger.pause(Pause { since: ledger.now(), by: None, reason: None }).await.unwrap();
    assert_eq!(statuses(&undo(&cloud, &id).await), [("sg-1", Repaired)]);
    ledger.resume().await.unwrap();

    assert_eq!(statuses(&cloud.sweep(CLOSED).await), [("sg-1", Snoozed)]);
    assert_rules(&cloud, "sg-1", &[SSH]);
    assert_eq!(ledger.history(None).await.unwrap()[1].entries, [format!("undo {id}")]);
    tokio::time::sleep(SNOOZE).await;
    assert_eq!(statuses(&cloud.converge(CLOSED).await), [("sg-1", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_gives_the_groups_name_as_any_repair_does() {
    let (cloud, id) = repaired().await;
    assert_eq!(undo(&cloud, &id).await.findings[0].name.as_deref(), Some("web"));
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_neither_writes_nor_snoozes() {
    let (cloud, id) = repaired().await;
    assert_eq!(statuses(&attempt(&cloud, &id, Intent::Plan).await.unwrap()), [("sg-1", Drifted)]);
    assert!(cloud.calls.take().iter().all(|it| it.starts_with("Describe") || *it == "GetItem"));
}

#[tokio::test(start_paused = true)]
async fn a_change_since_the_repair_is_named() {
    let (cloud, id) = repaired().await;
    cloud.groups.put("sg-1", "tcp 80 80 10.0.0.0/8");
    assert_refused(&cloud, &id, "ingress has gained {protocol: tcp, ports: 80").await;
    cloud.groups.remove("sg-1");
    assert_refused(&cloud, &id, "no longer exists").await;
}

#[tokio::test(start_paused = true)]
async fn a_change_just_before_the_lease_is_refused_and_an_earlier_snooze_is_put_back() {
    let (cloud, id) = repaired().await;
    let until = cloud.ledger().after(Duration::from_mins(5));
    let short = Snooze { scope: home(), resource: "sg-1".into(), until, by: None };
    cloud.ledger().snooze(short.clone()).await.unwrap();
    cloud.calls.allow("PutItem", 1).before("PutItem", |it| it.groups.put("sg-1", "tcp 80 80 ::/0"));
    assert_refused(&cloud, &id, "has changed since").await;
    assert_eq!(cloud.ledger().controls().await.unwrap().snoozes, [short]);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_unless_the_snooze_is() {
    let (cloud, id) = repaired().await;
    cloud.calls.fail("PutItem", Fault::Denied, 1);
    assert!(attempt(&cloud, &id, Intent::Apply).await.is_err());
    assert_eq!(cloud.calls.take_writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_description_that_was_added_is_cleared() {
    let cloud = cloud();
    cloud.groups.add("sg-1", "web", &["tcp 22 22 sg-1"]);
    let policy = CLOSED.replace("[]", "[{protocol: tcp, ports: 22, group: self, description: x}]");
    undo_for_good(&cloud, &repair(&cloud, &policy).await, &policy).await;
    assert_eq!(cloud.groups.rules("sg-1")[0].permission.description, None);
}

#[tokio::test(start_paused = true)]
async fn a_list_beyond_the_default_quota_comes_back() {
    let cloud = cloud();
    cloud.groups.quota.set(Some(100));
    cloud.groups.add("sg-1", "web", &[]);
    (1..=100).for_each(|port| cloud.groups.put("sg-1", &format!("tcp {port} {port} 10.0.0.0/8")));
    let policy = format!("limits: {{group_quota: 100, max_removals: 100}}\n{CLOSED}");
    undo_for_good(&cloud, &repair(&cloud, &policy).await, &policy).await;
    assert_eq!(cloud.groups.rules("sg-1").len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_created_group_goes_and_is_not_created_again() {
    let cloud = cloud();
    cloud.groups.add("sg-default", "default", &[]);
    let policy = "security_groups: [{name: web, vpc: vpc-1, ingress: []}]";
    undo_for_good(&cloud, &repair(&cloud, policy).await, policy).await;
    assert_eq!(cloud.groups.named("web"), None);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_group_comes_back_and_is_snoozed_under_its_new_id() {
    let cloud = cloud();
    cloud.groups.add("sg-default", "default", &[]);
    cloud.groups.add("sg-1", "web", &[SSH]);
    let policy = "security_groups: [{name: web, vpc: vpc-1, state: absent}]";
    undo_for_good(&cloud, &repair(&cloud, policy).await, policy).await;
    assert_rules(&cloud, &cloud.groups.named("web").unwrap().id, &[SSH]);
}

#[tokio::test(start_paused = true)]
async fn spaces_around_a_description_do_not_look_like_a_later_change() {
    let cloud = cloud();
    cloud.groups.add("sg-1", "web", &["tcp 22 22 0.0.0.0/0  padded "]);
    undo_for_good(&cloud, &repair(&cloud, CLOSED).await, CLOSED).await;
    assert_rules(&cloud, "sg-1", &["tcp 22 22 0.0.0.0/0 padded"]);
}

#[tokio::test(start_paused = true)]
async fn a_narrowed_rule_comes_back_whole_and_a_required_one_goes() {
    let cloud = cloud();
    cloud.groups.add("sg-1", "web", &[SSH]);
    let policy = "security_groups:
- {name: a, match: {all: true}, require: {ingress: [{protocol: udp, ports: 53, cidr: 10.0.0.0/8}]}}
- name: b
  match: {all: true}
  forbid: [{protocol: tcp, ports: 22, from: internet, except: 198.51.100.0/24, remedy: narrow}]";
    let id = repair(&cloud, policy).await;
    assert_eq!(cloud.groups.rules("sg-1").len(), 2);
    undo_for_good(&cloud, &id, policy).await;
    assert_rules(&cloud, "sg-1", &[SSH]);
}
