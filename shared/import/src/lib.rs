//! Describes live resources as a policy that has nothing to report about them.
//!
//! Each kind drafts its own entries. This crate selects, and writes the file.

mod document;
mod error;
mod run;
mod selection;
mod sets;

pub use document::{Imported, Purpose};
pub use error::ImportError;
pub use run::{import, import_among};
pub use selection::{Selection, TagFilter};
