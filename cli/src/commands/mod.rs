//! The commands, one to a file.

mod adopt;
mod apply;
mod audit;
mod check;
mod completions;
mod doctor;
mod explain;
mod history;
mod import;
mod page;
mod pause;
mod plan;
mod render;
mod resume;
mod schema;
mod snapshot;
mod snooze;
mod status;
mod undo;
mod validate;

use anyhow::{Result, ensure};
use clap::Subcommand;
use driftless_report::Exit;

use crate::{arguments::Global, console::Console};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check the policy, offline
    Validate,
    /// Print the policy as one file, with `include` and `sets` resolved
    Render,
    /// Show how AWS differs from the policy; write nothing
    Plan(plan::Arguments),
    /// Show the plan, ask, repair and read back
    Apply(apply::Arguments),
    /// List what passes and fails each control and entry, as evidence; write nothing
    Audit(audit::Arguments),
    /// Say which entries apply to one resource, and what holds a write back
    Explain(explain::Arguments),
    /// Print the live state as JSON, for `--state`
    Snapshot,
    /// Show the drift that a Terraform plan would bring, offline
    Check(check::Arguments),
    /// Take over existing DNS records that the policy wants
    Adopt(adopt::Arguments),
    /// Print a report-mode policy that describes live ACLs, groups and databases, or Terraform's
    Import(import::Arguments),
    /// Show a stack's last sweeps, open findings, snoozes and dead letters
    Status,
    /// List a stack's repairs, newest first
    History(history::Arguments),
    /// Suspend the repair of one resource for a while
    Snooze(snooze::Arguments),
    /// Stop a stack, or one kind or entry of it, from writing
    Pause(pause::Arguments),
    /// Let a paused stack write again, and catch up
    Resume(pause::Part),
    /// Restore what one repair changed, and snooze the resource
    Undo(undo::Arguments),
    /// Check credentials, trail, zones, permissions and stack, and say how to fix each
    Doctor,
    /// Print the policy's JSON Schema, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

impl Command {
    pub async fn run(self, global: &Global, console: &Console) -> Result<Exit> {
        ensure!(
            global.format.common().is_some() || matches!(self, Self::Audit(_)),
            "only `audit` has this --format; use text, json or markdown"
        );
        match self {
            Self::Audit(arguments) => audit::run(&arguments, global, console).await,
            Self::Validate => validate::run(global, console),
            Self::Render => render::run(global, console),
            Self::Plan(arguments) => plan::run(&arguments, global, console).await,
            Self::Apply(arguments) => apply::run(&arguments, global, console).await,
            Self::Explain(arguments) => explain::run(&arguments, global, console).await,
            Self::Snapshot => snapshot::run(global, console).await,
            Self::Check(arguments) => check::run(arguments, global, console).await,
            Self::Adopt(arguments) => adopt::run(arguments, global, console).await,
            Self::Import(arguments) => import::run(arguments, global, console).await,
            Self::Status => status::run(global, console).await,
            Self::History(arguments) => history::run(arguments, global, console).await,
            Self::Snooze(arguments) => snooze::run(arguments, global, console).await,
            Self::Pause(arguments) => pause::run(&arguments, global, console).await,
            Self::Resume(part) => resume::run(&part, global, console).await,
            Self::Undo(arguments) => undo::run(arguments, global, console).await,
            Self::Doctor => doctor::run(global, console).await,
            Self::Schema => schema::run(console),
            Self::Completions(arguments) => completions::run(&arguments, console),
        }
    }
}
