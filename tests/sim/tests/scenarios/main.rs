//! The real engine against the in-memory cloud. One binary, so that it links once.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod acls;
mod bigip;
mod controls;
mod dns;
mod functions;
mod groups;
mod guard;
mod guardrails;
mod import;
mod openstack;
mod policy_files;
mod rds;
mod review;
mod soak;
mod soak_findings;
mod undo;
