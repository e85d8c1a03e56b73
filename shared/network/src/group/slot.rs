//! A group as it was read, or the place of a declared one that is not there.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use driftless_policy::{Candidate, Entry, Presence, Seen, Sort};
use driftless_reconcile::{Scope, Tags};
use itertools::Itertools;
use jiff::Timestamp;

use super::{
    entry::GroupEntry,
    hindrances::Hindrances,
    port::{DEFAULT_GROUP, Group},
    prefix_lists::PrefixLists,
    raw::RawRule,
    rule::Peer,
    turns::Turn,
};
use crate::{direction::Direction, subject::Subject};

#[derive(Debug, Clone)]
pub struct Slot {
    pub(super) scope: Scope,
    /// Kept after the group is deleted, so that the finding names what went.
    pub(super) id: Option<String>,
    pub(super) vpc: Option<String>,
    /// False in a VPC that another account has shared with this one.
    pub(super) is_in_own_vpc: bool,
    pub(super) name: String,
    pub(super) group: Option<Group>,
    /// The group's own limit on rules, if EC2 tells one.
    pub(super) quota: Option<usize>,
    /// Both directions, by id.
    pub(super) rules: Vec<RawRule>,
    pub(super) prefix_lists: Rc<PrefixLists>,
    /// The id of each group in its VPC that a rule names.
    pub(super) named_peers: BTreeMap<String, String>,
    pub(super) read_at: Timestamp,
    /// The groups of this account that its lists name, and that do not exist.
    pub(super) dead_peers: BTreeSet<String>,
    /// What uses the group. Read only for one that should be absent.
    pub(super) users: Vec<String>,
    /// Whether a network interface has it. Read only if an entry's plan depends on that.
    pub(super) has_members: bool,
    pub(super) turn: Turn,
    pub(super) history: History,
    /// What EC2 has refused in this run, for ingress and for egress.
    refusals: [Hindrances; 2],
}

/// What this run has done to the group, which decides what a read of it means.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum History {
    #[default]
    Untouched,
    /// We asked for it to be created, and got no id.
    Requested,
    Created,
    Deleted,
    /// EC2 would not delete it, for this reason.
    InUse(String),
}

impl Slot {
    pub(super) fn of(scope: &Scope, listed: (Group, Option<usize>)) -> Self {
        Self::place(scope, None, "").holding(listed)
    }

    /// The place of the group that `entry` declares, if it declares one.
    pub(super) fn declared_by(scope: &Scope, entry: &Entry<GroupEntry>) -> Option<Self> {
        let (vpc, _) = entry.body.declaration()?;
        Some(Self::place(scope, Some(vpc.to_string()), &entry.source.name))
    }

    fn place(scope: &Scope, vpc: Option<String>, name: &str) -> Self {
        Self {
            scope: scope.clone(),
            id: None,
            vpc,
            is_in_own_vpc: true,
            name: name.into(),
            group: None,
            quota: None,
            rules: Vec::new(),
            prefix_lists: Rc::default(),
            named_peers: BTreeMap::new(),
            read_at: Timestamp::default(),
            dead_peers: BTreeSet::new(),
            users: Vec::new(),
            has_members: false,
            turn: Turn::default(),
            history: History::default(),
            refusals: Default::default(),
        }
    }

    /// The same slot, with this group and its quota in it.
    pub(super) fn holding(self, (group, quota): (Group, Option<usize>)) -> Self {
        let (id, vpc, name) = (Some(group.id.clone()), group.vpc.clone(), group.name.clone());
        Self { id, vpc, name, group: Some(group), quota, ..self }
    }

    pub(super) fn label(&self) -> String {
        let place = || format!("{}/{}", self.vpc.as_deref().unwrap_or_default(), self.name);
        self.id.clone().unwrap_or_else(place)
    }

    pub(super) fn is_place_of(&self, group: &Group) -> bool {
        group.is_at(self.vpc.as_deref(), &self.name)
    }

