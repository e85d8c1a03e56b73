//! Findings in the workspace's terms: by address, and without what the plan calls sensitive.

use driftless_reconcile::{Change, Finding, Manager, State, Status};
use itertools::Itertools;
use serde_json::Value;

use super::verdicts::Verdict;
use crate::{
    estate::{Origin, PLANNED, is_of, with_addresses},
    plan::{Plan, Resource},
};

const MOST_LISTED: usize = 3;

/// One finding for each resource of the code that the changes come from.
pub fn by_address(plan: &Plan, origin: &Origin<'_>, finding: Finding) -> Vec<Finding> {
    let declarers = finding.changes.iter().map(|it| origin.declarer_of(it)).collect_vec();
    // What is left of a narrowed rule goes with that rule.
    let sole = declarers.iter().flatten().unique_by(|it| it.number).exactly_one().ok().copied();
    let owner = |(declarer, change): (Option<_>, &Change)| {
        declarer.or(sole.filter(|_| change.before.is_none())).unwrap_or(origin.resource)
    };
    let owners = declarers.iter().copied().zip(&finding.changes).map(owner).collect_vec();
    let mut all = owners.iter().copied().unique_by(|it| it.number).collect_vec();
    all.extend(all.is_empty().then_some(origin.resource));
    let part = |resource: &&Resource| {
        let own =
            owners.iter().zip(&finding.changes).filter(|(it, _)| it.number == resource.number);
        let changes = own.map(|(_, change)| change.clone()).collect_vec();
        let remarks =
            origin.remarks.iter().filter(|(field, _)| changes.iter().any(|it| is_of(it, field)));
        let effects =
            finding.effects.iter().filter(|_| all.len() == 1).chain(remarks.map(|it| &it.1));
        let mut part = Finding { effects: effects.cloned().collect(), changes, ..finding.clone() };
        if origin.is_foreign && origin.unknowns.all_tags {
            part.name = Some(finding.resource.clone());
            part.effects
                .push("the plan lacks its name and tags, which an `exclude` may ask for".into());
        }
        addressed(plan, resource, origin.is_sensitive, part)
    };
    all.iter().map(part).collect()
}

/// Says what the entries need to know of a resource, and the plan does not say.
pub fn unknown(plan: &Plan, origin: &Origin<'_>, base: Finding, verdicts: &[Verdict]) -> Finding {
    let (mut entries, mut whats): (Vec<_>, Vec<_>) = origin.doubts.iter().cloned().unzip();
    for Verdict { finding, .. } in verdicts {
        let is_about = |field: &str| finding.changes.iter().any(|it| is_of(it, field));
        let mut gaps = origin.gaps.iter().filter(|gap| is_about(gap.field)).collect_vec();
        if gaps.is_empty() {
            gaps.extend(&origin.gaps);
        }
        let failure = finding.reason.clone().filter(|_| finding.status == Status::Failed);
        let otherwise = "a prefix list's ranges, a group's members, or an engine's log types";
        match failure.filter(|_| !origin.is_sensitive) {
            Some(reason) => whats.push(reason),
            None if gaps.is_empty() => whats.push(otherwise.into()),
            None => whats.extend(gaps.iter().map(|gap| gap.what.clone())),
        }
        entries.extend(finding.entry.clone());
    }
    let entries = entries.into_iter().unique().collect_vec();
    let mut reason = format!("unknown in this plan: {}", some_of(whats.into_iter().unique(), "; "));
    if entries.len() > 1 {
        let names = some_of(entries.iter().map(|name| format!("`{name}`")), ", ");
        reason += &format!(". It matters to the entries {names}");
    }
    let finding = Finding { entry: entries.into_iter().exactly_one().ok(), ..base };
    addressed(plan, origin.resource, false, finding.because(reason))
}

pub fn addressed(
    plan: &Plan,
    resource: &Resource,
    is_sensitive: bool,
    finding: Finding,
) -> Finding {
    let managed_by = (!resource.is_data).then_some(Manager::Terraform);
    let mut finding = Finding { resource: resource.address.clone(), managed_by, ..finding };
    finding.name.take_if(|name| is_sensitive || name.contains(PLANNED) || name.is_empty());
    if is_sensitive {
        let fields = finding.changes.iter().map(|it| it.field.as_str());
        // A record's field is its name.
        let fields = fields.filter(|it| !it.contains(' ')).unique();
        let changes = fields.map(|field| Change::between(field, None, None)).collect();
        let reason = "the plan marks a value here as sensitive, so the details are not shown";
        return Finding { changes, effects: Vec::new(), ..finding }.because(reason);
    }
    let states =
        finding.changes.iter_mut().flat_map(|it| it.before.iter_mut().chain(&mut it.after));
    for State { data, text } in states {
        *text = with_addresses(text, plan);
        put_addresses_in(data, plan);
    }
    for text in finding.effects.iter_mut().chain(&mut finding.reason) {
        *text = with_addresses(text, plan);
    }
    finding
}

fn put_addresses_in(data: &mut Value, plan: &Plan) {
    match data {
        Value::String(text) => *text = with_addresses(text, plan),
        Value::Array(items) => items.iter_mut().for_each(|it| put_addresses_in(it, plan)),
        Value::Object(pairs) => pairs.values_mut().for_each(|it| put_addresses_in(it, plan)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn some_of(mut all: impl Iterator<Item = String>, separator: &str) -> String {
    let first = all.by_ref().take(MOST_LISTED).join(separator);
    match all.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}
