//! One holder's stake in one zone, and the atomic write that comes of it.

use std::collections::BTreeSet;

use driftless_reconcile::{
    Action, AppliedRepair, Change, Finding, Kind, Nature, Proposal, SNOOZE_TAG, Scope, Source,
    State, Status,
};
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::json;

use super::{
    holder::{Ban, Want},
    service::Absence,
    slots::SlotWant,
};
use crate::{
    model::{
        Batch, Claim, ClaimId, DnsName, Instance, Lifecycle, RecordSet, RecordType, Series, SetKey,
        SmallMap, Zone, ZoneId,
    },
    undo::{record_state, snapshot},
};

const CLAIM_FIELD: &str = "claim";

/// How a holder is doing, which is why it loses a record if it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Standing {
    #[strum(to_string = "the policy no longer wants it")]
    Fixed,
    #[strum(to_string = "the policy no longer gives it to this instance")]
    Running,
    #[strum(to_string = "the instance is stopped")]
    Stopped,
    #[strum(to_string = "the instance has ended")]
    Ended,
    #[strum(to_string = "EC2 no longer lists the instance")]
    Unlisted,
    #[strum(to_string = "{0}")]
    OutOfService(Absence),
}

impl Standing {
    pub fn of(id: &ClaimId, instance: Option<&Instance>) -> Self {
        match (id, instance.map(|instance| instance.lifecycle)) {
            (ClaimId::Fixed(_), _) => Self::Fixed,
            (_, Some(Lifecycle::Starting | Lifecycle::Running)) => Self::Running,
            (_, Some(Lifecycle::Stopped)) => Self::Stopped,
            (_, Some(Lifecycle::Ended)) => Self::Ended,
            (_, None) => Self::Unlisted,
        }
    }
}

pub struct Party<'a> {
    pub id: ClaimId,
    pub resource: String,
    pub instance: Option<&'a Instance>,
    /// Which zone it is, in words, if another has the same name.
    pub place: String,
    /// One of its changes takes back someone's edit.
    pub reverts: bool,
    /// It takes names over, so a record that it deletes is replaced and not lost.
    pub adopts: bool,
    /// Records lost by the policy's choice, and not with the instance or its address.
    pub removals: usize,
    pub claim_name: DnsName,
    /// The claim as it will be once the changes so far are written.
    pub claim: Claim,
    pub wants: SmallMap<SetKey, Want<'a>>,
    /// What it wants of each series where it has no slot yet.
    pub slots: Vec<SlotWant<'a>>,
    pub bans: Vec<Ban<'a>>,
    /// As in [`Holder`](super::holder::Holder).
    pub drained: Vec<(&'a str, Absence)>,
    /// Records that must be left as they are, because what is wanted of them is unclear.
    pub untouchable: BTreeSet<SetKey>,
    /// As in [`Holder`](super::holder::Holder).
    pub exceptions: Vec<(String, String)>,
    pub won: Vec<SetKey>,
    pub batch: Batch,
    pub changes: Vec<(String, Change)>,
    /// How many of `changes` only follow the instance into service or a slot, or out of service.
    pub fleet_changes: usize,
    /// The slots that this plan gives it. Two entries with one series share the slot.
    pub new_slots: SmallMap<Series, u32>,
    /// The names that its claim gives up though their records are gone already.
    pub vacated: Vec<DnsName>,
}

/// A holder's records and its claim. They are written together or not at all.
#[derive(Debug, Clone)]
pub struct Unit {
    pub holder: ClaimId,
    pub resource: String,
    /// The instance's Name tag.
    pub name: Option<String>,
    pub standing: Standing,
    pub nature: Nature,
    /// As in [`Party`].
    pub adopts: bool,
    pub removals: usize,
    pub snooze_tag: Option<String>,
    /// The reason of an exception to one of its entries.
    pub exception: Option<String>,
    pub claim_name: DnsName,
    pub batch: Batch,
    /// Each with the name of its entry.
    pub changes: Vec<(String, Change)>,
    /// Another run may have chosen the same slot, and then a new plan chooses the next.
    pub takes_a_slot: bool,
    /// As in [`Party`].
    pub vacated: Vec<DnsName>,
}

