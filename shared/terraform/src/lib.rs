//! Judges and imports the plans of Terraform and OpenTofu, offline.
//!
//! - `plan`: the JSON of `terraform show -json`, less all that is not on an allow-list.
//! - `estate`: what a plan says of AWS at one moment, behind the kinds' own ports.
//! - `check`: the ordinary planners on the estate before and after, and what only the second has.
//! - `import`: the ordinary importers on the estate that the code declares.

mod check;
mod estate;
mod import;
mod plan;

pub use check::{Checked, check};
pub use estate::Whereabouts;
pub use import::{NotImported, import};
pub use plan::{Plan, PlanError};
