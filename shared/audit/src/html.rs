//! One page that needs no other file and makes no request.

use driftless_reconcile::{Compliance, printable};
use itertools::Itertools;
use minijinja::{Environment, Value, context};
use strum::VariantArray;

use crate::{Evidence, Tally};

impl Evidence {
    pub fn html(&self) -> Result<String, minijinja::Error> {
        let mut pages = Environment::new();
        // The name's ending turns escaping on. Users' text must not reorder its line either.
        pages.add_template("audit.html", include_str!("audit.html"))?;
        pages.set_formatter(|out, state, value| {
            let text = value.as_str().map(|text| Value::from(printable(text)));
            minijinja::escape_formatter(out, state, text.as_ref().unwrap_or(value))
        });
        let controls = self
            .by_control()
            .map(|rows| context! {first => rows.first(), tally => Tally::of(rows)});
        let accounts = self.results.iter().into_group_map_by(|row| row.scope.account());
        let accounts = accounts.into_iter().sorted_by_key(|(account, _)| *account);
        let accounts = accounts.map(|(account, rows)| context! {account, tally => Tally::of(rows)});
        pages.get_template("audit.html")?.render(context! {
            audit => self,
            rows => self.results.iter().sorted_by_key(|row| row.result).collect_vec(),
            warnings => self.warnings,
            totals => self.tally(),
            results => Compliance::VARIANTS,
            controls => controls.collect_vec(),
            accounts => accounts.collect_vec(),
        })
    }
}