impl<'a> Party<'a> {
    /// Adds a record that has only now been given its name.
    pub fn want(&mut self, want: Want<'a>) {
        self.wants.insert(want.set.key(), want);
    }

    pub fn record_change(
        &mut self,
        zone: &Zone,
        source: &Source,
        before: Option<&RecordSet>,
        after: Option<&RecordSet>,
    ) {
        let Some(key) = before.or(after).map(RecordSet::key) else { return };
        let state = |set| {
            let State { data, text } = record_state(&zone.id, set);
            State { data, text: text + &self.place }
        };
        let change = Change::between(key.to_string(), before.map(state), after.map(state));
        self.changes.push((source.name.clone(), change));
        let is_drained = after.is_none() && self.absence_from(&source.name).is_some();
        let is_entering =
            before.is_none() && self.wants.get(&key).is_some_and(|want| want.follows_fleet);
        self.fleet_changes += usize::from(is_drained || is_entering);
        let is_removed = after.is_none() && before.is_some_and(|set| !self.has_outlived(set));
        self.removals += usize::from(is_removed && !is_drained);
        self.batch.deletes.extend(before.cloned());
        self.batch.creates.extend(after.cloned());
    }

    fn standing(&self) -> Standing {
        Standing::of(&self.id, self.instance)
    }

    pub fn is_running(&self) -> bool {
        self.standing() == Standing::Running
    }

    /// Whether an exception or its tag is likely to keep it from a new slot. The guard decides.
    pub fn may_be_snoozed(&self, now: Timestamp) -> bool {
        let tag = self.instance.and_then(|instance| instance.tags.get(SNOOZE_TAG));
        let is_excepted =
            |wanted: &SlotWant<'_>| self.exceptions.iter().any(|(of, _)| *of == wanted.source.name);
        tag.is_some_and(|until| until.trim().parse().is_ok_and(|until: Timestamp| now < until))
            || self.slots.iter().any(is_excepted)
    }

    pub fn absence_from(&self, entry: &str) -> Option<Absence> {
        self.drained.iter().find(|(of, _)| *of == entry).map(|(_, absence)| *absence)
    }

    /// Whether the instance is seen to be down, or to have lost the address that `set` is about.
    fn has_outlived(&self, set: &RecordSet) -> bool {
        let Some(instance) = self.instance else { return false };
        let mut addresses = instance.addresses();
        let has_address = match set.kind {
            RecordType::Ptr => addresses.any(|ip| DnsName::reverse_of(ip) == set.name),
            RecordType::A | RecordType::Aaaa => {
                addresses.any(|ip| ip.to_string() == set.fingerprint())
            }
            _ => true,
        };
        self.standing() != Standing::Running || !has_address
    }

    /// A change to the claim that no record shares. The sides are the entry that lists `key`.
    pub fn claim_change(
        &mut self,
        source: &Source,
        key: &SetKey,
        before: Option<&str>,
        after: Option<&str>,
    ) {
        let state = |entry| State {
            data: json!({"name": key.name, "type": key.kind.to_string(), "entry": entry}),
            text: format!("{key} for `{entry}`{}", self.place),
        };
        let change = Change::between(CLAIM_FIELD, before.map(state), after.map(state));
        self.changes.push((source.name.clone(), change));
    }

