//! How much of a zone must be read before it can be planned.

use std::collections::BTreeSet;

use crate::{
    model::{ClaimId, DnsName, Registry, Zone},
    plan::{Holders, Inputs, ZoneNeeds, ZoneView, holder::Want},
};

pub fn reads_needed(
    inputs: Inputs<'_>,
    zone: &Zone,
    view: &ZoneView,
    holders: &Holders<'_>,
) -> Option<ZoneNeeds> {
    if view.is_whole {
        return None;
    }
    let survey = inputs.survey;
    let is_share = zone.id.account.is_some() && !survey.includes_fixed;
    if survey.is_sweep && !is_share {
        return match holders.values().any(|holder| holder.wants_a_record_in(zone)) {
            true => Some(ZoneNeeds::Whole),
            false => (!survey.zones.contains_key(&zone.id)).then_some(ZoneNeeds::WholeIfClaimed),
        };
    }
    if !view.has_all_claims() && holders.values().any(|it| it.slots_in(zone).next().is_some()) {
        return Some(ZoneNeeds::AllClaims);
    }
    if survey.is_sweep {
        return share_needed(inputs.registry, zone, view, holders);
    }
    let hosts = inputs.rules.entries.hosts();
    let is_named =
        survey.revisit.contains(&zone.id) || hosts.iter().any(|e| e.body.zone.names(zone));
    let may_hold_pointers = zone.name.is_reverse() && hosts.iter().any(|entry| entry.body.ptr);

    let mut names = BTreeSet::new();
    for (id, holder) in holders {
        let ClaimId::Instance(instance) = id else { continue };
        let hint = survey.subjects.get(instance).cloned().unwrap_or_default();
        // An instance that has only just started has left nothing behind, unless a name says so.
        let is_up = holder.is_running() && holder.drained.is_empty();
        let is_fresh = hint.is_new && !hint.is_changed && !hint.is_repeat && is_up;
        let covers = |address| DnsName::reverse_of(address).is_within(&zone.name);
        // An attempt that died may have removed the forward claim that leads to the reverse zone.
        let is_traced =
            may_hold_pointers && (hint.is_repeat || holder.addresses.iter().copied().any(covers));

        let claim_name = inputs.registry.name_of(id, &zone.name);
        if let Some(Some(claim)) = view.claims().get(&claim_name) {
            names.extend(claim.lines.keys().map(|key| key.name.clone()));
        }
        if holder.wants_a_record_in(zone) || (!is_fresh && (is_named || is_traced)) {
            let wants = || holder.wants.iter().filter(|want| want.zone.id == zone.id);
            let is_taken =
                |want: &Want<'_>| view.at(&want.set.name).iter().any(|set| set.excludes(&want.set));
            // If it has a claim after all, creating one fails, and the next round reads it.
            if !is_fresh || wants().any(is_taken) {
                names.insert(claim_name);
            }
            names.extend(wants().map(|want| want.set.name.clone()));
        }
    }
    names.retain(|name| !view.knows(name));
    (!names.is_empty()).then_some(ZoneNeeds::Names(names))
}

/// Many scopes sweep a central zone, so each reads only its own claims and names.
fn share_needed(
    registry: &Registry,
    zone: &Zone,
    view: &ZoneView,
    holders: &Holders<'_>,
) -> Option<ZoneNeeds> {
    if !view.has_own_claims {
        return Some(ZoneNeeds::OwnClaims);
    }
    let own =
        view.claims().iter().filter(|(name, _)| registry.identify(name, &zone.name).is_some());
    let claimed = own.flat_map(|(_, claim)| claim).flat_map(|claim| claim.lines.keys());
    let wants =
        holders.values().flat_map(|holder| &holder.wants).filter(|want| want.zone.id == zone.id);
    let names = claimed.map(|key| &key.name).chain(wants.map(|want| &want.set.name));
    let names: BTreeSet<_> = names.filter(|name| !view.knows(name)).cloned().collect();
    (!names.is_empty()).then_some(ZoneNeeds::Names(names))
}
