//! One control's or entry's result for one resource.

use driftless_controls::Control;
use driftless_engine::Job;
use driftless_reconcile::{Change, Compliance, Judgement, Kind, Scope};
use itertools::Itertools;
use serde::Serialize;

/// `plan` shows every change.
const MOST_LISTED: usize = 6;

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
        let reasons = reasons.join("; ");
        let (reason, remedy) = match compliance {
            Compliance::Fail if changes.is_empty() => (reasons, "make the change yourself".into()),
            Compliance::Fail if is_repairable => (faults(&changes), repair(&changes)),
            Compliance::Fail => (faults(&changes), reasons),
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

/// What is wrong now. The pieces that a narrowed rule leaves are part of its repair, and not of that.
fn faults(changes: &[Change]) -> String {
    let fault = |change: &Change| {
        let field = match change.field.as_str() {
            "forbid" => "ingress",
            "forbid_egress" => "egress",
            field => field,
        };
        match (&change.before, &change.after) {
            (Some(live), Some(_)) if !live.data.is_object() => {
                Some(format!("{field} is {}", live.text))
            }
            (Some(live), _) => Some(format!("{field} has {}", live.text)),
            (None, Some(wanted)) if field == change.field => {
                Some(format!("{field} lacks {}", wanted.text))
            }
            (None, _) => None,
        }
    };
    let faults = changes.iter().filter_map(fault).collect_vec();
    // A deny that goes ahead of a rule is the whole change.
    if faults.is_empty() { "it admits forbidden traffic".into() } else { some_of(faults) }
}

fn repair(changes: &[Change]) -> String {
    let step = |change: &Change| match (&change.before, &change.after) {
        (Some(live), Some(new)) if live.data.is_object() => {
            format!("replace {} by {}", live.text, new.text)
        }
        (Some(_), Some(new)) => format!("set {} to {}", change.field, new.text),
        (Some(live), None) => format!("remove {}", live.text),
        (None, new) => format!("add {}", new.as_ref().map_or(&change.field, |it| &it.text)),
    };
    format!("in enforce mode, Driftless will {}", some_of(changes.iter().map(step).collect()))
}

fn some_of(all: Vec<String>) -> String {
    let first = all.iter().take(MOST_LISTED).join("; ");
    match all.len().saturating_sub(MOST_LISTED) {
        0 => first,
        rest => format!("{first}; and {rest} more"),
    }
}
