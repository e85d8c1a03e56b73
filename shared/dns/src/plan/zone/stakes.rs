//! What each holder has at stake in a zone, and which of its records must be left alone for now.

use std::collections::BTreeMap;

use driftless_reconcile::{Finding, FollowUp, Kind, Status};
use itertools::Itertools;

use crate::{
    model::{Batch, Claim, ClaimId, Line, Series, SmallMap, Zone},
    plan::{Draft, Inputs, ZoneView, holder::Holder, part, party::Party, service::LONGEST_LAG},
};

/// `None` if the holder has no stake here, or one that must not be touched now.
pub fn party_of<'a>(
    inputs: Inputs<'a>,
    zone: &Zone,
    view: &ZoneView,
    id: &ClaimId,
    holder: &mut Holder<'a>,
    draft: &mut Draft,
) -> Option<Party<'a>> {
    if view.claims().is_empty() && !holder.wants_a_record_in(zone) {
        return None;
    }
    let claim_name = inputs.registry.name_of(id, &zone.name);
    let stored = view.claims().get(&claim_name);
    if stored.is_none() && !holder.wants_a_record_in(zone) {
        return None;
    }
    holder.is_governed = true;
    let claim = stored.cloned().unwrap_or(Some(Claim::default()));
    let resource = holder.resource(id, claim.as_ref()).unwrap_or_else(|| claim_name.to_string());
    let Some(claim) = claim else {
        let why = format!("its claim {claim_name} is damaged, or from a later release");
        draft
            .outcome
            .findings
            .push(Finding::new(Kind::Dns, inputs.scope, resource, Status::Held).because(why));
        holder.leave_undecided_in(zone);
        return None;
    };
    if matches!(id, ClaimId::Instance(_)) && holder.instance.is_none() {
        let due = claim.last_written()?.checked_add(inputs.rules.absent_grace).ok()?;
        if inputs.now < due {
            let why = format!(
                "EC2 does not list it; its records stay until {due:.0} in case that is a lag"
            );
            let entry = &claim.lines.values().next()?.entry;
            draft.note(inputs, &resource, entry, (Status::Pending, part("claim")), why);
            return None;
        }
    }
    for address in claim.lines.values().filter_map(|line| line.data.parse().ok()) {
        if !holder.addresses.contains(&address) {
            holder.addresses.push(address);
        }
    }

    // An entry whose zone is unknown may also be the new name of one that has left the policy.
    let is_undecided = |entry: &str| {
        let has_left = inputs.entry(id, entry).is_none();
        let mut fixed = inputs.rules.entries.fixed().iter();
        match id {
            ClaimId::Instance(_) => holder.undecided.iter().any(|name| has_left || name == entry),
            ClaimId::Fixed(_) => fixed
                .any(|e| (has_left || e.source.name == entry) && inputs.place_of(&e.body).is_err()),
        }
    };
    // The read that shows it pending or warm may be older than the one that gave it this record.
    let is_too_new = |line: &Line| {
        holder.drained.iter().any(|(entry, why)| *entry == line.entry && why.precedes_service())
            && line.written.checked_add(LONGEST_LAG).is_ok_and(|sure| inputs.now < sure)
    };
    if let Some((key, line)) = claim.lines.iter().find(|(_, line)| is_too_new(line)) {
        let why = format!("it seems out of service, but {key} is too new to be sure of that");
        draft.note(inputs, &resource, &line.entry, (Status::Pending, part("when")), why);
        draft.outcome.follow_up(&resource, FollowUp::Later);
    }
    let undecided =
        claim.lines.iter().filter(|(_, line)| is_undecided(&line.entry) || is_too_new(line));
    let hidden = holder.hidden.iter().filter(|(it, _)| it.id == zone.id).map(|(_, key)| key);
    let mut party = Party {
        id: id.clone(),
        resource,
        instance: holder.instance,
        place: String::new(),
        reverts: false,
        adopts: false,
        removals: 0,
        untouchable: undecided.map(|(key, _)| key).chain(hidden).cloned().collect(),
        claim_name,
        claim,
        wants: SmallMap::default(),
        slots: holder.slots_in(zone).filter(|it| !it.is_in_doubt).cloned().collect(),
        drained: holder.drained.clone(),
        bans: holder.bans.iter().filter(|ban| ban.zone.id == zone.id).cloned().collect(),
        exceptions: holder.exceptions.clone(),
        won: Vec::new(),
        batch: Batch::default(),
        changes: Vec::new(),
        fleet_changes: 0,
        new_slots: SmallMap::default(),
        vacated: Vec::new(),
    };
    merge_wanted_records(inputs, zone, holder, &mut party, draft);
    drop_disputed_slots(inputs, &mut party, draft);
    Some(party)
}

/// As for a record that has its name: entries that want one slot's record differently get nothing.
fn drop_disputed_slots(inputs: Inputs<'_>, party: &mut Party<'_>, draft: &mut Draft) {
    let firsts =
        party.slots.iter().flat_map(|it| it.at(1).map(move |want| (it.series.clone(), want)));
    let firsts = firsts.collect_vec();
    for [(series, one), (_, other)] in firsts.iter().array_combinations() {
        if one.set.key() == other.set.key() && !one.set.means_the_same_as(&other.set) {
            let (first, second) = (&one.source.name, &other.source.name);
            let why = format!("entries `{first}` and `{second}` disagree about {series}");
            draft.note(inputs, &party.resource, first, (Status::Conflict, part(series)), why);
            party.slots.retain(|it| it.series != *series);
        }
    }
}

/// Entries that want one record alike count as one. If they differ, nobody gets their way.
fn merge_wanted_records<'a>(
    inputs: Inputs<'_>,
    zone: &Zone,
    holder: &Holder<'a>,
    party: &mut Party<'a>,
    draft: &mut Draft,
) {
    let mut disputes = BTreeMap::new();
    for want in holder.wants.iter().filter(|want| want.zone.id == zone.id) {
        let first = party.wants.get_or_insert_with(want.set.key(), || want.clone());
        let rival = match party.bans.first() {
            Some(ban) => Some(ban.source),
            None => (!first.set.means_the_same_as(&want.set)).then_some(want.source),
        };
        if let Some(rival) = rival {
            disputes.insert(want.set.key(), (first.source, rival));
        } else if want.source.mode > first.source.mode {
            first.source = want.source;
        }
    }
    for (key, (first, second)) in disputes {
        let why = format!("entries `{}` and `{}` disagree about {key}", first.name, second.name);
        draft.note(inputs, &party.resource, &first.name, (Status::Conflict, part(&key)), why);
        party.wants.remove(&key);
        party.bans.clear();
        party.untouchable.insert(key);
    }
}

/// A slot waits for the retry of a failed read, rather than vanish before its successor is known.
pub fn keep_for_successor(
    inputs: Inputs<'_>,
    party: &mut Party<'_>,
    awaited: &BTreeMap<Series, String>,
    draft: &mut Draft,
) {
    for (key, line) in party.claim.lines.iter().filter(|(key, _)| !party.wants.contains_key(key)) {
        let series = awaited.iter().find(|(series, _)| series.slot_of(&key.name).is_some());
        if let Some((_, successor)) = series
            && party.untouchable.insert(key.clone())
        {
            let why = format!("{key} stays until it is known whether {successor} can take it over");
            let pending = (Status::Pending, part(key));
            draft.note(inputs, &party.resource, &line.entry, pending, why);
            draft.outcome.follow_up(&party.resource, FollowUp::Retry);
        }
    }
}
