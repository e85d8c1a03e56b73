//! The fault simulation: one seed is one small estate, disturbed while several workers keep it.
//!
//! | Part       | Job                                                         |
//! |------------|-------------------------------------------------------------|
//! | `stage`    | Sets up one kind, plays its people, and knows what is right |
//! | `weather`  | Delays, fails and crashes calls                             |
//! | `crew`     | Runs the real workers on the queue                          |
//! | `referee`  | Checks the promises after every write and every run         |

mod crew;
mod referee;
mod stage;
mod survey;
mod timeline;
mod weather;

use std::{rc::Rc, time::Duration};

use fastrand::Rng;
use futures::future::join_all;
use serde_json::json;
use tokio::time::sleep;

pub(crate) use self::weather::Weather;
use self::{crew::Crew, referee::Referee};
pub use self::{
    referee::{Breach, Promise, Tracer},
    survey::{Survey, survey},
    weather::{Mishap, Mishaps},
};
use crate::{Cloud, home, on_virtual_time, queue::Queue};

/// Longer than the policy's `window` and `absent_grace`, a lease, and any lag.
const REST: Duration = Duration::from_mins(61);
/// Between two disturbances: from the middle of a call to past a redelivery.
const PAUSES_IN_MILLISECONDS: [u64; 6] = [30, 150, 600, 2_000, 15_000, 200_000];

/// What came of one seed.
#[derive(Debug, PartialEq)]
pub struct Trial {
    pub breach: Option<Breach>,
    pub mishaps: Mishaps,
    pub calls: usize,
}

/// The same seed gives the same steps, with a tracer or without.
pub fn trial(seed: u64, tracer: Option<Tracer>) -> Trial {
    on_virtual_time(async {
        let (cloud, mut random) = (Cloud::new(), Rng::with_seed(seed));
        let stage = stage::random(&cloud, &mut random);
        // DNS is safe without leases, so it is also tried without.
        if stage.needs_leases() || random.bool() {
            cloud.share_ledger();
        }
        let referee = Rc::new(Referee::new(&cloud, stage, tracer));
        let weather = Rc::new(Weather::new(&cloud, referee.clone(), random.fork()));
        cloud.weather.replace(Some(weather.clone()));
        let queue = &Queue::default();

        let crew = Crew::new(&cloud, queue, &weather, &referee);
        let workers = (0..random.usize(2..=3)).map(|name| crew.work(name, random.fork()));
        let workers = join_all(workers.collect::<Vec<_>>());
        let mut director =
            Director { cloud: &cloud, queue, weather: &weather, referee: &referee, random };
        tokio::select! {
            biased;
            () = referee.breached() => {}
            () = director.direct() => {}
            _ = workers => {}
        }
        let breach = referee.breach();
        Trial { breach, mishaps: weather.mishaps(), calls: cloud.calls.take().len() }
    })
}

struct Director<'a> {
    cloud: &'a Cloud,
    queue: &'a Queue,
    weather: &'a Weather,
    referee: &'a Referee,
    random: Rng,
}

impl Director<'_> {
    async fn direct(&mut self) {
        if self.random.bool() {
            self.sweep().await;
        }
        sleep(REST).await;

        self.weather.worsen();
        for _ in 0..self.random.usize(3..16) {
            self.disturb();
            let longest = self.random.choice(PAUSES_IN_MILLISECONDS).unwrap();
            sleep(Duration::from_millis(self.random.u64(..longest))).await;
        }
        self.weather.clear();
        self.referee.calm(self.cloud);
        self.weather.remember(self.cloud);
        self.queue.emptied().await;
        sleep(REST).await;

        self.sweep().await;
        self.referee.check_convergence(self.cloud);
        self.sweep().await;
    }

    fn disturb(&mut self) {
        let event = match self.random.u8(..6) {
            0 => Some(self.sweep_item()),
            _ => self.referee.disturb(self.cloud, &mut self.random).map(|it| it.to_string()),
        };
        self.weather.remember(self.cloud);
        let Some(body) = event else { return };
        for delay in self.weather.deliveries() {
            self.queue.push(body.clone(), delay);
        }
    }

    async fn sweep(&self) {
        self.referee.start_sweep();
        self.queue.push(self.sweep_item(), Duration::ZERO);
        self.queue.emptied().await;
    }

    fn sweep_item(&self) -> String {
        let (kind, home) = (self.referee.kind(), home());
        json!({"driftless": 1, "kind": kind, "account": home.account(), "region": home.region()})
            .to_string()
    }
}
