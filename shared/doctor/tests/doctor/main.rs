//! The checks, against an account in memory.

// Helpers outside `#[test]` functions may panic too.
#![allow(clippy::unwrap_used)]

mod account;
mod permissions;
mod rendering;
mod sites;
mod stack;
mod trails_and_zones;
