//! Orders that write each differing number once, and touch no other.

use std::collections::{BTreeMap, HashSet};

use fixedbitset::FixedBitSet;

use super::{Judge, Rule, Step, judge::Resolved, step::lengths};
use crate::{acl::rule::Action, packets::PacketSet};

/// Lists judged before the search gives up. Without backtracking, 80 steps take at most 3,240.
const BUDGET: usize = 5000;

/// Searches depth first, since a step that is safe now can leave no safe step after it.
pub fn search(
    judge: &Judge<'_>,
    live: &[Rule],
    desired: &[Rule],
    quota: usize,
) -> Option<Vec<Step>> {
    let slots = Slots::new(judge, live, desired)?;
    let done = FixedBitSet::with_capacity(slots.steps.len());
    let mut search = Search { slots: &slots, live, quota, seen: HashSet::new(), budget: BUDGET };
    let mut order = search.finish(&done, &slots.unsettled(&done), lengths(live))?;
    order.reverse();
    Some(order)
}

/// Takes safe steps while there are any, whatever the quota. Gives them and the list they reach.
pub fn advance(
    judge: &Judge<'_>,
    live: &[Rule],
    desired: &[Rule],
) -> Option<(Vec<Step>, Vec<Rule>)> {
    let slots = Slots::new(judge, live, desired)?;
    let mut done = FixedBitSet::with_capacity(slots.steps.len());
    let (mut taken, mut rules, mut unsettled) = (Vec::new(), live.to_vec(), slots.unsettled(&done));
    let mut budget = 0..BUDGET;
    while let Some((index, next)) = done.zeroes().zip(&mut budget).find_map(|(index, _)| {
        let mut then_done = done.clone();
        then_done.insert(index);
        let next = slots.unsettled(&then_done);
        next.is_subset(&unsettled).then_some((index, next))
    }) {
        let step = *slots.steps.get(index)?;
        done.insert(index);
        taken.push(step);
        (rules, unsettled) = (step.after(&rules)?, next);
    }
    Some((taken, rules))
}

/// Deletes come first, as they make room. Descending deletes and ascending creates are the most
/// often safe.
///
/// Two more preferences choose among safe orders, for a run that dies halfway. An allow shrinks once
/// its other pieces are there, or they would be lost for good. A deny behind it comes later still,
/// or the next run would take that deny for a team's, and spare nothing from it.
fn by_preference(live: &[Rule], desired: &[Rule]) -> Vec<Step> {
    let shrinks = |new: &Rule| {
        live.iter().find(|old| old.number == new.number).is_some_and(|old| {
            old.action == Action::Allow
                && old.traffic.intersection(&new.traffic) == Some(new.traffic)
        })
    };
    let mut steps = Step::between(live, desired);
    let first_to_shrink = steps.iter().filter_map(|step| match step {
        Step::Replace(rule) if shrinks(rule) => Some(rule.number),
        _ => None,
    });
    let first_to_shrink = first_to_shrink.min().unwrap_or(u16::MAX);
    steps.sort_by_cached_key(|step| match *step {
        Step::Delete(number) => (0, u16::MAX - number),
        Step::Replace(rule) if shrinks(&rule) => (3, rule.number),
        Step::Replace(rule) => (1, rule.number),
        Step::Create(rule) if rule.action == Action::Deny && rule.number > first_to_shrink => {
            (4, rule.number)
        }
        Step::Create(rule) => (2, rule.number),
    });
    steps
}

/// Both lists by number, so that the list after any set of steps is judged without being built.
struct Slots<'a> {
    judge: &'a Judge<'a>,
    steps: Vec<Step>,
    slots: Vec<Slot<'a>>,
}

#[derive(Default)]
struct Slot<'a> {
    live: Option<Resolved<'a>>,
    desired: Option<Resolved<'a>>,
    /// The position of the step that writes this number.
    step: Option<usize>,
}

impl<'a> Slots<'a> {
    fn new(judge: &'a Judge<'a>, live: &[Rule], desired: &[Rule]) -> Option<Self> {
        let steps = by_preference(live, desired);
        let mut slots: BTreeMap<u16, Slot<'a>> = BTreeMap::new();
        for (rule, resolved) in live.iter().zip(judge.resolve(live)?) {
            slots.entry(rule.number).or_default().live = Some(resolved);
        }
        for (rule, resolved) in desired.iter().zip(judge.resolve(desired)?) {
            slots.entry(rule.number).or_default().desired = Some(resolved);
        }
        for (index, step) in steps.iter().enumerate() {
            slots.entry(step.number()).or_default().step = Some(index);
        }
        Some(Self { judge, steps, slots: slots.into_values().collect() })
    }

    fn unsettled(&self, done: &FixedBitSet) -> PacketSet {
        self.judge.unsettled_by(self.slots.iter().filter_map(|slot| match slot.step {
            Some(step) if done.contains(step) => slot.desired,
            _ => slot.live,
        }))
    }
}

struct Search<'a> {
    slots: &'a Slots<'a>,
    live: &'a [Rule],
    quota: usize,
    /// The list depends on which steps are done, not on their order, so each set is tried once.
    seen: HashSet<FixedBitSet>,
    budget: usize,
}

impl Search<'_> {
    /// The steps that are not `done`, last first. The list has `lengths` by now.
    fn finish(
        &mut self,
        done: &FixedBitSet,
        unsettled: &PacketSet,
        lengths: [usize; 2],
    ) -> Option<Vec<Step>> {
        if done.is_full() {
            return Some(Vec::new());
        }
        for index in done.zeroes() {
            let step = *self.slots.steps.get(index)?;
            let Some(then_lengths) = self.lengths_after(step, lengths) else { continue };
            let mut then_done = done.clone();
            then_done.insert(index);
            if self.seen.contains(&then_done) {
                continue;
            }
            self.budget = self.budget.checked_sub(1)?;
            let next = self.slots.unsettled(&then_done);
            if !next.is_subset(unsettled) {
                continue;
            }
            if let Some(mut order) = self.finish(&then_done, &next, then_lengths) {
                order.push(step);
                return Some(order);
            }
            self.seen.insert(then_done);
        }
        None
    }

    /// `None` if the quota has no room for it. Each number is written once, so `live` has its rule.
    fn lengths_after(&self, step: Step, before: [usize; 2]) -> Option<[usize; 2]> {
        let mut after = before;
        let old = self.live.binary_search_by_key(&step.number(), |rule| rule.number).ok();
        if let Some(old) = old.and_then(|index| self.live.get(index)) {
            after[usize::from(old.is_ipv6())] -= 1;
        }
        if let Step::Create(new) | Step::Replace(new) = step {
            after[usize::from(new.is_ipv6())] += 1;
        }
        before
            .iter()
            .zip(after)
            .all(|(before, after)| after <= self.quota.max(*before))
            .then_some(after)
    }
}
