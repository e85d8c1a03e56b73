//! `undo`: the earlier state comes back, safely and whole, or the result says why not.

mod acls;
mod cut_short;
mod dns;
mod fixtures;
mod groups;
mod rds;

use std::{rc::Rc, time::Duration};

use driftless_engine::{Undo, UndoError};
use driftless_reconcile::{Fault, Intent, Outcome, Status::*};
use driftless_sim::{Cloud, home, statuses};

const SNOOZE: Duration = Duration::from_hours(4);
const NOTHING: [&str; 0] = [];

fn cloud() -> Rc<Cloud> {
    let cloud = Cloud::new();
    cloud.share_ledger();
    cloud
}

/// Sweeps, and gives the id of the first repair.
async fn repair(cloud: &Rc<Cloud>, policy: &str) -> String {
    let outcome = cloud.converge(policy).await;
    cloud.calls.take();
    let id = outcome.findings.iter().find_map(|finding| finding.repair_id.clone());
    id.unwrap_or_else(|| panic!("no repair: {outcome:#?}"))
}

async fn attempt(cloud: &Rc<Cloud>, id: &str, intent: Intent<'_>) -> Result<Outcome, UndoError> {
    let home = home();
    let session = cloud.session(&home, intent);
    Undo {
        port: cloud.clone(),
        table: cloud.clone(),
        session,
        snooze_for: SNOOZE,
        operator: None,
        sites: None,
    }
    .run(id)
    .await
}

pub async fn undo(cloud: &Rc<Cloud>, id: &str) -> Outcome {
    attempt(cloud, id, Intent::Apply).await.unwrap()
}

/// Undoes it whole, and checks that neither a sweep nor a second undo then writes.
pub async fn undo_for_good(cloud: &Rc<Cloud>, id: &str, policy: &str) -> Outcome {
    let outcome = undo(cloud, id).await;
    let is_whole = outcome.findings.iter().all(|finding| finding.status == Repaired);
    assert!(is_whole && !outcome.findings.is_empty(), "{outcome:#?}");
    cloud.assert_settled(policy).await;
    cloud.calls.take();
    let second = undo(cloud, id).await;
    assert_eq!((statuses(&second), cloud.calls.take_writes()), (vec![], vec![]), "{second:#?}");
    assert!(second.warnings.iter().any(|it| it.contains("is already as it was")));
    outcome
}

pub async fn assert_refused(cloud: &Rc<Cloud>, id: &str, why: &str) {
    let (earlier, _) = (snoozed(cloud).await, cloud.calls.take());
    let outcome = undo(cloud, id).await;
    assert!(matches!(statuses(&outcome)[..], [(_, Conflict)]), "{outcome:#?}");
    assert_says(&outcome, why);
    assert_eq!(cloud.calls.take_writes(), NOTHING);
    assert_eq!(snoozed(cloud).await, earlier);
}

pub async fn snoozed(cloud: &Cloud) -> Vec<String> {
    cloud.ledger().controls().await.unwrap().snoozes.into_iter().map(|it| it.resource).collect()
}

#[track_caller]
fn assert_says(outcome: &Outcome, part: &str) {
    let mut reasons = outcome.findings.iter().filter_map(|finding| finding.reason.as_deref());
    assert!(reasons.any(|reason| reason.contains(part)), "{outcome:#?}");
}

#[tokio::test(start_paused = true)]
async fn an_unknown_id_is_an_error_that_points_to_history() {
    let error = attempt(&cloud(), "nope", Intent::Apply).await.unwrap_err().to_string();
    assert!(error.contains("no repair `nope`") && error.contains("driftless history"), "{error}");
}
