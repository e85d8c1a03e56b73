//! Writes a plan's units, and keeps the account of them across rounds.

mod admission;
mod sending;

use std::collections::{BTreeMap, BTreeSet};

use driftless_reconcile::{
    CloudError, Fault, Finding, FollowUp, Kind, Nature, Outcome, Permit, ReasonCode, Run, Status,
    Veto,
};

use super::{batches, records::BatchRecord, route53::Route53};
use crate::{
    model::{ClaimId, Instance, Lifecycle, ZoneId},
    plan::{Survey, Unit, ZoneView},
};

/// A unit that was sent and is not known to have been written.
struct FailedWrite {
    unit: Unit,
    permit: Permit,
    error: CloudError,
    /// The same unit would only fail again.
    is_final: bool,
}

impl FailedWrite {
    fn may_have_landed(&self) -> bool {
        matches!(self.error.fault, Fault::Unreachable | Fault::OutOfTime)
    }

    /// A batch is never sent twice, so what shows after a lost race is the winner's to report.
    fn has_landed(&self, view: &ZoneView) -> bool {
        self.may_have_landed() && view.shows(&self.unit)
    }

    /// Gives up on it. Its removals stay counted only if they may have happened.
    async fn abandon(self, run: &Run<'_>) {
        if self.may_have_landed() { self.permit.commit() } else { self.permit.refund(run).await }
    }
}

type Permits = BTreeMap<ClaimId, Permit>;
type FailedWrites = BTreeMap<(ZoneId, ClaimId), FailedWrite>;

#[derive(Default)]
pub struct Round {
    pub written: BTreeSet<ClaimId>,
    /// Something may come right with a new read.
    pub is_unsettled: bool,
    /// Holders with a unit that was not written. Their PTR records must not go ahead of it.
    stalled: BTreeMap<ClaimId, Veto>,
}

impl Round {
    fn stall(&mut self, unit: &Unit) {
        let code = ReasonCode::Part("ptr".into());
        self.stalled
            .insert(unit.holder.clone(), Veto::held(code, "its forward record was not written"));
    }
}

pub struct Writer<'a> {
    route53: Route53<'a>,
    outcome: Outcome,
    failed_writes: FailedWrites,
    /// Findings of the latest round about units that were not sent.
    unsent: Vec<Finding>,
    /// In a plan, the permits of the latest round, which count against the limit as writes would.
    planned: Vec<Permit>,
    has_lost_a_race: BTreeSet<ZoneId>,
    /// The units of this round that the round before sent in vain, just as they are.
    repeats: BTreeSet<(ZoneId, ClaimId)>,
    /// The records of batches that only a later read can settle.
    unsettled: Vec<BatchRecord>,
}

impl<'a> Writer<'a> {
    pub fn new(route53: Route53<'a>) -> Self {
        Self {
            route53,
            outcome: Outcome::default(),
            failed_writes: BTreeMap::new(),
            unsent: Vec::new(),
            planned: Vec::new(),
            has_lost_a_race: BTreeSet::new(),
            repeats: BTreeSet::new(),
            unsettled: Vec::new(),
        }
    }

