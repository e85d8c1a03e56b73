//! Applies the ledger and the policy's `limits` to one kind in one scope.

mod accepted;
mod records;

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
    time::Duration,
};

use async_trait::async_trait;
use driftless_policy::Limits;
use driftless_reconcile::{
    Accepted, AppliedRepair, CloudError, CloudResult, Fate, Focus, Guard, Interruptions, Kind,
    Nature, Particulars, Proposal, ReasonCode, Refusal, SNOOZE_TAG, Scope, Targets, Veto, count,
    friendly,
};
use jiff::Timestamp;
use tokio::time::Instant;

use self::records::Header;
use crate::{
    Damage, Holds, Ledger,
    counters::{Counters, Round},
    format::is_unreadable,
    lease::Lease,
};

/// With the time to record a write, none starts later than five seconds after a pause.
const CONTROLS_LIFETIME: Duration = Duration::from_secs(3);
/// Waits for another run's lease: 6 to 12 seconds in all.
const LEASE_WAITS: usize = 5;
/// After waiting for a lease. A read from before its last holder's writes would plan them again.
const TIME_FOR_READS_TO_CATCH_UP: Duration = Duration::from_secs(5);

/// What a person has set aside for one command. Leases always hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiver {
    Nothing,
    /// `--force`.
    Limits,
    /// `undo`, which must also work on a paused stack and a snoozed resource.
    Everything,
}

pub struct Terms<'a> {
    pub kind: Kind,
    pub scope: &'a Scope,
    pub targets: &'a Targets,
    pub limits: &'a Limits,
    pub waiver: Waiver,
    /// Whether other runs see this ledger. If not, it only counts.
    pub is_shared: bool,
    pub may_write: bool,
}

pub struct JobGuard<'a> {
    ledger: Ledger<'a>,
    terms: Terms<'a>,
    controls: RefCell<Option<(Instant, Rc<Holds>)>>,
    /// Once the ledger has failed, the rest of the run does not wait for it again.
    outage: RefCell<Option<CloudError>>,
    leases: RefCell<HashMap<String, Lease>>,
    /// The removals in the window as last seen, with those that a plan would add.
    removals: Cell<Option<usize>>,
    warnings: RefCell<BTreeSet<String>>,
    all_rounds: OnceCell<HashMap<String, Vec<Round>>>,
    all_accepted: OnceCell<HashMap<String, Vec<Accepted>>>,
    damage: Damage,
    stop: Option<&'a Cell<bool>>,
    focus: Option<&'a Focus>,
    particulars: RefCell<HashMap<String, Particulars>>,
    /// By record, what its repairs were begun with.
    begun: RefCell<HashMap<String, Vec<Header>>>,
    /// The records that are complete, and only have to be told of.
    finished: RefCell<Vec<String>>,
    /// By repair, what to say of a fight that `forbid` goes on with.
    fights: RefCell<BTreeMap<String, String>>,
}

impl<'a> JobGuard<'a> {
    pub fn new(ledger: Ledger<'a>, terms: Terms<'a>) -> Self {
        Self {
            ledger,
            terms,
            controls: RefCell::default(),
            outage: RefCell::default(),
            leases: RefCell::default(),
            removals: Cell::default(),
            warnings: RefCell::default(),
            all_rounds: OnceCell::new(),
            all_accepted: OnceCell::new(),
            damage: Damage::default(),
            stop: None,
            focus: None,
            particulars: RefCell::default(),
            begun: RefCell::default(),
            finished: RefCell::default(),
            fights: RefCell::default(),
        }
    }

    /// Once `stop` is set, no further repair begins.
    #[must_use]
    pub fn stopping_at(self, stop: &'a Cell<bool>) -> Self {
        Self { stop: Some(stop), ..self }
    }

    /// Refuses every repair outside `focus`, before it counts against a limit.
    #[must_use]
    pub fn focusing_on(self, focus: &'a Focus) -> Self {
        Self { focus: Some(focus), ..self }
    }

