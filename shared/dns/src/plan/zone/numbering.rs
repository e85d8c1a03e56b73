//! Gives each instance that has no slot the lowest free one, once others have let go of theirs.
//!
//! A slot is free if no claim lists it and no record is in its way. So a holder keeps one that was
//! deleted by hand, and someone else's record costs only its own number.

use std::collections::{BTreeSet, HashMap};

use driftless_reconcile::{FollowUp, Mode, Status};
use itertools::Itertools;

use super::ownership::Arbiter;
use crate::{
    model::{DnsName, LAST_SLOT, RecordSet, RecordType, Series, SetKey},
    plan::{holder::Want, part, party::Party, slots::SlotWant},
};

/// By answer, the names of the records that no claim lists.
type Unclaimed = HashMap<String, Vec<DnsName>>;

/// How far one entry has looked through one series.
#[derive(Default)]
struct Search {
    passed: u32,
    /// The first name that it passed for a record which is not an instance's of ours.
    obstructed: Option<DnsName>,
}

impl<'a> Arbiter<'a, '_> {
    /// `parties` come oldest first. One that cannot be written, or cannot answer, takes no slot from
    /// one that can.
    pub(super) fn number(&mut self, parties: &mut [Party<'a>], mode: Mode) {
        let now = self.inputs.now;
        let takers = parties.iter_mut().filter(|party| !party.slots.is_empty());
        let takers = takers.sorted_by_cached_key(|it| (it.may_be_snoozed(now), !it.is_running()));
        let mut unclaimed = None;
        // Nothing is freed meanwhile, so each search goes on from where the last one ended.
        let mut searches: HashMap<(&str, Series), Search> = HashMap::new();
        for party in takers {
            for wanted in party.slots.extract_if(.., |it| it.source.mode == mode).collect_vec() {
                let unclaimed = unclaimed.get_or_insert_with(|| self.unclaimed());
                let search =
                    searches.entry((&wanted.source.name, wanted.series.clone())).or_default();
                let slot = (party.new_slots.get(&wanted.series).copied())
                    .or_else(|| slot_pointing_to(&wanted, unclaimed))
                    .or_else(|| self.lowest_free(party, &wanted, search));
                match slot {
                    Some(slot) => {
                        party.new_slots.insert(wanted.series.clone(), slot);
                        wanted.at(slot).for_each(|want| self.take(party, want));
                    }
                    None => self.wait(party, &wanted, search),
                }
            }
        }
    }

    /// For `adopt`: each instance wants the slot that points to it already. A slot that points
    /// elsewhere may be someone's live host, so it is taken only if `adopt` is given its name.
    pub(super) fn number_for_adoption(&mut self, parties: &mut [Party<'a>]) {
        let unclaimed = self.unclaimed();
        let chosen = self.inputs.rules.adopt.iter().flat_map(|it| it.names.iter().flatten());
        let mut spare: BTreeSet<_> = chosen.cloned().collect();
        spare.retain(|name| unclaimed.values().flatten().contains(name));
        let mut wishes = Vec::new();
        for (index, party) in parties.iter_mut().enumerate() {
            let slots = std::mem::take(&mut party.slots).into_iter();
            wishes.extend(slots.map(|it| (slot_pointing_to(&it, &unclaimed), index, it)));
        }
        for (own, index, wanted) in wishes.into_iter().sorted_by_key(|(own, ..)| own.is_none()) {
            if let Some(slot) = own.or_else(|| lowest_of(&wanted, spare.iter())) {
                spare.remove(&wanted.series.name(slot));
                wanted.at(slot).for_each(|want| parties[index].want(want));
            }
        }
    }

    fn unclaimed(&self) -> Unclaimed {
        let is_unclaimed = |set: &&RecordSet| {
            (set.kind.is_address() || set.kind == RecordType::Cname)
                && self.view.listing(&set.key()).next().is_none()
        };
        let sets = self.view.sets().filter(is_unclaimed);
        sets.map(|set| (set.fingerprint(), set.name.clone())).into_group_map()
    }

    fn lowest_free(
        &mut self,
        party: &Party<'_>,
        wanted: &SlotWant<'a>,
        search: &mut Search,
    ) -> Option<u32> {
        while search.passed < wanted.entry.max_slots.unwrap_or(LAST_SLOT) {
            search.passed += 1;
            let name = wanted.series.name(search.passed);
            let mut sets = wanted.at(search.passed).map(|want| want.set);
            if self.is_claimed_by_another(party, &name) {
                continue;
            }
            if !sets.any(|set| self.is_obstructed(party, &set)) {
                return Some(search.passed);
            }
            // There may be many such, and one may point to this very instance.
            self.need_whole_zone();
            search.obstructed.get_or_insert(name);
        }
        None
    }

    fn is_obstructed(&self, party: &Party<'_>, set: &RecordSet) -> bool {
        let is_in_the_way = |live| self.blocks(party, live, set) || live.kind == RecordType::Ns;
        self.reserved_by(party, set).is_some() || self.at(&set.name).iter().any(is_in_the_way)
    }

    fn is_claimed_by_another(&self, party: &Party<'_>, name: &DnsName) -> bool {
        [RecordType::A, RecordType::Aaaa, RecordType::Cname].into_iter().any(|kind| {
            let key = SetKey { name: name.clone(), kind, set_id: None };
            self.other_claim(party, &key, None).is_some()
        })
    }

    fn take(&mut self, party: &mut Party<'a>, want: Want<'a>) {
        if !self.view.knows(&want.set.name) {
            self.draft.needs.seek(&self.zone.id, want.set.name.clone());
        }
        if !party.wants.contains_key(&want.set.key()) {
            party.want(want.clone());
            self.acquire(party, &want);
        }
    }

    fn wait(&mut self, party: &Party<'_>, wanted: &SlotWant<'_>, search: &Search) {
        let SlotWant { series, source, .. } = wanted;
        let full = format!("{series} has no free slot up to {}", search.passed);
        let (status, why) = match &search.obstructed {
            None => (Status::Pending, format!("{full}; it gets the next that is freed")),
            Some(name) => {
                let advice = format!("if that is stale, `driftless adopt {name}` takes it over");
                (Status::Conflict, format!("{full}, and {name} is someone else's; {advice}"))
            }
        };
        self.draft.note(self.inputs, &party.resource, &source.name, (status, part(series)), why);
        self.draft.outcome.follow_up(&party.resource, FollowUp::Later);
        self.draft.full.insert((self.zone.id.clone(), series.clone()));
    }
}

/// People know the instance by that name, so it gets no other. It is a conflict until it is adopted.
fn slot_pointing_to(wanted: &SlotWant<'_>, unclaimed: &Unclaimed) -> Option<u32> {
    lowest_of(wanted, wanted.at(1).filter_map(|it| unclaimed.get(&it.set.fingerprint())).flatten())
}

fn lowest_of<'n>(wanted: &SlotWant<'_>, names: impl Iterator<Item = &'n DnsName>) -> Option<u32> {
    let slots = names.filter_map(|name| wanted.series.slot_of(name));
    slots.min().filter(|slot| wanted.entry.max_slots.is_none_or(|last| *slot <= last))
}
