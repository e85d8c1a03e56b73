//! Decides what to do about one ACL.

use driftless_policy::{Entry, Presence};
use driftless_reconcile::{Change, Item, Plan, Source, State, Status, Tags, Verdict};
use itertools::Itertools;

use super::{
    entry::AclEntry,
    lists::{self, Rewrite},
    rule::Direction,
    subnets::{self, Move},
    vpc::{Governed, Vpc, is_enforced},
};
use crate::tags;

const STATE: &str = "state";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    Create,
    Tag { key: String, value: String },
    Rules(Rewrite),
    Move(Move),
    Delete,
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub entries: &'a [Entry<AclEntry>],
    pub vpc: &'a Vpc,
    pub quota: usize,
}

impl Planner<'_> {
    pub fn plan(self, mut governed: Governed<'_>) -> Plan<Edit> {
        let mut plan = Plan::matching(governed.entries.iter().map(|entry| &entry.source));
        if let Some(conflict) = self.namesakes(&governed) {
            plan.items.push(conflict);
            governed.entries.retain(|entry| entry.body.presence().is_none());
        }
        if let Some(source) = governed.declared(Presence::Absent).filter(|_| governed.exists) {
            plan.items.extend(self.deletion(&governed, source));
        }
        if let Some(source) = governed.declared(Presence::Present).filter(|_| !governed.exists) {
            plan.items.push(state_item(&governed, source, Verdict::Repair(Edit::Create)));
            plan.warnings.extend(closed_directions(&governed));
        }
        let is_owned = governed.acl.belongs_to_firewall_manager() && governed.exists;
        if is_owned || !plan.edits().contains(&&Edit::Delete) {
            let lists = lists::plan(&governed, self.quota);
            plan.items.extend(tag_items(&governed).into_iter().chain(lists.items));
            plan.warnings.extend(lists.warnings);
            if governed.declared(Presence::Absent).is_none() {
                plan.items.extend(subnets::plan(self, &governed));
            }
        }
        if is_owned {
            let why = "Firewall Manager owns this ACL (its tag FMManaged is true), so it is left \
                       alone; change it there, or `exclude` it";
            for item in &mut plan.items {
                item.verdict = Verdict::Leave(Status::Held, why.into());
            }
        }
        let disuse = "no subnet uses it; delete it, as with `state: absent`";
        let (tags, disuse) =
            (&governed.acl.tags, governed.acl.subnets.is_empty().then_some(disuse));
        if governed.exists && !plan.edits().contains(&&Edit::Delete) {
            let checks = governed.entries.iter();
            plan.items.extend(checks.flat_map(|it| it.body.checks.items(&it.source, tags, disuse)));
        }
        governed.excepted.snooze(&mut plan, |entry| self.plan(governed.by(vec![entry])).items);
        plan
    }

    /// A declared entry cannot tell which of two ACLs it means.
    pub fn namesakes(self, governed: &Governed<'_>) -> Option<Item<Edit>> {
        let source = governed.declared(Presence::Present).or(governed.declared(Presence::Absent))?;
        let ids = self.vpc.named(&source.name).map(|acl| &acl.id).sorted().collect_vec();
        (ids.len() > 1).then(|| {
            let (ids, name) = (ids.iter().format(" and "), &source.name);
            let why = format!("{ids} have the same Name, `{name}`; rename or delete all but one");
            Item::left(STATE, source, Status::Conflict, why)
        })
    }

    fn deletion(self, governed: &Governed<'_>, source: &Source) -> Vec<Item<Edit>> {
        let left = |status, why| state_item(governed, source, Verdict::Leave(status, why));
        if governed.acl.is_default {
            let why = "it is the default ACL of its VPC, which cannot be deleted";
            return vec![left(Status::Held, why.into())];
        }
        if let Some(other) = governed.entries.iter().find(|entry| entry.body.subnets.is_managed()) {
            let (first, second) = (&source.name, &other.source.name);
            let why = format!("entry `{first}` deletes it, and entry `{second}` sets its subnets");
            return vec![left(Status::Conflict, why)];
        }
        let mut items = subnets::vacate(self, governed, source);
        let stays = items.iter().find(|item| !matches!(item.verdict, Verdict::Repair(_)));
        items.push(match stays {
            Some(item) => {
                left(Status::Held, format!("it cannot be deleted while it has {}", item.field))
            }
            None => state_item(governed, source, Verdict::Repair(Edit::Delete)),
        });
        items
    }
}

/// The creation of an ACL that does not exist, or the deletion of one that does.
fn state_item(governed: &Governed<'_>, source: &Source, verdict: Verdict<Edit>) -> Item<Edit> {
    let acl = Some(State::of(&source.name));
    let (before, after) = if governed.exists { (acl, None) } else { (None, acl) };
    Item::new(STATE, source, verdict).changing(vec![Change::between("network ACL", before, after)])
}

fn tag_items(governed: &Governed<'_>) -> Vec<Item<Edit>> {
    // An entry that renamed a declared ACL would have it created again and again.
    let name = governed
        .declared(Presence::Present)
        .map(|source| (source, Tags::from([("Name".into(), source.name.clone())])));
    let mut desired =
        governed.entries.iter().map(|entry| (&entry.source, &entry.body.tags)).collect_vec();
    desired.extend(name.iter().map(|(source, tags)| (*source, tags)));
    let live = if governed.exists { &governed.acl.tags } else { &Tags::new() };
    tags::items(live, &desired, |key, value| Edit::Tag { key: key.into(), value: value.into() })
}

/// An omitted direction is left as it is, and in a new ACL that means closed.
fn closed_directions(governed: &Governed<'_>) -> impl Iterator<Item = String> {
    let is_unmanaged = |direction: &Direction| {
        let mut enforced = governed
            .entries
            .iter()
            .filter(|entry| is_enforced(&entry.source) || entry.body.presence().is_some());
        enforced.all(|entry| entry.body.rules(*direction).is_none())
    };
    Direction::BOTH.into_iter().filter(is_unmanaged).map(|direction| {
        format!("{} is given no `{direction}`, and a new ACL denies all of it", governed.acl.id)
    })
}