    fn about(&self, resource: &str) -> Particulars {
        self.particulars.borrow().get(resource).cloned().unwrap_or_default()
    }

    pub fn into_warnings(self) -> BTreeSet<String> {
        self.warnings.into_inner().into_iter().chain(self.damage.take()).collect()
    }

    async fn judge(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        self.check_controls(proposal).await?;
        if self.terms.waiver < Waiver::Limits {
            self.check_fight(proposal).await?;
            self.check_removals(proposal).await?;
        }
        Ok(())
    }

    async fn check_controls(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        if self.stop.is_some_and(Cell::get) {
            return Err(Veto::held(ReasonCode::Stopped, "the command was told to stop"));
        }
        let about = self.about(proposal.resource);
        if self.focus.is_some_and(|it| !it.admits(self.terms.scope, proposal.resource, &about)) {
            return Err(Veto::held(ReasonCode::OutOfFocus, "the command is about other resources"));
        }
        if self.terms.waiver == Waiver::Everything {
            return Ok(());
        }
        let cached = self.controls.borrow().clone();
        let holds = match cached.filter(|(read_at, _)| read_at.elapsed() < CONTROLS_LIFETIME) {
            Some((_, controls)) => controls,
            None => {
                let (ledger, asked_at) = (self.ledger.reporting_to(&self.damage), Instant::now());
                let controls = ledger.holds(self.terms.limits.max_snooze);
                let controls = Rc::new(self.ask(controls).await?);
                self.controls.replace(Some((asked_at, controls.clone())));
                controls
            }
        };
        if holds.is_paused_for_good {
            let why = "the stack is paused; `driftless resume` lets it write again";
            return Err(Veto::held(ReasonCode::Paused, why));
        }
        if let Some(it) =
            holds.pauses.iter().find(|it| it.reach.holds(self.terms.kind, &about.entries))
        {
            return Err(Veto::held(ReasonCode::Paused, it.reason()));
        }
        let mut snoozes =
            holds.controls.snoozes.iter().filter(|_| proposal.nature != Nature::Routine);
        let snooze =
            snoozes.find(|it| it.scope == *self.terms.scope && it.resource == proposal.resource);
        snooze.map_or(Ok(()), |snooze| Err(Refusal::Snoozed(snooze.until).into()))
    }

    async fn check_fight(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        if proposal.nature != Nature::Reverting {
            return Ok(());
        }
        let rounds = self.rounds(proposal.resource).await?;
        if rounds.len() < self.terms.limits.max_repairs {
            return Ok(());
        }
        let why = format!(
            "stood down after {} in {}: {} keeps changing it. Make the two agree, or review and \
             repair with `{}`",
            count(rounds.len(), "repair"),
            friendly(self.terms.limits.window),
            self.other_party(proposal.resource, &rounds),
            self.way_past(),
        );
        Err(Refusal::StoodDown(why).into())
    }

    /// A sweep may repair thousands, so it reads the counts of its whole scope once.
    async fn rounds(&self, resource: &str) -> Result<Vec<Round>, Refusal> {
        let counters = self.counters(self.ledger.reporting_to(&self.damage));
        if !self.terms.targets.whole_scope {
            return self.ask(counters.rounds(resource)).await;
        }
        if self.all_rounds.get().is_none() {
            let _ = self.all_rounds.set(self.ask(counters.all_rounds()).await?);
        }
        Ok(self.all_rounds.get().and_then(|all| all.get(resource)).cloned().unwrap_or_default())
    }

    fn other_party<'r>(&'r self, resource: &str, rounds: &'r [Round]) -> &'r str {
        let earlier = rounds.iter().rev().find_map(|round| round.actor.as_deref());
        let actor = self.terms.targets.cause_of(resource).actor.as_deref().or(earlier);
        actor.unwrap_or("someone whom no event names")
    }

