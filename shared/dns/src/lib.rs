//! Route 53 records that follow EC2 instances, and fixed records beside them.
//!
//! - [`model`]: names, records, zones and claims, each in one normal form.
//! - `policy`: the entries of `dns` and `dns_records`.
//! - `plan`: a pure function from what has been read to what must be written, or read next.
//! - `run`: the reads and writes, through [`DnsPort`].

mod adoption;
#[cfg(test)]
mod fuzz;
mod kind;
pub mod model;
mod named_zones;
mod plan;
mod policy;
mod port;
mod run;
mod undo;

pub use adoption::Adoption;
pub use kind::DnsKind;
pub use named_zones::NamedZone;
pub use policy::{Entries, FixedEntry, HostEntry};
pub use port::{Cursor, DnsPort, MEMBERS_AT_ONCE, Page};
pub use run::{Dns, whole_zones};
pub use undo::DnsUndo;
