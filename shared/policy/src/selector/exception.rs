//! `exceptions`: resources that an entry leaves alone, for a stated reason.

use std::{fmt, str::FromStr};

use driftless_reconcile::{Item, Plan, Status, Verdict, checked_string, printable};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{
    Seen, Selecting,
    criteria::{AnyKind, Criteria},
};
use crate::{
    Entry, Fields, FromYaml, Node, OneOrMany, Problem, Problems, Section, Span, parsed_from_text,
};

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How long before its end an exception is warned of.
const NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);

#[derive(Debug, Clone, PartialEq)]
pub struct Exception {
    entries: Vec<EntryName>,
    controls: Vec<EntryName>,
    pub(super) criteria: Criteria,
    reason: Reason,
    until: Option<Until>,
}

#[derive(Debug, Clone, PartialEq)]
struct EntryName(String, Span);

impl FromYaml for EntryName {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        String::read(node, problems).map(|name| Self(name.trim().into(), node.span))
    }

    fn schema() -> Value {
        String::schema()
    }
}

checked_string!(Reason, "a reason: write up to 1,000 characters", |text| {
    (1..=1000).contains(&text.chars().count())
});
parsed_from_text!(Reason, "a reason", ["string", "number"]);

#[derive(Debug, Clone, PartialEq)]
struct Until {
    end: Timestamp,
    written: String,
}

impl FromStr for Until {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let end_of_day = || format!("{text}T00:00:00Z").parse::<Timestamp>()?.checked_add(DAY);
        let end = text.parse().or_else(|_| end_of_day()).map_err(|_| {
            format!("`{text}` is not a date: write `2027-03-01`, or `2027-03-01T12:00:00Z`")
        })?;
        Ok(Self { end, written: text.into() })
    }
}
parsed_from_text!(Until, "a date");

impl Section for Exception {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let entries = fields.optional::<OneOrMany<_>>("entries", "The names of the entries.");
        let controls = fields.optional::<OneOrMany<_>>(
            "controls",
            "Ids such as `EC2.13`: in every entry of `controls`, or in those that `entries` names.",
        );
        let criteria = fields.required::<AnyKind>("match", "The resources that they leave alone.");
        let reason = fields.required("reason", "Why, for the findings: a ticket, say.");
        let until =
            fields.optional("until", "The last day that it holds, in UTC. Default: no end.");
        let [entries, controls] = [entries?, controls?].map(|it| it.map_or(vec![], |it| it.0));
        if entries.is_empty() && controls.is_empty() {
            return fields.lacks("`entries` is missing", "add `entries`, `controls` or both");
        }
        Some(Self { entries, controls, criteria: criteria?.0, reason: reason?, until: until? })
    }
}

