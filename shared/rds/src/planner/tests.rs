//! Decisions, from an entry's text and a described database.

use driftless_policy::Entries;
use driftless_reconcile::{IN_REPORT_MODE, Kind, Targets};

use super::*;
use crate::{
    DatabaseId, Request,
    Setting::{BackupRetentionDays, DeletionProtection, LogExports, MultiAz},
    Update,
    Value::{Flag, Number},
};

const SCOPE: &str = "123456789012/us-east-1";

/// An available MySQL instance with 7 days of backups, one zone and no deletion protection.
fn orders() -> Database {
    Database {
        id: DatabaseId::new(Class::Instance, "orders"),
        cluster: None,
        engine: "mysql".into(),
        engine_version: "8.0".into(),
        status: "available".into(),
        vpc: None,
        subnet_group: None,
        tags: [].into(),
        current: [
            (LogExports, Value::names(["error", "general"])),
            (DeletionProtection, Flag(false)),
            (BackupRetentionDays, Number(7)),
            (MultiAz, Flag(false)),
        ]
        .into(),
        pending: [].into(),
        other_pending: [].into(),
        is_under_aws_backup: false,
    }
}

fn queuing(setting: Setting, value: Value) -> Database {
    Database { pending: [(setting, Update::Set(value))].into(), ..orders() }
}

/// The plan for the first database of `family`. Entries enforce unless they say otherwise.
fn plan_for(family: &[Database], entries: &[String]) -> Plan<Edit> {
    let yaml = format!("[{}]", entries.join(", "));
    let entries: Entries<RdsEntry> = driftless_policy::parse("policy", yaml.as_bytes()).unwrap();
    let (scope, now) = (SCOPE.parse().unwrap(), jiff::Timestamp::UNIX_EPOCH);
    let listing = family.iter().map(|it| crate::Listed::new(it.clone(), false)).collect_vec();
    let subjects = Subject::gather(&scope, &listing, &Targets::whole_scope(), now);
    plan(&entries.with_mode(Mode::Enforce), &subjects[0])
}

fn selecting(selector: &str, name: &str, settings: &str) -> String {
    format!("{{name: {name}, match: {{{selector}}}, {settings}}}")
}

fn entry(name: &str, settings: &str) -> String {
    selecting("all: true", name, settings)
}

fn decide(database: Database, settings: &str) -> Plan<Edit> {
    plan_for(&[database], &[entry("prod", settings)])
}

fn requests(plan: &Plan<Edit>) -> Vec<Request> {
    plan.edits().into_iter().map(|edit| edit.setting().unwrap().request.clone()).collect()
}

fn request(setting: Setting, value: Value) -> Request {
    SettingEdit::new(setting, Update::Set(value)).request
}

#[track_caller]
fn only_item(plan: &Plan<Edit>) -> &Item<Edit> {
    assert_eq!(plan.items.len(), 1, "{plan:#?}");
    &plan.items[0]
}

/// The plan has one item, which is not written, and which is reported like this.
#[track_caller]
fn assert_left(plan: &Plan<Edit>, status: Status, reason: &str) {
    let finding = only_item(plan).finding(Kind::Rds, &SCOPE.parse().unwrap(), "any");
    assert_eq!((finding.status, finding.reason.as_deref()), (status, Some(reason)));
    assert_eq!(requests(plan), []);
}

#[track_caller]
fn change(plan: &Plan<Edit>) -> String {
    only_item(plan).changes.iter().join("; ")
}

#[test]
fn a_database_in_step_is_matched_and_has_no_items() {
    let plan = decide(orders(), "deletion_protection: false, backup_retention_days: {min: 7}");
    assert_eq!(plan, Plan { matched: ["prod".into()].into(), ..Plan::default() });
}

#[test]
fn a_value_outside_a_range_moves_to_the_nearest_end() {
    for (range, days) in [("{min: 14, max: 30}", 14), ("{min: 1, max: 3}", 3)] {
        let plan = decide(orders(), &format!("backup_retention_days: {range}"));
        assert_eq!(requests(&plan), [request(BackupRetentionDays, Number(days))]);
    }
}

#[test]
fn log_types_are_sent_as_a_difference() {
    let plan = decide(orders(), "log_exports: [error, slowquery]");
    let toggle =
        Update::Toggle { enable: ["slowquery".into()].into(), disable: ["general".into()].into() };
    assert_eq!(plan.edits(), [&Edit::of_setting(SettingEdit::new(LogExports, toggle))]);
}

#[test]
fn report_mode_shows_the_change_and_writes_nothing() {
    let plan = decide(orders(), "mode: report, deletion_protection: true");
    assert_left(&plan, Status::Drifted, IN_REPORT_MODE);
    assert_eq!(change(&plan), "~ deletion_protection: false -> true");
}

