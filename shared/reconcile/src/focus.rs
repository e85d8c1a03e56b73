//! Narrows a run to some kinds, entries or resources.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Finding, Kind, ReasonCode, Scope, Status, is_meant_by};

/// What a guard may need to know of a resource, besides what is proposed for it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Particulars {
    /// As in [`Finding::name`].
    pub name: Option<String>,
    /// The entries that ask for the repair.
    pub entries: Vec<String>,
}

impl Particulars {
    /// Of a resource that is about to be proposed.
    pub fn new<'a>(name: Option<String>, entries: impl IntoIterator<Item = &'a String>) -> Self {
        Self { name, entries: entries.into_iter().cloned().collect() }
    }
}

/// One resource, among all that a policy governs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Located {
    /// The sort of resource.
    pub kind: Kind,
    /// Where it is.
    #[serde(flatten)]
    pub scope: Scope,
    /// As findings name it.
    pub resource: String,
}

/// A list that is empty narrows nothing. Each other must hold, by any one of its items.
///
/// A resource's writes are safe only together, so `entries` picks whole resources: those that one
/// of them has something to say about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Focus {
    /// The kinds to run.
    pub kinds: Vec<Kind>,
    /// The names of entries.
    pub entries: Vec<String>,
    /// Single resources.
    pub resources: Vec<Located>,
}

impl Focus {
    /// Whether it narrows nothing.
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Whether anything of `kind` in `scope` can be in it.
    pub fn reaches(&self, kind: Kind, scope: &Scope) -> bool {
        let is_there = |it: &Located| it.kind == kind && it.scope == *scope;
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (self.resources.is_empty() || self.resources.iter().any(is_there))
    }

    /// Whether a repair is in it.
    pub fn admits(&self, scope: &Scope, resource: &str, about: &Particulars) -> bool {
        self.has_resource(scope, resource)
            && (self.entries.is_empty() || about.entries.iter().any(|it| self.names(it)))
    }

    /// Whether `entries` has this one.
    pub fn names(&self, entry: &str) -> bool {
        self.entries.iter().any(|name| is_meant_by(entry, name))
    }

    fn has_resource(&self, scope: &Scope, resource: &str) -> bool {
        let is_it = |it: &Located| it.scope == *scope && it.resource == resource;
        self.resources.is_empty() || self.resources.iter().any(is_it)
    }

    /// Drops the findings of one job that are about other resources. A write is always told, and
    /// so is a failure, which may hide what was asked about.
    pub fn trim(&self, findings: &mut Vec<Finding>) {
        findings.retain(|it| it.reason_code != Some(ReasonCode::OutOfFocus));
        let is_of_entry = |it: &&Finding| it.entry.iter().any(|it| self.names(it));
        let of_entries: BTreeSet<_> =
            findings.iter().filter(is_of_entry).map(|it| it.resource.clone()).collect();
        // A declared resource was `VPC/NAME` until this run created it.
        let is_created = |name: &String| {
            self.resources
                .iter()
                .any(|it| it.resource.split_once('/').is_some_and(|it| it.1 == name))
        };
        findings.retain(|it| {
            it.repair_id.is_some()
                || matches!(it.status, Status::Repaired | Status::Failed)
                || ((self.has_resource(&it.scope, &it.resource) || it.name.iter().any(is_created))
                    && (self.entries.is_empty() || of_entries.contains(&it.resource)))
        });
    }
}
