//! `public_snapshots`.

use std::time::Duration;

use driftless_reconcile::{Fault, Hint, Kind, Status::*, Targets};
use driftless_sim::{Cloud, statuses};

use super::*;

const PRIVATE: &str = "public_snapshots: false";

#[tokio::test(start_paused = true)]
async fn an_entry_is_about_the_snapshots_of_its_databases_even_of_those_that_are_gone() {
    let (cloud, tags) = (Cloud::new(), |env: &str| [("env".into(), env.into())].into());
    cloud.rds.add("db:orders", "mysql").edit(|it| it.tags = tags("prod"));
    let all =
        [("retagged", "orders", "dev"), ("orphan", "gone", "prod"), ("sample", "gone", "dev")];
    for (name, source, env) in all {
        cloud.rds.add_snapshot(&format!("snapshot:{name}"), source, true);
        cloud.rds.edit_snapshot(&format!("snapshot:{name}"), |it| it.tags = tags(env));
    }

    let text = format!("rds: [{{name: a, match: {{tags: {{env: prod}}}}, {PRIVATE}}}]");
    let outcome = cloud.converge(&text).await;

    assert_eq!(
        statuses(&outcome),
        [("snapshot:orphan", Repaired), ("snapshot:retagged", Repaired)]
    );
    assert!(cloud.rds.is_public("snapshot:sample"));
}

#[tokio::test(start_paused = true)]
async fn snapshots_cost_no_call_that_cannot_find_one_public() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "mysql");
    cloud.rds.add_snapshot("snapshot:sealed", "orders", false);
    cloud.rds.edit_snapshot("snapshot:sealed", |it| it.is_encrypted = Some(true));
    let calls = || cloud.calls.take().into_iter().filter(|it| it.contains("Snapshot")).count();

    cloud.sweep(&policy("deletion_protection: false")).await;
    assert_eq!(calls(), 0);
    let event = Targets::one("db:orders", Hint::changed());
    cloud.react(&cloud.engine(&policy(PRIVATE)), Kind::Rds, &event).await;
    assert_eq!(calls(), 0);
    cloud.sweep(&policy(PRIVATE)).await;
    assert_eq!(calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn unreadable_snapshots_block_no_database() {
    let cloud = Cloud::new();
    cloud.rds.add("db:orders", "mysql");
    cloud.calls.fail("DescribeDBSnapshots", Fault::Denied, 1);

    let outcome = cloud.sweep(&policy(&format!("{PRIVATE}, deletion_protection: true"))).await;

    assert_eq!(statuses(&outcome), [("123456789012/us-east-1", Failed), ("db:orders", Repaired)]);
}

#[tokio::test(start_paused = true)]
async fn a_later_sweep_completes_the_record_of_a_run_that_died() {
    let (cloud, text) = (Cloud::new(), policy(PRIVATE));
    cloud.share_ledger();
    cloud.rds.add_snapshot("snapshot:leak", "orders", true);
    cloud.calls.before("ModifyDBSnapshotAttribute", |it| {
        _ = it.calls.hang("DescribeDBSnapshotAttributes", 1)
    });
    assert!(tokio::time::timeout(Duration::from_secs(2), cloud.sweep(&text)).await.is_err());
    tokio::time::advance(Duration::from_hours(1)).await;

    assert_eq!(statuses(&cloud.converge(&text).await), [("snapshot:leak", Repaired)]);
    assert_eq!(cloud.ledger().history(None).await.unwrap()[0].after["public_snapshots"], false);
}
