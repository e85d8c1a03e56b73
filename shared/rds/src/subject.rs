//! A database, with what the planner must know beyond it.

use std::{collections::BTreeMap, iter, rc::Rc};

use driftless_policy::{Seen, Selector};
use driftless_reconcile::{CloudError, Scope, Targets};
use itertools::Itertools;
use jiff::Timestamp;

use crate::{
    Class, Database, DatabaseId, Facts, Listed, ParameterGroup, Setting, logs::Exportable,
    parameters::Parameters, window::WeekMinute,
};

#[derive(Debug, Clone)]
pub struct Subject {
    pub(crate) scope: Scope,
    pub(crate) database: Database,
    pub(crate) facts: Facts,
    pub(crate) parameters: Parameters,
    /// A cluster's members, or a member's cluster.
    pub(crate) relatives: Vec<Database>,
    /// A cluster's members are replicas if the cluster is.
    pub(crate) is_replica: bool,
    /// The maintenance that waits for the family. Looked up only before applying immediately.
    pub(crate) maintenance: Option<Vec<String>>,
    /// The settings that RDS has rejected in this run.
    pub(crate) refusals: BTreeMap<Setting, CloudError>,
    /// Looked up only if some entry needs it.
    pub(crate) exportable: Option<Exportable>,
    /// When it was read.
    pub(crate) read_at: Timestamp,
}

impl Subject {
    /// The targets and their relatives, since a tag on one can raise a finding on the other.
    pub(crate) fn gather(
        scope: &Scope,
        listing: &[Listed],
        targets: &Targets,
        read_at: Timestamp,
    ) -> Vec<Self> {
        let families = listing.iter().into_group_map_by(|each| each.database.head());
        let by_group = listing.iter().filter_map(|it| Some((ParameterGroup::of(it)?, it.clone())));
        let users: BTreeMap<_, _> =
            by_group.into_group_map().into_iter().map(|(key, all)| (key, Rc::new(all))).collect();
        let is_target = |each: &&Listed| targets.covers(&each.database.id.to_string());
        let subject = |listed @ Listed { database, facts, .. }: &Listed| {
            let family = families.get(database.head()).filter(|it| it.iter().any(is_target))?;
            let relatives = family.iter().map(|it| &it.database);
            let group = ParameterGroup::of(listed);
            let users = group.as_ref().and_then(|it| users.get(it)).cloned().unwrap_or_default();
            Some(Self {
                scope: scope.clone(),
                database: database.clone(),
                facts: facts.clone(),
                parameters: Parameters { group, users, ..Parameters::default() },
                relatives: relatives
                    .filter(|it| it.id.class() != database.id.class())
                    .cloned()
                    .collect(),
                is_replica: listed.is_replica,
                maintenance: None,
                refusals: BTreeMap::new(),
                exportable: None,
                read_at,
            })
        };
        listing.iter().filter_map(subject).collect()
    }

    pub(crate) fn family(&self) -> impl Iterator<Item = &Database> {
        iter::once(&self.database).chain(&self.relatives)
    }

    pub(crate) fn now(&self) -> WeekMinute {
        WeekMinute::at(self.read_at.as_second())
    }

    pub(crate) fn seen(&self) -> Seen<'_> {
        self.database.seen(&self.scope, self.is_replica)
    }

    /// Whether the selector picks `each`, which is of the family.
    pub(crate) fn is_selected(&self, each: &Database, selector: &Selector) -> bool {
        selector.selects(&each.seen(&self.scope, self.is_replica))
    }

    /// Why `key` is not written for an entry that selects only the relative `matched`.
    pub(crate) fn belongs_here(&self, matched: &DatabaseId, key: &str) -> String {
        format!(
            "the entry matches {matched}, but {key} belongs to this {}; tag it alike or widen \
             `match` to cover `{}`, or else add it to `exclude`",
            self.database.id.class(),
            self.database.id.identifier(),
        )
    }

    /// Whether the database holds a setting itself, and its sort of database has it.
    pub(crate) fn has(&self, setting: Setting) -> bool {
        self.is_owner(&self.database, setting) && self.lack(setting).is_none()
    }

    pub(crate) fn is_owner(&self, each: &Database, setting: Setting) -> bool {
        each.owns(setting, self.family().find(|it| it.id.class() == Class::Cluster))
    }

    /// The sort of database that lacks the setting, if it is of such a sort.
    pub(crate) fn lack(&self, setting: Setting) -> Option<String> {
        setting.row().engines.lack(&self.database, self.is_replica)
    }

    /// Names what is queued here and on relatives. `counts` chooses among our own settings.
    pub(crate) fn queued(&self, counts: impl Fn(Setting) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        for each in self.family() {
            let is_relative = each.id != self.database.id;
            // A member repeats what is queued for its cluster.
            let settings = each.pending.keys().filter(|&&setting| {
                if is_relative { self.is_owner(each, setting) } else { counts(setting) }
            });
            let keys = settings.map(|setting| setting.row().key);
            let place = if is_relative { format!(" of {}", each.id) } else { String::new() };
            let queued = keys.chain(each.other_pending.iter().copied());
            names.extend(queued.map(|name| format!("{name}{place}")));
        }
        names
    }
}
