//! Findings that read alike, so that a plan shows their changes once.

use std::collections::HashMap;

use driftless_reconcile::{Finding, State, count, labelled};
use itertools::Itertools;

use crate::Report;

/// Fewer than this are as short to read one by one.
const FEWEST: usize = 3;
const LINE_WIDTH: usize = 96;
/// A plan of more lines than this starts with its summary.
pub const SCREEN: usize = 40;
const LONGEST_SUMMARY: usize = 12;

/// One finding, or several that differ only in their resources and entries. Never empty.
pub struct Alike<'a> {
    pub first: &'a Finding,
    all: Vec<&'a Finding>,
}

/// In the order of each one's first finding.
pub fn gather<'a>(findings: &'a [Finding]) -> Vec<Alike<'a>> {
    let text = |state: &'a Option<State>| state.as_ref().map(|it| &it.text);
    let key = |it: &'a Finding| {
        let changes = it.changes.iter().map(|it| (&it.field, text(&it.before), text(&it.after)));
        (it.kind, it.status, &it.reason, &it.effects, it.managed_by, changes.collect_vec())
    };
    let mut by_key: HashMap<_, _> = findings.iter().into_group_map_by(|it| key(it));
    by_key.retain(|_, all| {
        all.len() >= FEWEST
            && all.iter().unique_by(|it| (&it.scope, &it.resource)).count() >= FEWEST
    });
    let alike = |first| match by_key.get_mut(&key(first)) {
        None => Some(Alike { first, all: vec![first] }),
        Some(all) => (!all.is_empty()).then(|| Alike { first, all: std::mem::take(all) }),
    };
    findings.iter().filter_map(alike).collect()
}

impl Alike<'_> {
    /// As in `security_group sg-1 "web"`, or `30 resources of security_group`.
    pub fn subject(&self, quote: fn(&str) -> String) -> String {
        let Finding { kind, resource, name, .. } = self.first;
        match self.all.len() {
            1 => format!("{kind} {}", labelled(resource, name.as_deref(), quote)),
            _ => format!("{} of {kind}", count(self.resources().count(), "resource")),
        }
    }

    pub fn origin(&self, report: &Report, quote: fn(&str) -> String) -> Option<String> {
        if let [only] = self.all[..] {
            return report.origin(only, quote);
        }
        match &self.all.iter().filter_map(|it| it.entry.as_deref()).unique().collect_vec()[..] {
            [] => None,
            [entry] => Some(format!("entry {}", quote(entry))),
            many => Some(format!("{} entries", many.len())),
        }
    }

    /// Lines that name the resources, if there are several. They are outside text.
    pub fn names(&self, report: &Report) -> Vec<String> {
        let mut lines = Vec::new();
        if self.all.len() == 1 {
            return lines;
        }
        for (scope, own) in &self.resources().chunk_by(|it| &it.scope) {
            let is_told = report.scopes > 1 || scope.is_site();
            let mut line = if is_told { format!("in {scope}:") } else { String::new() };
            for it in own {
                let label = labelled(&it.resource, it.name.as_deref(), str::to_owned);
                if !line.is_empty() && line.len() + label.len() > LINE_WIDTH {
                    lines.push(std::mem::take(&mut line));
                }
                line += &format!("{}{label},", if line.is_empty() { "" } else { " " });
            }
            lines.push(line.trim_end_matches(',').into());
        }
        lines
    }

    fn resources(&self) -> impl Iterator<Item = &Finding> {
        self.all.iter().copied().unique_by(|it| (&it.scope, &it.resource))
    }
}

impl Report {
    /// The largest groups of findings, by kind, entry and status. They are outside text.
    pub(crate) fn overview(&self) -> Vec<String> {
        let entries = self.findings.iter().map(|it| (it.kind, &it.entry)).unique().count();
        // With an entry for each resource, as after an import, they would say nothing.
        let entry = |it: &'_ Finding| it.entry.clone().filter(|_| entries <= LONGEST_SUMMARY);
        let resources = self
            .findings
            .iter()
            .map(|it| ((it.kind, entry(it), it.status), &it.scope, &it.resource));
        let counts = resources.unique().counts_by(|(key, ..)| key).into_iter();
        let counts =
            counts.sorted_by_key(|(key, n)| (std::cmp::Reverse(*n), key.clone())).collect_vec();
        let line = |((kind, entry, status), n): &((_, Option<String>, _), usize)| {
            let entry = entry.as_ref().map(|name| format!(" (entry {name})")).unwrap_or_default();
            format!("{n:>5} {} of {kind}{entry}", self.label(*status))
        };
        let rest: usize = counts.iter().skip(LONGEST_SUMMARY).map(|(_, n)| n).sum();
        let rest = (rest > 0).then(|| format!("{rest:>5} more"));
        counts.iter().take(LONGEST_SUMMARY).map(line).chain(rest).collect()
    }
}