    /// Takes the changes made so far. `stored` is the claim as it was read.
    pub fn take_unit(&mut self, stored: Option<&RecordSet>) -> Option<Unit> {
        if self.changes.is_empty() {
            return None;
        }
        let mut batch = std::mem::take(&mut self.batch);
        let follows_fleet = std::mem::take(&mut self.fleet_changes) == self.changes.len();
        let absence = self.changes.iter().find_map(|(entry, _)| self.absence_from(entry));
        let standing = match self.standing() {
            Standing::Running => absence.map_or(Standing::Running, Standing::OutOfService),
            other => other,
        };
        let nature = match standing {
            _ if self.reverts => Nature::Reverting,
            _ if follows_fleet => Nature::Routine,
            Standing::Stopped | Standing::Ended => Nature::Routine,
            Standing::Running if stored.is_none() && batch.deletes.is_empty() => Nature::Routine,
            _ => Nature::Following,
        };
        let snoozable = self.instance.filter(|_| standing != Standing::Ended);
        let is_changed = |entry: &String| self.changes.iter().any(|(of, _)| of == entry);
        let exception = self.exceptions.iter().find(|(entry, _)| is_changed(entry));
        batch.deletes.extend(stored.cloned());
        batch.creates.extend(self.claim.to_record(&self.claim_name));
        Some(Unit {
            holder: self.id.clone(),
            resource: self.resource.clone(),
            name: self.instance.and_then(Instance::name).map(Into::into),
            standing,
            nature,
            adopts: self.adopts,
            removals: if self.adopts { 0 } else { self.removals },
            snooze_tag: snoozable.and_then(|instance| instance.tags.get(SNOOZE_TAG)).cloned(),
            exception: exception.map(|(_, reason)| reason.clone()),
            claim_name: self.claim_name.clone(),
            batch,
            changes: std::mem::take(&mut self.changes),
            takes_a_slot: self.new_slots.keys().next().is_some(),
            vacated: std::mem::take(&mut self.vacated),
        })
    }
}

impl Unit {
    /// One finding for each entry involved.
    pub fn findings(&self, scope: &Scope, status: Status) -> impl Iterator<Item = Finding> {
        let finding = move |entry: &String| {
            let changes = self.changes.iter().filter(|(of, _)| of == entry);
            let changes = changes.map(|(_, change)| change.clone()).collect_vec();
            let removes = changes.iter().any(removes_a_record) && !self.adopts;
            Finding {
                name: self.name.clone(),
                changes,
                is_routine: self.nature == Nature::Routine && status == Status::Repaired,
                effects: removes
                    .then(|| format!("a record goes, as {}", self.standing))
                    .into_iter()
                    .collect(),
                ..Finding::new(Kind::Dns, scope, &self.resource, status).for_entry(entry)
            }
        };
        self.changes.iter().map(|(entry, _)| entry).unique().map(finding)
    }

    pub fn proposal(&self) -> Proposal<'_> {
        let changes = self.changes.iter().map(|(_, change)| change).collect();
        Proposal { resource: &self.resource, nature: self.nature, changes, removals: self.removals }
    }

    /// The snapshots are the records that it deleted and created, its claim among them.
    pub fn applied(&self, zone: &ZoneId) -> AppliedRepair<'_> {
        let Proposal { resource, nature, changes, .. } = self.proposal();
        let (before, after) =
            (snapshot(zone, &self.batch.deletes), snapshot(zone, &self.batch.creates));
        let entries = self.changes.iter().map(|(entry, _)| entry.as_str()).unique().collect();
        AppliedRepair { resource, nature, entries, changes, before, after, is_complete: true }
    }

    /// The names that it gives up and that another instance could be waiting for.
    pub fn freed_names(&self) -> impl Iterator<Item = &DnsName> {
        let is_contestable = |set: &&RecordSet| {
            set.kind != RecordType::Ptr
                && !set.name.as_str().contains(&self.resource)
                && set.name != self.claim_name
                && self.batch.creates.iter().all(|created| created.name != set.name)
        };
        self.batch
            .deletes
            .iter()
            .filter(is_contestable)
            .map(|set| &set.name)
            .chain(self.vacated.iter().filter(|name| !name.is_reverse()))
    }

    /// Whether it creates a record that can exist only once `other` has deleted one, or takes a slot
    /// that `other` still claims.
    pub fn follows(&self, other: &Self) -> bool {
        let is_shared = |set: &RecordSet| set.set_id().is_some();
        let pairs = self.batch.creates.iter().cartesian_product(&other.batch.deletes);
        let is_vacated = |new: &RecordSet| other.vacated.contains(&new.name);
        (self.takes_a_slot && self.batch.creates.iter().any(is_vacated))
            || pairs
                .into_iter()
                .any(|(new, old)| new.name == old.name && !(is_shared(new) && is_shared(old)))
    }
}

fn removes_a_record(change: &Change) -> bool {
    change.action == Action::Delete && change.field != CLAIM_FIELD
}
