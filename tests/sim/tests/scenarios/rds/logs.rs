//! Log types, which depend on the engine.

use driftless_rds::{Setting::*, Value};
use driftless_reconcile::{Fault, Kind, Status::*, Targets};
use driftless_sim::{Cloud, statuses};

use super::{NO_REQUESTS, policy, reason};

const LOOKUP: &str = "DescribeDBEngineVersions";

fn lookups(cloud: &Cloud) -> usize {
    cloud.calls.take().into_iter().filter(|call| *call == LOOKUP).count()
}

#[tokio::test(start_paused = true)]
async fn one_entry_covers_mixed_engines_with_one_lookup_each() {
    let cloud = Cloud::new();
    for (name, engine) in [("db:a", "mysql"), ("db:b", "mysql"), ("db:c", "postgres")] {
        cloud.rds.add(name, engine);
    }
    let engine = cloud.engine(&policy("log_exports: [error, postgresql]"));
    for findings in [3, 0] {
        let outcome = cloud.react(&engine, Kind::Rds, &Targets::whole_scope()).await;
        assert_eq!(outcome.findings.len(), findings);
    }
    assert_eq!(
        cloud.rds.take_requests(),
        ["db:a LogExports=+error", "db:b LogExports=+error", "db:c LogExports=+postgresql"]
    );
    assert_eq!(lookups(&cloud), 2);
}

#[tokio::test(start_paused = true)]
async fn all_is_every_type_that_the_deployment_takes() {
    let cloud = Cloud::new();
    let alone = cloud.rds.add("db:alone", "mysql");
    let zones = cloud.rds.add("cluster:zones", "mysql");
    cloud.converge(&policy("log_exports: ALL")).await;
    let types = ["audit", "error", "general", "iam-db-auth-error", "slowquery"];
    assert_eq!(alone.value(LogExports), Value::names(types));
    assert_eq!(zones.value(LogExports), Value::names(types.into_iter().skip(1)));
}

#[tokio::test(start_paused = true)]
async fn turning_logs_off_needs_no_lookup() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "mysql").with(LogExports, Value::names(["audit", "error"]));
    for list in ["[error]", "[]"] {
        let outcome = cloud.converge(&policy(&format!("log_exports: {list}"))).await;
        assert_eq!((statuses(&outcome), lookups(&cloud)), (vec![("db:orders", Repaired)], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_typo_or_a_list_of_which_nothing_fits_is_held_and_disables_nothing() {
    for (list, expected) in [("[audit, eror]", "`eror`"), ("[postgresql]", "none of the listed")] {
        let cloud = Cloud::new();
        cloud.rds.add("db:orders", "mysql").with(LogExports, Value::names(["error"]));
        let outcome = cloud
            .converge(&policy(&format!("log_exports: {list}, deletion_protection: true")))
            .await;
        assert_eq!(statuses(&outcome), [("db:orders", Held), ("db:orders", Repaired)]);
        assert!(reason(&outcome).contains(expected));
        assert_eq!(cloud.rds.take_requests(), ["db:orders DeletionProtection=true"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_lookup_disables_nothing_and_is_not_remembered() {
    for (logs, after) in
        [("all", Repaired), ("[audit, postgresql]", Repaired), ("[postgresql]", Held)]
    {
        let cloud = Cloud::new();
        let orders = cloud.rds.add("db:orders", "mysql").with(LogExports, Value::names(["error"]));
        let engine = cloud.engine(&policy(&format!("log_exports: {logs}")));
        cloud.calls.fail(LOOKUP, Fault::Denied, 1);

        let outcome = cloud.react(&engine, Kind::Rds, &Targets::whole_scope()).await;
        assert_eq!((statuses(&outcome), outcome.warnings.len()), (vec![("db:orders", Failed)], 1));
        assert_eq!(orders.value(LogExports), Value::names(["error"]));

        let outcome = cloud.react(&engine, Kind::Rds, &Targets::whole_scope()).await;
        assert_eq!(statuses(&outcome), [("db:orders", after)]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_answer_does_not_make_all_mean_none() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "oracle-ee").with(LogExports, Value::names(["alert"]));
    assert_eq!(statuses(&cloud.sweep(&policy("log_exports: all")).await), [("db:orders", Failed)]);
    assert_eq!(cloud.rds.take_requests(), NO_REQUESTS);
}

#[tokio::test(start_paused = true)]
async fn at_least_the_types_of_another_engine_asks_for_nothing() {
    let cloud = Cloud::new();
    cloud.rds.add("db:a", "postgres");

    let outcome = cloud.converge(&policy("log_exports: {at_least: [slowquery]}")).await;

    assert_eq!(statuses(&outcome), []);
    assert_eq!(cloud.rds.take_requests(), NO_REQUESTS);
}
