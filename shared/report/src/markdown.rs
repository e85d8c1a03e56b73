//! Markdown, for a pull request's comment or a job's summary.
//!
//! Users' text appears only inside code, where HTML, links and @mentions mean nothing. There are no
//! tables, because a pipe ends a cell even there.

use driftless_reconcile::{Finding, printable};
use itertools::Itertools;

use crate::{
    Report,
    alike::{SCREEN, gather},
    edit::DROPPED,
    text::field_width,
};

impl Report {
    pub fn markdown(&self) -> String {
        let activity = self.activity.to_string().to_lowercase();
        let title =
            format!("## Driftless {}", self.forecast.as_ref().map_or(&*activity, |_| "check"));
        let mut body = self.sections(&self.findings);
        if let Some(edit) = self.edit.as_ref().filter(|edit| !edit.dropped.is_empty()) {
            body.push(format!("## {DROPPED}"));
            body.extend(self.sections(&edit.dropped));
        }
        let is_long = body.iter().flat_map(|block| block.lines()).count() > SCREEN;
        let mut blocks = vec![title, self.headline()];
        blocks.extend(self.edit.iter().filter_map(|edit| code_block("text", &edit.settings)));
        blocks.extend(is_long.then(|| code_block("text", &self.overview())).flatten());
        blocks.extend(body);
        if let Some(warnings) = code_block("text", &self.warnings) {
            blocks.extend(["### Warnings".to_owned(), warnings]);
        }
        blocks.join("\n\n")
    }

    fn sections(&self, findings: &[Finding]) -> Vec<String> {
        let mut blocks = Vec::new();
        for alike in gather(findings) {
            let origin = alike.origin(self, code_span);
            let origin = origin.map(|origin| format!(" ({origin})")).unwrap_or_default();
            blocks.push(format!(
                "### {}{origin}: {}",
                alike.subject(code_span),
                self.label(alike.first.status)
            ));
            blocks.extend(code_block("text", &alike.names(self)));
            let mut lines = diff_lines(alike.first);
            lines.extend(self.caution(alike.first).map(|it| format!("# managed by: {it}")));
            blocks.extend(code_block("diff", &lines));
        }
        blocks
    }
}

/// For a command that stopped, so that a comment made of its output is never blank.
pub fn markdown_error(lines: &[String]) -> String {
    format!("## Driftless failed\n\n{}", code_block("text", lines).unwrap_or_default())
}

/// An update is a `-` and a `+`, since those are what a `diff` block colours.
pub(crate) fn diff_lines(finding: &Finding) -> Vec<String> {
    let width = field_width(&finding.changes);
    let mut lines = Vec::new();
    for change in &finding.changes {
        for (sign, state) in [('-', &change.before), ('+', &change.after)] {
            let field = printable(&change.field);
            lines
                .extend(state.iter().map(|state| format!("{sign} {field:width$}  {}", state.text)));
        }
    }
    lines.extend(finding.effects.iter().map(|effect| format!("# effect: {effect}")));
    lines.extend(finding.reason.iter().map(|reason| format!("# reason: {reason}")));
    lines
}

pub(crate) fn code_block(language: &str, lines: &[String]) -> Option<String> {
    let code = lines.iter().map(|line| printable(line)).join("\n");
    let fence = fence_around(&code, 3);
    (!lines.is_empty()).then(|| format!("{fence}{language}\n{code}\n{fence}"))
}

pub(crate) fn code_span(text: &str) -> String {
    let code = printable(text);
    let fence = fence_around(&code, 1);
    let padding = if code.is_empty() || code.contains('`') { " " } else { "" };
    format!("{fence}{padding}{code}{padding}{fence}")
}

/// More backticks than `code` ever has in a row.
fn fence_around(code: &str, at_least: usize) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(at_least.max(longest_run + 1))
}
