//! The facts about each kind, and the names that AWS gives to resources and errors.
//!
//! [`profile`] has one entry for each kind, and it is only data. The events, the sweep, `doctor`
//! and the command line read it, and `tests/e2e/test_catalogue.py` holds the templates to it.

mod arn;
mod errors;
mod function;
mod id;
mod kinds;
mod profile;

pub use arn::{Arn, partition_of};
pub use errors::{NOTHING_TO_MODIFY, service_error};
pub use function::Function;
pub use id::{IdError, ResourceId, is_ec2_id};
pub use kinds::{kinds, profile, resource_types};
pub use profile::{
    About, Access, Calls, Event, Naming, News, On, Permission, Profile, ResourceType, Tagging,
};
