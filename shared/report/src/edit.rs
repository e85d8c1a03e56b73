//! What an edit of the policy changes: the difference between two plans of one estate.

use std::collections::HashSet;

use driftless_reconcile::{Change, Finding, ReasonCode, Status, count};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use crate::{Report, Summary};

pub const DROPPED: &str = "Found before the edit, and no longer";

#[derive(Debug, Clone, Serialize)]
pub struct Edit {
    /// What only the old policy finds.
    pub dropped: Vec<Finding>,
    /// How many findings both have, in whole or in part.
    pub standing: usize,
    /// What it changes of modes and limits, which no finding need show. They are outside text.
    pub settings: Vec<String>,
}

impl Edit {
    /// `counts` are those of what only the new policy finds.
    pub fn headline(&self, counts: Option<String>) -> String {
        let first = match (counts, self.dropped.len()) {
            (None, 0) if self.settings.is_empty() => "The edit changes nothing.".into(),
            (None, 0) => "The edit changes no finding today.".into(),
            (Some(counts), 0) => counts,
            (counts, dropped) => {
                let counts = counts.map(|it| it + " ").unwrap_or_default();
                format!("{counts}The edit ends {}.", count(dropped, "finding"))
            }
        };
        match self.standing {
            0 => first,
            standing => {
                format!("{first} Not shown: {} from before it.", count(standing, "finding"))
            }
        }
    }
}

impl Report {
    /// Only what differs from `base`, which is the old policy's plan. The names of entries and the
    /// wording of reasons make no difference. `settings` say what else the edit changes.
    #[must_use]
    pub fn since(self, base: &Self, settings: Vec<String>) -> Self {
        let (mut findings, standing) = beyond(&self.findings, &base.findings, with_fate);
        // What is still found, though with another fate, is shown once.
        let (dropped, _) = beyond(&base.findings, &self.findings, identity);
        // What either plan could not read may hide a change.
        let (unread, dropped): (Vec<_>, _) = dropped.into_iter().partition(is_unread);
        findings.extend(unread.into_iter().filter(|it| !self.findings.contains(it)));
        let mut warnings = self.warnings.clone();
        warnings.retain(|warning| !base.warnings.contains(warning));
        let summary = Summary::new(&findings, self.summary.checked);
        Self {
            findings,
            warnings,
            summary,
            edit: Some(Edit { dropped, standing, settings }),
            ..self
        }
    }

    /// Of an edit's report, only what these entries find or found. With none, all of it.
    #[must_use]
    pub fn of_entries(mut self, entries: &[String]) -> Self {
        let is_kept = |it: &Finding| {
            entries.is_empty()
                || is_unread(it)
                || it
                    .entry
                    .iter()
                    .any(|it| entries.iter().any(|name| driftless_reconcile::is_meant_by(it, name)))
        };
        self.findings.retain(is_kept);
        self.edit.iter_mut().for_each(|edit| edit.dropped.retain(is_kept));
        Self { summary: Summary::new(&self.findings, self.summary.checked), ..self }
    }
}

fn is_unread(finding: &Finding) -> bool {
    finding.status == Status::Failed && !matches!(finding.reason_code, Some(ReasonCode::Part(_)))
}

/// Of one change, or of a finding that has none.
type Key = fn(&Finding, Option<&Change>) -> String;

fn identity(it: &Finding, change: Option<&Change>) -> String {
    let part = it.reason_code.as_ref().filter(|_| change.is_none()).map(|code| {
        // The field of a part can hold its entry's name.
        code.key().replace(&format!(" of {}", it.entry.as_deref().unwrap_or_default()), "")
    });
    // A claim's data has its entry's name too, but renaming an entry does rewrite the claim.
    json!([it.kind, it.scope, it.resource, change, part]).to_string()
}

fn with_fate(it: &Finding, change: Option<&Change>) -> String {
    format!("{} {} {}", identity(it, change), it.status, it.is_repairable())
}

/// The parts of `these` that `others` lack, and how many of `these` share a part with them.
fn beyond(these: &[Finding], others: &[Finding], key: Key) -> (Vec<Finding>, usize) {
    let keys = |it: &Finding| match &it.changes[..] {
        [] => vec![key(it, None)],
        changes => changes.iter().map(|change| key(it, Some(change))).collect(),
    };
    let mut known = others.iter().flat_map(keys).counts();
    let effects = others
        .iter()
        .flat_map(|it| it.effects.iter().map(move |each| (&it.scope, &it.resource, each)));
    let effects: HashSet<_> = effects.collect();
    let (mut new, mut shared) = (Vec::new(), 0);
    for finding in these {
        let is_shared = keys(finding).iter().any(|key| match known.get_mut(key) {
            // Two zones of one name can each have such a finding, so each stands for only one.
            Some(left) if finding.changes.is_empty() => {
                left.checked_sub(1).map(|it| *left = it).is_some()
            }
            found => found.is_some(),
        });
        if is_unread(finding) || !is_shared {
            new.push(finding.clone());
            continue;
        }
        shared += 1;
        let mut rest = finding.clone();
        rest.changes.retain(|change| !known.contains_key(&key(finding, Some(change))));
        rest.effects.retain(|it| !effects.contains(&(&finding.scope, &finding.resource, it)));
        new.extend((!rest.changes.is_empty()).then_some(rest));
    }
    (new, shared)
}
