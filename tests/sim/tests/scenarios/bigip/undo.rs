//! History, and taking a repair back.

use std::time::Duration;

use driftless_engine::{SiteAccess, Undo};
use serde_json::json;

use super::*;

async fn undo(rig: &Rig, repaired: &Outcome, entries: &str) -> Outcome {
    let (engine, home) = (rig.engine(entries), home());
    let undo = Undo {
        port: rig.cloud.clone(),
        table: rig.cloud.clone(),
        session: rig.cloud.session(&home, Intent::Apply),
        snooze_for: Duration::from_hours(4),
        operator: None,
        sites: Some(SiteAccess { sites: &engine.policy().sites, port: rig.device.clone() }),
    };
    undo.run(repaired.findings[0].repair_id.as_ref().unwrap()).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn history_has_both_states_in_the_syntax_of_the_policy() {
    let rig = Rig::with_ledger();
    let outcome = rig.converge(DELETE, &["delete", "save"]).await;
    let id = outcome.findings[0].repair_id.as_ref().unwrap();
    let repair = rig.cloud.ledger().repair(id).await.unwrap().unwrap();
    assert_eq!((repair.scope.to_string(), repair.resource), (SITE.into(), OLD.into()));
    assert_eq!(repair.before["route_advertisement"], "disabled");
    assert_eq!(repair.after, json!({"name": OLD, "state": "absent"}));
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_repair_is_undone_saved_and_not_made_again() {
    let update = "{name: /apps/web, traffic_group: two, enabled: false}";
    for (entry, write, reverse) in [
        (CREATE, "create", "delete"),
        (update, "update", "update"),
        ("{name: /apps/web, state: absent}", "delete", "create"),
    ] {
        let rig = Rig::with_ledger();
        let web = json!({
            "name": "web", "partition": "apps", "address": "10.1.0.0%7", "mask": "255.255.0.0",
            "arp": "disabled", "connectionLimit": 4,
        });
        rig.device.store("/apps/web", &web);
        let earlier = rig.device.addresses.borrow().clone();
        let repaired = rig.converge(entry, &[write, "save"]).await;

        let outcome = undo(&rig, &repaired, entry).await;
        assert!(matches!(statuses(&outcome)[..], [(_, Repaired)]), "{outcome:#?}");
        assert_eq!(rig.device.take_writes(), [reverse, "save"]);
        assert_eq!(*rig.device.addresses.borrow(), earlier);

        assert_eq!(statuses(&undo(&rig, &repaired, entry).await), []);
        assert!(matches!(statuses(&rig.converge(entry, &[]).await)[..], [(_, Snoozed)]));
        assert!(rig.device.tokens.borrow().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_undo_leaves_an_address_that_has_changed_or_come_into_use_since() {
    let changes: [fn(&Device); 2] = [
        |device| device.store(NEW, &json!({"connectionLimit": 3})),
        |device| device.used.borrow_mut().push(NEW),
    ];
    for change in changes {
        let rig = Rig::with_ledger();
        let repaired = rig.converge(CREATE, &["create", "save"]).await;
        change(&rig.device);
        assert_eq!(statuses(&undo(&rig, &repaired, CREATE).await), [(NEW, Conflict)]);
        assert_eq!(rig.device.take_writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn the_old_address_stays_while_its_replacement_is_snoozed() {
    let rig = Rig::with_ledger();
    let repaired = rig.converge(CREATE, &["create", "save"]).await;
    undo(&rig, &repaired, CREATE).await;
    rig.device.take();
    assert_eq!(statuses(&rig.converge(REPLACE, &[]).await), [(NEW, Snoozed), (OLD, Held)]);
}
