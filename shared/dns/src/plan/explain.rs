//! Why an instance has the records that it has, and who wants a name.

use driftless_policy::{Entry, Seen};
use driftless_reconcile::{Applicability, Explanation, Kind, Relation, Source, answers_to};
use itertools::Itertools;
use serde_json::json;

use super::{
    Draft, Inputs,
    holder::{self, Holder},
    service::Service,
    slots::SlotWant,
};
use crate::{
    HostEntry,
    model::{ClaimId, DnsName, Instance, Lifecycle, Zone},
    policy::{OnStop, When},
};

/// The names whose live records belong in an explanation.
type Names<'a> = Vec<(&'a Zone, DnsName)>;

/// `words` are an instance's id or Name tag, or a DNS name. `inputs` are those of a finished sweep.
pub fn explain<'a>(inputs: Inputs<'a>, words: &str) -> Vec<(Explanation, Names<'a>)> {
    let asked = words.parse().map(DnsName::reverse_of).unwrap_or_else(|_| DnsName::listed(words));
    let mut holders = holder::all(inputs, &mut Draft::default());
    // A sweep has no holder for one that is starting.
    for instance in inputs.survey.instances.values() {
        let starting = || Holder { instance: Some(instance), ..Holder::default() };
        holders.entry(ClaimId::Instance(instance.id.clone())).or_insert_with(starting);
    }
    for (id, holder) in holders.iter_mut().filter(|(_, it)| !it.slots.is_empty()) {
        for zone in holder.slots.iter().map(|it| it.zone).collect_vec() {
            if let Some(Ok(view)) = inputs.survey.zones.get(&zone.id) {
                holder.keep_slots(zone, view, &inputs.registry.name_of(id, &zone.name));
            }
        }
    }
    let mut found = Vec::new();
    for (id, holder) in &holders {
        let (name, names) =
            (holder.instance.and_then(Instance::name), names_of(inputs, id, holder));
        let Some(resource) = holder.resource(id, None) else { continue };
        // An ended instance stays listed for an hour, beside its successor of the same name.
        let is_ended = holder.instance.is_some_and(|it| it.lifecycle == Lifecycle::Ended);
        if answers_to(words, &resource, name.filter(|_| !is_ended))
            || names.iter().any(|(_, name)| *name == asked)
        {
            found.push((of_holder(inputs, holder, resource), names));
        }
    }
    let zones = inputs.survey.catalog.covering(&asked).map(|zone| (zone, asked.clone()));
    let zones = zones.collect_vec();
    if found.is_empty() && !zones.is_empty() {
        let mut nobody = Explanation::new(Kind::Dns, inputs.scope, asked.to_string(), None);
        nobody.is_vacant = true;
        found.push((nobody, zones));
    }
    found
}

/// Those that it wants, bans or has claimed.
fn names_of<'a>(inputs: Inputs<'a>, id: &ClaimId, holder: &Holder<'a>) -> Names<'a> {
    let wanted = holder.wants.iter().map(|want| (want.zone, want.set.name.clone()));
    let banned = holder.bans.iter().map(|ban| (ban.zone, ban.name.clone()));
    let claimed = inputs.survey.zones.iter().filter_map(|(zone, view)| {
        let zone = inputs.survey.catalog.get(zone)?;
        let claim = view.as_ref().ok()?.claims().get(&inputs.registry.name_of(id, &zone.name))?;
        Some(claim.as_ref()?.lines.keys().map(move |key| (zone, key.name.clone())))
    });
    let all = wanted.chain(banned).chain(claimed.flatten());
    all.unique_by(|(zone, name)| (&zone.id, name.clone())).collect()
}

fn of_holder(inputs: Inputs<'_>, holder: &Holder<'_>, resource: String) -> Explanation {
    let name = holder.instance.and_then(Instance::name).map(Into::into);
    let mut explanation = Explanation::new(Kind::Dns, inputs.scope, resource, name);
    let wanted = |source: &Source| {
        let wants = holder.wants.iter().filter(|want| want.source == source).map(|want| {
            let place = inputs.survey.catalog.place_of(want.zone);
            format!("{} {}{place}", want.set.key(), want.set)
        });
        let bans = holder.bans.iter().filter(|ban| ban.source == source);
        let slots = holder.slots.iter().filter(|it| it.source == source && !it.is_in_doubt);
        let slots = slots.map(|SlotWant { series, entry, .. }| {
            let bound = entry.max_slots.map(|last| format!(" up to {last}")).unwrap_or_default();
            format!("the lowest free slot of {series}{bound}")
        });
        wants.chain(slots).chain(bans.map(|it| format!("no {} {}", it.name, it.kind))).collect_vec()
    };
    let Some(instance) = holder.instance else {
        let sources = holder.wants.iter().map(|it| it.source);
        for source in sources.chain(holder.bans.iter().map(|it| it.source)) {
            let mut entry = Applicability::new(source, Relation::Applies);
            entry.wanted = wanted(source);
            explanation.entries.push(entry);
        }
        return explanation;
    };
    for Entry { source, body } in inputs.rules.entries.hosts() {
        let relation = match body.applies {
            true => {
                body.selector.relation(&Seen::new(inputs.scope, instance.candidate()), inputs.now)
            }
            false => Relation::Unmatched(format!("`accounts` lacks {}", inputs.scope.account())),
        };
        let mut entry = Applicability::new(source, relation);
        entry.wanted = wanted(source);
        if entry.wanted.is_empty() && body.matches(inputs.scope, instance) {
            entry.wanted.push(format!("no record, as {}", lack(inputs, body, instance)));
        }
        explanation.entries.push(entry);
    }
    let addresses = instance.addresses().collect_vec();
    explanation.live =
        json!({"state": instance.lifecycle, "addresses": addresses, "tags": instance.tags});
    if let Some(Ok(Some(membership))) = inputs.survey.members.get(&instance.id) {
        explanation.live["auto_scaling"] = json!(membership);
    }
    explanation
}

/// Why an entry that matches an instance gives it no record.
fn lack(inputs: Inputs<'_>, entry: &HostEntry, instance: &Instance) -> String {
    match (instance.lifecycle, entry.on_stop) {
        (Lifecycle::Starting, _) => return "the instance is still starting".into(),
        (Lifecycle::Ended, _) => return "the instance has ended".into(),
        (Lifecycle::Stopped, OnStop::Remove) => {
            return "the instance is stopped, and `on_stop` is `remove`".into();
        }
        _ => {}
    }
    match (entry.when, Service::of(inputs, instance)) {
        (When::InService, Service::Out(why)) => {
            return format!("{why}, and `when` is `in_service`");
        }
        (When::InService, Service::Unknown(_)) => {
            return "it is not known to be in service; what it has stays, and `plan` says why"
                .into();
        }
        _ => {}
    }
    let Ok(zone) = inputs.survey.catalog.choose(&entry.zone, instance.vpc.as_ref()) else {
        return format!("`{}` does not lead to one zone; `plan` says why", entry.zone);
    };
    let is_blank = |key: &&str| instance.tags.get(*key).is_none_or(|it| it.trim().is_empty());
    if let Some(key) = entry.record.tag_keys().find(is_blank) {
        let alike = instance.tags.keys().find(|it| *it != key && it.eq_ignore_ascii_case(key));
        let alike = alike.map(|other| format!(", but has `{other}`")).unwrap_or_default();
        return format!("`record` needs the tag `{key}`, which the instance lacks{alike}");
    }
    match entry.answers(instance, zone).is_empty() {
        true => format!("the instance has no {}", entry.needed_address(zone)),
        false => "`record` gives it no name that can be used here".into(),
    }
}
