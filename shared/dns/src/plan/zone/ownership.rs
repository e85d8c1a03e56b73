//! Who gets which name.
//!
//! | Claimed | Wanted | The live record        | Result                                       |
//! |---------|--------|------------------------|----------------------------------------------|
//! | yes     | no     | as we wrote it         | delete it                                    |
//! | yes     | no     | edited by hand         | leave it, report it, drop it from the claim  |
//! | yes     | yes    | missing, or different  | repair it, unless it is now someone else's   |
//! | no      | yes    | none in the way        | create it                                    |
//! | no      | yes    | one in the way         | conflict; `adopt` takes an unowned one over  |
//!
//! Everyone lets go before anyone takes, so a name passes to its successor in one plan. Holders repair
//! before newcomers take, so a holder keeps a name that was deleted by hand.

use std::collections::{HashMap, HashSet};

use driftless_reconcile::{Finding, Kind, Mode, Source, Status};
use itertools::Itertools;

use crate::{
    model::{ClaimId, DnsName, Line, RecordSet, RecordType, Registry, Routing, SetKey, Zone},
    plan::part,
    plan::{Draft, Inputs, ZoneNeeds, ZoneView, holder::Want, markers::Markers, party::Party},
};

/// Route 53's limit on the sets of one name and type.
const MAX_MEMBERS: usize = 100;

/// Applies the table above to a working copy of the zone.
pub struct Arbiter<'a, 'd> {
    pub(super) inputs: Inputs<'a>,
    pub(super) zone: &'a Zone,
    pub(super) view: &'d ZoneView,
    pub(super) draft: &'d mut Draft,
    markers: Markers<'d>,
    /// The names that `dns_records` speaks for: each with its type, entry, and whether it is a ban.
    reserved: HashMap<DnsName, Vec<(&'a RecordType, &'a str, bool)>>,
    edited: HashMap<DnsName, Vec<RecordSet>>,
    /// Pairs of a claim and a record that it no longer lists.
    released: HashSet<(DnsName, SetKey)>,
    /// Records that this plan creates, and the claim that will list each.
    taken: HashMap<SetKey, DnsName>,
}

impl<'a, 'd> Arbiter<'a, 'd> {
    pub fn new(
        inputs: Inputs<'a>,
        zone: &'a Zone,
        view: &'d ZoneView,
        draft: &'d mut Draft,
    ) -> Self {
        let reserved = inputs.rules.entries.fixed().iter().filter_map(|entry| {
            let (_, name) =
                inputs.place_of(&entry.body).ok().filter(|(place, _)| place.id == zone.id)?;
            Some((name, (&entry.body.kind, entry.source.name.as_str(), entry.body.is_absent())))
        });
        Self {
            inputs,
            zone,
            view,
            draft,
            markers: Markers::new(view),
            reserved: reserved.into_group_map(),
            edited: HashMap::new(),
            released: HashSet::new(),
            taken: HashMap::new(),
        }
    }

    /// Plans the changes of the entries that are in `mode`.
    pub fn settle(&mut self, parties: &mut [Party<'a>], mode: Mode) {
        if let Some(adoption) = &self.inputs.rules.adopt {
            self.number_for_adoption(parties);
            return self.adopt(adoption, parties, mode);
        }
        for party in parties.iter_mut() {
            self.enforce_bans(party, mode);
            self.release_unwanted(party, mode);
        }
        let wants = |party: &Party<'a>, are_claimed: bool| {
            let wants = party.wants.iter().filter(|(key, want)| {
                want.source.mode == mode && party.claim.lines.contains_key(key) == are_claimed
            });
            wants.map(|(_, want)| want.clone()).collect_vec()
        };
        for party in parties.iter_mut() {
            wants(party, true).iter().for_each(|want| self.maintain(party, want));
        }
        for party in parties.iter_mut() {
            wants(party, false).iter().for_each(|want| self.acquire(party, want));
        }
        self.number(parties, mode);
    }

    fn enforce_bans(&mut self, party: &mut Party<'a>, mode: Mode) {
        let ban = party.bans.iter().max_by_key(|ban| ban.source.mode);
        let Some(ban) = ban.filter(|ban| ban.source.mode == mode).cloned() else { return };
        for set in
            self.at(&ban.name).iter().filter(|set| set.kind == ban.kind).cloned().collect_vec()
        {
            if let Some(other) = self.other_claim(party, &set.key(), None) {
                self.contest(party, ban.source, &set, &other);
            } else if matches!(set.routing, Routing::Other(_)) {
                let why =
                    format!("{} has a routing policy that Driftless does not handle", set.key());
                self.note(party, ban.source, &set.key(), Status::Held, why);
            } else {
                party.reverts = true;
                self.write(party, ban.source, Some(&set), None);
            }
        }
    }

