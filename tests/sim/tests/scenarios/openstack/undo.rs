//! History, and taking a repair back.

use std::time::Duration;

use driftless_engine::{SiteAccess, Undo};

use super::*;

/// Repairs, undoes the repair, and checks that neither a sweep nor a second undo then writes.
async fn repair_and_undo(lab: &Lab, entries: &str) {
    lab.cloud.share_ledger();
    let id = lab.converge(entries).await.findings[0].repair_id.clone().unwrap();
    let (home, policy) = (home(), Cloud::policy(&policy(entries)));
    let undo = Undo {
        port: lab.cloud.clone(),
        table: lab.cloud.clone(),
        session: lab.cloud.session(&home, Intent::Apply),
        snooze_for: Duration::from_hours(4),
        operator: None,
        sites: Some(SiteAccess { sites: &policy.sites, port: lab.fake.clone() }),
    };
    let outcome = undo.run(&id).await.unwrap();
    assert_eq!(statuses(&outcome), [("web", Repaired)], "{outcome:#?}");
    lab.assert_settled(entries).await;
    lab.calls();
    assert_eq!((statuses(&undo.run(&id).await.unwrap()), lab.writes()), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn undo_brings_back_rules_and_descriptions_and_touches_no_other_group() {
    let lab = Lab::new();
    let db = lab.group("db", []);
    let from_db = json!({"remote_group_id": db, "ethertype": "IPv6", "description": "für \"db\""});
    lab.group("web", [tcp(443, 443, "0.0.0.0/0"), from_db]);
    let entries = "{name: db}, {name: web, description: Web, ingress: [
        {protocol: tcp, ports: 443, cidr: 0.0.0.0/0, description: public}]}";
    repair_and_undo(&lab, entries).await;
    assert_eq!(lab.values("ingress", "description"), [json!("für \"db\""), Value::Null]);
    assert_eq!(lab.values("ingress", "remote_group_id"), [json!(db), Value::Null]);
    assert_eq!(lab.fake.groups.borrow()[1]["description"], "");
}

#[tokio::test(start_paused = true)]
async fn undo_deletes_a_group_that_was_created() {
    let lab = Lab::new();
    repair_and_undo(&lab, WEB).await;
    assert_eq!(lab.names(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn undo_creates_a_group_that_was_deleted_with_its_rules_and_no_default_egress() {
    let lab = Lab::new();
    let web = lab.group("web", []);
    lab.fake.add_rule(&web, json!({"remote_group_id": web}));
    repair_and_undo(&lab, "{name: web, state: absent}").await;
    assert_eq!(
        lab.values("ingress", "remote_group_id"),
        [lab.fake.groups.borrow()[0]["id"].clone()]
    );
    assert_eq!(lab.values("egress", "id").len(), 0);
}
