//! What the policy wants for each instance and each fixed record, before any zone is read.

use std::{collections::BTreeSet, net::IpAddr};

use driftless_policy::{Entry, Seen};
use driftless_reconcile::{Kind, Source, Status};
use itertools::Itertools;

use super::{
    Draft, Holders, Inputs,
    service::{Absence, Service},
    shadow,
    slots::SlotWant,
};
use crate::{
    FixedEntry, HostEntry,
    model::{
        Claim, ClaimId, DnsName, Instance, Lifecycle, RecordSet, RecordType, Routing, SetKey,
        Unresolved, Zone,
    },
    policy::{OnStop, When},
};

/// A record that should exist.
#[derive(Debug, Clone)]
pub struct Want<'a> {
    pub zone: &'a Zone,
    pub source: &'a Source,
    pub set: RecordSet,
    pub wants_pointer: bool,
    /// The plan leaves this record in its holder's hands.
    pub is_won: bool,
    /// It appears when its instance enters service or gets a slot, which is nobody's drift.
    pub follows_fleet: bool,
}

impl<'a> Want<'a> {
    pub fn new(zone: &'a Zone, source: &'a Source, set: RecordSet) -> Self {
        Self { zone, source, set, wants_pointer: false, is_won: false, follows_fleet: false }
    }

    pub fn of_host(zone: &'a Zone, source: &'a Source, entry: &HostEntry, set: RecordSet) -> Self {
        let wants_pointer = entry.ptr && !set.name.is_wildcard();
        Self { wants_pointer, follows_fleet: entry.follows_fleet(), ..Self::new(zone, source, set) }
    }
}

/// A record that should not exist, whoever wrote it.
#[derive(Debug, Clone)]
pub struct Ban<'a> {
    pub zone: &'a Zone,
    pub source: &'a Source,
    pub name: DnsName,
    pub kind: RecordType,
}

/// Whatever can hold a claim.
#[derive(Debug, Default)]
pub struct Holder<'a> {
    /// `None` for a fixed record, and for an instance that EC2 does not list.
    pub instance: Option<&'a Instance>,
    /// An entry matches it, or it has a claim.
    pub is_governed: bool,
    pub wants: Vec<Want<'a>>,
    /// What it wants of each series where it is not known to have a slot.
    pub slots: Vec<SlotWant<'a>>,
    pub bans: Vec<Ban<'a>>,
    /// The entries that leave it out as it is not in service, each with why it is not.
    pub drained: Vec<(&'a str, Absence)>,
    /// Entries whose desired records are unknown. Unknown is not absent, so their records stay.
    pub undecided: BTreeSet<String>,
    /// The entries that an exception keeps from changing its records, each with the reason.
    pub exceptions: Vec<(String, String)>,
    /// Records that the policy wants where nobody would see them. They stay as they are.
    pub hidden: Vec<(&'a Zone, SetKey)>,
    /// Addresses that it has, or that its claims say it had: the clue to its reverse zones.
    pub addresses: Vec<IpAddr>,
}

pub fn all<'a>(inputs: Inputs<'a>, draft: &mut Draft) -> Holders<'a> {
    let survey = inputs.survey;
    let mut holders = Vec::with_capacity(survey.subjects.len());
    for (id, hint) in &survey.subjects {
        let instance = survey.instances.get(id);
        let is_starting =
            instance.is_some_and(|instance| instance.lifecycle == Lifecycle::Starting);
        if hint.is_new && (is_starting || instance.is_none()) {
            draft.outcome.not_yet_visible(Kind::Dns, inputs.scope, id.as_str());
            draft.awaits_a_launch = true;
        } else if !is_starting {
            let holder = instance.map(|instance| Holder::of_instance(inputs, instance, draft));
            holders.push((ClaimId::Instance(id.clone()), holder.unwrap_or_default()));
        }
    }
    // Inserted one by one, they would leave the tree's nodes half empty.
    let mut holders = Holders::from_iter(holders);
    if survey.includes_fixed {
        for entry in inputs.rules.entries.fixed() {
            add_fixed(inputs, entry, &mut holders, draft);
        }
    }
    holders
}

