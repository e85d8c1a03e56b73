//! The JSON document. Its keys are public: add to them, and never rename one.

use std::fmt;

use driftless_policy::PolicyError;
use driftless_reconcile::Finding;
use serde::Serialize;

use crate::{Report, Summary, edit::Edit, forecast::Forecast};

/// One shape for every command and every ending, so that a script needs one parser.
#[derive(Debug, Serialize)]
pub struct Document<'a> {
    version: u8,
    findings: &'a [Finding],
    summary: Summary,
    warnings: &'a [String],
    /// Why the command stopped without a result.
    error: Option<String>,
    problems: Vec<LocatedProblem<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<&'a Edit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<&'a Forecast>,
}

#[derive(Debug, Serialize)]
struct LocatedProblem<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    message: &'a str,
    help: Option<&'a str>,
}

impl<'a> Document<'a> {
    /// For a command that looked at no resource and found nothing wrong.
    pub fn without_findings(warnings: &'a [String]) -> Self {
        let summary = Summary::new(&[], 0);
        let (error, problems, base, check) = Default::default();
        Self { version: 1, findings: &[], summary, warnings, error, problems, base, check }
    }

    pub fn error(message: impl ToString) -> Self {
        Self { error: Some(message.to_string()), ..Self::without_findings(&[]) }
    }

    pub fn refusal(error: &'a PolicyError) -> Self {
        let problems = error.problems().iter().map(|problem| LocatedProblem {
            file: error.path(),
            line: problem.span.line,
            column: problem.span.column,
            message: &problem.message,
            help: problem.help.as_deref(),
        });
        Self { problems: problems.collect(), ..Self::error(error) }
    }
}

impl Report {
    pub fn json(&self) -> Document<'_> {
        Document {
            findings: &self.findings,
            summary: self.summary.clone(),
            base: self.edit.as_ref(),
            check: self.forecast.as_ref(),
            ..Document::without_findings(&self.warnings)
        }
    }
}

impl fmt::Display for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}
