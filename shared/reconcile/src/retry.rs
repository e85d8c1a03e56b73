//! Jittered backoff that stops before a deadline.
//!
//! The SDK makes its own few quick attempts. This waits out what lasts longer.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{CloudError, CloudResult, Fault};

/// One read that misses a resource does not prove it deleted.
pub const SECOND_LOOK_AFTER: Duration = Duration::from_secs(1);

const FIRST_DELAY: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(4);
/// Together 18 to 36 seconds.
const RETRIES: usize = 8;

/// Makes calls, and makes them again with jittered backoff, until a deadline.
///
/// ```
/// use std::cell::Cell;
///
/// use driftless_reconcile::{CloudError, Fault, Retry};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() {
/// let calls = Cell::new(0);
/// let list = || async {
///     match calls.replace(calls.get() + 1) {
///         0 | 1 => Err(CloudError::new(Fault::Throttled, "ListThings", "slow down")),
///         _ => Ok(["a thing"]),
///     }
/// };
///
/// assert_eq!(Retry::until(None).call(list).await, Ok(["a thing"]));
/// # }
/// ```
#[derive(Debug)]
pub struct Retry {
    /// Of the whole run. Reaching it is [`Fault::OutOfTime`], which is no failure of the service.
    deadline: Option<Instant>,
    /// Of these calls alone. Reaching it is [`Fault::Unreachable`].
    limit: Option<Instant>,
    jitter: RefCell<fastrand::Rng>,
    writes: Cell<usize>,
}

impl Retry {
    /// One that gives [`Fault::OutOfTime`] from `deadline` on.
    pub fn until(deadline: Option<Instant>) -> Self {
        Self::seeded(deadline, fastrand::u64(..))
    }

    /// With repeatable jitter.
    pub fn seeded(deadline: Option<Instant>, seed: u64) -> Self {
        let jitter = RefCell::new(fastrand::Rng::with_seed(seed));
        Self { deadline, limit: None, jitter, writes: Cell::default() }
    }

    /// One that also stops at `limit`. A call that this stops is [`Fault::Unreachable`].
    pub fn within(&self, limit: Instant) -> Self {
        let limit = Some(self.limit.map_or(limit, |own| own.min(limit)));
        Self { limit, ..Self::seeded(self.deadline, self.random()) }
    }

    /// One that has `time` from now, whatever the deadline: for tidying up after it.
    pub fn overtime(&self, time: Duration) -> Self {
        Self { limit: Some(Instant::now() + time), ..Self::seeded(None, self.random()) }
    }

