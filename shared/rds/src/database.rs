//! An instance or a cluster, as RDS describes it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use driftless_catalogue::ResourceId;
use driftless_policy::{Candidate, Seen, Sort};
use driftless_reconcile::{Scope, Tags};
use serde::{Deserialize, Serialize};

use crate::{Facts, Setting, Update, Value, engine::Family, setting::Owner};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Cluster,
    Instance,
}

/// An instance and a cluster may share an identifier, so the class is part of the identity.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DatabaseId {
    class: Class,
    identifier: String,
}

impl DatabaseId {
    pub fn new(class: Class, identifier: &str) -> Self {
        Self { class, identifier: identifier.to_ascii_lowercase() }
    }

    pub fn class(&self) -> Class {
        self.class
    }

    pub fn identifier(&self) -> &str {
        &self.identifier
    }
}

impl From<&ResourceId> for DatabaseId {
    fn from(id: &ResourceId) -> Self {
        let is_cluster = id.resource_type().type_name == "cluster";
        Self::new(if is_cluster { Class::Cluster } else { Class::Instance }, id.bare())
    }
}

/// `db:orders` or `cluster:ledger`, as in the end of an ARN.
impl fmt::Display for DatabaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class {
            Class::Cluster => write!(f, "cluster:{}", self.identifier),
            Class::Instance => write!(f, "db:{}", self.identifier),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Database {
    pub id: DatabaseId,
    /// The cluster that this instance is a member of.
    pub cluster: Option<DatabaseId>,
    pub engine: String,
    pub engine_version: String,
    pub status: String,
    /// RDS gives it for instances only. A cluster's is that of its subnet group.
    pub vpc: Option<String>,
    pub subnet_group: Option<String>,
    pub tags: Tags,
    /// A setting that is not here is unknown.
    pub current: BTreeMap<Setting, Value>,
    pub pending: BTreeMap<Setting, Update>,
    /// What else has a change queued, such as `instance class`.
    pub other_pending: BTreeSet<&'static str>,
    pub is_under_aws_backup: bool,
}

/// A database, with what only a listing is asked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    pub database: Database,
    /// It copies another instance or cluster.
    pub is_replica: bool,
    pub facts: Facts,
}

impl Listed {
    pub fn new(database: Database, is_replica: bool) -> Self {
        Self { database, is_replica, facts: Facts::default() }
    }

    #[must_use]
    pub fn with_facts(self, facts: Facts) -> Self {
        Self { facts, ..self }
    }
}

/// The kind of deployment that an instance or a cluster is part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Standalone,
    Aurora,
    MultiAzCluster,
}

/// What a status means for a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    /// Passes by itself, usually within minutes.
    Busy,
    /// Stopped or on its way out, so that asking again soon is no use.
    Dormant,
    /// Lasts until someone acts.
    Broken,
}

impl Database {
    /// `None` for an engine that is not governed.
    pub(crate) fn family(&self) -> Option<Family> {
        self.engine.split('-').next()?.parse().ok()
    }

    /// Its cluster, or else itself.
    pub(crate) fn head(&self) -> &DatabaseId {
        self.cluster.as_ref().unwrap_or(&self.id)
    }

    pub(crate) fn is_aurora_mysql(&self) -> bool {
        matches!(self.engine.as_str(), "aurora" | "aurora-mysql")
    }

    pub(crate) fn layout(&self) -> Layout {
        if self.id.class == Class::Instance && self.cluster.is_none() {
            Layout::Standalone
        } else if self.family() == Some(Family::Aurora) {
            Layout::Aurora
        } else {
            Layout::MultiAzCluster
        }
    }

    /// `cluster` is this database, or the one that it is a member of.
    pub(crate) fn owns(&self, setting: Setting, cluster: Option<&Self>) -> bool {
        let owner = match self.layout() {
            Layout::Standalone => Owner::Instance,
            Layout::Aurora => setting.row().in_aurora,
            Layout::MultiAzCluster => setting.row().in_multi_az_cluster,
        };
        match owner {
            Owner::Cluster => self.id.class == Class::Cluster,
            Owner::Instance | Owner::FixedMember => self.id.class == Class::Instance,
            Owner::ClusterIfSet => {
                // A cluster with no role reads the same as one that leaves monitoring to its members.
                let is_role = setting == Setting::MonitoringRole;
                let telling = if is_role { Setting::MonitoringInterval } else { setting };
                let is_set = cluster.is_some_and(|it| it.current.contains_key(&telling));
                is_set == (self.id.class == Class::Cluster)
            }
            Owner::Both => true,
        }
    }

    /// What a setting will hold once the queued changes are through.
    pub(crate) fn eventual(&self, setting: Setting) -> Option<Value> {
        let current = self.current.get(&setting)?;
        Some(self.pending.get(&setting).map_or_else(|| current.clone(), |next| current.after(next)))
    }

    pub(crate) fn readiness(&self) -> Readiness {
        let has = |parts: &[&str]| parts.iter().any(|part| self.status.contains(part));
        match self.status.as_str() {
            // Optimising can last a day, and bars only further storage changes.
            "available" | "storage-optimization" => Readiness::Ready,
            "stopping" | "stopped" | "delete-precheck" | "deleting" => Readiness::Dormant,
            "storage-full" | "restore-error" | "insufficient-capacity" => Readiness::Broken,
            "unsupported-configuration" | "automation-paused" => Readiness::Broken,
            _ if has(&["failed", "inaccessible", "incompatible"]) => Readiness::Broken,
            _ => Readiness::Busy,
        }
    }

    pub fn seen<'a>(&'a self, scope: &'a Scope, is_replica: bool) -> Seen<'a> {
        let sort = match (self.id.class, self.layout()) {
            (Class::Instance, Layout::Standalone) => Sort::Instance,
            (Class::Instance, _) => Sort::Member,
            (Class::Cluster, Layout::Aurora) => Sort::AuroraCluster,
            (Class::Cluster, _) => Sort::Cluster,
        };
        let seen = Seen::new(scope, self.candidate()).replica(is_replica);
        seen.of_sort(sort).at_version(&self.engine_version)
    }

    pub fn candidate(&self) -> Candidate<'_> {
        Candidate {
            id: self.id.to_string().into(),
            name: Some(&self.id.identifier),
            vpc: self.vpc.as_deref(),
            tags: &self.tags,
            engine: Some(&self.engine),
        }
    }
}
