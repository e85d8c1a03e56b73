//! Brings the other side of a hand-over into a run that an event began, so that one batch makes it.

use std::collections::BTreeSet;

use super::{Draft, Inputs, Unit, ZoneNeeds, holder::Holder, slots::SlotWant};
use crate::model::{ClaimId, DnsName, Instance, ZoneId};

pub fn find(inputs: Inputs<'_>, draft: &mut Draft) {
    let freed: BTreeSet<(ZoneId, DnsName)> = draft
        .writes
        .iter()
        .flat_map(|(zone, units)| {
            units.iter().flat_map(Unit::freed_names).map(|name| (zone.clone(), name.clone()))
        })
        .collect();
    if inputs.survey.is_sweep || (freed.is_empty() && draft.full.is_empty()) {
        return;
    }
    draft.needs.whole_fleet = !inputs.survey.has_whole_fleet;
    find_takers(inputs, &freed, draft);
    find_givers(inputs, draft);
}

/// The instances that want a name which this plan lets go of.
fn find_takers(inputs: Inputs<'_>, freed: &BTreeSet<(ZoneId, DnsName)>, draft: &mut Draft) {
    for instance in inputs.survey.bystanders().filter(|_| !freed.is_empty()) {
        let (holder, _) = bystander(inputs, instance, draft);
        let mut wanted = holder.wants.iter().map(|it| (it.zone.id.clone(), it.set.name.clone()));
        if wanted.any(|name| freed.contains(&name))
            || holder.slots.iter().any(|it| awaits(inputs, instance, it, freed, draft))
        {
            draft.needs.subjects.insert(instance.id.clone());
        }
    }
}

/// Whether one of `freed` is in a series where the instance has no slot.
fn awaits(
    inputs: Inputs<'_>,
    instance: &Instance,
    wanted: &SlotWant<'_>,
    freed: &BTreeSet<(ZoneId, DnsName)>,
    draft: &mut Draft,
) -> bool {
    let SlotWant { zone, series, .. } = wanted;
    if !freed.iter().any(|(id, name)| *id == zone.id && series.slot_of(name).is_some()) {
        return false;
    }
    let Some(Ok(view)) = inputs.survey.zones.get(&zone.id) else { return false };
    if !view.has_all_claims() {
        draft.needs.zones.entry(zone.id.clone()).or_insert(ZoneNeeds::AllClaims);
        return false;
    }
    let claim = inputs.registry.name_of(&ClaimId::Instance(instance.id.clone()), &zone.name);
    wanted.held(view, &claim).is_none()
}

/// The holders of a full series that no longer want their slot. Their own event may be lost, or in
/// the hands of a worker that has not seen the newcomer.
fn find_givers(inputs: Inputs<'_>, draft: &mut Draft) {
    let survey = inputs.survey;
    for (id, series) in draft.full.clone().iter().filter(|_| survey.has_whole_fleet) {
        let (Some(zone), Some(Ok(view))) = (survey.catalog.get(id), survey.zones.get(id)) else {
            continue;
        };
        for (name, claim) in view.claims() {
            let mut keys = claim.iter().flat_map(|claim| claim.lines.keys());
            let Some(ClaimId::Instance(holder)) = inputs.registry.identify(name, &zone.name) else {
                continue;
            };
            if survey.subjects.contains_key(&holder)
                || !keys.any(|it| series.slot_of(&it.name).is_some())
            {
                continue;
            }
            let stays = survey.instances.get(&holder).is_some_and(|instance| {
                let (holder, is_unread) = bystander(inputs, instance, draft);
                draft.needs.members.extend(is_unread.then(|| instance.id.clone()));
                !holder.undecided.is_empty() || holder.slots_in(zone).any(|it| it.series == *series)
            });
            if !stays {
                draft.needs.subjects.insert(holder);
            }
        }
    }
}

/// What an instance wants, with no word of it in the plan. If Auto Scaling has not been asked about
/// it, which the second value says, it counts as in service.
fn bystander<'a>(
    inputs: Inputs<'a>,
    instance: &'a Instance,
    draft: &mut Draft,
) -> (Holder<'a>, bool) {
    let mut scratch = Draft::default();
    let holder = Holder::of_instance(inputs, instance, &mut scratch);
    draft.needs.attachments.extend(scratch.needs.attachments);
    draft.needs.vpcs.extend(scratch.needs.vpcs);
    (holder, !scratch.needs.members.is_empty())
}
