//! Packs units into batches that Route 53 will take.

use std::{collections::HashMap, iter};

use itertools::{Itertools, chain};

use crate::{
    model::{Batch, Content, DnsName, RecordSet},
    plan::Unit,
};

const MAX_ELEMENTS: usize = 1000;
const MAX_CHARACTERS: usize = 32_000;

/// Units that hand names to one another. In one batch, those names never stop resolving.
pub type Group<'u> = Vec<&'u Unit>;

/// Route 53 takes an alias only once its target exists, so each comes after the units that it needs.
pub fn put_aliases_last(units: &mut [Unit]) {
    fn target(set: &RecordSet) -> Option<&DnsName> {
        match &set.content {
            Content::Alias(alias) => Some(&alias.target),
            Content::Values { .. } => None,
        }
    }
    let created = units.iter().flat_map(|unit| &unit.batch.creates);
    let targets: HashMap<_, _> =
        created.filter_map(|set| Some((set.name.clone(), target(set)?.clone()))).collect();
    units.sort_by_cached_key(|unit| {
        let first = unit.batch.creates.iter().find_map(target);
        iter::successors(first, |name| targets.get(*name)).take(targets.len()).count()
    });
}

/// Groups hand-overs. Within a group, units that create the least come first.
pub fn group(units: &[Unit]) -> Vec<Group<'_>> {
    let deletions = units.iter().enumerate().flat_map(|(index, unit)| {
        let names = unit.batch.deletes.iter().map(|set| &set.name).chain(&unit.vacated);
        names.map(move |name| (name, (index, unit)))
    });
    let deleters: HashMap<&DnsName, Vec<(usize, &Unit)>> = deletions.into_group_map();
    let mut labels = (0..units.len()).collect_vec();
    for (successor, unit) in units.iter().enumerate() {
        let givers = unit.batch.creates.iter().filter_map(|set| deleters.get(&set.name)).flatten();
        for (giver, _) in givers.filter(|(giver, other)| *giver != successor && unit.follows(other))
        {
            let (from, to) = (labels[successor], labels[*giver]);
            labels.iter_mut().filter(|label| **label == from).for_each(|label| *label = to);
        }
    }
    let ordered = labels
        .into_iter()
        .zip(units)
        .sorted_by_key(|(label, unit)| (*label, unit.batch.creates.len()));
    let groups = ordered.chunk_by(|(label, _)| *label);
    groups.into_iter().map(|(_, members)| members.map(|(_, unit)| unit).collect()).collect()
}

/// Each unit after those that it takes a name from. The second list has those that cannot be put
/// so, as some of them exchange names.
pub fn givers_first<'u>(group: &[&'u Unit]) -> (Vec<&'u Unit>, Vec<&'u Unit>) {
    sort_topologically(group, |giver, unit| unit.follows(giver))
}

/// As [`givers_first`], and then those that exchange names before those that only follow them.
pub fn followers_last<'u>(group: &[&'u Unit]) -> Vec<&'u Unit> {
    let (first, rest) = givers_first(group);
    let (last, circle) = sort_topologically(&rest, |follower, unit| follower.follows(unit));
    chain!(first, circle, last.into_iter().rev()).collect()
}

/// The second list has the units that are in a cycle, or come after one.
fn sort_topologically<'u>(
    units: &[&'u Unit],
    precedes: fn(&Unit, &Unit) -> bool,
) -> (Vec<&'u Unit>, Vec<&'u Unit>) {
    let precedes = |one: &Unit, other: &Unit| one.holder != other.holder && precedes(one, other);
    let count_ahead = |unit| units.iter().filter(|other| precedes(other, unit)).count();
    let mut waiting = units.iter().map(|&unit| (unit, count_ahead(unit))).collect_vec();
    let mut ordered = Vec::new();
    while let Some(index) = waiting.iter().position(|(_, ahead)| *ahead == 0) {
        let (next, _) = waiting.remove(index);
        for (unit, ahead) in &mut waiting {
            *ahead -= usize::from(precedes(next, unit));
        }
        ordered.push(next);
    }
    (ordered, waiting.into_iter().map(|(unit, _)| unit).collect())
}

/// Fills each batch in turn. Only a group that is too large for any batch is broken up.
pub fn pack(groups: Vec<Group<'_>>) -> Vec<Vec<Group<'_>>> {
    let fitting = groups.into_iter().flat_map(|group| match Size::of(&group).fits() {
        true => vec![group],
        false => singly(group),
    });
    let mut batches: Vec<(Size, Vec<Group<'_>>)> = Vec::new();
    for group in fitting {
        let size = Size::of(&group);
        match batches.last_mut() {
            Some((total, batch)) if total.plus(size).fits() => {
                *total = total.plus(size);
                batch.push(group);
            }
            _ => batches.push((size, vec![group])),
        }
    }
    batches.into_iter().map(|(_, batch)| batch).collect()
}

/// The two halves of a rejected batch, or `None` once it is a single unit.
pub fn halve<'u>(batch: &[Group<'u>]) -> Option<[Vec<Group<'u>>; 2]> {
    let mut first = match batch {
        [only] => singly(only.clone()),
        _ => batch.to_vec(),
    };
    let second = first.split_off(first.len() / 2);
    (!first.is_empty()).then_some([first, second])
}

pub fn join(batch: &[Group<'_>]) -> Batch {
    let units = || batch.iter().flatten();
    Batch {
        deletes: units().flat_map(|unit| unit.batch.deletes.clone()).collect(),
        creates: units().flat_map(|unit| unit.batch.creates.clone()).collect(),
    }
}

fn singly(group: Group<'_>) -> Vec<Group<'_>> {
    group.into_iter().map(|unit| vec![unit]).collect()
}

#[derive(Clone, Copy)]
struct Size {
    elements: usize,
    characters: usize,
}

impl Size {
    fn of(group: &[&Unit]) -> Self {
        let sets = || group.iter().flat_map(|unit| unit.batch.sets());
        Self {
            elements: sets().map(|set| set.values().len().max(1)).sum(),
            characters: sets().flat_map(|set| set.values()).map(String::len).sum(),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            elements: self.elements + other.elements,
            characters: self.characters + other.characters,
        }
    }

    fn fits(self) -> bool {
        self.elements <= MAX_ELEMENTS && self.characters <= MAX_CHARACTERS
    }
}