    /// `writes` were planned from `survey`, which also shows what came of the round before.
    pub async fn write(&mut self, writes: Vec<(ZoneId, Vec<Unit>)>, survey: &Survey) -> Round {
        let (run, mut round) = (self.route53.run, Round::default());
        let mut earlier = self.review(survey, &mut round).await;
        self.unsent.clear();
        let units = writes.iter().flat_map(|(zone, units)| units.iter().map(move |it| (zone, it)));
        let planned: BTreeMap<_, _> = units
            .map(|(zone, unit)| ((zone.clone(), unit.holder.clone()), &unit.changes))
            .collect();
        // First, so that what they give back can pay for the units that replace them.
        let is_dropped =
            |key: &_, it: &mut FailedWrite| planned.get(key) != Some(&&it.unit.changes);
        for (_, failed) in earlier.extract_if(.., is_dropped).collect::<Vec<_>>() {
            failed.abandon(run).await;
        }
        self.repeats = earlier.keys().cloned().collect();
        for permit in std::mem::take(&mut self.planned) {
            permit.refund(run).await;
        }

        for (zone, units) in writes {
            let (mut sendable, mut permits) = (Vec::new(), Permits::new());
            for unit in units {
                let key = (zone.clone(), unit.holder.clone());
                match earlier.remove(&key) {
                    Some(failed) if failed.is_final => {
                        round.stall(&unit);
                        self.failed_writes.insert(key, failed);
                    }
                    failed => {
                        permits.extend(failed.map(|it| (unit.holder.clone(), it.permit)));
                        sendable.push(unit);
                    }
                }
            }
            let mut sendable = self.admit(sendable, &mut permits, &mut round).await;
            batches::put_aliases_last(&mut sendable);
            for batch in batches::pack(batches::group(&sendable)) {
                self.send(&zone, batch, &mut permits, survey.is_sweep, &mut round).await;
            }
        }
        round
    }

    /// Reports the failed writes that landed after all, and returns those that did not. That a new plan
    /// lacks a unit proves nothing: its instance may have ended, or lost the name to another.
    async fn review(&mut self, survey: &Survey, round: &mut Round) -> FailedWrites {
        for mut record in std::mem::take(&mut self.unsettled) {
            if let Some(Ok(view)) = survey.zones.get(&record.zone) {
                record.review(view);
            }
            self.settle(record).await;
        }
        let mut unwritten = FailedWrites::new();
        for (key, failed) in std::mem::take(&mut self.failed_writes) {
            let (zone, _) = &key;
            match survey.zones.get(zone) {
                Some(Err(_)) => _ = self.failed_writes.insert(key, failed),
                Some(Ok(view)) if failed.has_landed(view) => {
                    failed.permit.commit();
                    self.report_if_routine(&failed.unit);
                    round.written.insert(failed.unit.holder);
                }
                _ => _ = unwritten.insert(key, failed),
            }
        }
        unwritten
    }

    /// Two reads of these instances differ, and the second may be the older. Only an ending is sure.
    pub fn doubt(&mut self, moved: &[Instance]) {
        for instance in moved.iter().filter(|it| it.lifecycle != Lifecycle::Ended) {
            self.outcome.follow_up(instance.id.as_str(), FollowUp::Later);
        }
    }

    /// Hands back what the last round left unsettled.
    pub fn give_up(&mut self, still_moving: &[Instance]) {
        let scope = self.route53.run.scope;
        for Instance { id, .. } in still_moving {
            let finding = Finding::new(Kind::Dns, scope, id.as_str(), Status::Pending);
            self.unsent.push(finding.because("it changed while its records were being written"));
            self.outcome.follow_up(id.as_str(), FollowUp::Retry);
        }
        self.failed_writes.values_mut().for_each(|failed| failed.is_final = false);
    }

    pub async fn into_outcome(mut self) -> Outcome {
        let run = self.route53.run;
        let mut doubtful = BTreeMap::new();
        for record in std::mem::take(&mut self.unsettled) {
            doubtful.extend(record.finish(run, &mut self.outcome.findings).await);
        }
        for (key, failed) in std::mem::take(&mut self.failed_writes) {
            let FailedWrite { unit, error, is_final, .. } = &failed;
            let failure = |it: Finding| Finding {
                repair_id: doubtful.get(&key).cloned(),
                ..it.because_of(error)
            };
            self.outcome.findings.extend(unit.findings(run.scope, Status::Failed).map(failure));
            if !(*is_final && error.fault == Fault::Raced) {
                self.outcome.follow_up_after(&unit.resource, error);
            }
            failed.abandon(run).await;
        }
        self.outcome.findings.append(&mut self.unsent);
        self.outcome
    }

    /// The other units are reported with their record.
    fn report_if_routine(&mut self, unit: &Unit) {
        if unit.nature == Nature::Routine {
            self.outcome.findings.extend(unit.findings(self.route53.run.scope, Status::Repaired));
        }
    }
}
