//! Manual snapshots of the databases that an entry selects.

mod planner;
mod repairer;

use std::{fmt, str::FromStr};

use driftless_policy::{Always, Fields};
use driftless_reconcile::Tags;
use serde::{Deserialize, Serialize};

pub(crate) use self::{planner::PUBLIC, repairer::Snapshots};
use crate::Class;

const LONGEST_IDENTIFIER: usize = 255;

/// `snapshot:NAME` or `cluster-snapshot:NAME`, as in the end of an ARN.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SnapshotId {
    /// Of the database that it was taken of.
    pub class: Class,
    pub identifier: String,
}

impl SnapshotId {
    pub fn new(class: Class, identifier: &str) -> Self {
        Self { class, identifier: identifier.to_ascii_lowercase() }
    }
}

impl fmt::Display for SnapshotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = if self.class == Class::Cluster { "cluster-" } else { "" };
        write!(f, "{of}snapshot:{}", self.identifier)
    }
}

impl FromStr for SnapshotId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |name: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-:".contains(&byte);
            (1..=LONGEST_IDENTIFIER).contains(&name.len()) && name.bytes().all(is_allowed)
        };
        match text.split_once(':').filter(|(_, name)| is_plain(name)) {
            Some(("snapshot", name)) => Ok(Self::new(Class::Instance, name)),
            Some(("cluster-snapshot", name)) => Ok(Self::new(Class::Cluster, name)),
            _ => Err(format!("`{text}` is not a snapshot")),
        }
    }
}

/// A snapshot, as RDS lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DbSnapshot {
    pub id: SnapshotId,
    /// The identifier of its database, which may be gone.
    pub source: String,
    pub engine: String,
    pub vpc: Option<String>,
    pub tags: Tags,
    pub is_encrypted: Option<bool>,
}

impl DbSnapshot {
    pub fn new(id: SnapshotId, source: &str, engine: &str) -> Self {
        let (vpc, tags, is_encrypted) = Default::default();
        Self { id, source: source.into(), engine: engine.into(), vpc, tags, is_encrypted }
    }

    /// RDS refuses to share an encrypted one with everyone.
    pub fn may_be_public(&self) -> bool {
        self.is_encrypted != Some(true)
    }
}

/// What an entry wants of snapshots.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SnapshotRules {
    /// Only an undo wants one to be public.
    pub is_public: Option<bool>,
    pub must_be_encrypted: bool,
    pub must_be_tagged: bool,
}

impl SnapshotRules {
    pub fn read(fields: &mut Fields<'_>) -> Option<Self> {
        let public = fields.optional::<Always<false>>(
            PUBLIC,
            "`false`: no manual snapshot can be restored by every account.",
        );
        let encrypted = fields.optional::<Always<true>>(
            planner::ENCRYPTED,
            "Only checked: every manual snapshot is encrypted.",
        );
        let tagged = fields.optional::<Always<true>>(
            planner::TAGGED,
            "Only checked: every manual snapshot has a tag of your own.",
        );
        Some(Self {
            is_public: public?.map(|_| false),
            must_be_encrypted: encrypted?.is_some(),
            must_be_tagged: tagged?.is_some(),
        })
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}
