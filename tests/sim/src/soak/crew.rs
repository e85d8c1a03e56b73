//! The real workers, each a process that takes batches from the queue until it crashes.

use std::{rc::Rc, time::Duration};

use async_trait::async_trait;
use driftless_engine::{Engine, Job, Policy, Session};
use driftless_lambda::{Notifier, Runner, Topic, TopicPort};
use driftless_reconcile::{CloudResult, Outcome, Retry, Scope, Targets};
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::{WINDOW, Weather, caller::Caller, referee::Referee, weather::PUBLISH, world::World};
use crate::{
    Cloud,
    queue::{Function, Queue, WORKING_TIME},
};

pub struct Crew<'a> {
    pub world: &'a Rc<World>,
    pub queue: &'a Queue,
    pub weather: &'a Weather,
    pub referee: &'a Rc<Referee>,
    pub policy: Policy,
}

impl Crew<'_> {
    /// Never ends. After a crash, a new process starts with nothing in memory.
    pub async fn work(&self, name: usize, mut random: Rng) {
        let home = self.world.home();
        loop {
            let engine = self.world.engine(self.policy.clone());
            let runner = &Watched { engine, referee: self.referee };
            let port = Rc::new(Inbox { cloud: home.clone(), referee: self.referee.clone() });
            let topic = Topic { port, arn: "news".into(), stack: None, window: WINDOW };
            let notifier = &Notifier::new(home.shared_ledger(), Some(topic));
            let function = Function { runner, notifier, clock: home.clock };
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
        let working_time = self.weather.working_time();
        let deadline = Instant::now() + working_time;
        let retry = Retry::seeded(Some(deadline), random.u64(..));
        let survives = Caller::survives(name, self.queue.invoke(function, &retry, &batch)).await;
        if !survives || working_time < WORKING_TIME || retry.is_past_deadline() {
            self.referee.keep_copies();
        }
        survives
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
        let outcome = Runner::run(&self.engine, session, job, targets).await;
        self.referee.check_run(&job.scope, targets, &outcome);
        outcome
    }

    fn follows_service(&self) -> bool {
        self.engine.follows_service()
    }

    async fn note_interruption(
        &self,
        session: Session<'_>,
        scope: &Scope,
        resource: &str,
        at: Option<Timestamp>,
    ) -> CloudResult<()> {
        self.engine.note_interruption(session, scope, resource, at).await
    }

    async fn told(&self, session: Session<'_>, job: &Job, except: &[&str]) -> CloudResult<()> {
        Runner::told(&self.engine, session, job, except).await
    }
}

/// A topic whose e-mail the referee reads.
struct Inbox {
    cloud: Rc<Cloud>,
    referee: Rc<Referee>,
}

#[async_trait(?Send)]
impl TopicPort for Inbox {
    async fn publish(&self, _: &str, _: &str, message: &str) -> CloudResult<()> {
        let texts: Value = serde_json::from_str(message).unwrap();
        let deliver = || {
            self.referee.hear(texts["email"].as_str().unwrap());
            Ok(())
        };
        self.cloud.serve(PUBLISH, deliver).await
    }
}