#[test]
fn a_report_entry_does_not_shape_what_is_written() {
    let entries = [
        entry("prod", "backup_retention_days: {min: 10}"),
        entry("audit", "mode: report, backup_retention_days: {min: 30}"),
    ];
    let plan = plan_for(&[orders()], &entries);
    assert_eq!(requests(&plan), [request(BackupRetentionDays, Number(10))]);
    assert_eq!(plan.items.iter().map(|item| &item.source.name).collect_vec(), ["prod", "audit"]);
}

#[test]
fn two_entries_that_disagree_are_a_conflict() {
    let entries = [entry("prod", "multi_az: true"), entry("thrift", "multi_az: false")];
    let reason = "entries `prod` and `thrift` disagree about multi_az";
    assert_left(&plan_for(&[orders()], &entries), Status::Conflict, reason);
}

#[test]
fn an_entry_that_matches_only_a_member_cannot_change_its_cluster() {
    let id = DatabaseId::new(Class::Cluster, "ledger");
    let member = Database { cluster: Some(id.clone()), engine: "aurora-mysql".into(), ..orders() };
    let cluster = Database { id, cluster: None, ..member.clone() };
    let entries = [selecting("name: orders", "prod", "deletion_protection: true")];

    assert_eq!(plan_for(&[member.clone(), cluster.clone()], &entries).items, []);
    assert_left(
        &plan_for(&[cluster, member], &entries),
        Status::Held,
        "the entry matches db:orders, but deletion_protection belongs to this cluster; tag it \
         alike or widen `match` to cover `ledger`, or else add it to `exclude`",
    );
}

#[test]
fn a_queued_change_is_pending_and_is_not_sent_again() {
    let plan = decide(queuing(MultiAz, Flag(true)), "multi_az: true");
    let reason = "the change is queued, and takes effect by the next maintenance window";
    assert_left(&plan, Status::Pending, reason);
    assert_eq!(change(&plan), "~ multi_az: false -> true");
}

#[test]
fn a_queued_change_away_from_the_policy_is_taken_back() {
    let plan = decide(queuing(MultiAz, Flag(true)), "multi_az: false");
    assert_eq!(requests(&plan), [request(MultiAz, Flag(false))]);
    assert_eq!(only_item(&plan).effects, ["multi_az is false now, with a change to true queued"]);
}

#[test]
fn a_change_that_causes_an_outage_needs_consent() {
    assert_left(
        &decide(orders(), "backup_retention_days: 0"),
        Status::Held,
        "changing backup_retention_days to or from 0 causes an outage; make it yourself, or give \
         the entry `allow_disruption: true`",
    );
    let allowed = decide(orders(), "backup_retention_days: 0, allow_disruption: true");
    assert_eq!(requests(&allowed), [request(BackupRetentionDays, Number(0))]);
}

#[test]
fn a_change_is_applied_immediately_only_if_that_releases_nothing_else() {
    let settings = "multi_az: true, apply_immediately: true";
    let deferred = request(MultiAz, Flag(true));
    let immediate = Request { apply_immediately: true, ..deferred.clone() };
    assert_eq!(requests(&decide(orders(), settings)), [immediate]);

    let resizing = Database { other_pending: ["instance class"].into(), ..orders() };
    assert_eq!(requests(&decide(resizing, settings)), [deferred]);
}

#[test]
fn a_busy_database_is_waited_for_and_a_stopped_or_broken_one_is_held() {
    for (status, outcome, reason) in [
        ("backing-up", Status::Pending, "its status is `backing-up`"),
        ("stopped", Status::Held, "its status is `stopped`"),
        ("storage-full", Status::Held, "its status is `storage-full`, which needs fixing first"),
    ] {
        let database = Database { status: status.into(), ..orders() };
        assert_left(&decide(database, "deletion_protection: true"), outcome, reason);
    }
}

#[test]
fn a_setting_that_rds_did_not_report_is_not_taken_for_off() {
    let plan = decide(orders(), "iam_authentication: true");
    assert_left(&plan, Status::Failed, "RDS did not say what iam_authentication is");
}

#[test]
fn an_unknown_engine_is_left_alone_with_a_warning() {
    let plan = decide(Database { engine: "neptune".into(), ..orders() }, "multi_az: true");
    let warnings = vec!["db:orders is left alone: its engine is `neptune`".into()];
    assert_eq!(plan, Plan { warnings, ..Plan::default() });
}

#[test]
fn an_arn_selects_only_in_its_own_region() {
    let by_arn = |region: &str| {
        let ids = format!("ids: ['arn:aws:rds:{region}:123456789012:db:orders']");
        plan_for(&[orders()], &[selecting(&ids, "prod", "deletion_protection: true")])
    };
    assert_eq!(requests(&by_arn("us-east-1")), [request(DeletionProtection, Flag(true))]);
    assert_eq!(by_arn("eu-west-1"), Plan::default());
}
