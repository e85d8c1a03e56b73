//! Everything that goes wrong between a worker and the cloud.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::pending,
    rc::Rc,
    time::Duration,
};

use driftless_reconcile::Scope;
use fastrand::Rng;
use strum::VariantArray;
use tokio::time::{Instant, sleep};

use super::{caller::Caller, referee::Referee, world::World};
use crate::{
    Cloud,
    calls::is_write,
    past::Past,
    queue::WORKING_TIME,
    refusal::{Answer, Refusal, refuse},
};

pub const PUBLISH: &str = "Publish";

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
    /// Every call to the ledger fails for a while, or every one hangs.
    LedgerOutage,
    /// The same, for the topic.
    TopicOutage,
    /// One call to the ledger or the topic is carried out, and never answered.
    HungReply,
    /// Someone pauses the stack, or resumes it.
    Pause,
}

impl Mishap {
    /// The highest chance that a seed gives it, at each opportunity.
    fn worst_odds(self) -> f32 {
        match self {
            Self::StaleRead => 0.8,
            Self::LostEvent | Self::DoubledEvent | Self::LateEvent | Self::ShortDeadline => 0.4,
            Self::Throttling | Self::TopicOutage | Self::Pause => 0.3,
            Self::LostRequest | Self::LostReply | Self::ResentWrite | Self::SlowCall => 0.15,
            Self::Crash | Self::HungReply => 0.03,
            Self::ThrottlingStorm | Self::LedgerOutage => 0.01,
        }
    }
}

/// How often each struck.
pub type Mishaps = BTreeMap<Mishap, usize>;

#[derive(Clone, Copy)]
struct Outage {
    ends: Instant,
    hangs: bool,
}

pub struct Weather {
    world: Rc<World>,
    referee: Rc<Referee>,
    random: RefCell<Rng>,
    odds: RefCell<BTreeMap<Mishap, f32>>,
    mishaps: RefCell<Mishaps>,
    storm_ends: Cell<Instant>,
    outages: RefCell<BTreeMap<Mishap, Outage>>,
    last_stale_view: Cell<Instant>,
    /// Each state, from the time that it began.
    history: RefCell<BTreeMap<Scope, Vec<(Instant, Past)>>>,
}

impl Weather {
    /// Calm at first.
    pub(super) fn new(world: Rc<World>, referee: Rc<Referee>, random: Rng) -> Self {
        let weather = Self {
            world,
            outages: RefCell::default(),
            referee,
            random: random.into(),
            odds: RefCell::default(),
            mishaps: RefCell::default(),
            storm_ends: Instant::now().into(),
            last_stale_view: Instant::now().into(),
            history: RefCell::default(),
        };
        weather.world.clouds.keys().for_each(|scope| weather.remember(scope));
        weather
    }

    /// Turns on about half of the mishaps: with all at once, few runs would get far.
    pub(super) fn worsen(&self) {
        let mut random = self.random.borrow_mut();
        let odds = |it: &Mishap| (*it, it.worst_odds() * (2.0 * random.f32() - 1.0).max(0.0));
        self.odds.replace(Mishap::VARIANTS.iter().map(odds).collect());
        if self.world.home().shared_ledger().is_none() {
            self.odds.borrow_mut().remove(&Mishap::Pause);
        }
    }

    pub(super) fn clear(&self) {
        self.odds.take();
    }

    pub(super) fn mishaps(&self) -> Mishaps {
        self.mishaps.take()
    }

