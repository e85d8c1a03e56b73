//! Runs the real `undo` on a copy of one scope, as it was when a run was cut short.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use driftless_engine::Undo;
use driftless_reconcile::{Intent, Scope};

use super::{Promise, Referee, Verdict, books::Baseline};
use crate::{Cloud, home};

/// In the copy every run ends at once, and no other follows.
pub struct Rehearsal {
    pub scope: Scope,
    pub cloud: Rc<Cloud>,
    pub baselines: BTreeMap<String, Baseline>,
    /// Since the trial began.
    pub copied_at: Duration,
}

impl Rehearsal {
    /// Call it once the copy's leases have expired.
    pub async fn perform(&self, referee: &Referee) -> Verdict {
        let Self { scope, cloud, baselines, copied_at } = self;
        let states = || referee.estate(scope).stage.states(cloud);
        referee.trace(|| format!("in a copy of {scope} from {copied_at:?}: {:#?}", states()));
        referee.estate(scope).stage.prepare_undo(cloud);
        let (found, history) = (states(), cloud.ledger().history(None).await.unwrap());
        'units: for (unit, Baseline { state, repairs, .. }) in baselines {
            for repair in history.iter().rev().filter(|it| repairs.contains(&it.id)) {
                referee.trace(|| {
                    format!("undo {}: {} back to {}", repair.id, repair.after, repair.before)
                });
                let answer = self.undo(&repair.id).await;
                referee.trace(|| format!("it answers {answer}"));
                // An ACL with no free numbers can have a safe way there and none back. "No gap and
                // no hole" outranks the undo, which writes nothing and says why.
                if answer.contains("has no safe order in place") {
                    continue 'units;
                }
            }
            let left = &states()[unit];
            Promise::OnRecord.requires(left == state, || {
                format!("undoing history at {copied_at:.3?} left {unit} as {left}, not {state}")
            })?;
            referee.restorations.update(|count| count + usize::from(found[unit] != *state));
        }
        Ok(())
    }

    async fn undo(&self, id: &str) -> String {
        let (cloud, home) = (&self.cloud, home());
        let undo = Undo {
            port: cloud.clone(),
            table: cloud.clone(),
            session: cloud.session(&home, Intent::Apply),
            snooze_for: Duration::from_hours(4),
            operator: None,
            sites: None,
        };
        match undo.run(id).await {
            Ok(outcome) => {
                let findings = outcome.findings.iter().map(|it| (it.status, &it.reason));
                format!("{:?}", findings.collect::<Vec<_>>())
            }
            Err(error) => error.to_string(),
        }
    }
}