    async fn check_removals(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        let (more, limit) = (proposal.removals, self.terms.limits.max_removals);
        if more == 0 {
            return Ok(());
        }
        let counters = self.counters(self.ledger);
        let used = match self.removals.get() {
            Some(used) if used + more > limit || !self.terms.may_write => used,
            _ if self.terms.may_write => self.ask(counters.reserve(more, limit)).await?,
            _ => self.ask(counters.removals()).await?,
        };
        self.check_limit(used, more)?;
        self.removals.set(Some(used + more));
        Ok(())
    }

    /// Reads the count at most once, and adds nothing to it.
    async fn preview_removals(&self, more: usize) -> Result<(), Veto> {
        let used = match self.removals.get() {
            _ if more == 0 || self.terms.waiver >= Waiver::Limits => return Ok(()),
            Some(used) => used,
            None => self.ask(self.counters(self.ledger).removals()).await?,
        };
        self.check_limit(used, more)
    }

    fn check_limit(&self, used: usize, more: usize) -> Result<(), Veto> {
        let limit = self.terms.limits.max_removals;
        self.removals.set(Some(used));
        if used + more <= limit {
            return Ok(());
        }
        let period = match self.terms.is_shared {
            true => format!("in the last {}", friendly(self.terms.limits.window)),
            false => "in this run".into(),
        };
        let why = format!(
            "{} would pass the limit of {limit}, with {used} already {period}. If the policy is \
             right, run `{}`, or raise `limits.max_removals`",
            count(more, "removal"),
            self.way_past(),
        );
        Err(Veto::held(ReasonCode::RemovalLimit, why))
    }

    /// Without `--stack`, a forced repair would take no lease and could not be undone.
    fn way_past(&self) -> &'static str {
        match self.terms.is_shared {
            true => "driftless apply --force --stack STACK",
            false => "driftless apply --force",
        }
    }

    async fn ask<T>(&self, question: impl Future<Output = CloudResult<T>>) -> Result<T, Refusal> {
        let outage = self.outage.borrow().clone();
        let answer = match outage {
            Some(error) => Err(error),
            None => question.await,
        };
        answer.map_err(|error| {
            let refusal = Refusal::Unknown(format!("it waits for the ledger: {error}"));
            if !is_unreadable(&error) {
                self.outage.replace(Some(error));
            }
            refusal
        })
    }

    fn counters<'l>(&'l self, ledger: Ledger<'l>) -> Counters<'l> {
        let Terms { kind, scope, limits, .. } = self.terms;
        Counters { ledger, kind, scope, window: limits.window }
    }

    fn warn(&self, warning: String) {
        self.warnings.borrow_mut().insert(warning);
    }

    /// New instances need their names more than we need to know of a pause. Every other write
    /// needs the ledger for its record.
    fn excuse_routine(
        &self,
        proposal: &Proposal<'_>,
        verdict: Result<(), Veto>,
    ) -> Result<(), Veto> {
        let is_harmless = proposal.nature == Nature::Routine && proposal.removals == 0;
        match verdict {
            Err(Veto { code: ReasonCode::Ledger, .. }) if is_harmless => {
                let error = self.outage.borrow().as_ref().map(ToString::to_string);
                self.warn(format!(
                    "DNS registration went on without the ledger: {}",
                    error.unwrap_or_default()
                ));
                Ok(())
            }
            verdict => verdict,
        }
    }
}

