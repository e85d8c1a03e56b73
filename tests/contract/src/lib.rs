//! What the ports promise, written once and run twice, so that the fake cannot wander.
//!
//! `cargo test` holds the in-memory cloud to every clause. `tests/e2e/test_contract.py` runs this
//! crate's binary, which holds the SDK's ports to them on the emulators.
//!
//! A clause states what AWS does, even where an emulator does not: that test lists such departures.

// This crate is test support: a clause fails by panicking.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod clauses;
#[cfg(test)]
mod in_memory;
mod loopback;
mod subject;

pub use clauses::check;
pub use loopback::require_loopback;
pub use subject::{Fixtures, Ports};
