//! Checks the promises. It sees the cloud as it truly is, and uses none of the product's planners.

mod books;
mod estate;
mod limit;
mod rehearsal;

use std::{
    cell::{Cell, OnceCell, RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    fmt,
    rc::Rc,
    time::Duration,
};

use driftless_ledger::{Key, LedgerPort, Repair, record_of};
use driftless_reconcile::{Finding, Kind, Outcome, Scope, Targets};
use fastrand::Rng;
use futures::FutureExt;
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};

use self::{
    estate::{Estate, is_of_an_earlier_run},
    limit::{Limit, is_over_limit},
    rehearsal::Rehearsal,
};
use super::{caller::Caller, stage::Cast, world::World};
use crate::{Cloud, home};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Promise {
    #[strum(to_string = "an event is a hint")]
    EventIsAHint,
    #[strum(to_string = "a second run writes nothing")]
    SecondRunWritesNothing,
    #[strum(to_string = "unknown is not absent")]
    UnknownIsNotAbsent,
    #[strum(to_string = "only what is ours changes")]
    OnlyOursChanges,
    #[strum(to_string = "no gap and no hole")]
    NoGapNoHole,
    #[strum(to_string = "no surprise outage")]
    NoSurpriseOutage,
    #[strum(to_string = "one bad resource blocks no other")]
    BadBlocksNoOther,
    #[strum(to_string = "no false success")]
    NoFalseSuccess,
    #[strum(to_string = "one calm sweep converges")]
    Convergence,
    #[strum(to_string = "every write is on record")]
    OnRecord,
    #[strum(to_string = "a guardrail takes only what it names")]
    TakesOnlyWhatItNames,
    #[strum(to_string = "a pause and the removal limit hold")]
    LimitsHold,
    #[strum(to_string = "a slot has one holder, and passes on without a gap")]
    SlotsHold,
}

impl Promise {
    pub(super) fn requires(self, is_kept: bool, detail: impl FnOnce() -> String) -> Verdict {
        if is_kept { Ok(()) } else { Err(Breach { promise: self, detail: detail() }) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Breach {
    pub promise: Promise,
    pub detail: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "broke \"{}\": {}", self.promise, self.detail)
    }
}

/// Is given each step as it happens, so that a panic loses none.
pub type Tracer = Box<dyn Fn(String)>;

pub type Verdict = Result<(), Breach>;

pub struct Referee {
    world: Rc<World>,
    estates: BTreeMap<Scope, RefCell<Estate>>,
    /// The ids of all that history has ever had.
    records: RefCell<BTreeSet<String>>,
    rehearsals: RefCell<Vec<Rehearsal>>,
    /// How often undoing history has brought back a unit that differed.
    pub restorations: Cell<usize>,
    pub paused_since: Cell<Option<Instant>>,
    pub writes: Cell<usize>,
    has_converged: Cell<bool>,
    start: Instant,
    tracer: Option<Tracer>,
    breach: OnceCell<Breach>,
    alarm: Notify,
}

impl Referee {
    pub fn new(cast: Cast, tracer: Option<Tracer>) -> Self {
        let Cast { world, stages, policy, max_removals } = cast;
        let estates = stages.into_iter().map(|(scope, stage)| {
            let (cloud, limit) = (world.clouds[&scope].clone(), Limit::new(max_removals));
            (scope.clone(), Estate::new(scope, cloud, stage, limit).into())
        });
        let referee = Self {
            estates: estates.collect(),
            world,
            records: RefCell::default(),
            rehearsals: RefCell::default(),
            restorations: Cell::default(),
            paused_since: Cell::default(),
            writes: Cell::default(),
            has_converged: Cell::default(),
            start: Instant::now(),
            tracer,
            breach: OnceCell::new(),
            alarm: Notify::new(),
        };
        referee.trace(|| format!("policy:\n{policy}"));
        referee.estates.keys().for_each(|scope| referee.notice(scope));
        referee
    }

    pub fn kind(&self) -> Kind {
        self.estate(&home()).stage.kind()
    }

    pub fn pace(&self) -> usize {
        self.estate(&home()).stage.pace()
    }

    pub fn longest_lag(&self) -> Duration {
        self.estate(&home()).stage.longest_lag()
    }

    pub fn trace(&self, line: impl FnOnce() -> String) {
        if let Some(tracer) = self.tracer.as_ref().filter(|_| self.breach.get().is_none()) {
            tracer(format!("{:10.3} {}", self.start.elapsed().as_secs_f64(), line()));
        }
    }

    pub async fn breached(&self) {
        self.alarm.notified().await;
    }

    pub fn breach(&self) -> Option<Breach> {
        self.breach.get().cloned()
    }

    /// Has a person or AWS change something, and returns the event of it.
    pub fn disturb(&self, scope: &Scope, random: &mut Rng) -> Option<Value> {
        let it = self.estate(scope).stage.disturb(&self.world.clouds[scope], random);
        self.trace(|| format!("someone {} {} in {scope}", it.verb, it.subject));
        self.estate(scope).touched.insert(it.subject, Instant::now());
        self.notice(scope);
        it.event
    }

    pub fn calm(&self) {
        self.trace(|| "the faults stop".into());
        for (scope, cloud) in &self.world.clouds {
            self.estate(scope).stage.calm(cloud);
            self.notice(scope);
        }
    }

