//! The result of one command, and the wording that its renderers share.

use driftless_reconcile::{Action, Finding, Outcome, count};
use itertools::Itertools;
use serde_json::json;

use crate::{Exit, Summary, edit::Edit, forecast::Forecast};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Activity {
    Plan,
    Apply,
}

#[derive(Debug, Clone)]
pub struct Report {
    pub(crate) activity: Activity,
    /// By scope, kind and resource. One resource's findings keep the order of their writes.
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub summary: Summary,
    pub(crate) scopes: usize,
    /// Set if it shows only what an edit of the policy changes.
    pub(crate) edit: Option<Edit>,
    /// Set if it shows only what a Terraform apply would bring.
    pub(crate) forecast: Option<Forecast>,
}

impl Report {
    /// `scopes` is how many were governed: none for a policy that governs nothing.
    pub fn new(activity: Activity, outcome: Outcome, scopes: usize) -> Self {
        let Outcome { mut findings, warnings, checked, .. } = outcome;
        findings
            .sort_by(|a, b| (&a.scope, a.kind, &a.resource).cmp(&(&b.scope, b.kind, &b.resource)));
        let summary = Summary::new(&findings, checked);
        let warnings = warnings.into_iter().collect();
        Self { activity, findings, warnings, summary, scopes, edit: None, forecast: None }
    }

    /// Of an edit, anything that it changes counts as drift.
    pub fn exit(&self) -> Exit {
        let changes = |edit: &Edit| {
            !(self.findings.is_empty() && edit.dropped.is_empty() && edit.settings.is_empty())
        };
        match self.summary.exit() {
            Exit::Done if self.edit.as_ref().is_some_and(changes) => Exit::DriftRemains,
            exit => exit,
        }
    }

    /// The findings that `apply` would write.
    pub fn repairable(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_repairable())
    }

    /// The whole run in one line. It holds none of the users' text.
    pub fn headline(&self) -> String {
        match (&self.edit, &self.forecast) {
            (Some(edit), _) => edit.headline((!self.findings.is_empty()).then(|| self.counts())),
            (_, Some(forecast)) => forecast.headline(self),
            (None, None) => self.counts(),
        }
    }

    fn counts(&self) -> String {
        let checked = count(self.summary.checked, "resource");
        if self.findings.is_empty() {
            return match (self.scopes, self.summary.checked) {
                (0, _) => "Nothing was checked: the policy governs nothing.".to_owned(),
                (_, 0) => "Nothing was checked: no resource matches the policy.".to_owned(),
                _ => format!("No drift. {checked} checked."),
            };
        }
        let statuses = self.summary.occurring().map(|(status, n)| format!("{n} {status}"));
        let line = format!("{}: {}. {checked} checked.", self.activity, statuses.format(", "));
        match self.intended_writes() {
            Some(writes) => format!("{line} Apply would {writes}."),
            None => line,
        }
    }

    /// `add 2, remove 1`.
    fn intended_writes(&self) -> Option<String> {
        let verbs =
            [(Action::Create, "add"), (Action::Update, "change"), (Action::Delete, "remove")];
        // Several entries can ask for one change.
        let changes =
            self.repairable().flat_map(|it| it.changes.iter().map(move |each| (it, each)));
        let changes = changes
            .unique_by(|(it, change)| (&it.scope, &it.resource, json!(change).to_string()))
            .collect_vec();
        let phrase = |(action, verb)| {
            let number = changes.iter().filter(|(_, change)| change.action == action).count();
            (number > 0).then(|| format!("{verb} {number}"))
        };
        Some(verbs.into_iter().filter_map(phrase).join(", ")).filter(|writes| !writes.is_empty())
    }

    /// Where a finding comes from, in words. `quote` makes the entry's name safe.
    pub(crate) fn origin(&self, finding: &Finding, quote: fn(&str) -> String) -> Option<String> {
        // At a site, an entry has its resource's name.
        let is_site = finding.scope.is_site();
        let entry = finding.entry.as_deref().filter(|_| !is_site);
        let entry = entry.map(|entry| format!("entry {}", quote(entry)));
        // A scope that could not be read is its own resource.
        let scope = Some(finding.scope.to_string())
            .filter(|scope| (is_site || self.scopes > 1) && *scope != finding.resource)
            .map(|scope| format!("in {scope}"));
        Some(entry.into_iter().chain(scope).join(", ")).filter(|origin| !origin.is_empty())
    }
}
