//! What runs need to know of one another: leases, counts, history, snoozes and the pause switch.
//!
//! It is all kept in one table, behind [`LedgerPort`]. Each module owns one sort of item, and adds
//! its methods to [`Ledger`]. [`JobGuard`] applies them to a run.

mod accepted;
mod controls;
mod counters;
mod deployment;
mod findings;
mod fingerprint;
mod format;
mod guard;
mod history;
mod interruptions;
mod items;
mod journal;
mod lease;
mod memory;
mod open_findings;
mod pauses;
mod port;
mod sweeps;

pub use controls::{Controls, Holds, Pause, Snooze};
pub use deployment::{Deployment, Probe};
pub use findings::{Noted, Telling};
pub use guard::{JobGuard, Terms, Waiver};
pub use history::{HistoryReader, PastChange, PastState, Repair, record_of};
pub use items::{Damage, Ledger};
pub use journal::Journal;
pub use memory::MemoryLedger;
pub use open_findings::{Announcement, News, OpenFinding};
pub use pauses::{LimitedPause, Reach};
pub use port::{Condition, Key, LedgerPort, Row, RowPage};
pub use sweeps::LastSweep;
