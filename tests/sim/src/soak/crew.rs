//! The real workers, each a process that takes batches from the queue until it crashes.

use std::{rc::Rc, time::Duration};

use async_trait::async_trait;
use driftless_engine::{Engine, Job, Policy, Session};
use driftless_lambda::{Notifier, Runner};
use driftless_reconcile::{Outcome, Retry, Scope, Targets};
use fastrand::Rng;
use tokio::time::Instant;

use super::{Weather, referee::Referee, weather::Caller};
use crate::{
    Cloud,
    queue::{Function, Queue},
};

pub struct Crew<'a> {
    cloud: &'a Rc<Cloud>,
    queue: &'a Queue,
    weather: &'a Weather,
    referee: &'a Referee,
    policy: Policy,
}

impl<'a> Crew<'a> {
    pub fn new(
        cloud: &'a Rc<Cloud>,
        queue: &'a Queue,
        weather: &'a Weather,
        referee: &'a Referee,
    ) -> Self {
        Self { cloud, queue, weather, referee, policy: Cloud::policy(&referee.policy()) }
    }

    /// Never ends. After a crash, a new process starts with nothing in memory.
    pub async fn work(&self, name: usize, mut random: Rng) {
        loop {
            let engine = self.cloud.engine_for(self.policy.clone());
            let runner = &Watched { engine, referee: self.referee };
            let notifier = &Notifier::new(self.cloud.shared_ledger(), None);
            let function = Function { runner, notifier, clock: self.cloud.clock };
            while self.invoke(name, function, &mut random).await {}
        }
    }

    /// Says whether the process lives on.
    async fn invoke(&self, name: usize, function: Function<'_>, random: &mut Rng) -> bool {
        let window = Duration::from_millis(random.u64(..100));
        let batch = self.queue.poll(random.usize(1..=4), window).await;
        for message in &batch {
            self.referee.trace(|| format!("worker {name} receives {}", message.body));
        }
        let deadline = Instant::now() + self.weather.working_time();
        let retry = Retry::seeded(Some(deadline), random.u64(..));
        Caller::survives(name, self.queue.invoke(function, &retry, &batch)).await
    }
}

/// Shows each run's outcome to the referee.
struct Watched<'a> {
    engine: Engine,
    referee: &'a Referee,
}

#[async_trait(?Send)]
impl Runner for Watched<'_> {
    fn jobs(&self, home: &Scope) -> Vec<Job> {
        self.engine.jobs(home)
    }

    async fn run(&self, session: Session<'_>, job: &Job, targets: &Targets) -> Outcome {
        let outcome = self.engine.run(session, job, targets).await;
        self.referee.check_run(&Caller::current(), targets, &outcome);
        outcome
    }
}