    /// Nothing has run for longer than a window.
    pub fn start_window(&self) {
        self.each_estate().for_each(|mut estate| estate.limit.start_window());
    }

    pub fn start_sweep(&self) {
        self.trace(|| "a sweep starts".into());
        self.each_estate().for_each(|mut estate| estate.findings.clear());
    }

    /// Whether the removal limit held something back in the latest sweep.
    pub fn has_met_the_limit(&self) -> bool {
        self.each_estate().any(|estate| estate.findings.iter().any(is_over_limit))
    }

    /// Takes in the records that `caller` has just put in history.
    pub fn notice_records(&self, caller: &Caller) {
        let cloud = self.world.home();
        let since = cloud.clock.now() - caller.started.elapsed();
        let from = Key::new("history", since.strftime("%Y%m%d-%H%M%S"));
        let rows = cloud.table.list(&from).now_or_never().unwrap().unwrap();
        for row in rows.iter().filter(|it| self.records.borrow_mut().insert(it.key.sort.clone())) {
            let history = cloud.ledger().history(Some(since)).now_or_never().unwrap().unwrap();
            for repair in history.into_iter().filter(|it| record_of(&it.id) == row.key.sort) {
                self.trace(|| format!("history has {} of {}", repair.id, repair.resource));
                self.estate(&repair.scope.clone()).notice_record(caller, repair);
            }
        }
    }

    pub fn hear(&self, message: &str) {
        self.trace(|| format!("people read:\n{message}"));
        self.each_estate().for_each(|mut estate| estate.books.hear(message));
    }

    pub fn check_write(&self, scope: &Scope, caller: &Caller) {
        self.trace_state(scope);
        self.writes.update(|count| count + 1);
        let is_due = !self.has_converged.get();
        self.rule(scope, Promise::SecondRunWritesNothing.requires(is_due, || "it wrote".into()));
        // A run that was under way finishes the resource that it is on.
        let is_paused = self.paused_since.get().is_some_and(|since| since < caller.started);
        let verdict = self.estate(scope).judge_write(caller, self.ledger(), is_paused);
        self.rule(scope, verdict);
    }

    pub fn check_run(&self, scope: &Scope, targets: &Targets, outcome: &Outcome) {
        let caller = Caller::current();
        for Finding { resource, status, changes, reason, .. } in &outcome.findings {
            self.trace(|| {
                let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
                let name = caller.name;
                format!("worker {name} says {resource} in {scope} {status} {changes:?} {reason:?}")
            });
        }
        outcome.findings.iter().for_each(|it| self.estate(scope).books.report(it));
        self.estate(scope).findings.clone_from(&outcome.findings);
        let verdict = self.estate(scope).judge_run(&caller, targets, outcome);
        self.rule(scope, verdict);
        // Undo must also work from a record that a later run completed.
        self.estate(scope).has_news |= outcome.findings.iter().any(is_of_an_earlier_run);
    }

    /// From now on, any write is a breach.
    pub fn check_convergence(&self) {
        self.has_converged.set(true);
        for (scope, estate) in &self.estates {
            self.rule(scope, estate.borrow().judge_convergence());
            self.rule(scope, estate.borrow().books.judge_telling());
        }
    }

    /// Keeps each scope as it is now for [`Self::check_undo`], so as not to disturb the trial.
    pub fn keep_copies(&self) {
        let Some(ledger) = self.ledger() else { return };
        for (scope, cloud) in &self.world.clouds {
            let mut estate = self.estate(scope);
            let mut baselines = estate.books.baselines.clone();
            baselines.retain(|_, it| !it.repairs.is_empty());
            if std::mem::take(&mut estate.has_news) && !baselines.is_empty() {
                let (scope, cloud) = (scope.clone(), cloud.copy(&ledger.table));
                let copied_at = self.start.elapsed();
                self.rehearsals.borrow_mut().push(Rehearsal { scope, cloud, baselines, copied_at });
            }
        }
    }

    pub async fn check_undo(&self) {
        for rehearsal in self.rehearsals.take() {
            self.rule(&rehearsal.scope, rehearsal.perform(self).await);
        }
    }

    fn ledger(&self) -> Option<&Cloud> {
        let home = self.world.home();
        home.shared_ledger().map(|_| home.as_ref())
    }

    fn estate(&self, scope: &Scope) -> RefMut<'_, Estate> {
        self.estates[scope].borrow_mut()
    }

    fn each_estate(&self) -> impl Iterator<Item = RefMut<'_, Estate>> {
        self.estates.values().map(RefCell::borrow_mut)
    }

    fn notice(&self, scope: &Scope) {
        self.trace_state(scope);
        self.estate(scope).notice();
    }

    fn trace_state(&self, scope: &Scope) {
        let cloud = &self.world.clouds[scope];
        self.trace(|| format!("now in {scope}: {}", self.estate(scope).stage.describe(cloud)));
    }

    fn rule(&self, scope: &Scope, verdict: Verdict) {
        if let Err(Breach { promise, detail }) = verdict {
            self.breach.get_or_init(|| Breach { promise, detail: format!("in {scope}, {detail}") });
            self.alarm.notify_one();
        }
    }
}

/// The table in memory never waits.
fn stored_repair(ledger: &Cloud, id: &str) -> Option<Repair> {
    ledger.ledger().repair(id).now_or_never().unwrap().unwrap()
}
