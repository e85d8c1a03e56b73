//! `driftless audit`

use anyhow::{Context, Result};
use clap::Args;
use driftless_engine::Policy;
use driftless_reconcile::printable_json;
use driftless_report::{Exit, text_error};

use super::page::show;
use crate::{
    arguments::{AnyFormat, Global},
    console::Console,
    filters::State,
    runner::Runner,
};

#[derive(Debug, Args)]
#[command(after_help = "Exit status: 0, nothing fails; 2, something does; 1, a read failed.")]
pub struct Arguments {
    #[command(flatten)]
    state: State,
}

pub async fn run(arguments: &Arguments, global: &Global, console: &Console) -> Result<Exit> {
    let (policy, snapshot) =
        (Policy::load(&global.policy)?, arguments.state.load(global, console)?);
    let evidence = Runner::reading(snapshot.as_ref(), policy, global, false).await?.audit().await?;
    let file = match global.format {
        AnyFormat::Csv => evidence.csv().context("cannot make the sheet")?,
        AnyFormat::Html => evidence.html().context("cannot make the page")?.into_bytes(),
        AnyFormat::Asff => printable_json(&format!("{:#}\n", evidence.asff())).into_bytes(),
        AnyFormat::Text | AnyFormat::Json | AnyFormat::Markdown => {
            return show(&evidence, console).map(|()| evidence.exit());
        }
    };
    console.warn(&evidence.warnings);
    evidence.unread.iter().for_each(|why| console.note(text_error(why)));
    console.print_file(&file).map(|()| evidence.exit())
}
