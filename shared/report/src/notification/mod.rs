//! One invocation's news, as e-mail and as a custom notification for AWS's chat integration.

mod decision;
mod inert;

use driftless_ledger::{Announcement, News, OpenFinding};
use driftless_reconcile::{Scope, Status, clipped, count, labelled};
use itertools::Itertools;
use serde_json::json;

pub use self::decision::Decision;
use self::inert::{argument, inert};

/// The chat integration takes a description of 8,000 characters at most.
const LONGEST_BODY: usize = 7000;
/// SNS takes a subject of fewer than 100 ASCII characters.
const LONGEST_SUBJECT: usize = 96;
const LONGEST_LINE: usize = 400;
const CHANGES_SHOWN: usize = 6;
const RESOURCES_SHOWN: usize = 10;

/// Where the commands in a message must be aimed.
#[derive(Debug, Clone, Copy)]
pub struct Sender<'a> {
    pub stack: Option<&'a str>,
    pub home: &'a Scope,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notification {
    pub subject: String,
    /// For SNS with `MessageStructure=json`: plain text for e-mail, and chat's JSON for the rest.
    pub message: String,
}

/// Findings that read as one, such as all those that one limit holds.
struct Item<'a> {
    first: &'a Announcement,
    /// Each with its name.
    resources: Vec<String>,
}

impl Sender<'_> {
    /// `None` if there is no news.
    pub fn notification(&self, news: &[&News]) -> Option<Notification> {
        let all = news.iter().map(|&news| Announcement::from(news.clone())).collect_vec();
        self.announce(&all.iter().collect_vec())
    }

    /// Like [`Self::notification`], and shows once all that one limit holds.
    pub fn announce(&self, news: &[&Announcement]) -> Option<Notification> {
        if news.is_empty() {
            return None;
        }
        let items = items(news);
        let mut room = LONGEST_BODY;
        let fits = |block: &String| {
            room.checked_sub(block.len() + "```\n\n```\n".len()).map(|left| room = left).is_some()
        };
        let mut blocks = items.iter().map(|item| self.block(item)).take_while(fits).collect_vec();
        let rest: usize = items.iter().skip(blocks.len()).map(|item| item.resources.len()).sum();
        if rest > 0 {
            let (status, history) = (self.command("status"), self.command("history"));
            blocks
                .push(format!("and {rest} more\n  Open findings: {status}\n  Repairs: {history}"));
        }

        let statuses =
            news.iter().map(|it| it.news.finding.status).sorted_by_key(|it| urgency(*it));
        let mut counts = statuses.dedup_with_count().map(|(n, status)| format!("{n} {status}"));
        Some(self.message(&counts.join(", "), &blocks))
    }

    /// `headline` must be our own words, and the blocks inert.
    fn message(&self, headline: &str, blocks: &[String]) -> Notification {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
        let stack = self.stack.map(|name| name.chars().filter(is_plain).collect::<String>());
        let stack = stack.map(|name| format!(" ({})", clipped(&name, 32))).unwrap_or_default();
        let subject = clipped(&format!("Driftless{stack}: {headline}"), LONGEST_SUBJECT);
        let description = blocks.iter().map(|block| format!("```\n{block}\n```")).join("\n");
        let chat = json!({
            "version": "1.0",
            "source": "custom",
            "content": {"textType": "client-markdown", "title": subject, "description": description},
        });
        let message = json!({"default": chat.to_string(), "email": blocks.join("\n\n")});
        Notification { subject, message: message.to_string() }
    }

    fn block(&self, Item { first, resources }: &Item<'_>) -> String {
        let OpenFinding { kind, scope, resource, entry, status, reason, changes, actor, since } =
            &first.news.finding;
        let mut lines = Vec::new();
        if resources.len() > 1 {
            lines.push(format!(
                "{status}: {} of {kind} in {scope}",
                count(resources.len(), "resource")
            ));
            let shown = some_of(resources, RESOURCES_SHOWN);
            let (first, rest) = shown.split_at(shown.len().min(RESOURCES_SHOWN / 2));
            let is_long = shown.join(", ").len() > LONGEST_LINE;
            let rows = if is_long { vec![first, rest] } else { vec![&shown[..]] };
            lines.extend(rows.iter().map(|row| format!("  {}", row.join(", "))));
        } else {
            let entry = entry.as_ref().map(|entry| format!(" (entry {entry})")).unwrap_or_default();
            let resource = labelled(resource, first.name.as_deref(), str::to_owned);
            lines.push(format!("{status}: {kind} {resource} in {scope}{entry}"));
            lines.extend(changes.iter().take(CHANGES_SHOWN).map(|change| format!("  {change}")));
            lines.extend((changes.len() > CHANGES_SHOWN).then(|| "  and more changes".into()));
            lines.extend(actor.iter().map(|actor| format!("  Changed by: {actor}")));
            let manager =
                first.managed_by.filter(|_| *status != Status::Failed && !changes.is_empty());
            lines.extend(manager.map(|it| format!("  Managed by: {}", it.caution())));
            lines.push(format!("  Since: {since:.0}"));
        }
        let mut lines = lines.iter().map(|line| clipped(&inert(line), LONGEST_LINE)).collect_vec();
        // A reason ends with the way to proceed, so it gets more room.
        let why = reason.iter().map(|reason| clipped(&inert(reason), 2 * LONGEST_LINE));
        lines.extend(why.map(|reason| format!("  Why: {reason}")));
        lines.push(format!("  {}", self.next_step(&first.news, resources.len() > 1)));
        lines.join("\n")
    }

    fn next_step(&self, News { finding, repair_id }: &News, is_one_of_many: bool) -> String {
        if let Some(id) = repair_id {
            return format!("To undo it: {}", self.command(&format!("undo {}", argument(id))));
        }
        if finding.status == Status::Failed && finding.scope.is_site() {
            return format!("To try it yourself: {}", self.command("plan"));
        }
        if finding.status == Status::Failed {
            return format!("To find the cause: {}", self.command("doctor"));
        }
        let mut snooze = format!("snooze {} --for 4h", argument(&finding.resource));
        if finding.scope != *self.home {
            snooze += &format!(" --scope {}", argument(&finding.scope.to_string()));
        }
        let aim = match finding.status {
            Status::Repaired => "To keep the next such edit",
            _ if is_one_of_many => "To keep one as it is",
            _ => "To keep it as it is",
        };
        format!("{aim}: {}", self.command(&snooze))
    }

    fn command(&self, words: &str) -> String {
        let stack = self.stack.map(|name| format!(" --stack {}", argument(name)));
        format!("driftless {words}{} --region {}", stack.unwrap_or_default(), self.home.region())
    }
}

