//! Asks the guard about each unit, before a zone is written and again before each batch.

use driftless_reconcile::{
    Finding, FollowUp, Kind, Nature, Particulars, Proposal, ReasonCode, Status, Veto,
};

use super::{Permits, Round, Writer};
use crate::{
    plan::Unit,
    run::batches::{self, Group},
};

impl Writer<'_> {
    /// The units that may be sent, each with its permit in `permits`. The others are reported.
    pub(super) async fn admit(
        &mut self,
        mut units: Vec<Unit>,
        permits: &mut Permits,
        round: &mut Round,
    ) -> Vec<Unit> {
        let run = self.route53.run;
        for group in batches::group(&units) {
            self.admit_group(&group, permits, round).await;
        }
        units.retain(|unit| permits.contains_key(&unit.holder));
        if !run.may_write() {
            for unit in units.drain(..) {
                self.unsent.extend(unit.findings(run.scope, Status::Drifted));
                self.planned.extend(permits.remove(&unit.holder));
            }
        }
        units
    }

    /// Givers are asked first, and a unit that must wait gives its permit back before the next is
    /// asked. Otherwise it would use up the removal limit in every window, and never write.
    async fn admit_group(&mut self, group: &[&Unit], permits: &mut Permits, round: &mut Round) {
        let (mut admitted, mut withheld) = (Vec::<&Unit>::new(), Vec::<&Unit>::new());
        for unit in batches::followers_last(group) {
            let answer = self.ask(unit, permits, round).await;
            let giver = withheld.iter().find(|giver| unit.follows(giver));
            let Some(veto) = answer.err().or(giver.map(|giver| waiting_for(giver))) else {
                admitted.push(unit);
                continue;
            };
            let mut vetoed = vec![(unit, veto)];
            while let Some((unit, veto)) = vetoed.pop() {
                let successors = admitted.extract_if(.., |successor| successor.follows(unit));
                vetoed.extend(successors.map(|successor| (successor, waiting_for(unit))));
                if unit.takes_a_slot && veto.code == ReasonCode::OutOfFocus {
                    let givers = admitted.extract_if(.., |giver| unit.follows(giver));
                    vetoed.extend(givers.map(|giver| (giver, passing_to(unit))));
                }
                self.withhold(unit, veto, permits, round).await;
                withheld.push(unit);
            }
        }
    }

    async fn withhold(
        &mut self,
        unit: &Unit,
        veto: Veto,
        permits: &mut Permits,
        round: &mut Round,
    ) {
        let run = self.route53.run;
        if let Some(permit) = permits.remove(&unit.holder) {
            permit.refund(run).await;
        }
        let status = if unit.exception.is_some() { Status::Snoozed } else { veto.refusal.status() };
        let findings = unit.findings(run.scope, status);
        self.unsent.extend(findings.map(|it| Finding { status, ..it.vetoed(&veto) }));
        if veto.refusal.is_retryable() {
            self.outcome.follow_up(&unit.resource, FollowUp::Retry);
        }
        round.stalled.insert(unit.holder.clone(), veto);
    }

    /// The groups that no pause or snooze has come to hold since they were admitted. If `unrecorded`,
    /// only routine work is left.
    pub(super) async fn screen<'u>(
        &mut self,
        batch: Vec<Group<'u>>,
        unrecorded: Option<&Veto>,
        permits: &mut Permits,
        round: &mut Round,
    ) -> Vec<Group<'u>> {
        let mut cleared = Vec::new();
        for group in batch {
            let needs_record = group.iter().any(|unit| unit.nature != Nature::Routine);
            let mut veto = unrecorded.filter(|_| needs_record).cloned();
            for unit in &group {
                let proposal = Proposal { removals: 0, ..unit.proposal() };
                veto = veto.or(self.route53.run.screen(&proposal).await.err());
            }
            let Some(veto) = veto else {
                cleared.push(group);
                continue;
            };
            for unit in group {
                self.withhold(unit, veto.clone(), permits, round).await;
            }
        }
        cleared
    }

    /// There is no lease: every batch is conditional already.
    async fn ask(&self, unit: &Unit, permits: &mut Permits, round: &Round) -> Result<(), Veto> {
        let (run, mut proposal) = (self.route53.run, unit.proposal());
        let entries = unit.changes.iter().map(|(entry, _)| entry);
        run.guard.note(&unit.resource, Particulars::new(unit.name.clone(), entries));
        if let Some(reason) = &unit.exception {
            return Err(Veto::held(ReasonCode::Part("exception".into()), reason.clone()));
        }
        let snooze =
            unit.snooze_tag.as_ref().and_then(|tag| run.guard.snoozed_by_tag(&unit.resource, tag));
        let stall = round.stalled.get(&unit.holder).filter(|_| unit.claim_name.is_reverse());
        if let Some(veto) = snooze.map(Veto::from).or(stall.cloned()) {
            return Err(veto);
        }
        match permits.get_mut(&unit.holder) {
            // An earlier round has paid for these removals, but a pause or a snooze may be new.
            Some(permit) => {
                proposal.removals = 0;
                permit.join(run.permit(Kind::Dns, &proposal).await?);
            }
            None => {
                _ = permits.insert(unit.holder.clone(), run.permit(Kind::Dns, &proposal).await?)
            }
        }
        Ok(())
    }
}

fn waiting_for(giver: &Unit) -> Veto {
    let why = format!("it waits for {} to let go of a name", giver.resource);
    Veto::held(ReasonCode::Part("name".into()), why)
}

fn passing_to(successor: &Unit) -> Veto {
    let why = format!("its slot passes to {}; give that as a `--resource` too", successor.resource);
    Veto::held(ReasonCode::Part("name".into()), why)
}
