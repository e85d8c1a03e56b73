//! Decides what to do about one group.

use std::borrow::Cow;

use driftless_policy::{Entry, Excepted, Selecting};
use driftless_reconcile::{Item, Plan, Source, Status, Verdict};
use itertools::Itertools;

use super::{
    desired::DesiredRules,
    entry::GroupEntry,
    lifecycle,
    lists::{Lists, Matched},
    order::Step,
    peers,
    port::NewGroup,
    quota::Quota,
    raw::live_rules,
    rewrite::{RuleEdit, untying},
    rule::{LiveRule, Peer, PeerGroup, Permission, Rule},
    slot::Slot,
    wanted::required_field,
};
use crate::{direction::Direction, tags};

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Create(NewGroup),
    Delete,
    /// Safe only in this order, and only after the direction's earlier edits.
    Rules(Direction, Vec<Step>),
    Tag {
        key: String,
        value: String,
    },
}

impl RuleEdit for Edit {
    fn rules(direction: Direction, steps: Vec<Step>) -> Self {
        Self::Rules(direction, steps)
    }
}

pub fn plan(entries: &[Entry<GroupEntry>], slot: &Slot, limit: usize) -> Plan<Edit> {
    let declarer = slot.declarer(entries);
    if let Some(entry) = declarer.filter(|_| !slot.turn.ties.is_empty()) {
        return untie(&entry.source, slot);
    }
    let lifecycle = lifecycle::namesakes(entries, slot);
    let lifecycle = lifecycle.or_else(|| lifecycle::item(declarer?, slot));
    let will_exist = match lifecycle.as_ref().and_then(Item::edit) {
        Some(edit) => *edit != Edit::Delete,
        None => slot.group.is_some(),
    };
    let mut matched = match slot.group.is_some() || will_exist {
        true => slot.entries(entries),
        false => Vec::from_iter(declarer),
    };
    let mut plan = Plan::matching(matched.iter().map(|entry| &entry.source));
    plan.items.extend(lifecycle.filter(|_| !slot.turn.is_second));
    let Some(seen) = slot.seen(entries).filter(|_| will_exist) else { return plan };
    let excepted = Excepted::take(&mut matched, &seen, slot.read_at);
    let sparing = matched.extract_if(.., |it| it.body.spares_members && slot.has_members);
    let sparing = sparing.collect_vec();
    let planner = Planner { slot, declarer, limit, excepted: &excepted.entries().collect_vec() };
    let items = planner.items(&matched, &mut plan.warnings);
    plan.items.extend(items);
    let alone = Planner { excepted: &[], ..planner };
    let withheld = sparing.into_iter().flat_map(|entry| alone.items(&[entry], &mut Vec::new()));
    let harm = "this change cuts off the network interfaces that have the group";
    plan.items.extend(withheld.map(|item| item.awaiting_consent(harm)));
    excepted.snooze(&mut plan, |entry| alone.items(&[entry], &mut Vec::new()));
    if slot.is_foreseen() && slot.turn.is_begun {
        let held = Verdict::Leave(Status::Held, "the group was not created".into());
        plan.items.iter_mut().for_each(|item| item.verdict = held.clone());
    }
    plan
}

/// For the rules and tags of a group that exists, or is about to.
struct Planner<'a> {
    slot: &'a Slot,
    declarer: Option<&'a Entry<GroupEntry>>,
    limit: usize,
    /// They write nothing, but their required rules are still theirs.
    excepted: &'a [&'a Entry<GroupEntry>],
}

