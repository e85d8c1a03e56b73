//! `parameters`.

use std::rc::Rc;

use driftless_reconcile::{Fault, FollowUp, Status::*};
use driftless_sim::{Cloud, statuses};

use super::*;
use crate::undo::{assert_refused, snoozed, undo_for_good};

const MEMORY: &str = "parameters: {work_mem: 8192}";

fn using(group: &str, names: &[&str]) -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.share_ledger();
    names.iter().for_each(|name| _ = cloud.rds.add(name, "postgres").using(group));
    cloud
}

fn repair_id(outcome: &Outcome) -> &str {
    outcome.findings.iter().find_map(|it| it.repair_id.as_deref()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_shared_group_is_read_and_written_once() {
    let cloud = using("own", &["db:a", "db:b"]);

    let outcome = cloud.converge(&policy(MEMORY)).await;

    assert_eq!(statuses(&outcome), [("db:a", Repaired)]);
    assert_eq!(cloud.rds.take_requests(), ["own work_mem=8192"]);
    cloud.calls.take();
    cloud.sweep(&policy(MEMORY)).await;
    assert_eq!(cloud.calls.take().iter().filter(|it| **it == "DescribeDBParameters").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_default_group_and_one_with_a_user_outside_the_entry_are_never_written() {
    let excepted = "\nexceptions: [{entries: all, match: {name: b}, reason: r}]";
    for (group, text, expected) in [
        ("default.postgres16", policy(MEMORY), "is a default one"),
        ("own", policy(&format!("{MEMORY}, exclude: {{name: b}}")), "also serves db:b"),
        ("own", policy(MEMORY) + excepted, "also serves db:b"),
    ] {
        let cloud = using(group, &["db:a", "db:b"]);

        let finding = cloud.sweep(&text).await.findings.remove(0);

        assert!(finding.status == Held && finding.reason.unwrap().contains(expected), "{text}");
        assert_eq!(cloud.rds.take_requests(), NO_REQUESTS);
    }
}

#[tokio::test(start_paused = true)]
async fn a_snooze_or_a_rival_entry_on_another_user_holds_the_group() {
    let cloud = using("own", &["db:a", "db:b"]);
    let rival = format!(
        "rds: [{{name: all, match: {{all: true}}, {MEMORY}}},
        {{name: b, match: {{name: b}}, parameters: {{work_mem: 1}}}}]"
    );
    assert_eq!(statuses(&cloud.sweep(&rival).await), [("db:a", Conflict), ("db:b", Conflict)]);

    let snooze = (driftless_reconcile::SNOOZE_TAG.into(), "2026-01-01T01:00:00Z".into());
    cloud.rds.get("db:b").edit(|it| it.tags.extend([snooze]));
    assert_eq!(
        statuses(&cloud.sweep(&policy(MEMORY)).await),
        [("db:a", Snoozed), ("db:b", Snoozed)]
    );
    assert_eq!(cloud.rds.take_requests(), NO_REQUESTS);
}

#[tokio::test(start_paused = true)]
async fn a_static_value_is_written_and_then_held_until_someone_reboots() {
    let cloud = using("own", &["db:a"]);
    let text = policy("parameters: {shared_preload_libraries: {contains: [pgaudit]}}");

    let outcome = cloud.converge(&text).await;

    assert_eq!(statuses(&outcome), [("db:a", Repaired), ("db:a", Held)]);
    assert_eq!(
        cloud.rds.take_requests(),
        ["own shared_preload_libraries=pg_stat_statements,pgaudit"]
    );
    let later = cloud.sweep(&text).await;
    assert!(reason(&later).contains("waits for a reboot") && later.unfinished.is_empty());
    cloud.rds.get("db:a").reboot();
    assert_eq!(statuses(&cloud.sweep(&text).await), []);
}

#[tokio::test(start_paused = true)]
async fn a_switch_is_equal_in_any_spelling_and_written_as_rds_lists_it() {
    let cloud = using("own", &["db:a"]);
    cloud.rds.set_parameter("own", "general_log", "1");
    let values =
        "{general_log: ON, require_secure_transport: true, log_output: file, work_mem: 80.0}";

    cloud.converge(&policy(&format!("parameters: {values}, allow_disruption: true"))).await;

    assert_eq!(
        cloud.rds.take_requests(),
        ["own log_output=FILE require_secure_transport=ON work_mem=80"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_unknown_or_fixed_parameter_blocks_no_other() {
    let cloud = using("own", &["db:a"]);
    let values = "{log_output: PAPER, work_men: 1, data_directory: /x, work_mem: 8192}";

    let outcome = cloud.sweep(&policy(&format!("parameters: {values}"))).await;

    let mut found: Vec<_> = outcome.findings.iter().map(|it| it.status).collect();
    found.sort();
    assert_eq!(found, [Repaired, Held, Held, Failed]);
    assert_eq!(cloud.rds.parameter("own", "work_mem").as_deref(), Some("8192"));
}

#[tokio::test(start_paused = true)]
async fn a_busy_group_is_tried_again_later_and_an_unreadable_one_blocks_no_setting() {
    let cloud = using("own", &["db:a"]);
    cloud.calls.refuse("ModifyDBParameterGroup", 400, "InvalidDBParameterGroupState", 99);
    let outcome = cloud.sweep(&policy(MEMORY)).await;
    assert_eq!(
        (statuses(&outcome), outcome.unfinished["db:a"]),
        (vec![("db:a", Pending)], FollowUp::Later)
    );

    cloud.calls.cancel_mishaps();
    cloud.calls.fail("DescribeDBParameters", Fault::Denied, 99);
    let outcome = cloud.sweep(&policy(&format!("{MEMORY}, deletion_protection: true"))).await;
    assert_eq!(statuses(&outcome), [("db:a", Failed), ("db:a", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn in_aurora_the_cluster_has_the_value_unless_a_member_overrides_it() {
    let cloud = Cloud::new();
    cloud.rds.add("cluster:c", "aurora-postgresql").using("of-cluster");
    for name in ["plain", "tuned"] {
        cloud.rds.add(&format!("db:{name}"), "aurora-postgresql").member_of("c").using(name);
    }
    cloud.rds.set_parameter("tuned", "work_mem", "64");
    let of_member =
        cloud.plan(&format!("rds: [{{name: a, match: {{name: plain}}, {MEMORY}}}]")).await;
    assert_eq!(statuses(&of_member), [("cluster:c", Held)]);

    cloud.converge(&policy(MEMORY)).await;

    assert_eq!(cloud.rds.take_requests(), ["of-cluster work_mem=8192", "tuned work_mem=8192"]);
}

#[tokio::test(start_paused = true)]
async fn undo_resets_what_nobody_had_set_and_snoozes_every_user() {
    let cloud = using("own", &["db:a", "db:b"]);
    cloud.rds.set_parameter("own", "general_log", "0");
    cloud.rds.set_parameter("own", "slow_query_log", "1");
    let text = policy("parameters: {work_mem: 8192, general_log: 1, slow_query_log: 1}");
    let outcome = cloud.converge(&text).await;
    cloud.rds.take_requests();

    undo_for_good(&cloud, repair_id(&outcome), &text).await;

    assert_eq!(cloud.rds.take_requests(), ["own general_log=0", "own work_mem=reset"]);
    assert_eq!(snoozed(&cloud).await, ["db:a", "db:b"]);
}

#[tokio::test(start_paused = true)]
async fn undo_refuses_a_group_that_has_gained_a_user() {
    let cloud = using("own", &["db:a"]);
    let outcome = cloud.converge(&policy(MEMORY)).await;
    cloud.rds.add("db:newcomer", "postgres").using("own");

    assert_refused(&cloud, repair_id(&outcome), "db:newcomer").await;
}

#[tokio::test(start_paused = true)]
async fn an_export_that_parameters_leave_empty_gets_a_warning_until_they_do_not() {
    let cloud = Cloud::new();
    cloud.rds.add("db:a", "mysql").using("own");
    let exports = "log_exports: {at_least: [error, slowquery]}";

    let outcome = cloud.converge(&policy(exports)).await;
    let warning = "db:a: the `slowquery` log stays empty, for want of `slow_query_log` and `log_output` in `parameters`";
    assert_eq!(outcome.warnings, [warning.into()].into());

    cloud.converge(&policy("parameters: {slow_query_log: 1, log_output: FILE}")).await;
    assert_eq!(cloud.plan(&policy(exports)).await.warnings, [].into());
}

#[tokio::test(start_paused = true)]
async fn forcing_tls_on_a_group_needs_the_consent_of_every_entry_that_asks_for_it() {
    let cloud = using("own", &["db:a", "db:b"]);
    let tls = "parameters: {rds.force_ssl: 1}";
    let text = format!(
        "rds: [{{name: all, match: {{all: true}}, {tls}, allow_disruption: true}},
        {{name: wary, match: {{name: b}}, {tls}}}]"
    );

    let outcome = cloud.converge(&text).await;

    assert_eq!(statuses(&outcome), [("db:a", Held), ("db:b", Held)]);
    assert!(outcome.findings.iter().all(|it| it.reason.as_ref().unwrap().contains("`wary`")));
    assert_eq!(cloud.rds.take_requests(), NO_REQUESTS);
}
