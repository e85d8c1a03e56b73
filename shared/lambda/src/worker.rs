//! Handles one SQS batch for the dns, network or rds function.

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use driftless_engine::{CONCURRENT_JOBS, Job, Session};
use driftless_reconcile::{Outcome, Retry, Status};
use futures::{StreamExt, stream};
use tokio::time::Instant;
use tracing::{Instrument, Span, error, error_span, info, warn};

use crate::{
    Notifier, Outgoing, QUEUE_VARIABLE, QueuePort, Runner,
    batch::{Batch, Positions, Work},
    deferral::Deferral,
    handover::{self, Leftover, MOST_HOPS},
    logs, metrics,
    notice::Origin,
    notifier::Finished,
    ports::send_all,
    redelivery::hasten,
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

/// What came of one job.
struct Handled<'a> {
    job: &'a Job,
    work: &'a Work,
    /// `None` if there was no time to start it.
    run: Option<Finished<'a>>,
    leftover: Leftover,
}

/// What came of the jobs that are done with.
#[derive(Default)]
struct Total<'a> {
    runs: Vec<Finished<'a>>,
    failed: Positions,
    deferred: usize,
}

impl Worker<'_> {
    /// The event source mapping must have `ReportBatchItemFailures`, or the answer is ignored.
    pub async fn handle(&self, session: Session<'_>, event: SqsEvent) -> SqsBatchResponse {
        let messages = event.records;
        let batch = Batch::read(&messages, &self.runner.jobs(session.home), session.home);
        let mut total = Total { failed: batch.unreadable, ..Total::default() };
        let jobs = stream::iter(&batch.work)
            .map(|(job, work)| self.run(session, job, work).instrument(span(job)));
        let mut handled: Vec<_> = jobs.buffer_unordered(CONCURRENT_JOBS).collect().await;

        let sending = &time_to_send(session.retry);
        let handed_on = self.hand_on(sending, &mut handled, batch.hop.saturating_add(1)).await;
        for each in handled {
            let span = span(each.job);
            self.conclude(sending, each, handed_on > 0, &mut total).instrument(span).await;
        }
        let runs = total.runs;
        metrics::of_runs(self.stack, session.clock.now(), &runs);
        let findings: Vec<_> = runs.iter().flat_map(|run| &run.outcome.findings).collect();
        info!(
            messages = messages.len(),
            ignored = batch.ignored,
            retried = total.failed.len(),
            jobs = batch.work.len(),
            checked = runs.iter().map(|run| run.outcome.checked).sum::<usize>(),
            findings = findings.len(),
            repaired = findings.iter().filter(|each| each.status == Status::Repaired).count(),
            failed = findings.iter().filter(|each| each.status == Status::Failed).count(),
            deferred = total.deferred,
            handed_on,
            "handled a batch"
        );
        let failed: Vec<_> = total.failed.iter().filter_map(|at| messages.get(*at)).collect();
        if let Some(url) = &self.queue_url
            && let Err(reason) = hasten(self.queues, url, &failed).await
        {
            warn!(%reason, "could not hasten a retry");
        }
        self.notifier.conclude(session, &runs).await;
        response(&failed)
    }

    async fn run<'j>(&self, session: Session<'_>, job: &'j Job, work: &'j Work) -> Handled<'j> {
        let targets = work.targets();
        if session.retry.pause(Duration::ZERO).await.is_err() {
            return Handled { job, work, run: None, leftover: Leftover::all_of(&targets) };
        }
        let outcome = self.runner.run(session, job, &targets).await;
        let leftover = Leftover::of_run(&targets, &outcome);
        // Otherwise what there is to say depends on whether the rest can be handed on.
        if leftover.is_empty() {
            logs::outcome(&outcome);
        }
        let repair_times = metrics::repair_times(&targets, &outcome, session.clock.now());
        Handled { job, work, run: Some(Finished { job, targets, outcome, repair_times }), leftover }
    }

    /// Returns how many work items stand in for the leftovers: none, unless all were sent.
    async fn hand_on(&self, retry: &Retry, handled: &mut [Handled<'_>], hop: u32) -> usize {
        // Events get the shortest delays.
        handled.sort_by_cached_key(|each| each.work.origin() == Origin::Sweep);
        let unfinished = handled.iter().filter(|each| !each.leftover.is_empty());
        let bodies = unfinished.flat_map(|each| each.leftover.items(each.job, each.work, hop));
        let items = handover::spread(bodies.collect(), hop);
        let sent = if hop > MOST_HOPS && !items.is_empty() {
            Err(format!("it has been through {MOST_HOPS} invocations already"))
        } else {
            self.send(retry, &items).await
        };
        sent.inspect_err(|reason| warn!(reason, "could not hand work on"))
            .map_or(0, |()| items.len())
    }

    async fn conclude<'j>(
        &self,
        retry: &Retry,
        Handled { job, work, run, leftover }: Handled<'j>,
        is_handed_on: bool,
        total: &mut Total<'j>,
    ) {
        let Some(mut run) = run else {
            if !is_handed_on {
                warn!("ran out of time before a job");
                total.failed.extend(work.positions());
            }
            return;
        };
        let rest = is_handed_on.then(|| leftover.rest_of(&run.outcome));
        if is_handed_on {
            leftover.excuse(&mut run.outcome);
        }
        if !leftover.is_empty() {
            logs::outcome(&run.outcome);
        }
        let rest: &Outcome = rest.as_ref().unwrap_or(&run.outcome);
        let failed = work.to_retry(rest);
        let deferral = Deferral::plan(job, work, rest, &failed);
        total.failed.extend(failed);
        match self.send(retry, &deferral.items).await {
            Ok(()) => total.deferred += deferral.resources,
            Err(reason) => {
                warn!(reason, "could not defer work");
                total.failed.extend(deferral.replaces);
            }
        }
        total.runs.push(run);
    }

    async fn send(&self, retry: &Retry, items: &[Outgoing]) -> Result<(), String> {
        if items.is_empty() {
            return Ok(());
        }
        let url = self.queue_url.as_ref().ok_or_else(|| format!("{QUEUE_VARIABLE} is not set"))?;
        send_all(self.queues, retry, url, items).await.map_err(|error| error.to_string())
    }
}

fn span(Job { kind, scope }: &Job) -> Span {
    error_span!("job", %kind, account = scope.account(), region = scope.region())
}

fn time_to_send(retry: &Retry) -> Retry {
    let left = retry.deadline().map(|end| end.saturating_duration_since(Instant::now()));
    retry.overtime(left.unwrap_or_default() + TIME_TO_SEND)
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