    /// When its calls stop, be that for the deadline or for a limit.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.into_iter().chain(self.limit).min()
    }

    /// Whether the deadline of the whole run has come.
    pub fn is_past_deadline(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// A random number that a seeded run repeats.
    pub fn random(&self) -> u64 {
        self.jitter.borrow_mut().u64(..)
    }

    /// Makes a call, and makes it again while it is throttled.
    pub async fn call<T, F>(&self, call: impl FnMut() -> F) -> CloudResult<T>
    where
        F: Future<Output = CloudResult<T>>,
    {
        self.call_despite(&[], call).await
    }

    /// Like [`Self::call`], and also waits out `faults`.
    ///
    /// Name `NotFound` only for a resource that was just created: otherwise it means gone.
    pub async fn call_despite<T, F>(
        &self,
        faults: &[Fault],
        mut call: impl FnMut() -> F,
    ) -> CloudResult<T>
    where
        F: Future<Output = CloudResult<T>>,
    {
        let mut delays = self.delays();
        loop {
            let error = match self.in_time(call()).await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let is_retried = error.fault == Fault::Throttled || faults.contains(&error.fault);
            let Some(delay) = delays.next().filter(|_| is_retried) else { return Err(error) };
            match self.pause(delay).await {
                Ok(()) => tracing::debug!(%error, "trying again"),
                // With more time it would have been waited out.
                Err(stop) if (stop.fault, error.fault) == (Fault::OutOfTime, Fault::Throttled) => {
                    let detail = format!("{}; {stop}", error.detail);
                    return Err(CloudError { fault: Fault::OutOfTime, detail, ..error });
                }
                Err(_) => return Err(error),
            }
        }
    }

    /// Like [`Self::call_despite`], for a write. It counts, so that a repair which is then refused
    /// knows that it is half done.
    pub async fn write<T, F>(&self, faults: &[Fault], call: impl FnMut() -> F) -> CloudResult<T>
    where
        F: Future<Output = CloudResult<T>>,
    {
        let answer = self.call_despite(faults, call).await;
        let is_unanswered =
            |it: &CloudError| matches!(it.fault, Fault::Unreachable | Fault::OutOfTime);
        if answer.as_ref().err().is_none_or(is_unanswered) {
            self.writes.update(|count| count + 1);
        }
        answer
    }

    /// How many calls of [`Self::write`] were accepted, or got no answer and so may have been.
    pub(crate) fn writes(&self) -> usize {
        self.writes.get()
    }

    /// Growing, jittered delays, for a caller that has a loop of its own.
    pub fn delays(&self) -> ExponentialBackoff {
        ExponentialBuilder::new()
            .with_min_delay(FIRST_DELAY)
            .with_max_delay(LONGEST_DELAY)
            .with_max_times(RETRIES)
            .with_jitter()
            .with_jitter_seed(self.random())
            .build()
    }

    /// Sleeps, or fails at once if the sleep would pass the deadline.
    pub async fn pause(&self, delay: Duration) -> CloudResult<()> {
        if self.deadline().is_some_and(|end| Instant::now() + delay >= end) {
            return Err(self.stop());
        }
        if !delay.is_zero() {
            sleep(delay).await;
        }
        Ok(())
    }

    /// Sleeps for the next of some [`Self::delays`], and says whether there is to be another try.
    pub async fn wait(&self, delay: Option<Duration>) -> bool {
        match delay {
            Some(delay) => self.pause(delay).await.is_ok(),
            None => false,
        }
    }

    async fn in_time<T>(&self, call: impl Future<Output = CloudResult<T>>) -> CloudResult<T> {
        match self.deadline() {
            None => call.await,
            Some(end) if Instant::now() >= end => Err(self.stop()),
            Some(end) => timeout_at(end, call).await.unwrap_or_else(|_| Err(self.stop())),
        }
    }

    fn stop(&self) -> CloudError {
        match self.deadline() == self.deadline {
            true => CloudError::out_of_time(),
            false => CloudError::new(Fault::Unreachable, "stopped", "it took longer than allowed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future};

    use super::*;

    /// Fails `failures` times with `fault`, then succeeds. Returns the result and the calls made.
    async fn attempt(
        retry: &Retry,
        named: &[Fault],
        fault: Fault,
        failures: usize,
    ) -> (Result<(), Fault>, usize) {
        let calls = Cell::new(0);
        let call = || async {
            calls.set(calls.get() + 1);
            if calls.get() > failures { Ok(()) } else { Err(CloudError::new(fault, "Call", "no")) }
        };
        let result = retry.call_despite(named, call).await;
        (result.map_err(|error| error.fault), calls.get())
    }

    #[tokio::test(start_paused = true)]
    async fn throttling_is_waited_out_but_not_for_ever() {
        let retry = Retry::seeded(None, 1);
        assert_eq!(attempt(&retry, &[], Fault::Throttled, 3).await, (Ok(()), 4));
        assert_eq!(attempt(&retry, &[], Fault::Throttled, 99).await, (Err(Fault::Throttled), 9));
    }

    #[tokio::test(start_paused = true)]
    async fn not_found_is_retried_only_by_a_call_that_names_it() {
        let (retry, fault) = (Retry::seeded(None, 1), Fault::NotFound);
        assert_eq!(attempt(&retry, &[], fault, 1).await, (Err(fault), 1));
        assert_eq!(attempt(&retry, &[fault], fault, 1).await, (Ok(()), 2));
    }

    #[tokio::test(start_paused = true)]
    async fn backoff_stops_short_of_the_deadline() {
        let deadline = Instant::now() + Duration::from_secs(2);
        let (result, _) =
            attempt(&Retry::seeded(Some(deadline), 1), &[], Fault::Throttled, 99).await;
        assert_eq!(result, Err(Fault::OutOfTime));
        assert!(Instant::now() < deadline);
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_that_hangs_is_abandoned_at_the_deadline() {
        let retry = Retry::seeded(Some(Instant::now() + Duration::from_secs(2)), 1);
        let result = retry.call(future::pending::<CloudResult<()>>).await;
        assert_eq!(result, Err(CloudError::out_of_time()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_calls_own_limit_is_not_the_deadline() {
        let in_seconds = |seconds| Instant::now() + Duration::from_secs(seconds);
        let retry = Retry::seeded(Some(in_seconds(100)), 1);
        let hang = async |retry: Retry| retry.call(future::pending::<CloudResult<()>>).await;

        assert_eq!(hang(retry.within(in_seconds(8))).await.unwrap_err().fault, Fault::Unreachable);
        let throttled = attempt(&retry.within(in_seconds(2)), &[], Fault::Throttled, 99).await;
        assert_eq!(throttled.0, Err(Fault::Throttled));
        assert!(!retry.is_past_deadline());
        assert_eq!(hang(retry.within(in_seconds(500))).await, Err(CloudError::out_of_time()));
    }

    #[test]
    fn two_callers_do_not_back_off_in_step() {
        let retry = Retry::seeded(None, 1);
        assert_ne!(retry.delays().collect::<Vec<_>>(), retry.delays().collect::<Vec<_>>());
    }
}
