//! Keeps one process within Route 53's account-wide rates.
//!
//! Other processes draw on the same allowance, so throttling is still retried.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use tokio::time::Instant;

const SHORTEST_POLL: Duration = Duration::from_millis(250);
const POLLS_PER_REFILL: u32 = 8;

/// By the account that holds the zones.
#[derive(Default)]
pub struct Pace(RefCell<BTreeMap<String, Rc<Rates>>>);

impl Pace {
    pub fn of(&self, account: &str) -> Rc<Rates> {
        Rc::clone(self.0.borrow_mut().entry(account.into()).or_default())
    }
}

pub struct Rates {
    pub requests: Bucket,
    pub changes: Bucket,
}

impl Default for Rates {
    fn default() -> Self {
        Self { requests: Bucket::new(50, 10), changes: Bucket::new(1500, 100) }
    }
}

/// A token bucket on Tokio's clock, which tests can pause.
pub struct Bucket {
    burst: u32,
    per_token: Duration,
    full_at: Cell<Instant>,
}

impl Bucket {
    fn new(burst: u32, per_second: u32) -> Self {
        Self {
            burst,
            per_token: Duration::from_secs(1) / per_second,
            full_at: Cell::new(Instant::now()),
        }
    }

    /// Even waits that last until an empty bucket has gained `tokens` twice, once for a rival.
    pub fn polls(&self, tokens: usize) -> impl Iterator<Item = Duration> + use<> {
        let refill = self.per_token * u32::try_from(tokens).unwrap_or(self.burst);
        let wait = (refill / POLLS_PER_REFILL).max(SHORTEST_POLL);
        (1..).map_while(move |count| (wait * count <= refill * 2).then_some(wait))
    }

    /// Takes `tokens`, and says how long to wait before using them.
    pub fn take(&self, tokens: u32) -> Duration {
        let now = Instant::now();
        self.full_at.set(self.full_at.get().max(now) + self.per_token * tokens);
        (self.full_at.get() - now).saturating_sub(self.per_token * self.burst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_free_and_the_rest_comes_at_the_refill_rate() {
        let bucket = Bucket::new(1500, 100);
        assert_eq!(bucket.take(1500), Duration::ZERO);
        assert_eq!(bucket.take(500), Duration::from_secs(5));
        tokio::time::advance(Duration::from_secs(3600)).await;
        assert_eq!(bucket.take(1600), Duration::from_secs(1));
    }

    #[tokio::test]
    async fn only_a_batch_that_takes_long_to_refill_is_polled_for() {
        let polls = |tokens| Bucket::new(1500, 100).polls(tokens).collect::<Vec<_>>();
        assert_eq!(polls(4), []);
        assert_eq!(polls(200), [Duration::from_millis(250); 16]);
        assert_eq!(polls(1000), [Duration::from_millis(1250); 16]);
    }
}
