//! Writes one resource's repairs, and finds out what came of them.

use std::time::Duration;

use serde_json::Value;

use super::{
    Repairer,
    admission::Admission,
    surprise::{is_explained, shows_none},
};
use crate::{Change, CloudError, Fault, Item, Lag, Mode, Plan, Record, Run, Status, Verdict, Veto};

/// Plans made for one resource before a lost race counts as a failure.
const ATTEMPTS: usize = 4;
/// Waits for a write to show in reads: 6 to 12 seconds in all.
const READ_BACK_WAITS: usize = 5;
pub const TIME_FOR_READS_TO_CATCH_UP: Duration = Duration::from_secs(5);

pub struct Attempt<'a, R: Repairer> {
    pub repairer: &'a R,
    pub run: &'a Run<'a>,
    /// No write goes ahead of its record.
    pub _record: &'a Record,
    /// The resource's planner, less whatever the guard has ruled out.
    pub plan: &'a dyn Fn(&R::Resource) -> Plan<R::Edit>,
}

pub struct Ending<Edit> {
    /// The plan for the resource as last read, if it was read after the last write.
    pub remaining: Option<Plan<Edit>>,
    /// Why it stopped before every write was made and read back.
    pub stop: Option<Stop>,
    /// The last read is in doubt, and there was no time to wait for a better one.
    may_lag: bool,
    /// It planned again, so a change of an earlier plan may never have been sent.
    was_replanned: bool,
    /// It stopped before any write was carried out, so whatever has changed is someone else's doing.
    pub is_untouched: bool,
}

pub enum Stop {
    Failed(CloudError),
    Vetoed(Veto),
}

impl<Edit> Ending<Edit> {
    /// Whether the last read shows all that was written. After anything but success or a plain
    /// refusal, a write may still be on its way, or the read may lag behind it.
    pub fn is_certain(&self) -> bool {
        let was_refused = matches!(&self.stop, Some(Stop::Failed(error)) if is_refusal(error));
        let shows_all = |plan: &Plan<Edit>| was_refused || plan.repairs().next().is_none();
        !self.may_lag && self.remaining.as_ref().is_some_and(shows_all)
    }

    /// Whether nothing is left to write. After a stop, an item that waits may never have been sent.
    pub fn is_complete(&self) -> bool {
        let is_left = |item: &Item<Edit>| {
            item.edit().is_some() || self.stop.is_some() && matches!(item.verdict, Verdict::Wait(_))
        };
        self.remaining.as_ref().is_some_and(|plan| !plan.items.iter().any(is_left))
    }

    /// The changes that are known not to have been made. `None` if any may have been.
    pub fn unwritten(&self, lag: Lag) -> Option<Vec<&Change>> {
        // A write that was accepted and does not show may be late, or may have been put back.
        let was_accepted = self.stop.is_none() && lag != Lag::Never;
        let items = self.remaining.as_ref()?.items.iter();
        let items = items.filter(|it| (it.edit().is_some() && !was_accepted) || is_refused(it));
        Some(items.flat_map(|item| &item.changes).collect())
    }

    /// A change that was refused alone has become an item of its own. The rest of its first item
    /// may be repaired, and must not claim it.
    pub fn take_refused_from(&self, first: &mut Plan<Edit>) {
        let Some(Plan { items: left, .. }) = &self.remaining else { return };
        let refused = || left.iter().filter(|item| is_refused(item)).flat_map(|it| &it.changes);
        first.items.retain_mut(|item| {
            let planned = item.changes.len();
            if item.edit().is_some() && left.iter().all(|it| it.field != item.field) {
                item.changes.retain(|change| refused().all(|it| it != change));
            }
            if item.changes.len() < planned {
                item.effects.clear();
            }
            planned == 0 || !item.changes.is_empty()
        });
    }

    /// Drops what an entry in report mode found, if another entry's repair has ended it.
    pub fn take_mended_from(&self, plan: &mut Plan<Edit>) {
        let Some(remaining) = self.remaining.as_ref().filter(|_| !self.is_untouched) else {
            return;
        };
        let is_left = |item: &Item<Edit>| remaining.items.iter().any(|it| it.source == item.source);
        plan.items.retain(|item| item.source.mode == Mode::Enforce || is_left(item));
    }

    fn refuses_all_of(&self, first: &Plan<Edit>) -> bool {
        let refused = || self.remaining.iter().flat_map(|it| &it.items).filter(|it| is_refused(it));
        first.repairs().all(|item| refused().any(|it| it.field == item.field))
    }

    fn has_more_failures_than(&self, first: &Plan<Edit>) -> bool {
        let has_failed = |it: &&Item<Edit>| matches!(it.verdict, Verdict::Leave(Status::Failed, _));
        let failures = |plan: &Plan<Edit>| plan.items.iter().filter(has_failed).count();
        self.remaining.as_ref().is_some_and(|plan| failures(plan) > failures(first))
    }

    fn new(remaining: Option<Plan<Edit>>, stop: Option<Stop>) -> Self {
        Self { remaining, stop, may_lag: false, was_replanned: false, is_untouched: false }
    }
}

pub fn is_refused<Edit>(item: &Item<Edit>) -> bool {
    matches!(item.verdict, Verdict::Leave(Status::Failed | Status::Held, _))
}