    pub(super) fn refusals(&self, direction: Direction) -> &Hindrances {
        &self.refusals[usize::from(direction == Direction::Egress)]
    }

    pub(super) fn refusals_mut(&mut self, direction: Direction) -> &mut Hindrances {
        &mut self.refusals[usize::from(direction == Direction::Egress)]
    }

    /// Whether `entry` declares a group of this VPC and name, in whichever account.
    pub(super) fn is_named_by(&self, entry: &Entry<GroupEntry>) -> bool {
        entry.body.declaration().is_some_and(|(vpc, _)| self.vpc.as_deref() == Some(vpc.as_str()))
            && self.name.eq_ignore_ascii_case(&entry.source.name)
    }

    pub(super) fn is_declared_by(&self, entry: &Entry<GroupEntry>) -> bool {
        let account = entry.body.account.as_ref();
        self.is_named_by(entry)
            && account.map_or(self.is_in_own_vpc, |it| it.as_str() == self.scope.account())
    }

    pub(super) fn declarer<'e>(
        &self,
        entries: &'e [Entry<GroupEntry>],
    ) -> Option<&'e Entry<GroupEntry>> {
        entries.iter().find(|entry| self.is_declared_by(entry))
    }

    /// The entry that wants the group gone, if it is there.
    pub(super) fn doomed_by<'e>(
        &self,
        entries: &'e [Entry<GroupEntry>],
    ) -> Option<&'e Entry<GroupEntry>> {
        let entry = self.declarer(entries).filter(|_| self.group.is_some())?;
        matches!(entry.body.declaration(), Some((_, Presence::Absent))).then_some(entry)
    }

    /// The entries about the group. One that is not there is judged as it would be created.
    pub(super) fn entries<'e>(
        &self,
        entries: &'e [Entry<GroupEntry>],
    ) -> Vec<&'e Entry<GroupEntry>> {
        let Some(seen) = self.seen(entries) else { return Vec::new() };
        let covers = |entry: &&Entry<GroupEntry>| match &entry.body.subject {
            Subject::Matching(selector) => selector.selects(&seen),
            Subject::Declared { .. } => self.is_declared_by(entry),
        };
        entries.iter().filter(covers).collect()
    }

    /// `None` for a group that is not there, and that no entry declares.
    pub(super) fn seen<'a>(&'a self, entries: &'a [Entry<GroupEntry>]) -> Option<Seen<'a>> {
        let tags = self.group.as_ref().map(|group| &group.tags);
        let tags = tags.or_else(|| Some(&self.declarer(entries)?.body.tags))?;
        let description = self.group.as_ref().map(|group| group.description.as_str());
        let sort = if self.name == DEFAULT_GROUP { Sort::DefaultGroup } else { Sort::Group };
        Some(Seen::new(&self.scope, self.candidate(tags)).described(description).of_sort(sort))
    }

    pub(super) fn listed_peers<'e>(
        &self,
        entries: &'e [Entry<GroupEntry>],
    ) -> impl Iterator<Item = &'e Peer> + use<'e> {
        let lists = self.entries(entries).into_iter().cartesian_product(Direction::BOTH);
        let rules = lists.flat_map(|(entry, direction)| entry.body.desired.all_rules(direction));
        rules.map(|rule| &rule.permission.peer)
    }

    /// Whether this is the second turn of a group that its first is still to create.
    pub(super) fn is_foreseen(&self) -> bool {
        self.turn.is_second && self.group.is_none()
    }

    /// Whether an earlier turn is to create the peer `name`, and this read is from before it.
    pub(super) fn awaits(&self, name: &str) -> bool {
        self.turn.awaited.contains(name) && (!self.turn.is_begun || self.is_foreseen())
    }

    fn candidate<'a>(&'a self, tags: &'a Tags) -> Candidate<'a> {
        let (name, vpc) = (Some(self.name.as_str()), self.vpc.as_deref());
        Candidate { id: self.label().into(), name, vpc, tags, engine: None }
    }
}