impl Exception {
    /// Reads `exceptions`, and then the entries that they are about, with `read_entries`.
    pub fn read_around<T>(
        fields: &mut Fields<'_>,
        read_entries: impl FnOnce(&mut Fields<'_>) -> T,
    ) -> (Vec<Self>, T) {
        let about = "Resources that some entries leave alone, each with a reason.";
        let all = fields.optional::<Vec<Self>>("exceptions", about).flatten().unwrap_or_default();
        fields.problems.context.exceptions.clone_from(&all);
        let entries = read_entries(fields);
        let mut known = std::mem::take(&mut fields.problems.context.selecting);
        let controls = std::mem::take(&mut fields.problems.context.controls);
        known.extend(controls.iter().map(|(entry, id)| format!("{entry}/{id}")));
        let ids = controls.iter().map(|(_, id)| id).unique().collect_vec();
        for EntryName(id, span) in all.iter().flat_map(|it| &it.controls) {
            if !ids.iter().any(|known| known.eq_ignore_ascii_case(id)) {
                let problem = Problem::new(*span, format!("no entry of `controls` has `{id}`"));
                fields.problems.add(match ids.is_empty() {
                    true => problem.help("remove it"),
                    false => problem.suggest(id, &ids),
                });
            }
        }
        for EntryName(name, span) in all.iter().flat_map(|it| &it.entries) {
            if !known.contains(name) {
                let message = format!("no entry with a `match` is called `{name}`");
                let problem = Problem::new(*span, message);
                fields.problems.add(match known.is_empty() {
                    true => problem.help("remove the exception"),
                    false => problem.suggest(name, &Vec::from_iter(&known)),
                });
            }
        }
        (all, entries)
    }

    pub(super) fn is_for(&self, entry: &str) -> bool {
        self.entries.iter().any(|EntryName(name, _)| name == entry)
    }

    /// Each of its two lists that is given must hold.
    pub(super) fn is_for_control(&self, entry: &str, id: &str) -> bool {
        let has_id = self.controls.iter().any(|EntryName(own, _)| own.eq_ignore_ascii_case(id));
        self.is_for(&format!("{entry}/{id}"))
            || (self.is_for(entry) && (has_id || self.controls.is_empty()))
            || (has_id && self.entries.is_empty())
    }

    pub(super) fn holds_at(&self, now: Timestamp) -> bool {
        self.until.as_ref().is_none_or(|until| now < until.end)
    }

    /// The reason of its findings.
    pub fn reason(&self) -> String {
        let until = self.until.as_ref().map(|until| format!(" until {}", until.written));
        format!("excepted{}: {}", until.unwrap_or_default(), printable(self.reason.as_str()))
    }

    /// If it has ended, or soon will.
    pub fn warning(&self, now: Timestamp) -> Option<String> {
        let Until { end, written } = self.until.as_ref()?;
        match end.duration_since(now) {
            _ if !self.holds_at(now) => {
                Some(format!("{self} ended on {written}; remove or renew it"))
            }
            left if left <= NOTICE => Some(format!("{self} ends on {written}")),
            _ => None,
        }
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.entries.iter().chain(&self.controls);
        let entries = names.map(|EntryName(name, _)| name).join("`, `");
        write!(f, "the exception to `{entries}` ({})", printable(self.reason.as_str()))
    }
}

/// The entries that match a resource, but leave it alone for now.
pub struct Excepted<'e, T>(Vec<(&'e Entry<T>, &'e Exception)>);

impl<T> Default for Excepted<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'e, T: Selecting> Excepted<'e, T> {
    /// Takes them out of `matching`.
    pub fn take(matching: &mut Vec<&'e Entry<T>>, seen: &Seen<'_>, now: Timestamp) -> Self {
        let mut excepted = Vec::new();
        matching.retain(|entry| {
            let exception = entry.body.selector().and_then(|it| it.exception(seen, now));
            excepted.extend(exception.map(|exception| (*entry, exception)));
            exception.is_none()
        });
        Self(excepted)
    }

    pub fn entries(&self) -> impl Iterator<Item = &'e Entry<T>> {
        self.0.iter().map(|(entry, _)| *entry)
    }

    pub fn includes(&self, entry: &Entry<T>) -> bool {
        self.0.iter().any(|(each, _)| each.source.name == entry.source.name)
    }

    /// Adds to `plan`, as snoozed, whatever each of them would find if it were `alone`.
    pub fn snooze<Edit>(
        &self,
        plan: &mut Plan<Edit>,
        alone: impl Fn(&'e Entry<T>) -> Vec<Item<Edit>>,
    ) {
        for (entry, exception) in &self.0 {
            let name = &entry.source.name;
            plan.matched.insert(name.clone());
            plan.items.extend(alone(entry).into_iter().map(|item| Item {
                field: format!("{}, excepted from {name}", item.field),
                verdict: match item.verdict {
                    // Nobody knows whether there is anything to except.
                    unread @ Verdict::Leave(Status::Failed, _) if item.changes.is_empty() => unread,
                    _ => Verdict::Leave(Status::Snoozed, exception.reason()),
                },
                ends_forbidden: false,
                ..item
            }));
        }
    }
}
