//! What a Terraform apply would bring, as `check` reports it.

use driftless_reconcile::{Finding, Outcome, Status, count};
use itertools::Itertools;
use serde::Serialize;

use crate::{Activity, Report};

#[derive(Debug, Clone, Serialize)]
pub struct Forecast {
    /// How many findings are there with or without the apply.
    standing: usize,
    /// How many findings hang on a value that the plan does not know. They are the pending ones.
    unknown: usize,
}

impl Report {
    /// Of the drift that an apply would bring.
    pub fn of_check(outcome: Outcome, scopes: usize, standing: usize) -> Self {
        let unknown = outcome.findings.iter().filter(|it| it.status == Status::Pending).count();
        let forecast = Some(Forecast { standing, unknown });
        Self { forecast, ..Self::new(Activity::Plan, outcome, scopes) }
    }

    /// Whether a check could not judge something.
    pub fn has_unknowns(&self) -> bool {
        self.forecast.as_ref().is_some_and(|it| it.unknown > 0)
    }

    /// A status, as people read it.
    pub(crate) fn label(&self, status: Status) -> String {
        match status {
            Status::Pending if self.forecast.is_some() => "unknown".into(),
            _ => status.to_string(),
        }
    }

    /// A check is about Terraform's own resources, so it need not say whose they are.
    pub(crate) fn caution(&self, finding: &Finding) -> Option<&'static str> {
        finding.caution().filter(|_| self.forecast.is_none())
    }
}

impl Forecast {
    pub fn headline(&self, report: &Report) -> String {
        let statuses = || report.summary.occurring();
        let counts =
            statuses().map(|(status, n)| format!("{n} {}", report.label(status))).join(", ");
        let verdict = match report.summary.checked {
            0 => {
                return "Nothing was checked: the policy governs nothing that the plan has.".into();
            }
            _ if statuses().any(|(status, _)| status.remains()) => "brings drift",
            _ if self.unknown > 0 => "may bring drift",
            _ => "brings no drift",
        };
        let counts = if counts.is_empty() { counts } else { format!(": {counts}") };
        let checked = count(report.summary.checked, "resource");
        let line = format!("This apply {verdict}{counts}. {checked} checked.");
        match self.standing {
            0 => line,
            standing => format!("{line} Not shown: {} from before it.", count(standing, "finding")),
        }
    }
}
