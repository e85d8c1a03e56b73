//! Security Hub and CIS controls by name.
//!
//! A control has no planner of its own. An entry of `controls` expands to one ordinary entry of
//! `network_acls`, `security_groups` or `rds` for each control, called `ENTRY/ID`.

mod control;
mod entry;
mod expansion;
mod table;

pub use control::{Control, Repair, Standard};
pub use entry::ControlsEntry;
pub use expansion::{Expansion, Expansions};
pub use table::CONTROLS;