fn add_fixed<'a>(
    inputs: Inputs<'a>,
    entry: &'a Entry<FixedEntry>,
    holders: &mut Holders<'a>,
    draft: &mut Draft,
) {
    let Entry { source, body } = entry;
    draft.outcome.matched.insert((Kind::Dns, source.name.clone()));
    let (zone, name) = match inputs.place_of(body) {
        Ok(place) => place,
        Err(problem) => {
            return draft.unresolved(inputs, &body.zone.to_string(), &source.name, problem);
        }
    };
    let holder = holders.entry(ClaimId::fixed(&name, &body.kind)).or_default();
    holder.is_governed = true;
    if let Some(set) = body.record(&name, zone) {
        if holder.is_seen(inputs, &set.key().to_string(), (zone, source, &set), draft) {
            holder.want(Want::new(zone, source, set));
        }
    } else if body.is_absent() {
        holder.bans.push(Ban { zone, source, name, kind: body.kind.clone() });
    }
}

impl<'a> Inputs<'a> {
    pub(super) fn place_of(&self, entry: &FixedEntry) -> Result<(&'a Zone, DnsName), Unresolved> {
        let zone = self.survey.catalog.choose(&entry.zone, None)?;
        Ok((zone, entry.name_in(&zone.name).map_err(Unresolved::Failed)?))
    }
}

impl<'a> Holder<'a> {
    pub fn of_instance(inputs: Inputs<'a>, instance: &'a Instance, draft: &mut Draft) -> Self {
        let addresses = instance.addresses().collect();
        let mut holder = Self { instance: Some(instance), addresses, ..Self::default() };
        if instance.lifecycle == Lifecycle::Ended {
            return holder;
        }
        let entries = inputs.rules.entries.hosts().iter();
        let matching =
            entries.filter(|entry| entry.body.matches(inputs.scope, instance)).collect_vec();
        holder.is_governed = !matching.is_empty();
        let seen = Seen::new(inputs.scope, instance.candidate());
        let marks = seen.marks(inputs.rules.entries.hosts());
        draft.outcome.matched.extend(marks.into_iter().map(|mark| (Kind::Dns, mark)));
        for entry in matching {
            let exception = entry.body.selector.exception(&seen, inputs.now);
            holder.exceptions.extend(exception.map(|it| (entry.source.name.clone(), it.reason())));
            draft.outcome.matched.insert((Kind::Dns, entry.source.name.clone()));
            match (instance.lifecycle, entry.body.on_stop) {
                (Lifecycle::Running, _) | (Lifecycle::Stopped, OnStop::Keep) => {
                    holder.follow(inputs, instance, entry, draft);
                }
                _ => {}
            }
        }
        holder
    }

    /// Adds what `entry` gives an instance that is up, as far as its `when` lets it.
    fn follow(
        &mut self,
        inputs: Inputs<'a>,
        instance: &Instance,
        entry: &'a Entry<HostEntry>,
        draft: &mut Draft,
    ) {
        if entry.body.when == When::Running {
            return self.add_wants(inputs, instance, entry, draft);
        }
        let (service, name) = (Service::of(inputs, instance), &entry.source.name);
        service.report(inputs, instance, name, draft);
        match service {
            Service::Unread | Service::In => self.add_wants(inputs, instance, entry, draft),
            Service::Out(absence) => self.drained.push((name, absence)),
            Service::Unknown(doubt) => {
                self.undecided.insert(name.clone());
                let mut if_in_service = Self::default();
                if_in_service.add_wants(inputs, instance, entry, &mut Draft::default());
                let slots = if_in_service.slots.into_iter().filter(|_| doubt.is_temporary());
                self.slots.extend(slots.map(|it| SlotWant { is_in_doubt: true, ..it }));
            }
        }
    }

