//! The coloured diff.

use anstyle::{AnsiColor, Style};
use driftless_reconcile::{Change, Finding, State, Status, printable};
use itertools::Itertools;

use crate::{
    Report,
    alike::{Alike, SCREEN, gather},
    edit::DROPPED,
};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const CYAN: Style = AnsiColor::Cyan.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const MAGENTA: Style = AnsiColor::Magenta.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// One very long field must not push every value off the screen.
const WIDEST_ALIGNED_FIELD: usize = 48;
/// An update that is longer than this takes two lines, the new value under the old.
const LONGEST_INLINE_UPDATE: usize = 56;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// The reader has just approved the diff, so a repair needs only its header.
    AfterReview,
}

impl Report {
    /// Without the warnings, which belong on another stream.
    pub fn text(&self, detail: Detail) -> String {
        let mut lines = self.blocks(&self.findings, detail);
        if let Some(edit) = self.edit.as_ref().filter(|edit| !edit.dropped.is_empty()) {
            lines.extend([paint(BOLD, &format!("{DROPPED}:")), String::new()]);
            lines.extend(self.blocks(&edit.dropped, detail));
        }
        if let Some(edit) = self.edit.as_ref().filter(|edit| !edit.settings.is_empty()) {
            let settings =
                edit.settings.iter().map(|it| format!("{} {}", paint(YELLOW, "~"), printable(it)));
            lines.splice(..0, settings.chain([String::new()]));
        }
        let headline = paint(BOLD, &self.headline());
        if lines.len() > SCREEN {
            let overview = self.overview().into_iter().map(|line| printable(&line));
            lines
                .splice(..0, [headline.clone()].into_iter().chain(overview).chain([String::new()]));
        }
        lines.push(headline);
        lines.join("\n")
    }

    fn blocks(&self, findings: &[Finding], detail: Detail) -> Vec<String> {
        let mut lines = Vec::new();
        for alike in gather(findings) {
            lines.push(self.header(&alike));
            lines.extend(alike.names(self).iter().map(|line| format!("    {}", paint(DIM, line))));
            if detail == Detail::Full || alike.first.status != Status::Repaired {
                lines.extend(body(alike.first));
                lines.extend(self.caution(alike.first).map(|it| note("managed by:", it)));
                lines.push(String::new());
            }
        }
        if lines.last().is_some_and(|line| !line.is_empty()) {
            lines.push(String::new());
        }
        lines
    }

    fn header(&self, alike: &Alike<'_>) -> String {
        let (name, status) = (paint(BOLD, &alike.subject(str::to_owned)), alike.first.status);
        let origin = alike.origin(self, str::to_owned);
        let origin = origin.map(|origin| paint(DIM, &format!(" ({origin})"))).unwrap_or_default();
        format!("{name}{origin}: {}", paint(colour_of(status).bold(), &self.label(status)))
    }
}

pub fn text_warning(message: &str) -> String {
    format!("{}: {}", paint(YELLOW.bold(), "warning"), printable(message))
}

pub fn text_error(message: &str) -> String {
    format!("{}: {}", paint(RED.bold(), "error"), printable(message))
}

pub(crate) fn body(finding: &Finding) -> Vec<String> {
    let width = field_width(&finding.changes);
    let changes = finding.changes.iter().map(|change| change_line(change, width));
    let effects = finding.effects.iter().map(|effect| note("effect:", effect));
    let reason = finding.reason.iter().map(|reason| note("reason:", reason));
    changes.chain(effects).chain(reason).collect_vec()
}

fn note(label: &str, text: &str) -> String {
    format!("    {} {}", paint(DIM, label), printable(text))
}

/// The width that lines up the values of `changes`.
pub(crate) fn field_width(changes: &[Change]) -> usize {
    let widths = changes.iter().map(|change| printable(&change.field).chars().count());
    widths.filter(|width| *width <= WIDEST_ALIGNED_FIELD).max().unwrap_or_default()
}

fn change_line(change: &Change, width: usize) -> String {
    let field = format!("{:width$}", printable(&change.field));
    let value = |style, state: &State| paint(style, &state.text);
    let (sign, values) = match (&change.before, &change.after) {
        (None, Some(after)) => (paint(GREEN, "+"), value(GREEN, after)),
        (Some(before), None) => (paint(RED, "-"), value(RED, before)),
        (Some(before), Some(after)) => {
            let fits = before.text.len() + after.text.len() <= LONGEST_INLINE_UPDATE;
            let gap = if fits {
                " ".into()
            } else {
                format!("\n   {}", " ".repeat(field.chars().count()))
            };
            let arrow = paint(YELLOW, "->");
            let values = format!("{}{gap}{arrow} {}", value(RED, before), value(GREEN, after));
            (paint(YELLOW, "~"), values)
        }
        (None, None) => (paint(YELLOW, "~"), String::new()),
    };
    format!("  {sign} {field}  {values}")
}

fn colour_of(status: Status) -> Style {
    match status {
        Status::Drifted => YELLOW,
        Status::Repaired => GREEN,
        Status::Pending | Status::Snoozed => CYAN,
        Status::Conflict | Status::Held => MAGENTA,
        Status::Failed => RED,
    }
}

pub(crate) fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}
