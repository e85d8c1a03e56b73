//! Records a batch, sends it, and finds the unit at fault if it is rejected.
//!
//! Route 53 gives one answer for a lost race and for a record that it will never take. So the first
//! rejection leads to a new read. After that, a rejected batch is halved until the unit at fault
//! stands alone, and a unit fails for good only when a further read gives the same plan for it.

use driftless_reconcile::{CloudError, Fault, Permit};

use super::{FailedWrite, Permits, Round, Writer};
use crate::{
    model::ZoneId,
    plan::Unit,
    run::{
        batches::{self, Group},
        records::{BatchRecord, Progress},
        route53::SHORT_PAGE,
    },
};

impl Writer<'_> {
    pub(super) async fn send(
        &mut self,
        zone: &ZoneId,
        batch: Vec<Group<'_>>,
        permits: &mut Permits,
        read_back: bool,
        round: &mut Round,
    ) {
        let (mut queue, mut record) = (vec![batch], None);
        while let Some(mut batch) = queue.pop() {
            let prepared = self.prepare(zone, &mut batch, &mut record, permits, round).await;
            let result = match (prepared, &mut record) {
                (Ok(()), Some(record)) if !batch.is_empty() => {
                    self.change(&batch, record, read_back).await
                }
                (prepared, _) => prepared,
            };
            let Err(error) = result else {
                for unit in batch.into_iter().flatten() {
                    permits.remove(&unit.holder).into_iter().for_each(Permit::commit);
                    self.report_if_routine(unit);
                    round.written.insert(unit.holder.clone());
                }
                continue;
            };
            let is_at_fault = match error.fault {
                Fault::Raced => !self.may_have_lost_a_race(zone, &batch),
                fault => fault == Fault::Rejected,
            };
            if let Some([first, second]) = batches::halve(&batch).filter(|_| is_at_fault) {
                queue.extend([second, first]);
                continue;
            }
            let deserves_a_read = matches!(error.fault, Fault::Raced | Fault::Unreachable);
            round.is_unsettled |= deserves_a_read;
            for unit in batch.into_iter().flatten() {
                round.stall(unit);
                let Some(permit) = permits.remove(&unit.holder) else { continue };
                let failed = FailedWrite {
                    unit: unit.clone(),
                    permit,
                    error: error.clone(),
                    is_final: is_at_fault || !deserves_a_read,
                };
                self.failed_writes.insert((zone.clone(), unit.holder.clone()), failed);
            }
        }
        if let Some(record) = record {
            self.settle(record).await;
        }
    }

    /// Runs that number one series at once choose the same slots, and may do so in every round.
    fn may_have_lost_a_race(&mut self, zone: &ZoneId, batch: &[Group<'_>]) -> bool {
        let is_new_choice = |unit: &&Unit| {
            unit.takes_a_slot && !self.repeats.contains(&(zone.clone(), unit.holder.clone()))
        };
        let has_new_choice = batch.iter().flatten().any(is_new_choice);
        self.has_lost_a_race.insert(zone.clone()) || has_new_choice
    }

    /// Waits for the batch's turn, takes out what may no longer go, and records the rest unless it is
    /// a half of what `record` has already.
    async fn prepare(
        &mut self,
        zone: &ZoneId,
        batch: &mut Vec<Group<'_>>,
        record: &mut Option<BatchRecord>,
        permits: &mut Permits,
        round: &mut Round,
    ) -> Result<(), CloudError> {
        let mut unrecorded = None;
        // Before the wait too, so that a paused run does not sit out every batch's turn.
        *batch = self.screen(std::mem::take(batch), None, permits, round).await;
        if !batch.is_empty() {
            self.route53.await_turn(zone, &batches::join(batch)).await?;
        }
        loop {
            *batch = self.screen(std::mem::take(batch), unrecorded.as_ref(), permits, round).await;
            if batch.is_empty() || record.is_some() {
                return Ok(());
            }
            match BatchRecord::begin(self.route53.run, zone, batch).await {
                Ok(begun) => *record = Some(begun),
                Err(veto) if unrecorded.is_none() => unrecorded = Some(veto),
                Err(veto) => {
                    return Err(CloudError::new(
                        Fault::Unreachable,
                        "recording",
                        veto.refusal.reason(),
                    ));
                }
            }
        }
    }

    async fn change(
        &self,
        batch: &[Group<'_>],
        record: &mut BatchRecord,
        read_back: bool,
    ) -> Result<(), CloudError> {
        let zone = &record.zone;
        let mut result = self.route53.change(zone, &batches::join(batch), &record.record).await;
        if let (Ok(()), Some(unit), true) = (&result, batch.iter().flatten().next(), read_back) {
            result = self.read_back(zone, unit).await;
        }
        let progress = match result.as_ref().map_err(|error| error.fault) {
            Ok(()) => Progress::Written,
            Err(Fault::Unreachable | Fault::OutOfTime) => Progress::Unanswered,
            Err(_) => Progress::Unwritten,
        };
        batch.iter().flatten().for_each(|unit| record.note(unit, progress));
        result
    }

    pub(super) async fn settle(&mut self, record: BatchRecord) {
        match record.is_settled() {
            true => _ = record.finish(self.route53.run, &mut self.outcome.findings).await,
            false => self.unsettled.push(record),
        }
    }

    /// A batch is atomic, so finding one of its changes proves them all.
    async fn read_back(&self, zone: &ZoneId, unit: &Unit) -> Result<(), CloudError> {
        let Some(witness) = unit.batch.creates.last().or(unit.batch.deletes.last()) else {
            return Ok(());
        };
        let doubt =
            |detail: String| CloudError::new(Fault::Unreachable, "reading the change back", detail);
        let live = self.route53.seek(zone, &witness.name, SHORT_PAGE).await;
        let live = live.map_err(|error| match error.fault {
            Fault::OutOfTime => error,
            _ => doubt(error.to_string()),
        })?;
        let is_there =
            live.iter().any(|set| set.kind == witness.kind && set.means_the_same_as(witness));
        if is_there == unit.batch.creates.is_empty() {
            return Err(doubt("it was accepted, but is not in the zone".into()));
        }
        Ok(())
    }
}
