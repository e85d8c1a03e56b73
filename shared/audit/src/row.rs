//! One control's or entry's result for one resource.

use driftless_controls::Control;
use driftless_engine::Job;
use driftless_reconcile::{Compliance, Judgement, Kind, Scope};
use itertools::Itertools;
use serde::Serialize;

/// Its keys are public: add to them, and never rename one.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// A control's id, or else the entry's name.
    pub control: String,
    pub title: Option<&'static str>,
    /// Its number in version 5.0 of the CIS benchmark.
    pub cis: Option<&'static str>,
    pub entry: String,
    pub kind: Kind,
    #[serde(flatten)]
    pub scope: Scope,
    /// `None` for a result about the whole scope.
    pub resource: Option<String>,
    pub name: Option<String>,
    pub result: Compliance,
    pub reason: Option<String>,
    /// For a failure.
    pub remedy: Option<String>,
}

impl Row {
    pub(crate) fn new(job: &Job, control: Option<&Control>, judgement: Judgement) -> Self {
        let Judgement { entry, compliance, reasons, changes, is_repairable, .. } = judgement;
        let changes = changes.iter().join("; ");
        let reasons = reasons.join("; ");
        let (reason, remedy) = match compliance {
            Compliance::Fail if changes.is_empty() => {
                (reasons, "by hand, as the reason says".into())
            }
            Compliance::Fail if is_repairable => (
                format!("it needs {changes}"),
                "`driftless apply` repairs it, once the entry has `mode: enforce`".into(),
            ),
            Compliance::Fail => (format!("it needs {changes}"), reasons),
            _ => (reasons, String::new()),
        };
        let given = |text: String| Some(text).filter(|it| !it.is_empty());
        Self {
            control: control.map_or_else(|| entry.clone(), |it| it.id.into()),
            title: control.map(|it| it.title),
            cis: control.and_then(|it| it.cis),
            entry,
            kind: job.kind,
            scope: job.scope.clone(),
            resource: None,
            name: None,
            result: compliance,
            reason: given(reason),
            remedy: given(remedy),
        }
    }
}