    fn release_unwanted(&mut self, party: &mut Party<'a>, mode: Mode) {
        let is_unwanted =
            |key: &SetKey| !party.wants.contains_key(key) && !party.untouchable.contains(key);
        let lines = party.claim.lines.iter().filter(|(key, _)| is_unwanted(key));
        for (key, line) in lines.map(|(key, line)| (key.clone(), line.clone())).collect_vec() {
            let ban =
                party.bans.iter().max_by_key(|ban| ban.source.mode).map(|ban| ban.source.clone());
            let source = ban.unwrap_or_else(|| self.inputs.source_of(&party.id, &line.entry));
            // An entry that is being tried out in report mode must not cost its predecessor's name.
            let is_on_trial =
                |want: &Want<'_>| want.set.name == key.name && want.source.mode == Mode::Report;
            let due_in =
                if party.wants.values().any(is_on_trial) { Mode::Report } else { source.mode };
            if due_in != mode {
                continue;
            }
            match self.live(&key) {
                Some(set) if self.other_claim(party, &key, Some(&set)).is_some() => {}
                Some(set) if is_as_written(&set, &line) => {
                    self.write(party, &source, Some(&set), None);
                    continue;
                }
                Some(set) => {
                    self.need_whole_zone();
                    let why = format!(
                        "{key} was changed by hand to {set}, so it is left in place, and is now yours to delete"
                    );
                    self.note(party, &source, &key, Status::Conflict, why);
                }
                // The name may have been read just before the batch that made this claim.
                None => {
                    self.need_whole_zone();
                    party.vacated.push(key.name.clone());
                    party.fleet_changes += usize::from(party.absence_from(&source.name).is_some());
                }
            }
            self.disclaim(party, &source, &key);
        }
    }

    fn maintain(&mut self, party: &mut Party<'a>, want: &Want<'a>) {
        let (key, source) = (want.set.key(), want.source);
        let (Some(live), Some(line)) = (self.live(&key), party.claim.lines.get(&key).cloned())
        else {
            self.acquire(party, want);
            party.reverts |= party.won.contains(&key);
            return;
        };
        if self.is_delegated(party, want) {
            return;
        }
        if !is_as_written(&live, &line) {
            self.need_whole_zone();
            if self.other_claim(party, &key, Some(&live)).is_some() {
                return self.disclaim(party, source, &key);
            }
            if let Some(other) = self.other_claim(party, &key, None) {
                return self.contest(party, source, &live, &other);
            }
            if let Some(why) = self.foreign_reason(&live) {
                return self.note(party, source, &key, Status::Conflict, why);
            }
        }
        if !live.means_the_same_as(&want.set) {
            party.reverts |= line.data == want.set.fingerprint();
            self.write(party, source, Some(&live), Some(&want.set));
        } else if line.entry != source.name || line.data != live.fingerprint() {
            party.claim_change(source, &key, Some(&line.entry), Some(&source.name));
            self.claim(party, source, &live);
        }
        party.won.push(key);
    }

    pub(super) fn acquire(&mut self, party: &mut Party<'a>, want: &Want<'a>) {
        let Want { set, source, .. } = want;
        if self.is_delegated(party, want) {
            return;
        }
        if let Some(entry) = self.reserved_by(party, set) {
            let why = format!("{} is declared by the dns_records entry `{entry}`", set.name);
            return self.note(party, source, &set.key(), Status::Conflict, why);
        }
        let in_the_way = self.at(&set.name).iter().filter(|live| self.blocks(party, live, set));
        let in_the_way = in_the_way.cloned().collect_vec();
        for live in &in_the_way {
            self.need_whole_zone();
            if let Some(other) = self.other_claim(party, &live.key(), None) {
                return self.contest(party, source, live, &other);
            }
            if let Some(why) = self.refusal_to_replace(party, live, set) {
                return self.note(party, source, &live.key(), Status::Conflict, why);
            }
        }
        let members = self.at(&set.name).iter().filter(|live| live.kind == set.kind);
        if members.count() >= MAX_MEMBERS {
            let why =
                format!("{} already has Route 53's limit of {MAX_MEMBERS} members", set.key());
            return self.note(party, source, &set.key(), Status::Held, why);
        }
        let (same, others): (Vec<_>, Vec<_>) =
            in_the_way.iter().partition(|live| live.has_key(&set.key()));
        for live in others.into_iter().filter(|live| live.excludes(set)) {
            self.write(party, source, Some(live), None);
        }
        match same.first() {
            Some(live) if live.means_the_same_as(set) => {
                party.claim_change(source, &set.key(), None, Some(&source.name));
                // Rewriting it makes the batch fail if it has changed since it was read.
                party.batch.deletes.push((*live).clone());
                party.batch.creates.push((*live).clone());
                self.claim(party, source, live);
            }
            live => self.write(party, source, live.copied(), Some(set)),
        }
        party.won.push(set.key());
    }

