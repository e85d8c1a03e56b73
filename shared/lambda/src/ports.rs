//! What the functions need from outside this crate.

use std::{collections::BTreeSet, rc::Rc};

use async_trait::async_trait;
use aws_lambda_events::sqs::SqsMessage;
use driftless_engine::{Engine, Job, Session};
use driftless_ledger::LedgerPort;
use driftless_reconcile::{AccountId, CloudResult, Clue, Outcome, Retry, Scope, Targets};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::Redelivery;

/// The most that SQS takes in one call.
pub(crate) const MESSAGES_PER_CALL: usize = 10;
const CONCURRENT_SENDS: usize = 16;

#[async_trait(?Send)]
pub trait HomePort {
    /// The scope that we run in. Without `account`, the cloud is asked for it.
    async fn home(&self, account: Option<AccountId>) -> CloudResult<Scope>;
}

pub trait TablePort {
    /// The ledger in the table called `name`.
    fn table(&self, name: &str) -> Rc<dyn LedgerPort>;
}

#[async_trait(?Send)]
pub trait TopicPort {
    /// `message` is a JSON object with a text for each protocol, and a `default`.
    async fn publish(&self, topic_arn: &str, subject: &str, message: &str) -> CloudResult<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outgoing {
    pub body: String,
    pub delay_seconds: Option<u16>,
}

#[async_trait(?Send)]
pub trait QueuePort {
    /// Sends one to ten messages. It fails unless the queue took them all.
    async fn send_batch(&self, queue_url: &str, messages: &[Outgoing]) -> CloudResult<()>;

    /// Sets when one to ten received messages come back.
    async fn redeliver(&self, queue_url: &str, messages: &[Redelivery<'_>]) -> CloudResult<()>;

    /// Takes up to ten of the messages that are waiting, and waits for none.
    async fn receive(&self, _queue_url: &str) -> CloudResult<Vec<SqsMessage>> {
        Ok(Vec::new())
    }

    /// Deletes one to ten messages that [`Self::receive`] gave, by their receipts.
    async fn delete(&self, _queue_url: &str, _receipts: &[&str]) -> CloudResult<()> {
        Ok(())
    }
}

pub(crate) async fn send_all(
    queues: &dyn QueuePort,
    retry: &Retry,
    queue_url: &str,
    messages: &[Outgoing],
) -> CloudResult<()> {
    stream::iter(messages.chunks(MESSAGES_PER_CALL))
        .map(|batch| retry.call(move || queues.send_batch(queue_url, batch)))
        .buffer_unordered(CONCURRENT_SENDS)
        .try_collect()
        .await
}

/// The engine, as a worker sees it.
#[async_trait(?Send)]
pub trait Runner {
    fn jobs(&self, home: &Scope) -> Vec<Job>;

    async fn run(&self, session: Session<'_>, job: &Job, targets: &Targets) -> Outcome;

    /// The resources of `job` that `clues` lead to. `None` means that it could be any.
    async fn locate(
        &self,
        _: Session<'_>,
        _job: &Job,
        _clues: &BTreeSet<Clue>,
    ) -> Option<Vec<String>> {
        None
    }

    /// Whether it has a use for events about entering and leaving service.
    fn follows_service(&self) -> bool {
        false
    }

    /// Remembers a warning that `resource` is about to be interrupted, for this run and later ones.
    async fn note_interruption(
        &self,
        _: Session<'_>,
        _scope: &Scope,
        _resource: &str,
        _at: Option<Timestamp>,
    ) -> CloudResult<()> {
        Ok(())
    }

    /// The repairs of `job`'s last run are told, or safe with the notifier, apart from `except`.
    async fn told(&self, _session: Session<'_>, _job: &Job, _except: &[&str]) -> CloudResult<()> {
        Ok(())
    }
}

#[async_trait(?Send)]
impl Runner for Engine {
    fn jobs(&self, home: &Scope) -> Vec<Job> {
        Engine::jobs(self, home)
    }

    async fn run(&self, session: Session<'_>, job: &Job, targets: &Targets) -> Outcome {
        let mut outcome = self.run_untold(session, job, targets).await;
        let is_only_scope = self.policy().scopes_of(job.kind, session.home).len() == 1;
        if is_only_scope && targets.whole_scope && outcome.unread.is_none() {
            self.warn_of_idle_entries(job.kind, &mut outcome);
        }
        if targets.whole_scope {
            outcome.warnings.extend(self.policy().warnings(session.clock.now()));
        }
        outcome
    }

    async fn locate(
        &self,
        session: Session<'_>,
        job: &Job,
        clues: &BTreeSet<Clue>,
    ) -> Option<Vec<String>> {
        Engine::locate(self, session, job, clues).await
    }

    fn follows_service(&self) -> bool {
        self.policy().dns.follow_service()
    }

    async fn note_interruption(
        &self,
        session: Session<'_>,
        scope: &Scope,
        resource: &str,
        at: Option<Timestamp>,
    ) -> CloudResult<()> {
        let Some(ledger) = self.ledger(session) else { return Ok(()) };
        ledger.note_interruption(scope, resource, at).await
    }

    async fn told(&self, session: Session<'_>, job: &Job, except: &[&str]) -> CloudResult<()> {
        Engine::told(self, session, job, except).await
    }
}
