//! Items that a release has stored keep their meaning.

use driftless_ledger::{Condition, Damage, Key, LedgerPort, Row, Snooze};

use super::*;

async fn store(cloud: &Cloud, partition: &str, sort: &str, body: &str) {
    let partition = partition.replace("SCOPE", &home().to_string());
    let key = Key::new(partition, sort.replace("SCOPE", &home().to_string()));
    let row = Row { key, revision: "1".into(), expires: None, body: body.into() };
    cloud.table.put(&row, Condition::Always).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn each_version_1_item_still_stops_a_repair() {
    for (partition, sort, fixture, reason) in [
        ("controls", "pause", "pause", "paused"),
        ("controls", "snooze#SCOPE#sg-1", "snooze", "snoozed until 2026-01-01T04:00:00Z"),
        ("lease#SCOPE", "sg-1", "lease", "until 2026-01-01T00:02:30Z"),
        ("removals#SCOPE", "security_group", "removals", "with 25 already"),
        ("repairs#SCOPE", "sg-1", "repairs", "terraform keeps changing it"),
    ] {
        let cloud = cloud_with(&[SSH]);
        let path = format!("{}/../fixtures/ledger/{fixture}-v1.json", env!("CARGO_MANIFEST_DIR"));
        store(&cloud, partition, sort, &std::fs::read_to_string(path).unwrap()).await;

        assert_last_reason(&cloud.sweep(NO_INGRESS).await, reason);
        assert_eq!(cloud.calls.take_writes(), NONE);
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_of_a_later_version_is_not_taken_for_absent() {
    let cloud = cloud_with(&[SSH]);
    store(&cloud, "controls", "pause", r#"{"v":2,"halt":true}"#).await;

    let outcome = cloud.sweep(NO_INGRESS).await;

    assert_last_reason(&outcome, "paused");
    assert!(outcome.warnings.iter().any(|it| it.contains("version 2 is from a later release")));
    assert_eq!(cloud.calls.take_writes(), NONE);
}

#[tokio::test(start_paused = true)]
async fn every_item_of_a_repair_starts_with_its_version_and_expires() {
    let cloud = cloud_with(&[SSH]);
    cloud.sweep(NO_INGRESS).await;

    let rows = cloud.table.rows();
    assert_eq!(rows.len(), 3);
    assert!(rows.iter().all(|row| row.body.starts_with(r#"{"v":1,"#) && row.expires.is_some()));
}

#[tokio::test(start_paused = true)]
async fn a_damaged_item_holds_only_its_own_resource() {
    for (partition, sort, status) in
        [("controls", "snooze#SCOPE#sg-1", Snoozed), ("lease#SCOPE", "sg-1", Failed)]
    {
        let cloud = cloud_with(&[SSH]);
        cloud.groups.add("sg-2", "other", &[SSH]);
        store(&cloud, partition, sort, r#"{"v":1,"until":"#).await;

        let outcome = cloud.converge(NO_INGRESS).await;

        assert_eq!(statuses(&outcome), [("sg-1", status), ("sg-2", Repaired)]);
    }
}

#[tokio::test(start_paused = true)]
async fn history_reports_what_it_cannot_read_and_lists_the_rest() {
    let (cloud, damage) = (cloud_with(&[SSH]), Damage::default());
    cloud.converge(NO_INGRESS).await;
    store(&cloud, "history", "20260101-000001-0", r#"{"v":3}"#).await;
    store(&cloud, "history", "20260101-000002-0", r#"{"v":2,"parts":2}"#).await;

    let history = cloud.ledger().reporting_to(&damage).history(None).await.unwrap();

    let [later, torn] = Vec::from_iter(damage.take()).try_into().unwrap();
    assert!(later.contains("later release") && torn.contains("0 of its 2 parts"), "{later}{torn}");
    assert_eq!(history.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_deployed_limit_binds_a_snooze_in_the_ledger() {
    let limited = |max| format!("{NO_INGRESS}limits: {{max_snooze: {max}}}");
    let cloud = cloud_with(&[SSH]);
    let until = cloud.ledger().after(Duration::from_hours(3650 * 24));
    let snooze = Snooze { scope: home(), resource: "sg-1".into(), until, by: None };
    cloud.ledger().snooze(snooze).await.unwrap();
    assert_last_reason(&cloud.sweep(&limited("1h")).await, "snoozed until 2026-01-01T01:00:00Z");

    advance(Duration::from_hours(1)).await;

    assert_eq!(statuses(&cloud.sweep(&limited("0s")).await), [("sg-1", Snoozed)]);
    assert_eq!(statuses(&cloud.converge(&limited("1h")).await), [("sg-1", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn a_stored_batch_in_parts_that_was_cut_short_is_completed() {
    let cloud = cloud_with(&[]);
    let path = format!("{}/../fixtures/ledger/open-batch-v2.json", env!("CARGO_MANIFEST_DIR"));
    let rows: Vec<[String; 3]> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    for [partition, sort, body] in rows {
        store(&cloud, &partition, &sort, &body).await;
    }
    cloud.route53.put("Z1", record("a.corp.example", "A", 60, &["10.0.0.1"]));
    assert_eq!(cloud.ledger().history(None).await.unwrap().len(), 2);
    assert_eq!(cloud.ledger().max_snooze().await, Ok(Some(Duration::from_hours(1))));

    let outcome = cloud.converge(HOSTS).await;

    assert_eq!(statuses(&outcome), [("a.corp.example A", Repaired)]);
    let [repair] = cloud.ledger().history(None).await.unwrap().try_into().unwrap();
    assert_eq!((repair.id.as_str(), repair.is_complete), ("20251231-230000-000000000001.1", true));
}

#[tokio::test(start_paused = true)]
async fn a_version_1_snooze_past_the_deployed_limit_is_ignored_with_a_warning() {
    let cloud = cloud_with(&[SSH]);
    let path = format!("{}/../fixtures/ledger/snooze-v1.json", env!("CARGO_MANIFEST_DIR"));
    store(&cloud, "controls", "snooze#SCOPE#sg-1", &std::fs::read_to_string(path).unwrap()).await;

    let outcome = cloud.converge(&format!("{NO_INGRESS}limits: {{max_snooze: 1h}}")).await;

    assert_eq!(statuses(&outcome), [("sg-1", Repaired)]);
    assert!(outcome.warnings.iter().any(|it| it.contains("ignored the snooze of sg-1")));
}

#[tokio::test(start_paused = true)]
async fn a_version_1_warning_still_drains_a_name() {
    let cloud = cloud_with(&[]);
    cloud.instances.launch("i-1", "10.0.0.1", &[]);
    let body = include_str!("../../../../fixtures/ledger/interruption-v1.json");
    let policy =
        "dns: [{name: a, match: {all: true}, zone: corp.example, record: web, when: in_service}]";
    cloud.converge(policy).await;
    assert_eq!(cloud.route53.answers("Z1").len(), 1);

    store(&cloud, "interruptions#SCOPE", "i-1", body).await;
    cloud.converge(policy).await;

    assert_eq!(cloud.route53.answers("Z1"), NONE);
}
