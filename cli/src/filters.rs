//! `--kind`, `--entry` and `--resource`, and `--state`.

use std::{path::PathBuf, rc::Rc};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};
use driftless_engine::Policy;
use driftless_reconcile::{Focus, Kind, Scope, is_meant_by};
use driftless_snapshot::Snapshot;
use itertools::Itertools;
use strum::VariantArray;

use crate::{arguments::Global, console::Console, runner::Runner};

#[derive(Debug, Args)]
pub struct Filters {
    /// Only this kind: dns, network_acl, security_group, rds and so on
    #[arg(long, value_delimiter = ',', value_parser = kind)]
    kind: Vec<Kind>,
    /// Only the resources that this entry has a finding about
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// Only this resource, by its id, ARN or name
    #[arg(long)]
    resource: Vec<String>,
    /// Where to look for --resource: an account and region, or a site such as bigip/lb
    #[arg(long, value_name = "ACCOUNT/REGION", requires = "resource")]
    scope: Option<Scope>,
}

impl Filters {
    pub fn is_empty(&self) -> bool {
        self.kind.is_empty() && self.entry.is_empty() && self.resource.is_empty()
    }

    /// Narrows `runner`. What picks nothing is an error, since it would pass for no drift.
    pub async fn narrow(&self, runner: &mut Runner) -> Result<Focus> {
        let mut focus = self.resolve(&mut [runner]).await?;
        focus.entries.clone_from(&self.entry);
        runner.focus_on(focus.clone());
        ensure!(
            self.is_empty() || runner.has_jobs(),
            "nothing fits all of --kind, --entry and --resource"
        );
        Ok(focus)
    }

    /// Narrows the runners of an edit's two policies. The entries are returned, to be picked from
    /// the difference: an entry's new name must not make its standing drift look new.
    pub async fn narrow_both(&self, mut runners: [&mut Runner; 2]) -> Result<&[String]> {
        let focus = self.resolve(&mut runners).await?;
        runners.into_iter().for_each(|runner| runner.focus_on(focus.clone()));
        Ok(&self.entry)
    }

    /// Checks every name against any of `runners`. The result has no entries yet.
    async fn resolve(&self, runners: &mut [&mut Runner]) -> Result<Focus> {
        let policies = runners.iter().filter_map(|runner| runner.policy().ok()).collect_vec();
        for kind in &self.kind {
            ensure!(
                policies.iter().any(|it| it.governs(*kind)),
                "the policy has no entry of {kind}"
            );
        }
        for entry in &self.entry {
            check_entry(&policies, &self.kind, entry)?;
        }
        let mut focus = Focus::default();
        focus.kinds.clone_from(&self.kind);
        runners.iter_mut().for_each(|runner| runner.focus_on(focus.clone()));
        for words in &self.resource {
            let mut found = Ok(Vec::new());
            for runner in runners.iter().rev() {
                found = runner.find(words, self.scope.as_ref()).await;
                if found.is_ok() {
                    break;
                }
            }
            focus.resources.extend(found?);
        }
        Ok(focus)
    }
}

/// `kinds` are those that it may be of. With none, it may be of any.
pub fn check_entry(policies: &[&Policy], kinds: &[Kind], name: &str) -> Result<()> {
    let kinds = if kinds.is_empty() { Kind::VARIANTS } else { kinds };
    let mut entries =
        policies.iter().cartesian_product(kinds).flat_map(|(it, kind)| it.entries(*kind));
    ensure!(
        entries.any(|it| is_meant_by(&it.name, name)),
        "the policy has no entry `{name}`; check --entry and --kind"
    );
    Ok(())
}

pub fn kind(text: &str) -> Result<Kind, String> {
    let unknown = |_| format!("use one of {}", Kind::VARIANTS.iter().join(", "));
    text.to_ascii_lowercase().replace('-', "_").parse().map_err(unknown)
}

#[derive(Debug, Args)]
pub struct State {
    /// Read the output of `snapshot` in place of AWS and the sites; needs no credentials
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    state: Option<PathBuf>,
}

impl State {
    pub fn load(&self, global: &Global, console: &Console) -> Result<Option<Rc<Snapshot>>> {
        let Some(file) = &self.state else { return Ok(None) };
        if global.stack.is_some() || global.region.is_some() {
            let warning = "--state reads no stack, so shows no pause, and has its own regions";
            console.warn([&warning.to_owned()]);
        }
        let snapshot =
            Snapshot::load(file).with_context(|| format!("cannot use {}", file.display()))?;
        Ok(Some(snapshot.into()))
    }
}