fn is_refusal(error: &CloudError) -> bool {
    matches!(error.fault, Fault::Denied | Fault::Rejected | Fault::Busy | Fault::Throttled)
}

impl<R: Repairer> Attempt<'_, R> {
    /// Leaves the latest reading in `resource`. `before` is the snapshot that `first` was planned
    /// from. Each further plan goes through `admission`.
    pub async fn make(
        &self,
        resource: &mut R::Resource,
        before: &Value,
        first: &Plan<R::Edit>,
        admission: &mut Admission,
    ) -> Ending<R::Edit> {
        let earlier_writes = self.run.retry.writes();
        let ending = self.write(resource, first, admission).await;
        let has_written = self.run.retry.writes() > earlier_writes;
        let changed_nothing = || match (R::LAG, &ending.stop) {
            (Lag::Never, _) | (Lag::Brief, None) => false,
            (Lag::Brief, Some(_)) => true,
            (Lag::Long(_), None) => ending.refuses_all_of(first),
            // The SDK may send such a write twice, so a refusal can be of its second copy.
            (Lag::Long(_), Some(_)) => {
                ending.is_certain()
                    && shows_none(before, admission.changes(), &self.repairer.snapshot(resource))
            }
        };
        if !has_written && changed_nothing() {
            return Ending { is_untouched: true, ..ending };
        }
        if !has_written || !ending.is_certain() {
            return ending;
        }
        // No plan says what a repair that stopped halfway must read as. A kind may also take one
        // change's refusal in its stride, and its plan then asks for nothing more.
        let is_in_doubt = ending.stop.is_some()
            || (ending.was_replanned && R::LAG == Lag::Brief)
            || ending.has_more_failures_than(first)
            || !is_explained(before, admission.changes(), &self.repairer.snapshot(resource));
        if is_in_doubt { self.read_again(resource, ending).await } else { ending }
    }

    async fn write(
        &self,
        resource: &mut R::Resource,
        first: &Plan<R::Edit>,
        admission: &mut Admission,
    ) -> Ending<R::Edit> {
        let mut delays = self.run.retry.delays().take(ATTEMPTS - 1);
        let (mut later, mut was_replanned) = (None, false);
        loop {
            let edits = later.as_ref().unwrap_or(first).edits();
            let (plan, admitted) = match self.repairer.write(self.run, resource, &edits).await {
                Ok(()) if self.repairer.creates_first(&edits) => {
                    let plan = (self.plan)(resource);
                    if plan.repairs().next().is_none() || self.repairer.creates_first(&plan.edits())
                    {
                        return self.read_back(resource).await;
                    }
                    let admitted = admission.finish_creation(self.run, &plan).await;
                    (plan, admitted)
                }
                Ok(()) => return Ending { was_replanned, ..self.read_back(resource).await },
                Err(error) => {
                    let is_stale =
                        matches!(error.fault, Fault::Raced | Fault::NotFound | Fault::Unreachable);
                    let again = self.run.retry.wait(delays.next().filter(|_| is_stale)).await;
                    let stop = Some(Stop::Failed(error));
                    *resource = match self.repairer.refresh(self.run, resource).await {
                        Ok(Some(fresh)) => fresh,
                        Ok(None) | Err(_) => return Ending::new(None, stop),
                    };
                    let plan = (self.plan)(resource);
                    if !again || plan.repairs().next().is_none() {
                        return Ending::new(Some(plan), stop);
                    }
                    was_replanned = true;
                    let admitted = admission.extend(self.run, &plan).await;
                    (plan, admitted)
                }
            };
            if let Err(veto) = admitted {
                return Ending::new(Some(plan), Some(Stop::Vetoed(veto)));
            }
            later = Some(plan);
        }
    }

    /// Only time can tell a stale read from a true one.
    async fn read_again(
        &self,
        resource: &mut R::Resource,
        ending: Ending<R::Edit>,
    ) -> Ending<R::Edit> {
        if !self.run.retry.wait(Some(TIME_FOR_READS_TO_CATCH_UP)).await {
            return Ending { may_lag: true, ..ending };
        }
        if ending.stop.is_none() {
            return self.read_back(resource).await;
        }
        let fresh = self.repairer.refresh(self.run, resource).await.ok().flatten();
        let remaining = fresh.map(|fresh| {
            *resource = fresh;
            (self.plan)(resource)
        });
        Ending { remaining, ..ending }
    }

    /// Waits for accepted writes to show. It never writes: a read that lags behind them would give
    /// a plan for a state that no longer exists.
    async fn read_back(&self, resource: &mut R::Resource) -> Ending<R::Edit> {
        let mut delays = self.run.retry.delays().take(READ_BACK_WAITS);
        loop {
            let gone = || CloudError::new(Fault::NotFound, "reading it back", "it is gone");
            let fresh = self.repairer.refresh(self.run, resource).await;
            let fresh = match fresh.and_then(|fresh| fresh.ok_or_else(gone)) {
                Ok(fresh) => fresh,
                Err(error) => return Ending::new(None, Some(Stop::Failed(error))),
            };
            let plan = (self.plan)(&fresh);
            let lags = plan.repairs().next().is_some();
            if !self.run.retry.wait(delays.next().filter(|_| lags)).await {
                *resource = fresh;
                return Ending::new(Some(plan), None);
            }
        }
    }
}
