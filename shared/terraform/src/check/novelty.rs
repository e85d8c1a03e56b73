//! Which findings an apply brings, and which of those hang on an unknown.

use std::collections::HashSet;

use driftless_reconcile::{Change, Status};

use super::verdicts::Verdict;

/// Each side of a change counts alone: the planners pair a surplus rule with any missing one.
/// The side that is live comes first.
fn sides(verdict: &Verdict, change: &Change) -> impl Iterator<Item = String> {
    let (key, remains) = (&verdict.key, verdict.finding.status.remains());
    let sides = [('-', &change.before), ('+', &change.after)].into_iter();
    sides.filter_map(move |(sign, state)| {
        Some(format!("{key} {remains} {} {sign}{}", change.field, state.as_ref()?.data))
    })
}

/// For a finding that has no changes.
fn whole(Verdict { key, finding, .. }: &Verdict) -> Option<String> {
    let code = finding.reason_code.as_ref().map(|code| code.key());
    finding.changes.is_empty().then(|| format!("{key} {} {code:?}", finding.status))
}

fn parts(verdicts: &[Verdict]) -> HashSet<String> {
    let sides =
        verdicts.iter().flat_map(|it| it.finding.changes.iter().flat_map(|each| sides(it, each)));
    sides.chain(verdicts.iter().filter_map(whole)).collect()
}

/// Parts `verdicts` into what passes a test and what does not. The test is given each change, or
/// `None` for a finding that has none.
fn split(
    verdicts: Vec<Verdict>,
    passes: impl Fn(&Verdict, Option<&Change>) -> bool,
) -> (Vec<Verdict>, Vec<Verdict>) {
    let (mut passed, mut failed) = (Vec::new(), Vec::new());
    for mut verdict in verdicts {
        let changes = verdict.finding.changes.iter().cloned();
        let (yes, no): (Vec<_>, Vec<_>) = changes.partition(|it| passes(&verdict, Some(it)));
        if yes.is_empty() && (!no.is_empty() || !passes(&verdict, None)) {
            failed.push(verdict);
        } else if no.is_empty() {
            passed.push(verdict);
        } else {
            // They are of all the changes together.
            verdict.finding.effects.clear();
            for (list, changes) in [(&mut passed, yes), (&mut failed, no)] {
                verdict.finding.changes = changes;
                list.push(verdict.clone());
            }
        }
    }
    (passed, failed)
}

/// What only `after` has, and what it shares with `before`.
pub fn new_and_standing(after: Vec<Verdict>, before: &[Verdict]) -> (Vec<Verdict>, Vec<Verdict>) {
    let known = parts(before);
    split(after, |verdict, change| match change {
        Some(change) => sides(verdict, change).any(|it| !known.contains(&it)),
        None => whole(verdict).is_some_and(|it| !known.contains(&it)),
    })
}

/// What both extremes find, and what only one does. `may_be_hidden` says whether a rule that seems
/// to be missing could be among those that are unknown.
pub fn certain_and_unknown(
    least: Vec<Verdict>,
    most: Vec<Verdict>,
    may_be_hidden: impl Fn(&Verdict, &Change) -> bool,
) -> (Vec<Verdict>, Vec<Verdict>) {
    let is_in = |others: &HashSet<String>, verdict: &Verdict, change: Option<&Change>| match change
    {
        Some(change) if change.before.is_none() && may_be_hidden(verdict, change) => false,
        Some(change) => sides(verdict, change).next().is_some_and(|it| others.contains(&it)),
        // No call is made, so a failure means that the plan lacks what a planner asked for.
        None if verdict.finding.status == Status::Failed => false,
        None => whole(verdict).is_some_and(|it| others.contains(&it)),
    };
    let (of_least, of_most) = (parts(&least), parts(&most));
    let (certain, mut unknown) = split(least, |it, change| is_in(&of_most, it, change));
    unknown.extend(split(most, |it, change| is_in(&of_least, it, change)).1);
    (certain, unknown)
}
