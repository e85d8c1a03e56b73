//! Plans one zone: it gathers the parties, and has the arbiter settle between them.

mod adoption;
mod numbering;
mod ownership;
mod reads;
mod stakes;

use driftless_reconcile::{Finding, IN_REPORT_MODE, Kind, Mode, Status};
use itertools::Itertools;
use ownership::{Arbiter, is_in_step};
use reads::reads_needed;
use stakes::{keep_for_successor, party_of};

use super::{
    Draft, Holders, Inputs, ZoneView,
    holder::{Holder, Want},
    party::Party,
    slots::awaited_in_doubt,
};
use crate::model::{ClaimId, Zone};

pub fn plan<'a>(inputs: Inputs<'a>, zone: &'a Zone, holders: &mut Holders<'a>, draft: &mut Draft) {
    let unread = ZoneView::default();
    let view = match inputs.survey.zones.get(&zone.id) {
        Some(Ok(view)) => view,
        Some(Err(_)) => return give_up(inputs, zone, holders, draft),
        None => &unread,
    };
    for (id, holder) in holders.iter_mut().filter(|(_, it)| !it.slots.is_empty()) {
        holder.keep_slots(zone, view, &inputs.registry.name_of(id, &zone.name));
    }
    if let Some(needs) = reads_needed(inputs, zone, view, holders) {
        draft.needs.zones.insert(zone.id.clone(), needs);
        return;
    }
    if inputs.survey.is_sweep {
        add_orphans(inputs, zone, view, holders, draft);
    }
    let party = |(id, holder): (_, &mut Holder<'a>)| {
        let mut party = party_of(inputs, zone, view, id, holder, draft)?;
        // In a sweep that is nearly every one, and keeping them all would take much of its memory.
        if inputs.rules.adopt.is_none() && is_in_step(zone, view, &party) {
            party.won.extend(party.wants.keys().cloned());
            take_results(zone, holder, party);
            return None;
        }
        Some(party)
    };
    let mut parties = holders.iter_mut().filter_map(party).collect_vec();
    let place = inputs.survey.catalog.place_of(zone);
    parties.iter_mut().for_each(|party| party.place.clone_from(&place));
    let awaited = awaited_in_doubt(zone, holders.values());
    parties.iter_mut().for_each(|party| keep_for_successor(inputs, party, &awaited, draft));
    // Of those waiting for a name, fixed records come first, and then the oldest instance.
    parties.sort_by_key(|party| party.instance.map(|instance| instance.launched));

    let mut arbiter = Arbiter::new(inputs, zone, view, draft);
    arbiter.settle(&mut parties, Mode::Enforce);
    let units = parties
        .iter_mut()
        .filter_map(|party| party.take_unit(view.claim_record(&party.claim_name)));
    let units = units.collect_vec();
    // Report mode goes last, so that what it would free or take cannot affect a real write.
    arbiter.settle(&mut parties, Mode::Report);

    for mut party in parties {
        if let Some(unit) = party.take_unit(None) {
            let findings = unit.findings(inputs.scope, Status::Drifted);
            draft.outcome.findings.extend(findings.map(|it| it.because(IN_REPORT_MODE)));
        }
        if let Some(holder) = holders.get_mut(&party.id) {
            take_results(zone, holder, party);
        }
    }
    if !units.is_empty() {
        draft.writes.push((zone.id.clone(), units));
    }
}

/// Tells a holder which slots it was given and which records it won, for its PTR records.
fn take_results<'a>(zone: &Zone, holder: &mut Holder<'a>, party: Party<'a>) {
    if holder.slots_in(zone).next().is_some() {
        let is_new = |want: &Want<'_>| {
            !holder.wants.iter().any(|it| it.zone.id == zone.id && it.set.key() == want.set.key())
        };
        let given = party.wants.into_iter().map(|(_, want)| want).filter(is_new).collect_vec();
        holder.wants.extend(given);
    }
    for want in holder.wants.iter_mut().filter(|want| want.zone.id == zone.id) {
        want.is_won = party.won.contains(&want.set.key());
    }
}

/// A sweep also answers for claims whose holder neither EC2 nor the policy has mentioned.
fn add_orphans(
    inputs: Inputs<'_>,
    zone: &Zone,
    view: &ZoneView,
    holders: &mut Holders<'_>,
    draft: &mut Draft,
) {
    let Inputs { rules, survey, registry, .. } = inputs;
    for id in view.claims().keys().filter_map(|name| registry.identify(name, &zone.name)) {
        match id {
            // Pages are not a snapshot, so EC2 is asked for this instance by id.
            ClaimId::Instance(id)
                if rules.entries.hosts.is_managed() && !survey.subjects.contains_key(&id) =>
            {
                draft.needs.subjects.insert(id);
            }
            ClaimId::Fixed(_) if survey.includes_fixed => {
                holders.entry(id).or_default();
            }
            _ => {}
        }
    }
}

/// One unreadable zone blocks no other.
fn give_up(inputs: Inputs<'_>, zone: &Zone, holders: &mut Holders<'_>, draft: &mut Draft) {
    let Some(Err(error)) = inputs.survey.zones.get(&zone.id) else { return };
    let why = format!("cannot read the zone {zone}: {error}");
    let entries = &inputs.rules.entries;
    let mut named = entries.hosts().iter().map(|entry| &entry.body.zone);
    let matters = named.any(|wanted| wanted.names(zone))
        || holders.values().any(|holder| holder.wants_a_record_in(zone));
    if !matters && !error.fault.is_temporary() {
        draft
            .outcome
            .warnings
            .insert(format!("{why}; records left there by earlier policies cannot be found"));
        return;
    }
    let finding = Finding::new(Kind::Dns, inputs.scope, zone.id.as_str(), Status::Failed);
    draft.outcome.findings.push(finding.because_of(error).because(why));
    draft.outcome.note_unread(error);
    holders.values_mut().for_each(|holder| holder.leave_undecided_in(zone));
}
