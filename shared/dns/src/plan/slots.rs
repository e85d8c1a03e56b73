//! What an instance wants of a series of names, and the slot that it has in one already.
//!
//! Claims are the only record of slots. `zone::numbering` gives out the free ones.

use std::collections::BTreeMap;

use driftless_reconcile::Source;

use super::{
    ZoneView,
    holder::{Holder, Want},
};
use crate::{
    HostEntry,
    model::{Claim, DnsName, RecordSet, RecordType, Series, Zone},
};

/// Records that should exist, at one name of a series.
#[derive(Debug, Clone)]
pub struct SlotWant<'a> {
    pub zone: &'a Zone,
    pub source: &'a Source,
    pub entry: &'a HostEntry,
    pub series: Series,
    pub answers: Vec<(RecordType, String)>,
    /// It wants them only if it is in service, which a failed read keeps from us for now.
    pub is_in_doubt: bool,
}

impl<'a> SlotWant<'a> {
    pub fn at(&self, slot: u32) -> impl Iterator<Item = Want<'a>> {
        let name = self.series.name(slot);
        self.answers.iter().map(move |(kind, value)| {
            let set =
                RecordSet::simple(name.clone(), kind.clone(), self.entry.ttl, vec![value.clone()]);
            Want::of_host(self.zone, self.source, self.entry, set)
        })
    }

    /// The slot that the claim called `claim_name` has in the series.
    pub fn held(&self, view: &ZoneView, claim_name: &DnsName) -> Option<u32> {
        let claim: &Claim = view.claims().get(claim_name)?.as_ref()?;
        let own = claim.lines.iter().filter(|(key, line)| {
            let answer = view.get(key).map(RecordSet::fingerprint).filter(|it| *it != line.data);
            // Two claims list it, and it is as the other one wrote it.
            !view.listing(key).any(|(_, other)| Some(&other.data) == answer.as_ref())
        });
        // Another entry may give the instance a name that only happens to be in the series.
        let ranked = own.filter_map(|(key, line)| {
            Some((line.entry != self.source.name, self.series.slot_of(&key.name)?))
        });
        ranked.min().map(|(_, slot)| slot)
    }
}

impl<'a> Holder<'a> {
    /// Turns what it wants of each series where it has a slot into ordinary wants, whatever
    /// `max_slots` now says. What is left in `slots` has no number yet.
    pub fn keep_slots(&mut self, zone: &Zone, view: &ZoneView, claim_name: &DnsName) {
        self.slots.retain(|wanted| {
            let held = (wanted.zone.id == zone.id).then(|| wanted.held(view, claim_name)).flatten();
            self.wants
                .extend(held.filter(|_| !wanted.is_in_doubt).iter().flat_map(|it| wanted.at(*it)));
            held.is_none()
        });
    }

    pub fn slots_in(&self, zone: &Zone) -> impl Iterator<Item = &SlotWant<'a>> {
        self.slots.iter().filter(|wanted| wanted.zone.id == zone.id)
    }
}

/// The bounded series in `zone` that an instance may be waiting for, each with one such instance.
pub fn awaited_in_doubt<'h>(
    zone: &Zone,
    holders: impl Iterator<Item = &'h Holder<'h>>,
) -> BTreeMap<Series, String> {
    let mut awaited = BTreeMap::new();
    for holder in holders {
        let doubtful =
            holder.slots_in(zone).filter(|it| it.is_in_doubt && it.entry.max_slots.is_some());
        let id = holder.instance.map(|instance| instance.id.as_str()).unwrap_or_default();
        awaited.extend(doubtful.map(|it| (it.series.clone(), id.to_owned())));
    }
    awaited
}
