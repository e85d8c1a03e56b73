//! The whole policy, with every kind's entries. The reader's own tests are in `shared/policy`.
#![cfg(test)]

mod any_input;
mod check;
mod digest;
mod reading;
mod schema;
mod sites;

const SAMPLE: &str = include_str!("sample.yaml");
