//! Runs the jobs of a batch: events first, and then sweeps for a limited time.

use std::time::Duration;

use driftless_engine::{CONCURRENT_JOBS, Job, Session};
use futures::{StreamExt, lock::Mutex, stream};
use tokio::time::Instant;
use tracing::{Instrument, Span, error_span, warn};

use crate::{
    Runner,
    batch::{Batch, Interruption, Positions, Work},
    finished::Finished,
    logs, metrics,
};

/// For how long an invocation starts sweeps, by the hop of its batch. The rest is handed on, which
/// frees the function for the events in its queue. Later hops have no limit, so that a chain ends.
const SECONDS_FOR_SWEEPS: [u64; 4] = [5, 10, 20, 40];

/// Stores the warnings where the runs will find them, and returns the messages of those it could not.
pub(crate) async fn note_interruptions(
    runner: &dyn Runner,
    session: Session<'_>,
    batch: &Batch,
) -> Positions {
    let note = async |Interruption { position, scope, resource, at }: &Interruption| {
        let reason = runner.note_interruption(session, scope, resource, *at).await.err()?;
        warn!(resource, %reason, "could not note the warning of an interruption");
        Some(*position)
    };
    let notes = stream::iter(&batch.interruptions).map(note).buffer_unordered(CONCURRENT_JOBS);
    notes.filter_map(std::future::ready).collect().await
}

pub(crate) async fn run_all<'b>(
    runner: &dyn Runner,
    session: Session<'_>,
    batch: &'b Batch,
    can_hand_on: bool,
) -> Vec<Finished<'b>> {
    let jobs = Jobs { runner, session, locating: Mutex::new(()) };
    let (sweeps, mut events): (Vec<_>, Vec<_>) =
        batch.work.iter().partition(|(_, work)| work.is_only_sweep());
    events.sort_by_key(|(_, work)| work.for_whole_scope().next().is_some());
    let mut runs = jobs.run_each(events, None).await;

    let limit = (0..).zip(SECONDS_FOR_SWEEPS).find(|(hop, _)| can_hand_on && *hop == batch.hop);
    let last_start = limit.map(|(_, seconds)| Instant::now() + Duration::from_secs(seconds));
    runs.extend(jobs.run_each(sweeps, last_start).await);
    runs
}

struct Jobs<'a> {
    runner: &'a dyn Runner,
    session: Session<'a>,
    /// The regions of an account get the same clues. In turn, one's answer serves the others.
    locating: Mutex<()>,
}

impl Jobs<'_> {
    async fn run_each<'b>(
        &self,
        jobs: Vec<(&'b Job, &'b Work)>,
        last_start: Option<Instant>,
    ) -> Vec<Finished<'b>> {
        let runs = stream::iter(jobs)
            .map(|(job, work)| self.run(job, work, last_start).instrument(span(job)));
        runs.buffer_unordered(CONCURRENT_JOBS).filter_map(std::future::ready).collect().await
    }

    /// `None` if the job's events turn out to concern nothing that is governed.
    async fn run<'b>(
        &self,
        job: &'b Job,
        work: &'b Work,
        last_start: Option<Instant>,
    ) -> Option<Finished<'b>> {
        let Self { runner, session, .. } = *self;
        let mut run = Finished::unstarted(job, work);
        if session.retry.is_past_deadline() || last_start.is_some_and(|it| Instant::now() >= it) {
            return Some(run);
        }
        if let Some(resources) = self.locate(job, work).await {
            run.targets = work.narrowed_to(resources);
            if run.targets.hints.is_empty() {
                return None;
            }
        }
        run.outcome = runner.run(session, job, &run.targets).await;
        run.repair_times = metrics::repair_times(&run.targets, &run.outcome, session.clock.now());
        run.was_started = true;
        // Otherwise what there is to say depends on whether the rest can be handed on.
        if run.late().is_empty() {
            logs::outcome(&run.outcome);
        }
        Some(run)
    }

    async fn locate(&self, job: &Job, work: &Work) -> Option<Vec<String>> {
        let clues = Some(work.clues()).filter(|clues| !clues.is_empty())?;
        let _turn = self.locating.lock().await;
        self.runner.locate(self.session, job, &clues).await
    }
}

pub(crate) fn span(Job { kind, scope }: &Job) -> Span {
    error_span!("job", %kind, account = scope.account(), region = scope.region())
}
