//! Jittered backoff that stops before a deadline.
//!
//! The SDK makes its own few quick attempts. This waits out what lasts longer.

use std::{cell::RefCell, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{CloudError, CloudResult, Fault};

/// One read that misses a resource does not prove it deleted.
pub const SECOND_LOOK_AFTER: Duration = Duration::from_secs(1);

const FIRST_DELAY: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(4);
/// Together 18 to 36 seconds.
const RETRIES: usize = 8;

#[derive(Debug)]
pub struct Retry {
    deadline: Option<Instant>,
    jitter: RefCell<fastrand::Rng>,
}

impl Retry {
    pub fn until(deadline: Option<Instant>) -> Self {
        Self::seeded(deadline, fastrand::u64(..))
    }

    /// With repeatable jitter.
    pub fn seeded(deadline: Option<Instant>, seed: u64) -> Self {
        Self { deadline, jitter: RefCell::new(fastrand::Rng::with_seed(seed)) }
    }

    /// One that stops at `limit`, if that is the sooner.
    pub fn within(&self, limit: Instant) -> Self {
        self.fork(self.deadline.map_or(limit, |deadline| deadline.min(limit)))
    }

    /// One that has `time` from now, whatever the deadline: for tidying up after it.
    pub fn overtime(&self, time: Duration) -> Self {
        self.fork(Instant::now() + time)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// A random number that a seeded run repeats.
    pub fn random(&self) -> u64 {
        self.jitter.borrow_mut().u64(..)
    }

    fn fork(&self, deadline: Instant) -> Self {
        Self::seeded(Some(deadline), self.random())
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
            let passes = error.fault == Fault::Throttled || faults.contains(&error.fault);
            match delays.next().filter(|_| passes) {
                Some(delay) if self.pause(delay).await.is_ok() => {
                    tracing::debug!(%error, "trying again");
                }
                // With more time it would have been waited out.
                Some(_) if error.fault == Fault::Throttled => {
                    let detail = format!("{}; {}", error.detail, CloudError::out_of_time());
                    return Err(CloudError { fault: Fault::OutOfTime, detail, ..error });
                }
                _ => return Err(error),
            }
        }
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
        if self.deadline.is_some_and(|deadline| Instant::now() + delay >= deadline) {
            return Err(CloudError::out_of_time());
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
        match self.deadline {
            None => call.await,
            Some(deadline) if Instant::now() >= deadline => Err(CloudError::out_of_time()),
            Some(deadline) => {
                timeout_at(deadline, call).await.unwrap_or_else(|_| Err(CloudError::out_of_time()))
            }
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

    #[test]
    fn two_callers_do_not_back_off_in_step() {
        let retry = Retry::seeded(None, 1);
        assert_ne!(retry.delays().collect::<Vec<_>>(), retry.delays().collect::<Vec<_>>());
    }
}