impl Planner<'_> {
    fn items(&self, matched: &[&Entry<GroupEntry>], warnings: &mut Vec<String>) -> Vec<Item<Edit>> {
        let (slot, group) = (self.slot, self.slot.group.as_ref());
        let limit = slot.quota.unwrap_or(self.limit);
        let quota = Quota { limit, prefix_lists: &slot.prefix_lists.sizes };
        let group_id = group.map(|it| it.id.as_str()).or(slot.is_foreseen().then_some(&slot.name));
        let mut bodies =
            matched.iter().map(|it| peers::resolve(slot, &it.body.desired)).collect_vec();
        let mut items = overrule_confined(matched, &mut bodies);
        let entries =
            matched.iter().zip(&bodies).map(|(it, body)| Matched { source: &it.source, body });
        let entries = &entries.collect_vec();
        for direction in Direction::BOTH {
            let (live, flaws) =
                group.map(|it| live_rules(it, &slot.rules, direction)).unwrap_or_default();
            let listed = entries.iter().flat_map(|entry| entry.body.all_rules(direction));
            let mut hindrances = slot.refusals(direction).clone();
            (hindrances.flaws, hindrances.prefix_lists) =
                (flaws, slot.prefix_lists.contents.clone());
            hindrances.unmakeable.extend(listed.clone().filter_map(|it| peers::obstacle(slot, it)));
            hindrances.spared = self.spared(direction, &live, group_id);
            let idle = listed.filter_map(|rule| Some((rule, rule.permission.traffic()?.void()?)));
            let idle =
                idle.filter(|(rule, _)| live.iter().all(|it| *it.permission() != rule.permission));
            warnings.extend(idle.map(|(_, why)| format!("{} {direction}: {why}", slot.label())));
            let lists = Lists { direction, entries, group_id, quota };
            items.extend(lists.items_despite(live, &hindrances));
        }
        let tags = group.map(|group| &group.tags).or(self.declarer.map(|it| &it.body.tags));
        if let Some(live) = tags.filter(|_| !slot.is_foreseen()) {
            let desired = matched.iter().map(|it| (&it.source, &it.body.tags)).collect_vec();
            let edit = |key: &str, value: &str| Edit::Tag { key: key.into(), value: value.into() };
            items.extend(tags::items(live, &desired, edit));
        }
        let disuse = "no network interface has it; delete it, as with `state: absent`";
        let disuse = (!slot.has_members).then_some(disuse);
        for (group, Entry { source, body }) in group.into_iter().cartesian_product(matched) {
            items.extend(body.checks.items(source, &group.tags, disuse));
        }
        items
    }

    fn spared(&self, way: Direction, live: &[LiveRule], own: Option<&str>) -> Vec<Permission> {
        let mut spared = Vec::new();
        for entry in self.excepted {
            let body = peers::resolve(self.slot, &entry.body.desired);
            let marked = live.iter().map(|old| &old.rule).filter(|rule| body.has_marked(rule));
            let rules = body.required(way).iter().chain(marked);
            spared.extend(rules.map(|rule| rule.clone().within(own).permission));
        }
        spared
    }
}

/// A confined entry cannot add to the exact list of one that is not, such as a quarantine.
fn overrule_confined(
    matched: &[&Entry<GroupEntry>],
    bodies: &mut [Cow<'_, DesiredRules>],
) -> Vec<Item<Edit>> {
    let mut items = Vec::new();
    for direction in Direction::BOTH {
        let mut unconfined = matched.iter().zip(&*bodies).filter(|(it, _)| !it.body.is_confined());
        let exact = unconfined.find_map(|(it, body)| Some((it, body.rules(direction)?.clone())));
        let Some((owner, listed)) = exact else { continue };
        for (entry, body) in matched.iter().zip(&mut *bodies).filter(|it| it.0.body.is_confined()) {
            let is_listed = |rule: &Rule| listed.iter().any(|it| it.permission == rule.permission);
            let (kept, others): (_, Vec<_>) =
                body.required(direction).iter().cloned().partition(is_listed);
            let Some(first) = others.first() else { continue };
            let why = format!(
                "it requires `{}`, but cannot add to the {direction} of `{}` from under `within`",
                first.permission, owner.source.name
            );
            let field = format!("{}, confined", required_field(direction, &entry.source));
            items.push(Item::left(field, &entry.source, Status::Conflict, why));
            *body = Cow::Owned(body.as_ref().clone().requiring(direction, kept));
        }
    }
    items
}

fn untie(source: &Source, slot: &Slot) -> Plan<Edit> {
    let is_tie = |live: &LiveRule| {
        let ties = &slot.turn.ties;
        matches!(&live.permission().peer, Peer::Group(PeerGroup::Other { id, .. }) if ties.contains(id))
    };
    let item = |direction| {
        let (live, _) = live_rules(slot.group.as_ref()?, &slot.rules, direction);
        let mut item = untying(direction, source, &live, is_tie)?;
        if slot.has_members {
            item.verdict = Verdict::Leave(Status::Conflict, "it has come into use".into());
        }
        Some(item)
    };
    Plan {
        items: Direction::BOTH.into_iter().filter_map(item).collect(),
        ..Plan::matching([source])
    }
}
