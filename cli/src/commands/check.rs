//! `driftless check`

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueHint};
use driftless_engine::Policy;
use driftless_reconcile::{AccountId, Clock};
use driftless_report::{Detail, Exit, Report};
use driftless_terraform::{Checked, check};

use crate::{arguments::Global, console::Console, terraform};

#[derive(Debug, Args)]
#[command(after_help = "Exit status: 0, the apply brings no known drift; 2, it does; 1, an error.")]
pub struct Arguments {
    /// The output of `terraform show -json` or `tofu show -json` for a saved plan; - is stdin
    #[arg(value_name = "PLAN", value_hint = ValueHint::FilePath)]
    plan: PathBuf,
    /// Also exit with 2 if a value that the policy depends on is unknown
    #[arg(long)]
    strict: bool,
    #[arg(long, value_name = "ID", help = terraform::ABOUT_ACCOUNT)]
    account: Option<AccountId>,
}

pub async fn run(arguments: Arguments, global: &Global, console: &Console) -> Result<Exit> {
    let (policy, given) =
        (Policy::load(&global.policy)?, terraform::whereabouts(arguments.account, global)?);
    let plan = terraform::read_plan(&arguments.plan)?;
    let Checked { outcome, scopes, standing, .. } =
        check(&plan, &policy, &given, Clock::system()).await;
    let report = Report::of_check(outcome, scopes, standing);
    console.warn(&report.warnings);
    Ok(match console.report(&report, Detail::Full)? {
        Exit::Done if arguments.strict && report.has_unknowns() => Exit::DriftRemains,
        exit => exit,
    })
}
