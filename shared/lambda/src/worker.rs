//! One invocation of a worker function, from its SQS batch to its answer.

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use driftless_engine::Session;
use driftless_reconcile::{Retry, Status};
use tokio::time::Instant;
use tracing::{error, info, warn};

use crate::{
    Notifier, QUEUE_VARIABLE, QueuePort, Runner,
    batch::{Batch, Positions},
    burst,
    finished::Finished,
    jobs::{self, span},
    logs, metrics,
    ports::send_all,
    redelivery::hasten,
    unfinished::{Decision, decide, note_again},
};

/// Of the margin after the working deadline, for all the work items that an invocation sends.
const TIME_TO_SEND: Duration = Duration::from_secs(1);

pub struct Worker<'a> {
    pub runner: &'a dyn Runner,
    pub queues: &'a dyn QueuePort,
    /// The function's own queue, for work that has to wait or that there is no time for.
    pub queue_url: Option<String>,
    pub notifier: &'a Notifier,
    /// The `Stack` dimension of metrics.
    pub stack: &'a str,
}

impl Worker<'_> {
    /// A whole run. The event source mapping must have `ReportBatchItemFailures`, or the answer is
    /// ignored.
    pub async fn handle(&self, session: Session<'_>, event: SqsEvent) -> SqsBatchResponse {
        // Messages become hints, and the hints for one kind in one scope become one job.
        let (given, messages) = (event.records.len(), self.top_up(event.records).await);
        let batch = Batch::read(&messages, self.runner, session.home);
        let unnoted = jobs::note_interruptions(self.runner, session, &batch).await;

        // Each job reads the live state, plans, gets the guard's permit, writes and reads back.
        let mut runs = jobs::run_all(self.runner, session, &batch, self.queue_url.is_some()).await;

        // What is unfinished goes back to the queue, as new work items or as failed messages.
        let mut decision = decide(&runs, batch.hop, true);
        if let Err(reason) = self.send(session.retry, &decision).await {
            warn!(reason, "could not hand work on");
            metrics::of_own_failures(self.stack, None, session.clock.now(), 1);
            decision = decide(&runs, batch.hop, false);
        }
        let failed: Positions = &(&decision.retry | &batch.unreadable) | &unnoted;
        self.hasten(&at(&messages, failed.iter())).await;

        // The findings go to the log and the metrics, and the news to the ledger and the topic.
        log_late_runs(&mut runs, &decision);
        metrics::of_runs(self.stack, session.clock.now(), &runs);
        self.tell(session, &runs, batch.hop).await;
        log_summary(&messages, &batch, &runs, &decision, failed.len());
        self.acknowledge(&messages, given, &failed).await;
        response(&at(&messages, failed.range(..given)))
    }

    async fn top_up(&self, mut messages: Vec<SqsMessage>) -> Vec<SqsMessage> {
        if let Some(url) = &self.queue_url {
            messages.extend(burst::take_more(self.queues, url, messages.len()).await);
        }
        messages
    }

    /// Of the messages that Lambda has not `given`. One that stays is only handled again.
    async fn acknowledge(&self, messages: &[SqsMessage], given: usize, failed: &Positions) {
        let handled =
            messages.iter().enumerate().skip(given).filter(|(at, _)| !failed.contains(at));
        let receipts: Vec<_> = handled.filter_map(|(_, it)| it.receipt_handle.as_deref()).collect();
        if let Some(url) = &self.queue_url
            && let Err(reason) = burst::acknowledge(self.queues, url, &receipts).await
        {
            warn!(%reason, "could not delete messages that were handled");
        }
    }

    async fn tell(&self, session: Session<'_>, runs: &[Finished<'_>], hop: u32) {
        let notes = self.notifier.conclude(session, self.runner, runs).await;
        let unnoted = runs.iter().zip(&notes).filter(|(_, notes)| notes.is_unfinished);
        let unnoted: Vec<_> = unnoted.map(|(run, _)| run).collect();
        let sent = match note_again(&unnoted, hop) {
            Some(decision) => self.send(session.retry, &decision).await,
            None => Err("the work has been handed on too often".into()),
        };
        for (run, notes) in runs.iter().zip(&notes) {
            let _span = span(run.job).entered();
            logs::standing(&run.outcome, |resource| notes.is_old(resource));
            let lost = sent.as_ref().err().filter(|_| notes.is_unfinished);
            lost.inspect(|reason| error!(reason, "could not note findings"));
            let failures = notes.failures + usize::from(lost.is_some());
            metrics::of_own_failures(self.stack, Some(run.job.kind), session.clock.now(), failures);
        }
    }

    async fn send(&self, retry: &Retry, decision: &Decision) -> Result<(), String> {
        let items = [&decision.handed_on[..], &decision.deferred.0].concat();
        if items.is_empty() {
            return Ok(());
        }
        let url = self.queue_url.as_ref().ok_or_else(|| format!("{QUEUE_VARIABLE} is not set"))?;
        let left = retry.deadline().map(|end| end.saturating_duration_since(Instant::now()));
        let retry = retry.overtime(left.unwrap_or_default() + TIME_TO_SEND);
        send_all(self.queues, &retry, url, &items).await.map_err(|error| error.to_string())
    }

    async fn hasten(&self, failed: &[&SqsMessage]) {
        if let Some(url) = &self.queue_url
            && let Err(reason) = hasten(self.queues, url, failed).await
        {
            warn!(%reason, "could not hasten a retry");
        }
    }
}

fn at<'a>(messages: &[SqsMessage], positions: impl Iterator<Item = &'a usize>) -> Vec<&SqsMessage> {
    positions.filter_map(|position| messages.get(*position)).collect()
}

/// Late work that was handed on is no failure. Drops the jobs that never started.
fn log_late_runs(runs: &mut Vec<Finished<'_>>, decision: &Decision) {
    let is_handed_on = !decision.handed_on.is_empty();
    for run in runs.iter_mut().filter(|run| !run.late().is_empty()) {
        let _span = span(run.job).entered();
        if is_handed_on {
            run.excuse_late_work();
        } else if !run.was_started {
            warn!("ran out of time before a job");
        }
        logs::outcome(&run.outcome);
    }
    runs.retain(|run| run.was_started);
}

fn log_summary(
    messages: &[SqsMessage],
    batch: &Batch,
    runs: &[Finished<'_>],
    decision: &Decision,
    retried: usize,
) {
    for (resource, attempts) in &decision.left_to_sweep {
        warn!(resource, attempts, "left a busy resource to the sweep");
    }
    let findings = || runs.iter().flat_map(|run| &run.outcome.findings);
    info!(
        messages = messages.len(),
        ignored = batch.ignored,
        retried,
        jobs = batch.work.len(),
        checked = runs.iter().map(|run| run.outcome.checked).sum::<usize>(),
        findings = findings().count(),
        repaired = findings().filter(|each| each.status == Status::Repaired).count(),
        failed = findings().filter(|each| each.status == Status::Failed).count(),
        deferred = decision.deferred.1,
        handed_on = decision.handed_on.len(),
        "handled a batch"
    );
}

fn response(failed: &[&SqsMessage]) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    for message in failed {
        // An empty identifier would make Lambda fail the whole batch.
        match message.message_id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => response.add_failure(id),
            None => error!("cannot retry a message that has no id"),
        }
    }
    response
}
