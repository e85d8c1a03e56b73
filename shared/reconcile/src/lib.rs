//! Retry, diff, and a loop that brings resources into step with what is wanted of them.
//!
//! The crate has no client for any service. Each of its three layers is useful alone:
//!
//! | To | Use |
//! |---|---|
//! | Call a service that throttles, and stop before a deadline | [`Retry`], and a [`Fault`] on each [`CloudError`] |
//! | Find what differs between two sets | [`diff_by_key`] |
//! | Read, plan, write, read back and report | [`Repairer`], which gives you [`Reconciler::reconcile`] |
//!
//! ```
//! use driftless_reconcile::{Difference, diff_by_key};
//!
//! let current = [("www", 300), ("old", 60)];
//! let desired = [("www", 60)];
//!
//! assert_eq!(
//!     diff_by_key(&current, &desired, |record| record.0),
//!     [
//!         Difference::Removed(&("old", 60)),
//!         Difference::Changed { from: &("www", 300), to: &("www", 60) },
//!     ]
//! );
//! ```
//!
//! # The loop
//!
//! A [`Repairer`] says how to read, plan and write one kind of resource. For each resource that
//! differs, the loop takes a lease, reads and plans again, gets a [`Permit`] from the [`Guard`],
//! writes, and reads back. It plans again after a lost race, and never fails as a whole: whatever
//! it could not do is a [`Finding`] in the [`Outcome`].
//!
//! [`Run::new`] starts with [`Unguarded`], which permits everything. `examples/tags.rs` is a whole
//! program: `cargo run -p driftless-reconcile --example tags`.
//!
//! Everything runs on one thread, so no future here is `Send`. Time is Tokio's, so tests can
//! pause it.

#![deny(missing_docs)]

mod audit;
mod batch;
mod change;
mod clue;
mod converge;
mod diff;
mod error;
mod explanation;
mod field;
mod finding;
mod focus;
mod guard;
mod kind;
mod lag;
mod manager;
mod outcome;
mod paging;
mod permit;
mod plan;
mod reading;
mod record;
mod retry;
mod run;
mod scope;
mod targets;
mod text;

pub use audit::{Audit, Audited, Compliance, Judgement};
pub use batch::send_despite_bad_parts;
pub use change::{Action, Change, State, removals};
pub use clue::Clue;
pub use converge::{RESOURCES_AT_ONCE, Reconciler, Repairer};
pub use diff::{Difference, diff_by_key};
pub use error::{CloudError, CloudResult, Fault};
pub use explanation::{Applicability, Explanation, Relation, answers_to};
pub use field::{Agreement, Field, Mode, Source, agree, is_meant_by, split_control};
pub use finding::{Finding, ReasonCode, Status};
pub use focus::{Focus, Located, Particulars};
pub use guard::{
    AppliedRepair, Guard, Interruptions, Nature, Proposal, Refusal, SNOOZE_TAG, Unguarded, Veto,
};
pub use kind::Kind;
pub use lag::{Accepted, Lag};
pub use manager::{Manager, Markings};
pub use outcome::{FollowUp, Outcome};
pub use paging::Paging;
pub use permit::Permit;
pub use plan::{IN_REPORT_MODE, Item, Plan, Verdict};
pub use reading::Reading;
pub use record::{Aftermath, Fate, Interrupted, Record, Recorded};
pub use retry::{Retry, SECOND_LOOK_AFTER};
pub use run::{Approval, Clock, Intent, Run};
pub use scope::{AccountId, Platform, Region, Scope};
pub use targets::{Cause, Hint, Targets};
pub use text::{clipped, count, friendly, labelled, printable, printable_json};

/// A resource's tags, by key.
pub type Tags = std::collections::BTreeMap<String, String>;

/// The former name of [`AppliedRepair`].
#[deprecated(note = "renamed to `AppliedRepair`")]
pub type Deed<'a> = AppliedRepair<'a>;
