//! What each entry alone makes of one database.

use std::slice;

use driftless_policy::Entry;
use driftless_reconcile::{Compliance, Judgement, Plan};

use crate::{Edit, RdsEntry, Subject, parameters, planner};

pub(crate) fn judge(
    entries: &[Entry<RdsEntry>],
    subject: &Subject,
    plan: &Plan<Edit>,
) -> Vec<Judgement> {
    let (seen, engine) = (subject.seen(), &subject.database.engine);
    let judge = |entry @ Entry { source, body }: &Entry<RdsEntry>| {
        let because = |compliance, why| Some(Judgement::because(&source.name, compliance, why));
        let alone = || planner::plan(slice::from_ref(entry), subject).items;
        if !body.selector.selects(&seen) {
            // It may select a relative, and want something that this one holds.
            return match plan.items.iter().any(|item| item.source == *source) {
                true => Some(Judgement::of(&source.name, &alone())),
                false => because(Compliance::NotApplicable, body.selector.passes_over(&seen)?),
            };
        }
        if subject.database.family().is_none() {
            return because(Compliance::Unknown, format!("Driftless does not judge `{engine}`"));
        }
        match irrelevance(body, subject) {
            Some(why) => because(Compliance::NotApplicable, why),
            None => Some(Judgement::of(&source.name, &alone())),
        }
    };
    entries.iter().filter(|entry| entry.body.is_about_databases()).filter_map(judge).collect()
}

/// Why none of the entry's keys is about this database.
fn irrelevance(entry: &RdsEntry, subject: &Subject) -> Option<String> {
    let mut settings = entry.settings.keys().copied();
    let has_a_say = settings.clone().any(|it| subject.has(it))
        || entry.checks.keys().any(|it| it.applies_to(subject))
        || parameters::applies_to(entry, subject);
    let lack = settings.find_map(|it| Some((it.key(), subject.lack(it)?)));
    (!has_a_say).then(|| match (lack, &subject.database.cluster) {
        (Some((key, sort)), _) => format!("{key} does not apply to {sort}"),
        (None, Some(cluster)) => format!("{cluster} holds this, and has the result"),
        (None, None) if entry.settings.is_empty() => "this sort of database lacks it".into(),
        (None, None) => "its members hold this, and have the results".into(),
    })
}
