//! What is not known of a resource that exists only in a plan.

use std::collections::BTreeSet;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unknowns {
    /// It exists, under an id that is not known. One that is yet to be made has no id to list.
    pub id: bool,
    pub name: bool,
    pub vpc: bool,
    /// Its VPC's Name tag, though the id is known.
    pub vpc_name: bool,
    pub all_tags: bool,
    /// The keys whose values are unknown.
    pub tags: BTreeSet<String>,
    pub account: bool,
    pub region: bool,
    pub engine: bool,
}
