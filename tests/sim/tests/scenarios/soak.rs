//! The first seeds of the fault simulation. `make soak` runs many more.

use driftless_sim::soak::{Mishap, survey, trial};
use strum::VariantArray;

#[test]
fn three_hundred_seeds_keep_every_promise_and_converge() {
    let survey = survey(0..300, 3);

    assert!(survey.failures.is_empty(), "{}", survey.report());
    assert_eq!(survey.mishaps.into_keys().collect::<Vec<_>>(), Mishap::VARIANTS);
}

#[test]
fn a_seed_replays_step_for_step_with_a_trace_or_without() {
    for seed in 0..8 {
        let (first, second, untraced) = (trial(seed, true), trial(seed, true), trial(seed, false));

        assert!(first.trace.len() > first.calls / 2);
        assert_eq!(first, second);
        assert_eq!((first.calls, first.mishaps), (untraced.calls, untraced.mishaps));
    }
}
