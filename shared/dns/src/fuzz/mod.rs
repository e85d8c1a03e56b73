//! Properties of the parsers whose input others can write. `make fuzz` runs them for longer.

mod claims;
mod templates;
mod txt;

use proptest::{collection::vec, prelude::*, sample::Index, sample::select, test_runner::RngSeed};

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { rng_seed, cases: 1000, failure_persistence: None, ..Default::default() }
}

/// Up to `most` of the fragments, joined.
fn jumble(fragments: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(fragments), 0..=most).prop_map(|fragments| fragments.concat())
}

/// Puts `text` in place of a few characters.
#[derive(Debug, Clone)]
struct Splice {
    place: Index,
    removed: usize,
    text: String,
}

fn splices(fragments: &'static [&'static str]) -> impl Strategy<Value = Vec<Splice>> {
    let one = (any::<Index>(), 0..6_usize, jumble(fragments, 2));
    vec(one.prop_map(|(place, removed, text)| Splice { place, removed, text }), 1..3)
}

fn spliced(text: &str, splices: &[Splice]) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    for Splice { place, removed, text } in splices {
        let start = place.index(characters.len() + 1);
        characters.splice(start..characters.len().min(start + removed), text.chars());
    }
    characters.into_iter().collect()
}
