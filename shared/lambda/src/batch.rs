//! Coalesces a batch into one run for each job.

use std::collections::{BTreeMap, BTreeSet};

use aws_lambda_events::sqs::SqsMessage;
use driftless_catalogue::News;
use driftless_engine::Job;
use driftless_reconcile::{Clue, Hint, Scope, Targets};
use jiff::Timestamp;
use tracing::{error, info, warn};

use crate::{
    Runner,
    message::{Ignored, Message, Origin, Reach},
};

/// From this delivery on, a new resource that no read finds is taken to be gone. It is below the
/// queues' `maxReceiveCount`, so a short-lived resource leaves no dead letter.
const DELIVERY_WHEN_MISSING_MEANS_GONE: u32 = 3;

/// Messages, by their positions in the batch.
pub(crate) type Positions = BTreeSet<usize>;

#[derive(Default)]
pub(crate) struct Batch {
    pub work: BTreeMap<Job, Work>,
    pub interruptions: Vec<Interruption>,
    /// Messages to keep for a release that can read them.
    pub unreadable: Positions,
    /// How many messages call for nothing.
    pub ignored: usize,
    /// The longest chain behind any message. Whatever the invocation sends may count as part of it.
    pub hop: u32,
}

/// A warning that a resource is about to be taken away.
pub(crate) struct Interruption {
    pub position: usize,
    pub scope: Scope,
    pub resource: String,
    pub at: Option<Timestamp>,
}

/// Everything that a batch asks of one job.
#[derive(Default)]
pub(crate) struct Work(Vec<Request>);

/// What one message asks of one job.
pub(crate) struct Request {
    pub position: usize,
    pub origin: Origin,
    targets: Targets,
    /// Only if the targets are the whole scope.
    clue: Option<Clue>,
}

impl Batch {
    pub fn read(messages: &[SqsMessage], runner: &dyn Runner, home: &Scope) -> Self {
        let (mut batch, jobs) = (Self::default(), &runner.jobs(home));
        for (position, record) in messages.iter().enumerate() {
            let message_id = record.message_id.as_deref();
            let body = record.body.as_deref().unwrap_or_default();
            let heeded = |message: Message| match message.news {
                News::Service | News::Interruption if !runner.follows_service() => {
                    Err(Ignored::Skipped("no entry has `when: in_service`"))
                }
                _ => Ok(message),
            };
            match Message::read(body, home).and_then(heeded) {
                Ok(message) => batch.add(position, record, &message, jobs),
                Err(Ignored::NotAnEvent(reason)) => {
                    let bytes = body.len();
                    warn!(message_id, reason, bytes, "ignored a message that is not an event");
                    batch.ignored += 1;
                }
                Err(Ignored::Skipped(reason)) => {
                    info!(message_id, reason, "skipped an event");
                    batch.ignored += 1;
                }
                Err(Ignored::LaterVersion) => {
                    error!(message_id, "kept a work item of a later version");
                    batch.unreadable.insert(position);
                }
            }
        }
        batch
    }

    fn add(&mut self, position: usize, record: &SqsMessage, message: &Message, jobs: &[Job]) {
        self.hop = self.hop.max(message.hop);
        let mut is_governed = false;
        for job in jobs {
            let Some(mut targets) = message.targets_for(job).cloned() else { continue };
            targets.hints.values_mut().for_each(|hint| age(hint, record, message.hop));
            let warned = targets.hints.iter().filter(|_| message.news == News::Interruption);
            self.interruptions.extend(warned.map(|(resource, hint)| {
                let (scope, resource) = (job.scope.clone(), resource.clone());
                Interruption { position, scope, resource, at: hint.cause.at }
            }));
            let clue = message.clue.clone().filter(|_| targets.whole_scope);
            let request = Request { position, origin: message.origin, targets, clue };
            self.work.entry(job.clone()).or_default().0.push(request);
            is_governed = true;
        }
        if !is_governed {
            let (account, region) = match &message.reach {
                Reach::Scope(scope) => (Some(scope.account()), Some(scope.region())),
                Reach::Account(account) => (Some(account.as_str()), None),
                Reach::Everywhere => (None, None),
            };
            let message_id = record.message_id.as_deref();
            info!(message_id, account, region, "dropped an event outside the policy");
            self.ignored += 1;
        }
    }
}

/// How many times the message has been delivered, this time included.
pub(crate) fn delivery(record: &SqsMessage) -> u32 {
    let count = record.attributes.get("ApproximateReceiveCount");
    count.and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// Corrects a hint for what has already happened to its message.
fn age(hint: &mut Hint, record: &SqsMessage, hop: u32) {
    let delivery = delivery(record);
    if delivery >= DELIVERY_WHEN_MISSING_MEANS_GONE {
        (hint.is_new, hint.is_changed) = (false, true);
    }
    hint.is_repeat = delivery > 1 || hop > 0;
}

impl Work {
    pub fn targets(&self) -> Targets {
        let mut all = Targets::default();
        self.0.iter().for_each(|request| all.merge(request.targets.clone()));
        all
    }

    /// Empty unless clues are all that makes the targets the whole scope.
    pub fn clues(&self) -> BTreeSet<Clue> {
        let clues: Option<_> = self.for_whole_scope().map(|it| it.clue.clone()).collect();
        clues.unwrap_or_default()
    }

    /// The targets, with the resources that the clues led to in place of the whole scope.
    pub fn narrowed_to(&self, resources: Vec<String>) -> Targets {
        let Targets { hints, cause, .. } = self.targets();
        let mut targets = Targets { hints, ..Targets::default() };
        let hint = Hint { cause, ..Hint::changed() };
        resources.into_iter().for_each(|it| targets.merge(Targets::one(it, hint.clone())));
        targets
    }

    pub fn is_only_sweep(&self) -> bool {
        self.0.iter().all(|request| request.origin == Origin::Sweep)
    }

    /// What the requests amount to, when one item stands in for them all.
    pub fn origin(&self) -> Origin {
        match self.0.iter().map(Request::attempts).max() {
            Some(attempt @ 1..) => Origin::Deferral(attempt),
            _ if self.is_only_sweep() => Origin::Sweep,
            _ => Origin::Event,
        }
    }

    pub fn for_whole_scope(&self) -> impl Iterator<Item = &Request> {
        self.0.iter().filter(|request| request.targets.whole_scope)
    }

    /// The requests that led to `resource`. If none covers it, as when an instance leads to its
    /// cluster, any of them may have.
    pub fn behind(&self, resource: &str) -> Vec<&Request> {
        let covering: Vec<_> = self.0.iter().filter(|each| each.targets.covers(resource)).collect();
        if covering.is_empty() { self.0.iter().collect() } else { covering }
    }
}

impl Request {
    /// How often its work has been put off already.
    pub fn attempts(&self) -> u32 {
        match self.origin {
            Origin::Deferral(attempt) => attempt,
            Origin::Event | Origin::Sweep => 0,
        }
    }
}