    fn add_wants(
        &mut self,
        inputs: Inputs<'a>,
        instance: &Instance,
        entry: &'a Entry<HostEntry>,
        draft: &mut Draft,
    ) {
        let (Entry { source, body }, catalog) = (entry, &inputs.survey.catalog);
        let zone = match catalog.choose(&body.zone, instance.vpc.as_ref()) {
            Ok(zone) => zone,
            Err(problem) => {
                self.undecided.insert(source.name.clone());
                // A sweep blames the entry once, not once for each instance.
                if !inputs.survey.is_sweep || catalog.candidates(&body.zone).is_ok() {
                    draft.unresolved(inputs, instance.id.as_str(), &source.name, problem);
                }
                return;
            }
        };
        if body.record.has_slot() {
            return self.add_slots(inputs, instance, entry, zone, draft);
        }
        let routing = match body.shared {
            true => Routing::Multivalue(inputs.registry.set_id(&instance.id)),
            false => Routing::Simple,
        };
        let names = body.names(instance, inputs.scope, zone);
        let names = usable(inputs, instance, source, names, draft);
        for (name, (kind, value)) in
            names.into_iter().cartesian_product(body.answers(instance, zone))
        {
            let set = RecordSet {
                routing: routing.clone(),
                ..RecordSet::simple(name, kind, body.ttl, vec![value])
            };
            if self.is_seen(inputs, instance.id.as_str(), (zone, source, &set), draft) {
                self.want(Want::of_host(zone, source, body, set));
            }
        }
    }

    fn add_slots(
        &mut self,
        inputs: Inputs<'a>,
        instance: &Instance,
        Entry { source, body: entry }: &'a Entry<HostEntry>,
        zone: &'a Zone,
        draft: &mut Draft,
    ) {
        let all = entry.series(instance, inputs.scope, zone);
        for series in usable(inputs, instance, source, all, draft) {
            let answers = entry.answers(instance, zone);
            let wanted = SlotWant { zone, source, entry, series, answers, is_in_doubt: false };
            let Some(first) = wanted.at(1).next() else { return };
            match self.is_seen(inputs, instance.id.as_str(), (zone, source, &first.set), draft) {
                true => self.slots.push(wanted),
                false => _ = self.undecided.insert(source.name.clone()),
            }
        }
    }

    /// Reports a record that another zone hides.
    fn is_seen(
        &mut self,
        inputs: Inputs<'_>,
        resource: &str,
        (zone, source, set): (&'a Zone, &Source, &RecordSet),
        draft: &mut Draft,
    ) -> bool {
        let Some(why) = shadow::hidden(inputs, zone, &set.name, draft) else { return true };
        draft.note(inputs, resource, &source.name, (Status::Conflict, super::part(set.key())), why);
        self.hidden.push((zone, set.key()));
        false
    }

    pub fn want(&mut self, want: Want<'a>) {
        // A sweep keeps every holder at once, so spare room adds up.
        self.wants.reserve_exact(1);
        self.wants.push(want);
    }
}

/// Reports the names that the instance's tags may not ask for, and returns the others.
fn usable<T>(
    inputs: Inputs<'_>,
    instance: &Instance,
    source: &Source,
    names: Vec<Result<T, String>>,
    draft: &mut Draft,
) -> Vec<T> {
    let (names, refusals): (Vec<_>, Vec<String>) = names.into_iter().partition_result();
    for why in refusals {
        let held = (Status::Held, super::part("record"));
        draft.note(inputs, instance.id.as_str(), &source.name, held, why);
    }
    names
}

impl Holder<'_> {
    pub fn is_running(&self) -> bool {
        self.instance.is_some_and(|instance| instance.lifecycle == Lifecycle::Running)
    }

    pub fn wants_a_record_in(&self, zone: &Zone) -> bool {
        self.wants.iter().any(|want| want.zone.id == zone.id)
            || self.slots_in(zone).next().is_some()
            || self.bans.iter().any(|ban| ban.zone.id == zone.id)
    }

    /// Keeps the PTR records of names whose fate in `zone` cannot be known.
    pub fn leave_undecided_in(&mut self, zone: &Zone) {
        let wants = self.wants.iter().filter(|want| want.zone.id == zone.id);
        let sources = wants.map(|it| it.source).chain(self.slots_in(zone).map(|it| it.source));
        let entries = sources.map(|source| source.name.clone()).collect_vec();
        self.undecided.extend(entries);
    }

    /// What findings call it: an instance's id, or a fixed record's name and type.
    pub fn resource(&self, id: &ClaimId, claim: Option<&Claim>) -> Option<String> {
        if let ClaimId::Instance(id) = id {
            return Some(id.to_string());
        }
        let wanted = self.wants.first().map(|want| want.set.key().to_string());
        let banned = self.bans.first().map(|ban| format!("{} {}", ban.name, ban.kind));
        wanted.or(banned).or_else(|| claim?.lines.keys().next().map(ToString::to_string))
    }
}