    pub(super) fn remember(&self, scope: &Scope) {
        let past = (Instant::now(), Past::of(&self.world.clouds[scope]));
        self.history.borrow_mut().entry(scope.clone()).or_default().push(past);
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

    pub(crate) async fn serve<T>(
        &self,
        cloud: &Cloud,
        action: &'static str,
        effect: impl FnMut() -> Answer<T>,
    ) -> Answer<T> {
        let (caller, scope) = (Caller::current(), self.world.scope_of(cloud));
        let service = match action {
            PUBLISH => Mishap::TopicOutage,
            "GetItem" | "PutItem" | "DeleteItem" | "Query" => Mishap::LedgerOutage,
            _ => return self.exchange(scope, action, effect).await,
        };
        let answer = match self.outage(service) {
            Some(Outage { hangs: true, .. }) => None,
            Some(_) => {
                self.travel(&caller).await;
                Some(Err(Refusal::reply(503, "ServiceUnavailable", "try again later")))
            }
            None => Some(self.exchange(scope, action, effect).await)
                .filter(|_| !self.strikes(Mishap::HungReply)),
        };
        if service == Mishap::LedgerOutage && !matches!(answer, Some(Ok(_))) {
            caller.has_lost_the_ledger.set(true);
        }
        match answer {
            Some(answer) => answer,
            None => pending().await,
        }
    }

    fn outage(&self, service: Mishap) -> Option<Outage> {
        if self.strikes(service) {
            let ends = Instant::now() + self.up_to(Duration::from_mins(3));
            let hangs = self.random.borrow_mut().bool();
            self.outages.borrow_mut().insert(service, Outage { ends, hangs });
        }
        self.outages.borrow().get(&service).copied().filter(|it| Instant::now() < it.ends)
    }

    /// Other workers and people act while the request and its reply are on their way.
    async fn exchange<T>(
        &self,
        scope: &Scope,
        action: &'static str,
        mut effect: impl FnMut() -> Answer<T>,
    ) -> Answer<T> {
        let caller = Caller::current();
        self.travel(&caller).await;
        if self.strikes(Mishap::ThrottlingStorm) {
            self.storm_ends.set(Instant::now() + self.up_to(Duration::from_mins(1)));
        }
        if Instant::now() < self.storm_ends.get() || self.strikes(Mishap::Throttling) {
            return refuse("Throttling", "Rate exceeded");
        }
        if self.strikes(Mishap::LostRequest) {
            self.referee.trace(|| format!("worker {}: {action} never arrives", caller.name));
            return Err(Refusal::timeout());
        }
        let mut answer = self.carry_out(scope, &caller, action, &mut effect);
        // The clients of EC2 and Route 53 are set never to send a write again.
        let may_be_resent =
            action.starts_with("ModifyDB") || matches!(action, "PutItem" | "DeleteItem" | PUBLISH);
        if may_be_resent && self.strikes(Mishap::ResentWrite) {
            self.travel(&caller).await;
            answer = self.carry_out(scope, &caller, action, &mut effect);
        }
        self.travel(&caller).await;
        if self.strikes(Mishap::LostReply) { Err(Refusal::timeout()) } else { answer }
    }

    fn carry_out<T>(
        &self,
        scope: &Scope,
        caller: &Caller,
        action: &'static str,
        effect: impl FnOnce() -> Answer<T>,
    ) -> Answer<T> {
        let answer = match action.starts_with("Describe") {
            true => self.describe(scope, caller, effect),
            false => effect(),
        };
        self.referee.trace(|| {
            let refusal = answer.as_ref().err().map(|it| format!(": {}", it.error(action).detail));
            format!("worker {}: {action}{}", caller.name, refusal.unwrap_or_default())
        });
        if action == "PutItem" {
            self.referee.notice_records(caller);
        } else if is_write(action) && action != PUBLISH && answer.is_ok() {
            self.referee.check_write(scope, caller);
            self.remember(scope);
        }
        answer
    }

    fn describe<T>(&self, scope: &Scope, caller: &Caller, read: impl FnOnce() -> T) -> T {
        if !self.strikes(Mishap::StaleRead) {
            caller.sees(scope, Instant::now());
            return read();
        }
        // A replica that has fallen behind gives the same old state several times running.
        let (longest, stuck) = (self.referee.longest_lag(), self.last_stale_view.get().elapsed());
        let is_stuck = stuck <= longest && self.random.borrow_mut().u8(..4) > 0;
        let lag = if is_stuck { stuck } else { self.up_to(longest) };
        self.referee.trace(|| format!("the next read is {lag:?} old"));
        let (then, history) = (Instant::now() - lag, self.history.borrow());
        caller.sees(scope, then);
        self.last_stale_view.set(then);
        let (_, past) = history[scope].iter().rfind(|(began, _)| *began <= then).unwrap();
        past.revisit(&self.world.clouds[scope], read)
    }

    async fn travel(&self, caller: &Caller) {
        if self.strikes(Mishap::Crash) {
            return caller.crash().await;
        }
        let longest = if self.strikes(Mishap::SlowCall) { 2000 } else { 40 };
        let milliseconds = self.random.borrow_mut().u64(1..longest);
        sleep(Duration::from_millis(milliseconds)).await;
    }

    pub(super) fn strikes(&self, mishap: Mishap) -> bool {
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