    /// Beyond what Route 53 forbids, an instance may not add an address to someone else's name.
    pub(super) fn blocks(&self, party: &Party<'_>, live: &RecordSet, wanted: &RecordSet) -> bool {
        let prefix = self.inputs.registry.set_id_prefix();
        let is_our_member =
            |set: &RecordSet| set.set_id().is_some_and(|id| id.starts_with(&prefix));
        let splits_a_name = matches!(party.id, ClaimId::Instance(_))
            && live.kind.is_address()
            && wanted.kind.is_address()
            && !party.claim.lines.contains_key(&live.key())
            && !(is_our_member(live) && is_our_member(wanted));
        live.excludes(wanted) || splits_a_name
    }

    /// Reports a name that resolvers would look for elsewhere. A seek shows only a delegation of
    /// the name itself, so one further up waits for the sweep.
    fn is_delegated(&mut self, party: &Party<'_>, want: &Want<'_>) -> bool {
        let cut = delegation(self.zone, self.view, &want.set.name);
        cut.inspect(|cut| {
            let why = format!("{cut} is delegated, so nobody would see {}", want.set.key());
            self.note(party, want.source, &want.set.key(), Status::Conflict, why);
        })
        .is_some()
    }

    /// Why `live`, which no other claim lists, stays in the way of `wanted`.
    fn refusal_to_replace(
        &self,
        party: &Party<'_>,
        live: &RecordSet,
        wanted: &RecordSet,
    ) -> Option<String> {
        let key = live.key();
        if party.claim.lines.contains_key(&key) {
            return Some(format!("{} cannot exist beside its own {key}", wanted.key()));
        }
        if live.kind != wanted.kind && !live.kind.is_address() {
            return Some(format!("{} cannot exist beside {key}", wanted.key()));
        }
        let is_wanted = party.wants.keys().any(|own| own.name == key.name && own.kind == key.kind);
        if !is_wanted && !live.excludes(wanted) {
            return Some(format!(
                "{key} would lead elsewhere; delete it, or add its type to the entry"
            ));
        }
        let advice = || {
            format!("{key} exists and is not ours; `driftless adopt {}` takes it over", key.name)
        };
        self.foreign_reason(live).or_else(|| self.inputs.rules.adopt.is_none().then(advice))
    }

    /// Why `live` can never be ours.
    fn foreign_reason(&self, live: &RecordSet) -> Option<String> {
        if matches!(live.routing, Routing::Other(_)) {
            return Some(format!(
                "{} has a routing policy that Driftless does not handle",
                live.key()
            ));
        }
        let (tool, marker) = self.markers.owner_of(live)?;
        Some(format!("{} belongs to {tool}, by the marker {marker}", live.key()))
    }

