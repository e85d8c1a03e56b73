//! Everything that goes wrong between a worker and the cloud.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::pending,
    rc::Rc,
    time::Duration,
};

use driftless_reconcile::Fault;
use fastrand::Rng;
use strum::VariantArray;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::referee::Referee;
use crate::{
    Cloud,
    calls::{Answer, is_write},
    past::Past,
    queue::WORKING_TIME,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Mishap {
    LostEvent,
    DoubledEvent,
    /// It is overtaken by later ones.
    LateEvent,
    Throttling,
    /// Every call is throttled for a while, often for longer than a worker waits.
    ThrottlingStorm,
    LostRequest,
    LostReply,
    /// The reply is lost, and the SDK sends the request again by itself.
    ResentWrite,
    SlowCall,
    StaleRead,
    Crash,
    ShortDeadline,
}

impl Mishap {
    /// The highest chance that a seed gives it, at each opportunity.
    fn worst_odds(self) -> f32 {
        match self {
            Self::StaleRead => 0.8,
            Self::LostEvent | Self::DoubledEvent | Self::LateEvent | Self::ShortDeadline => 0.4,
            Self::Throttling => 0.3,
            Self::LostRequest | Self::LostReply | Self::ResentWrite | Self::SlowCall => 0.15,
            Self::Crash => 0.03,
            Self::ThrottlingStorm => 0.01,
        }
    }
}

/// How often each struck.
pub type Mishaps = BTreeMap<Mishap, usize>;

tokio::task_local! {
    static CALLER: Rc<Caller>;
}

/// One invocation of one worker.
pub struct Caller {
    pub name: usize,
    pub started: Instant,
    /// The time that its latest read of EC2 or RDS told of.
    pub informed_up_to: Cell<Instant>,
    crash: Notify,
}

impl Caller {
    /// Runs an invocation, or as much of it as comes before a crash.
    pub async fn survives(name: usize, invocation: impl Future<Output = ()>) -> bool {
        let started = Instant::now();
        let caller = Self { name, started, informed_up_to: started.into(), crash: Notify::new() };
        let caller = Rc::new(caller);
        tokio::select! {
            biased;
            () = caller.crash.notified() => false,
            () = CALLER.scope(caller.clone(), invocation) => true,
        }
    }

    pub fn current() -> Rc<Self> {
        CALLER.with(Rc::clone)
    }
}

pub struct Weather {
    referee: Rc<Referee>,
    random: RefCell<Rng>,
    odds: RefCell<BTreeMap<Mishap, f32>>,
    mishaps: RefCell<Mishaps>,
    storm_ends: Cell<Instant>,
    last_stale_view: Cell<Instant>,
    /// Each state, from the time that it began.
    history: RefCell<Vec<(Instant, Past)>>,
}

impl Weather {
    /// Calm at first.
    pub(super) fn new(cloud: &Cloud, referee: Rc<Referee>, random: Rng) -> Self {
        Self {
            referee,
            random: random.into(),
            odds: RefCell::default(),
            mishaps: RefCell::default(),
            storm_ends: Instant::now().into(),
            last_stale_view: Instant::now().into(),
            history: vec![(Instant::now(), Past::of(cloud))].into(),
        }
    }

    /// Turns on about half of the mishaps: with all at once, few runs would get far.
    pub(super) fn worsen(&self) {
        let mut random = self.random.borrow_mut();
        let odds = |it: &Mishap| (*it, it.worst_odds() * (2.0 * random.f32() - 1.0).max(0.0));
        self.odds.replace(Mishap::VARIANTS.iter().map(odds).collect());
    }

    pub(super) fn clear(&self) {
        self.odds.take();
    }

    pub(super) fn mishaps(&self) -> Mishaps {
        self.mishaps.take()
    }

    pub(super) fn remember(&self, cloud: &Cloud) {
        self.history.borrow_mut().push((Instant::now(), Past::of(cloud)));
    }

    /// When each copy of an event arrives.
    pub(super) fn deliveries(&self) -> Vec<Duration> {
        if self.strikes(Mishap::LostEvent) {
            return Vec::new();
        }
        let copies = if self.strikes(Mishap::DoubledEvent) { 2 } else { 1 };
        let delay = |_| match self.strikes(Mishap::LateEvent) {
            true => self.up_to(Duration::from_mins(5)),
            false => self.up_to(Duration::from_millis(300)),
        };
        (0..copies).map(delay).collect()
    }

    pub(super) fn working_time(&self) -> Duration {
        match self.strikes(Mishap::ShortDeadline) {
            true => self.up_to(Duration::from_secs(10)),
            false => WORKING_TIME,
        }
    }

    /// Other workers and people act while the request and its reply are on their way.
    pub(crate) async fn serve<T>(
        &self,
        cloud: &Cloud,
        action: &'static str,
        mut effect: impl FnMut() -> Answer<T>,
    ) -> Answer<T> {
        let caller = Caller::current();
        self.travel(&caller).await;
        if self.strikes(Mishap::ThrottlingStorm) {
            self.storm_ends.set(Instant::now() + self.up_to(Duration::from_mins(1)));
        }
        if Instant::now() < self.storm_ends.get() || self.strikes(Mishap::Throttling) {
            return Err((Fault::Throttled, "rate exceeded".into()));
        }
        if self.strikes(Mishap::LostRequest) {
            self.referee.trace(|| format!("worker {}: {action} never arrives", caller.name));
            return Err((Fault::Unreachable, "timed out".into()));
        }
        let mut answer = self.carry_out(cloud, &caller, action, &mut effect);
        let changes_something = is_write(action) || matches!(action, "PutItem" | "DeleteItem");
        if changes_something && self.strikes(Mishap::ResentWrite) {
            self.travel(&caller).await;
            answer = self.carry_out(cloud, &caller, action, &mut effect);
        }
        self.travel(&caller).await;
        if self.strikes(Mishap::LostReply) {
            Err((Fault::Unreachable, "timed out".into()))
        } else {
            answer
        }
    }

    fn carry_out<T>(
        &self,
        cloud: &Cloud,
        caller: &Caller,
        action: &'static str,
        effect: impl FnOnce() -> Answer<T>,
    ) -> Answer<T> {
        let answer = match action.starts_with("Describe") {
            true => self.describe(cloud, caller, effect),
            false => effect(),
        };
        self.referee.trace(|| {
            let refusal = answer.as_ref().err().map(|(_, detail)| format!(": {detail}"));
            format!("worker {}: {action}{}", caller.name, refusal.unwrap_or_default())
        });
        if is_write(action) && answer.is_ok() {
            self.referee.check_write(cloud, caller);
            self.remember(cloud);
        }
        answer
    }

    fn describe<T>(&self, cloud: &Cloud, caller: &Caller, read: impl FnOnce() -> T) -> T {
        if !self.strikes(Mishap::StaleRead) {
            caller.informed_up_to.set(Instant::now());
            return read();
        }
        // A replica that has fallen behind gives the same old state several times running.
        let (longest, stuck) = (self.referee.longest_lag(), self.last_stale_view.get().elapsed());
        let is_stuck = stuck <= longest && self.random.borrow_mut().u8(..4) > 0;
        let lag = if is_stuck { stuck } else { self.up_to(longest) };
        self.referee.trace(|| format!("the next read is {lag:?} old"));
        let (then, history) = (Instant::now() - lag, self.history.borrow());
        caller.informed_up_to.set(then);
        self.last_stale_view.set(then);
        let (_, past) = history.iter().rfind(|(began, _)| *began <= then).unwrap();
        past.revisit(cloud, read)
    }

    async fn travel(&self, caller: &Caller) {
        if self.strikes(Mishap::Crash) {
            caller.crash.notify_one();
            return pending().await;
        }
        let longest = if self.strikes(Mishap::SlowCall) { 2000 } else { 40 };
        let milliseconds = self.random.borrow_mut().u64(1..longest);
        sleep(Duration::from_millis(milliseconds)).await;
    }

    fn strikes(&self, mishap: Mishap) -> bool {
        let odds = self.odds.borrow().get(&mishap).copied();
        let strikes = odds.is_some_and(|odds| self.random.borrow_mut().f32() < odds);
        if strikes {
            *self.mishaps.borrow_mut().entry(mishap).or_default() += 1;
            self.referee.trace(|| format!("{mishap:?}"));
        }
        strikes
    }

    /// Short times are the likelier, since they collide with more.
    fn up_to(&self, longest: Duration) -> Duration {
        longest.mul_f64(self.random.borrow_mut().f64().powi(2))
    }
}
