//! Gives each instance that has no slot the lowest free one, once others have let go of theirs.
//!
//! A slot is free if no claim lists it and no record is in its way. So a holder keeps one that was
//! deleted by hand, and someone else's record costs only its own number.

use std::collections::HashMap;

use driftless_reconcile::{FollowUp, Mode, Status};
use itertools::Itertools;

use super::ownership::Arbiter;
use crate::{
    model::{DnsName, LAST_SLOT, RecordSet, RecordType, Series, SetKey},
    plan::{holder::Want, part, party::Party, slots::SlotWant},
};

/// By answer, the names of the records that no claim lists.
type Unclaimed = HashMap<String, Vec<DnsName>>;

impl<'a> Arbiter<'a, '_> {
    /// `parties` come oldest first.
    pub(super) fn number(&mut self, parties: &mut [Party<'a>], mode: Mode) {
        let mut unclaimed = None;
        // Where each search goes on from. Nothing is freed meanwhile.
        let mut next: HashMap<(&str, Series), u32> = HashMap::new();
        for party in parties {
            // Two entries with one series give an instance one slot.
            let mut given: HashMap<Series, u32> = HashMap::new();
            let due = party.slots.extract_if(.., |it| it.source.mode == mode).collect_vec();
            for wanted in due {
                let unclaimed = unclaimed.get_or_insert_with(|| self.unclaimed());
                let from = next.entry((&wanted.source.name, wanted.series.clone())).or_insert(1);
                let slot = (given.get(&wanted.series).copied())
                    .or_else(|| slot_pointing_to(&wanted, unclaimed))
                    .or_else(|| self.lowest_free(party, &wanted, from));
                match slot {
                    Some(slot) => {
                        given.insert(wanted.series.clone(), slot);
                        wanted.at(slot).for_each(|want| self.take(party, want));
                    }
                    None => self.wait(party, &wanted),
                }
            }
        }
    }

    /// For `adopt`: each instance wants the slot that points to it already, or else one that is stale.
    pub(super) fn number_for_adoption(&mut self, parties: &mut [Party<'a>]) {
        let unclaimed = self.unclaimed();
        let mut names = unclaimed.values().flatten().unique().collect_vec();
        let mut rest = Vec::new();
        for (index, party) in parties.iter_mut().enumerate() {
            for wanted in std::mem::take(&mut party.slots) {
                match slot_pointing_to(&wanted, &unclaimed) {
                    Some(slot) => {
                        names.retain(|name| **name != wanted.series.name(slot));
                        wanted.at(slot).for_each(|want| party.want(want));
                    }
                    None => rest.push((index, wanted)),
                }
            }
        }
        let chosen = self.inputs.rules.adopt.as_ref().and_then(|it| it.names.as_ref());
        names.retain(|name| chosen.is_none_or(|chosen| chosen.contains(*name)));
        for (index, wanted) in rest {
            if let Some(slot) = lowest_of(&wanted, names.iter().copied()) {
                names.retain(|name| **name != wanted.series.name(slot));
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
        from: &mut u32,
    ) -> Option<u32> {
        let last = wanted.entry.max_slots.unwrap_or(LAST_SLOT);
        let found =
            (*from..=last).find(|slot| wanted.at(*slot).all(|it| self.is_free(party, &it.set)));
        *from = found.unwrap_or(last) + 1;
        found
    }

    fn is_free(&mut self, party: &Party<'_>, set: &RecordSet) -> bool {
        if self.is_claimed_by_another(party, &set.name) || self.reserved_by(party, set).is_some() {
            return false;
        }
        let is_in_the_way = |live| self.blocks(party, live, set) || live.kind == RecordType::Ns;
        let is_free = !self.at(&set.name).iter().any(is_in_the_way);
        if !is_free {
            // There may be many such, and one may point to this very instance.
            self.need_whole_zone();
        }
        is_free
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
            party.takes_a_slot = true;
            party.want(want.clone());
            self.acquire(party, &want);
        }
    }

    fn wait(&mut self, party: &Party<'_>, wanted: &SlotWant<'_>) {
        let SlotWant { series, source, entry, .. } = wanted;
        let last = entry.max_slots.unwrap_or(LAST_SLOT);
        let why = format!("{series} has no free slot up to {last}; it gets the next that is freed");
        let code = (Status::Pending, part(series));
        self.draft.note(self.inputs, &party.resource, &source.name, code, why);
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