#[async_trait(?Send)]
impl Guard for JobGuard<'_> {
    fn snoozed_by_tag(&self, resource: &str, value: &str) -> Option<Refusal> {
        let max_snooze = self.terms.limits.max_snooze;
        let flaw = match value.trim().parse::<Timestamp>() {
            _ if self.terms.waiver == Waiver::Everything => return None,
            Ok(until) if until <= self.ledger.now() => return None,
            Ok(_) if max_snooze.is_zero() => "`limits.max_snooze` turns snooze tags off".into(),
            Ok(until) if until <= self.ledger.after(max_snooze) => {
                return Some(Refusal::Snoozed(until));
            }
            Ok(_) => format!("it is more than {} ahead", friendly(max_snooze)),
            Err(_) => "it is not a time such as 2030-01-31T18:00:00Z".into(),
        };
        self.warn(format!("{resource}: ignored the tag {SNOOZE_TAG}={value}: {flaw}"));
        None
    }

    fn note(&self, resource: &str, about: Particulars) {
        self.particulars.borrow_mut().insert(resource.into(), about);
    }

    async fn screen(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        self.excuse_routine(proposal, self.check_controls(proposal).await)?;
        self.preview_removals(proposal.removals).await
    }

    async fn lease(&self, resource: &str) -> Result<Option<Instant>, Refusal> {
        if !(self.terms.is_shared && self.terms.may_write) {
            return Ok(None);
        }
        let mut delays = self.ledger.retry.delays().take(LEASE_WAITS);
        let mut pause = None;
        loop {
            let until = match self.ask(self.ledger.lease(self.terms.scope, resource)).await? {
                Err(until) => until,
                Ok(lease) => {
                    let write_until = lease.write_until;
                    self.leases.borrow_mut().insert(resource.into(), lease);
                    self.ledger.retry.wait(pause).await;
                    return Ok(Some(write_until));
                }
            };
            if !self.ledger.retry.wait(delays.next()).await {
                let why = format!("another run is repairing it, until {until:.0} at the latest");
                return Err(Refusal::Occupied(why));
            }
            pause = Some(TIME_FOR_READS_TO_CATCH_UP);
        }
    }

    async fn release(&self, resource: &str) {
        let Some(lease) = self.leases.borrow_mut().remove(resource) else { return };
        if let Err(error) = self.ledger.tidy(async |ledger| ledger.release(&lease).await).await {
            self.warn(format!("{resource}: its lease will have to expire: {error}"));
        }
    }

    async fn admit(&self, proposal: &Proposal<'_>) -> Result<(), Refusal> {
        self.reserve(proposal).await.map_err(|veto| veto.refusal)
    }

    async fn reserve(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        self.excuse_routine(proposal, self.judge(proposal).await)
    }

    async fn refund(&self, removals: usize) {
        if removals == 0 || self.terms.waiver >= Waiver::Limits {
            return;
        }
        if !self.terms.may_write {
            return self.removals.update(|used| used.map(|used| used.saturating_sub(removals)));
        }
        self.removals.set(None);
        // If this fails the count stays too high, which errs on the safe side.
        let _ = self.ledger.tidy(async |ledger| self.counters(ledger).refund(removals).await).await;
    }

    async fn record(&self, applied: AppliedRepair<'_>) -> Option<String> {
        let Ok(record) = self.begin(std::slice::from_ref(&applied)).await else {
            let resource = applied.resource;
            self.warn(format!(
                "{resource}: the ledger did not take this repair, so it cannot be undone"
            ));
            return None;
        };
        self.finish(record.as_deref(), vec![Fate::Written(applied)]).await.pop().flatten()
    }

    async fn begin(&self, repairs: &[AppliedRepair<'_>]) -> Result<Option<String>, Veto> {
        if !self.terms.is_shared || repairs.iter().all(|it| it.nature == Nature::Routine) {
            return Ok(None);
        }
        Ok(Some(self.ask(self.begin_record(repairs)).await?))
    }

    async fn finish(&self, record: Option<&str>, fates: Vec<Fate<'_>>) -> Vec<Option<String>> {
        match record {
            Some(id) => self.ledger.tidy(async |it| self.finish_record(it, id, fates).await).await,
            None => vec![None; fates.len()],
        }
    }

    async fn accepted(&self, resource: &str) -> Vec<Accepted> {
        self.accepted_writes(resource).await
    }

    async fn keep_accepted(&self, resource: &str, accepted: Vec<Accepted>) {
        self.keep_accepted_writes(resource, accepted).await;
    }

    async fn interruptions(&self) -> Result<Interruptions, Refusal> {
        self.ask(self.ledger.reporting_to(&self.damage).interruptions(self.terms.scope)).await
    }
}

#[cfg(test)]
mod tests;
