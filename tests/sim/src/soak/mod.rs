//! The fault simulation: one seed is a few small estates, disturbed while several workers keep them.
//!
//! | Part       | Job                                                         |
//! |------------|-------------------------------------------------------------|
//! | `stage`    | Sets up one kind, plays its people, and knows what is right |
//! | `world`    | Gives each scope its own cloud                              |
//! | `weather`  | Delays, fails and crashes calls                             |
//! | `crew`     | Runs the real workers on the queue                          |
//! | `referee`  | Checks the promises after every write and every run         |

mod caller;
mod crew;
mod referee;
mod stage;
mod survey;
mod timeline;
mod weather;
mod world;

use std::{rc::Rc, time::Duration};

use driftless_ledger::Pause;
use driftless_reconcile::Scope;
use fastrand::Rng;
use futures::future::join_all;
use serde_json::json;
use tokio::time::{Instant, sleep};

pub(crate) use self::weather::Weather;
use self::{crew::Crew, referee::Referee, stage::Cast, world::World};
pub use self::{
    referee::{Breach, Promise, Tracer},
    survey::{Survey, survey},
    weather::{Mishap, Mishaps},
};
use crate::{Cloud, on_virtual_time, queue::Queue};

/// The policy's `limits.window`.
const WINDOW: Duration = Duration::from_hours(1);
/// Longer than the window, `absent_grace`, a lease, and any lag.
const REST: Duration = Duration::from_mins(61);
/// Between two disturbances: from the middle of a call to past a redelivery.
const GAPS_IN_MILLISECONDS: [u64; 6] = [30, 150, 600, 2_000, 15_000, 200_000];

/// What came of one seed.
#[derive(Debug, PartialEq)]
pub struct Trial {
    pub breach: Option<Breach>,
    pub mishaps: Mishaps,
    pub calls: usize,
    /// How often undoing history brought back a resource that differed.
    pub restorations: usize,
}

/// The same seed gives the same steps, with a tracer or without.
pub fn trial(seed: u64, tracer: Option<Tracer>) -> Trial {
    on_virtual_time(async {
        let mut random = Rng::with_seed(seed);
        let cast = Cast::random(&mut random);
        let (world, policy) = (&cast.world.clone(), Cloud::policy(&cast.policy));
        let referee = &Rc::new(Referee::new(cast, tracer));
        let weather = &Rc::new(Weather::new(world.clone(), referee.clone(), random.fork()));
        let clouds = || world.clouds.values();
        clouds().for_each(|cloud| _ = cloud.weather.replace(Some(weather.clone())));
        let queue = &Queue::default();

        let crew = Crew { world, queue, weather, referee, policy };
        let workers = (0..random.usize(2..=3)).map(|name| crew.work(name, random.fork()));
        let workers = join_all(workers.collect::<Vec<_>>());
        let mut director = Director { world, queue, weather, referee, random };
        tokio::select! {
            biased;
            () = referee.breached() => {}
            () = director.direct() => {}
            _ = workers => {}
        }
        // The clouds and the weather hold each other, and would never be freed.
        clouds().for_each(|cloud| _ = cloud.weather.take());
        Trial {
            breach: referee.breach(),
            mishaps: weather.mishaps(),
            calls: clouds().map(|cloud| cloud.calls.take().len()).sum(),
            restorations: referee.restorations.get(),
        }
    })
}

/// The first estate of a seed, perhaps swept once and then disturbed, and the policy for it.
pub async fn drifted_estate(seed: u64) -> (Rc<Cloud>, String) {
    let random = &mut Rng::with_seed(seed);
    let Cast { world, mut stages, .. } = Cast::random(random);
    let (cloud, stage) = (world.home().clone(), stages.get_mut(&crate::home()).unwrap());
    let policy = format!("limits: {{max_removals: 4{}}}\n{}", stage.limits(), stage.entries());
    if random.bool() {
        cloud.sweep(&policy).await;
    }
    (0..random.usize(..8)).for_each(|_| drop(stage.disturb(&cloud, random)));
    (cloud, policy)
}

struct Director<'a> {
    world: &'a World,
    queue: &'a Queue,
    weather: &'a Weather,
    referee: &'a Referee,
    random: Rng,
}

impl Director<'_> {
    async fn direct(&mut self) {
        // So that the first read is later than the estate's making.
        sleep(Duration::from_secs(1)).await;
        if self.random.bool() {
            self.sweep().await;
        }
        self.rest().await;

        self.weather.worsen();
        for _ in 0..self.random.usize(3..16) * self.referee.pace() {
            if self.weather.strikes(Mishap::Pause) {
                self.set_pause(self.referee.paused_since.get().is_none()).await;
            }
            self.disturb();
            let longest = self.random.choice(GAPS_IN_MILLISECONDS).unwrap();
            sleep(Duration::from_millis(self.random.u64(..longest))).await;
        }
        self.weather.clear();
        self.set_pause(false).await;
        self.referee.calm();
        self.world.clouds.keys().for_each(|scope| self.weather.remember(scope));
        self.queue.emptied().await;

        self.converge().await;
        self.referee.check_convergence();
        self.sweep().await;
        self.referee.keep_copies();
        self.rest().await;
        self.referee.check_undo().await;
    }

    /// One sweep, and one more for each window that the removal limit needs.
    async fn converge(&self) {
        loop {
            self.rest().await;
            let writes = self.referee.writes.get();
            self.sweep().await;
            if !self.referee.has_met_the_limit() || self.referee.writes.get() == writes {
                return;
            }
        }
    }

    async fn rest(&self) {
        sleep(REST).await;
        self.referee.start_window();
    }

    fn disturb(&mut self) {
        let scope = self.random.choice(self.world.clouds.keys()).unwrap();
        let bodies = match self.random.u8(..6) {
            0 => self.sweep_items(),
            _ => {
                let event = self.referee.disturb(scope, &mut self.random);
                Vec::from_iter(event.map(|event| addressed(event, scope)))
            }
        };
        self.weather.remember(scope);
        for body in bodies {
            for delay in self.weather.deliveries() {
                self.queue.push(body.clone(), delay);
            }
        }
    }

    async fn set_pause(&self, is_on: bool) {
        self.referee.trace(|| format!("the stack is {}", if is_on { "paused" } else { "running" }));
        let home = self.world.home();
        let pause = Pause { since: home.clock.now(), by: None, reason: None };
        match is_on {
            true => home.ledger().pause(pause).await.unwrap(),
            false => home.ledger().resume().await.unwrap(),
        }
        self.referee.paused_since.set(is_on.then(Instant::now));
    }

    async fn sweep(&self) {
        self.referee.start_sweep();
        self.sweep_items().into_iter().for_each(|item| self.queue.push(item, Duration::ZERO));
        self.queue.emptied().await;
    }

    fn sweep_items(&self) -> Vec<String> {
        let item = json!({"driftless": 1, "kind": self.referee.kind()});
        self.world.clouds.keys().map(|scope| addressed(item.clone(), scope)).collect()
    }
}

fn addressed(mut message: serde_json::Value, scope: &Scope) -> String {
    (message["account"], message["region"]) = (json!(scope.account()), json!(scope.region()));
    message.to_string()
}
