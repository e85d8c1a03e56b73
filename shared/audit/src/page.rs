//! Text, Markdown and JSON.

use driftless_reconcile::{Compliance, labelled};
use driftless_report::{Block, Page, Quote};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Evidence, Row, Tally};

impl Page for Evidence {
    fn title(&self) -> &'static str {
        "audit"
    }

    fn blocks(&self, quote: Quote) -> Vec<Block> {
        let has_scopes = !self.results.iter().map(|row| &row.scope).all_equal();
        let mut blocks = Vec::new();
        for rows in self.by_control() {
            let Some(Row { control, title, .. }) = rows.first() else { continue };
            let control = title.map_or_else(|| quote(control), |it| format!("{control} {it}"));
            blocks.push(Block::Heading(format!("{control}: {}", Tally::of(rows).words())));
            // What does not apply would bury the rest, so it is only counted.
            let listed = rows.iter().filter(|row| row.result != Compliance::NotApplicable);
            for row in listed.sorted_by_key(|row| row.result) {
                let resource =
                    row.resource.iter().map(|it| labelled(it, row.name.as_deref(), quote));
                let scope =
                    (has_scopes || row.resource.is_none()).then(|| quote(&row.scope.to_string()));
                blocks.push(Block::Item(format!(
                    "{}  {}",
                    row.result,
                    resource.chain(scope).join(" in ")
                )));
                let details = [("reason", &row.reason), ("remedy", &row.remedy)].into_iter();
                let details =
                    details.filter_map(|(key, it)| Some(format!("{key}: {}", it.as_ref()?)));
                blocks.push(Block::Details(details.collect()));
            }
        }
        if !self.unread.is_empty() {
            blocks.push(Block::Heading("Could not be read".into()));
            blocks.push(Block::Details(self.unread.iter().cloned().collect()));
        }
        let Self { time, driftless_version: version, policy_digest: digest, .. } = self;
        blocks.push(Block::Heading(format!("Audit: {}.", self.tally().words())));
        blocks.push(Block::Line(format!(
            "At {time}, by Driftless {version}, of the policy {digest}."
        )));
        blocks
    }

    fn keys(&self) -> Value {
        let mut keys = json!(self);
        keys["totals"] = json!(self.tally());
        keys
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
