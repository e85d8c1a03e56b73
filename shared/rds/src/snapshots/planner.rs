//! Decides what to do about one snapshot.

use driftless_policy::{Candidate, Entry, Excepted, Seen, Sort};
use driftless_reconcile::{
    Agreement, Change, CloudResult, Item, Plan, Scope, State, Status, Tags, Verdict, agree,
};
use itertools::Itertools;
use jiff::Timestamp;

use super::DbSnapshot;
use crate::{
    Class, DatabaseId, Listed, RdsEntry,
    facts::{has_own_tag, only_checked},
};

pub(crate) const PUBLIC: &str = "public_snapshots";
pub(super) const ENCRYPTED: &str = "encrypted_snapshots";
pub(super) const TAGGED: &str = "tagged_snapshots";

#[derive(Debug, Clone)]
pub(crate) struct Subject {
    pub(super) snapshot: DbSnapshot,
    /// Read only if an entry needs it.
    pub(super) is_public: Option<CloudResult<bool>>,
    pub(super) read_at: Timestamp,
    scope: Scope,
    source: DatabaseId,
    /// Its own, under those of its database. Tagging a snapshot cannot take it out of an entry.
    tags: Tags,
    is_of_replica: bool,
}

impl Subject {
    pub(super) fn new(
        scope: &Scope,
        snapshot: DbSnapshot,
        of: Option<&Listed>,
        at: Timestamp,
    ) -> Self {
        let mut tags = snapshot.tags.clone();
        tags.extend(of.into_iter().flat_map(|it| it.database.tags.clone()));
        Self {
            is_public: (!snapshot.may_be_public()).then_some(Ok(false)),
            read_at: at,
            scope: scope.clone(),
            source: DatabaseId::new(snapshot.id.class, &snapshot.source),
            tags,
            is_of_replica: of.is_some_and(|it| it.is_replica),
            snapshot,
        }
    }

    /// A selector sees it as the database that it was taken of.
    pub(super) fn seen(&self) -> Seen<'_> {
        let candidate = Candidate {
            id: self.source.to_string().into(),
            name: Some(self.source.identifier()),
            vpc: self.snapshot.vpc.as_deref(),
            tags: &self.tags,
            engine: Some(&self.snapshot.engine),
        };
        let is_of_cluster = self.source.class() == Class::Cluster;
        let sort = if is_of_cluster { Sort::ClusterSnapshot } else { Sort::Snapshot };
        Seen::new(&self.scope, candidate).replica(self.is_of_replica).of_sort(sort)
    }
}

/// Its one edit says whether the snapshot is to be public.
pub(super) fn plan(entries: &[Entry<RdsEntry>], subject: &Subject) -> Plan<bool> {
    let seen = subject.seen();
    let mut matching = entries.iter().filter(|it| it.body.selector.selects(&seen)).collect_vec();
    let excepted = Excepted::take(&mut matching, &seen, subject.read_at);
    let mut plan = Plan::matching(matching.iter().map(|entry| &entry.source));
    plan.items = items(&matching, subject);
    excepted.snooze(&mut plan, |entry| items(&[entry], subject));
    plan
}

fn items(matching: &[&Entry<RdsEntry>], subject: &Subject) -> Vec<Item<bool>> {
    let mut items = Vec::from_iter(sharing(matching, subject));
    let DbSnapshot { is_encrypted, tags, .. } = &subject.snapshot;
    for Entry { source, body } in matching {
        if body.snapshots.must_be_encrypted && *is_encrypted != Some(true) {
            items.push(only_checked(ENCRYPTED, source, false, "copy it with a key, and delete it"));
        }
        if body.snapshots.must_be_tagged && !has_own_tag(tags) {
            items.push(only_checked(TAGGED, source, false, "tag it yourself"));
        }
    }
    items
}

fn sharing(matching: &[&Entry<RdsEntry>], subject: &Subject) -> Option<Item<bool>> {
    let wanted = matching.iter().filter_map(|it| Some((&it.source, it.body.snapshots.is_public?)));
    let Agreement::Agreed { source, value } = agree(PUBLIC, wanted) else { return None };
    let live = match subject.is_public.as_ref()? {
        Ok(is_public) => Some(is_public).filter(|it| **it != value)?,
        Err(error) => return Some(Item::left(PUBLIC, source, Status::Failed, error.to_string())),
    };
    let change = Change::between(PUBLIC, Some(State::of(live)), Some(State::of(&value)));
    let effect = match value {
        true => "every AWS account can restore it again",
        false => "other accounts can no longer restore it, unless it names them; copies stay made",
    };
    let item = Item::new(PUBLIC, source, Verdict::Repair(value)).changing(vec![change]);
    Some(Item { effects: vec![effect.into()], ..item })
}
