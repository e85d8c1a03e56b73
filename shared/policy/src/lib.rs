//! Reads the policy file, and says everything that is wrong with it.
//!
//! This crate holds the reader and the parts that every kind shares. Each kind declares its own
//! entries by implementing [`Section`]; that one declaration gives the reader, the list of known
//! keys and the JSON Schema.

mod context;
mod digest;
mod document;
mod entry;
mod files;
mod json;
mod lookahead;
mod problem;
mod resolve;
mod scalars;
mod section;
mod selector;
mod settings;
mod value;
pub mod write;
mod yaml;

pub use document::{MAX_FILE_BYTES, PolicyError, Resolved, load, parse, schema};
pub use driftless_catalogue::is_ec2_id;
pub use entry::{Entries, Entry, Presence, entries_of};
pub use problem::{Problem, Problems};
pub use resolve::List;
pub use scalars::parse_duration;
pub use section::{Fields, Section};
pub use selector::{
    Candidate, CarveOut, Excepted, Exception, Only, Seen, Selecting, Selector, Sort, Unknowns,
    VpcId, VpcNames, VpcRef,
};
pub use settings::{Limits, Owner, Settings};
pub use value::{
    Always, AnyNumber, Distinct, FromYaml, Identity, OneOrMany, Within, choice_schema, read_choice,
    read_parsed,
};
pub use yaml::{Node, Shape, Span};
