//! What `check` and `import --terraform` have in common.

use std::{io, path::Path};

use anyhow::{Context, Result, anyhow};
use driftless_reconcile::{AccountId, printable};
use driftless_terraform::{Plan, Whereabouts};

use crate::arguments::Global;

pub const ABOUT_ACCOUNT: &str = "The account of a plan that names none, as a first one may not";

/// `-` is stdin.
pub fn read_plan(file: &Path) -> Result<Plan> {
    let (plan, name) = match file == Path::new("-") {
        true => (Plan::read(io::stdin().lock()), "the plan on stdin".into()),
        false => (Plan::load(file), printable(&file.display().to_string())),
    };
    plan.with_context(|| format!("cannot read {name}"))
}

pub fn whereabouts(account: Option<AccountId>, global: &Global) -> Result<Whereabouts> {
    let region = global.region.as_deref().map(str::parse).transpose();
    Ok(Whereabouts { account, region: region.map_err(|why| anyhow!("--region: {why}"))? })
}