/// What needs a person comes first, in case the message is cut short.
fn urgency(status: Status) -> (bool, bool, Status) {
    (!matches!(status, Status::Held | Status::Failed), status == Status::Drifted, status)
}

fn items<'a>(news: &[&'a Announcement]) -> Vec<Item<'a>> {
    let mut items: Vec<Item<'a>> = Vec::new();
    let order = |it: &'a Announcement| {
        let OpenFinding { status, scope, kind, resource, .. } = &it.news.finding;
        (urgency(*status), scope, kind, resource)
    };
    for each in news.iter().copied().sorted_by_key(|it| order(it)) {
        let resource = labelled(&each.news.finding.resource, each.name.as_deref(), str::to_owned);
        let is_twin = |item: &&mut Item<'_>| is_one_hold(item.first, each);
        let held =
            items.iter_mut().take_while(|_| each.news.finding.status == Status::Held).find(is_twin);
        match held {
            Some(item) if item.resources.last() == Some(&resource) => {}
            Some(item) => item.resources.push(resource),
            None => items.push(Item { first: each, resources: vec![resource] }),
        }
    }
    items
}

/// Whether one limit holds both, or they would read alike. Two actors make two items.
fn is_one_hold(one: &Announcement, other: &Announcement) -> bool {
    let (a, b) = (&one.news.finding, &other.news.finding);
    (a.status, a.kind, &a.scope) == (b.status, b.kind, &b.scope)
        && (one.is_over_limit && other.is_over_limit || a.reason == b.reason)
}

fn some_of(names: &[String], most: usize) -> Vec<String> {
    let rest = (names.len() > most).then(|| format!("and {} more", names.len() - most));
    names.iter().take(most).map(|name| clipped(name, 64)).chain(rest).collect()
}
