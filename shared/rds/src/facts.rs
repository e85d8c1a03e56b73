//! What RDS tells of a database besides its settings, and the keys that can only check it.

use std::collections::BTreeMap;

use driftless_policy::Fields;
use driftless_reconcile::{Change, Item, SNOOZE_TAG, Source, State, Status, Tags};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{Class, Edit, Subject, database::Layout, engine::Family};

/// `None` is unknown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Facts {
    pub is_encrypted: Option<bool>,
    pub can_backtrack: Option<bool>,
    pub port: Option<i32>,
    /// The name itself is half of a credential, so it is not kept.
    pub has_default_master_user: Option<bool>,
    /// An instance's own, or a cluster's.
    pub parameter_group: Option<String>,
    /// Such as `in-sync`. A cluster has the worst of its members'.
    pub parameter_status: Option<String>,
}

impl Facts {
    pub fn note_master_user(&mut self, name: Option<&str>) {
        self.has_default_master_user =
            name.map(|name| ["admin", "postgres"].iter().any(|it| it.eq_ignore_ascii_case(name)));
    }
}

/// A key whose value no call can change without an outage, or without a choice that is not ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub(crate) enum Check {
    StorageEncrypted,
    Backtracking,
    DefaultPort,
    DefaultMasterUser,
    Tagged,
}

impl Check {
    /// Its key, what it means, and how a person can change it.
    fn row(self) -> [&'static str; 3] {
        match self {
            Self::StorageEncrypted => [
                "storage_encrypted",
                "Only checked: whether the storage is encrypted.",
                "restore a copy of a snapshot into a new database",
            ],
            Self::Backtracking => [
                "backtracking",
                "Only checked: whether an Aurora MySQL cluster can backtrack.",
                "clone the cluster, or restore a snapshot, with a backtrack window",
            ],
            Self::DefaultPort => [
                "default_port",
                "Only checked: whether it listens on its engine's usual port.",
                "change the port together with the clients, as the database restarts at once",
            ],
            Self::DefaultMasterUser => [
                "default_master_user",
                "Only checked: whether the master user is `admin` or `postgres`.",
                "move the data to a new database, as the name cannot be changed",
            ],
            Self::Tagged => {
                ["tagged", "Only checked: whether it has a tag of your own.", "tag it yourself"]
            }
        }
    }

    pub fn read_all(fields: &mut Fields<'_>) -> Option<BTreeMap<Self, bool>> {
        let read = |&check: &Self| {
            let [key, about, _] = check.row();
            Some(fields.optional(key, about)?.map(|wanted| (check, wanted)))
        };
        let all: Vec<_> = Self::VARIANTS.iter().map(read).collect();
        Some(all.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn applies_to(self, subject: &Subject) -> bool {
        let database = &subject.database;
        match self {
            Self::StorageEncrypted | Self::Tagged => true,
            Self::Backtracking => {
                database.id.class() == Class::Cluster && database.is_aurora_mysql()
            }
            Self::DefaultPort | Self::DefaultMasterUser => {
                database.id.class() == Class::Cluster || database.layout() == Layout::Standalone
            }
        }
    }

    fn value(self, Subject { database, facts, .. }: &Subject) -> Option<bool> {
        match self {
            Self::StorageEncrypted => facts.is_encrypted,
            Self::Backtracking => facts.can_backtrack,
            Self::DefaultPort => Some(facts.port? == Family::default_port(&database.engine)),
            Self::DefaultMasterUser => facts.has_default_master_user,
            Self::Tagged => Some(has_own_tag(&database.tags)),
        }
    }

    pub fn item(self, source: &Source, wanted: bool, subject: &Subject) -> Option<Item<Edit>> {
        let [key, _, advice] = self.row();
        let Some(live) = self.value(subject) else {
            let (field, why) = (field(key, source), format!("RDS did not say what {key} is"));
            return Some(Item::left(field, source, Status::Failed, why));
        };
        (live != wanted).then(|| only_checked(key, source, live, advice))
    }
}

pub(crate) fn has_own_tag(tags: &Tags) -> bool {
    tags.keys().any(|key| !key.to_ascii_lowercase().starts_with("aws:") && key != SNOOZE_TAG)
}

/// The item for a flag that is `live`, and should be the opposite.
pub(crate) fn only_checked<E>(key: &str, source: &Source, live: bool, advice: &str) -> Item<E> {
    let change = Change::between(key, Some(State::of(&live)), Some(State::of(&!live)));
    let why = format!("{key} is only checked; {advice}");
    Item::left(field(key, source), source, Status::Held, why).changing(vec![change])
}

fn field(key: &str, source: &Source) -> String {
    format!("{key} of {}", source.name)
}