    pub(super) fn reserved_by(&self, party: &Party<'_>, set: &RecordSet) -> Option<&'a str> {
        let ClaimId::Instance(_) = party.id else { return None };
        let clashes = |kind: &RecordType| {
            (kind.is_address() && set.kind.is_address()) || set.kind == RecordType::Cname
        };
        let mut declared = self.reserved.get(&set.name)?.iter();
        let found =
            declared.find(|(kind, _, is_ban)| **kind == set.kind || (!is_ban && clashes(kind)));
        found.map(|(_, entry, _)| *entry)
    }

    /// Reports that the claim `other` holds `live`. Its instance may have ended, so it is looked at.
    fn contest(&mut self, party: &Party<'_>, source: &Source, live: &RecordSet, other: &DnsName) {
        let holder = match self.inputs.registry.identify(other, &self.zone.name) {
            Some(ClaimId::Instance(id)) => {
                if self.inputs.rules.entries.hosts.is_managed()
                    && !self.inputs.survey.subjects.contains_key(&id)
                {
                    self.draft.needs.subjects.insert(id.clone());
                }
                id.to_string()
            }
            Some(ClaimId::Fixed(_)) => "a dns_records entry".into(),
            None => format!(
                "the claim {}",
                Registry::labels_of(other, &self.zone.name).unwrap_or_default()
            ),
        };
        self.note(
            party,
            source,
            &live.key(),
            Status::Conflict,
            format!("{} is held by {holder}", live.key()),
        );
    }

    /// Another claim that lists `key`, and, if `as_written` is given, says that it wrote that.
    pub(super) fn other_claim(
        &self,
        party: &Party<'_>,
        key: &SetKey,
        as_written: Option<&RecordSet>,
    ) -> Option<DnsName> {
        let stored = self.view.listing(key).filter(|(claim, line)| {
            !self.released.contains(&((*claim).clone(), key.clone()))
                && as_written.is_none_or(|set| is_as_written(set, line))
        });
        let mut claims = self.taken.get(key).into_iter().chain(stored.map(|(claim, _)| claim));
        claims.find(|claim| **claim != party.claim_name).cloned()
    }

    fn write(
        &mut self,
        party: &mut Party<'a>,
        source: &Source,
        old: Option<&RecordSet>,
        new: Option<&RecordSet>,
    ) {
        let Some(key) = old.or(new).map(RecordSet::key) else { return };
        let health_check = old.and_then(|old| old.health_check.clone());
        let new = new.map(|new| RecordSet { health_check, ..new.clone() });
        let new = new.as_ref();
        let sets =
            self.edited.entry(key.name.clone()).or_insert_with(|| self.view.at(&key.name).to_vec());
        sets.retain(|set| !set.has_key(&key));
        sets.extend(new.cloned());
        party.record_change(self.zone, source, old, new);
        match new {
            Some(set) => self.claim(party, source, set),
            None => self.release(party, &key),
        }
    }

    fn claim(&mut self, party: &mut Party<'a>, source: &Source, set: &RecordSet) {
        let line =
            Line { written: self.inputs.now, entry: source.name.clone(), data: set.fingerprint() };
        party.claim.lines.insert(set.key(), line);
        self.taken.insert(set.key(), party.claim_name.clone());
    }

    /// Stops claiming a record, and leaves it as it is.
    fn disclaim(&mut self, party: &mut Party<'a>, source: &Source, key: &SetKey) {
        let entry = party.claim.lines.get(key).map(|line| line.entry.clone());
        party.claim_change(source, key, entry.as_deref(), None);
        self.release(party, key);
    }

    fn release(&mut self, party: &mut Party<'a>, key: &SetKey) {
        party.claim.lines.remove(key);
        self.released.insert((party.claim_name.clone(), key.clone()));
    }

    pub(super) fn at(&self, name: &DnsName) -> &[RecordSet] {
        self.edited.get(name).map_or_else(|| self.view.at(name), Vec::as_slice)
    }

    fn live(&self, key: &SetKey) -> Option<RecordSet> {
        self.at(&key.name).iter().find(|set| set.has_key(key)).cloned()
    }

    /// Only the whole zone can show that no other claim lists a record.
    pub(super) fn need_whole_zone(&mut self) {
        if !self.view.is_whole {
            self.draft.needs.zones.insert(self.zone.id.clone(), ZoneNeeds::Whole);
        }
    }

    pub(super) fn note(
        &mut self,
        party: &Party<'_>,
        source: &Source,
        key: &SetKey,
        status: Status,
        why: String,
    ) {
        let why = match party.place.as_str() {
            "" => why,
            place => format!("{why}; this is{place}, which `adopt --zone {}` picks", self.zone.id),
        };
        let finding = Finding::new(Kind::Dns, self.inputs.scope, &party.resource, status);
        self.draft
            .outcome
            .findings
            .push(finding.for_entry(&source.name).because(why).coded(part(key)));
    }
}

/// Whether the party has all that it wants and nothing else, so that the arbiter would leave it be.
pub fn is_in_step(zone: &Zone, view: &ZoneView, party: &Party<'_>) -> bool {
    let has = |((key, want), line): ((&SetKey, &Want<'_>), &Line)| {
        let live = view.get(key);
        live.is_some_and(|live| is_as_written(live, line) && live.means_the_same_as(&want.set))
            && line.entry == want.source.name
            && delegation(zone, view, &key.name).is_none()
    };
    party.bans.is_empty()
        && party.slots.is_empty()
        && party.wants.keys().eq(party.claim.lines.keys())
        && party.wants.iter().zip(party.claim.lines.values()).all(has)
}

/// The name at or above `name` that the zone delegates. No plan writes an NS record.
fn delegation(zone: &Zone, view: &ZoneView, name: &DnsName) -> Option<DnsName> {
    let mut names = name.and_parents().take_while(|name| *name != zone.name);
    names.find(|name| view.at(name).iter().any(|set| set.kind == RecordType::Ns))
}

fn is_as_written(set: &RecordSet, line: &Line) -> bool {
    set.fingerprint() == line.data && !matches!(set.routing, Routing::Other(_))
}
