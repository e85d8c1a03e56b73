//! `driftless import`

use std::path::PathBuf;

use anyhow::Result;
use clap::{
    Args, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use driftless_engine::Session;
use driftless_import::{Imported, Purpose, Selection, TagFilter, import_among};
use driftless_policy::{Owner, VpcId};
use driftless_reconcile::{AccountId, Clock, Intent, Kind, Retry};
use driftless_report::Exit;

use crate::{
    arguments::{Format, Global},
    console::Console,
    runner::{connect, spinner},
    terraform,
};

#[derive(Debug, Args)]
#[command(after_help = "Selectors can be repeated. They combine as in a policy's `match`.")]
pub struct Arguments {
    /// Only this kind of resource
    #[arg(long, value_delimiter = ',', value_parser = kinds())]
    kind: Vec<Kind>,
    /// Only this id or ARN, such as sg-0abc1234, db:orders or cluster:ledger
    #[arg(long, value_delimiter = ',')]
    id: Vec<String>,
    /// Only groups and databases with such a name, and ACLs with such a Name tag
    #[arg(long, value_name = "GLOB")]
    name: Vec<String>,
    /// Only what is in this VPC
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    vpc: Vec<VpcId>,
    /// Only what has this tag
    #[arg(long, value_name = "KEY[=VALUE]")]
    tag: Vec<TagFilter>,
    /// Leave out what has this tag, such as aws:cloudformation:stack-name or ManagedBy=terraform
    #[arg(long, value_name = "KEY[=VALUE]")]
    exclude_tag: Vec<TagFilter>,
    /// The policy's `owner` [default: aws-ACCOUNT]
    #[arg(long, value_name = "NAME")]
    owner: Option<Owner>,
    /// Describe what this Terraform plan's code declares, offline; - is stdin
    #[arg(long, value_name = "PLAN", value_hint = ValueHint::FilePath)]
    terraform: Option<PathBuf>,
    /// Print only entries, for `include`, and start their names with this
    #[arg(long, value_name = "NAME", requires = "terraform", conflicts_with = "owner")]
    workspace: Option<Owner>,
    #[arg(long, value_name = "ID", requires = "terraform", help = terraform::ABOUT_ACCOUNT)]
    account: Option<AccountId>,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let kinds = driftless_catalogue::kinds().filter(|(_, profile)| profile.can_import);
    PossibleValuesParser::new(kinds.map(|(kind, _)| <&str>::from(kind)))
        .try_map(|name| name.parse())
}

pub async fn run(arguments: Arguments, global: &Global, console: &Console) -> Result<Exit> {
    let Arguments { kind, id, name, vpc, tag, exclude_tag, owner, terraform, workspace, account } =
        arguments;
    let selection = Selection { kinds: kind, ids: id, names: name, vpcs: vpc, tags: tag };
    let imported = match terraform {
        None => live(global, &selection, owner.as_ref()).await?,
        Some(file) => {
            let (given, plan) =
                (terraform::whereabouts(account, global)?, terraform::read_plan(&file)?);
            let purpose = workspace.as_ref().map_or(Purpose::Policy(owner.as_ref()), Purpose::Part);
            driftless_terraform::import(&plan, &given, &selection, purpose).await?
        }
    };
    let imported = imported.without(&exclude_tag)?;
    let policy = match console.format {
        Format::Text => imported.yaml()?,
        Format::Json => imported.json()?,
        // No line of it starts with users' text, so none can close the fence.
        Format::Markdown => format!("```yaml\n{}\n```", imported.yaml()?),
    };
    console.warn(&imported.warnings());
    console.print(policy)?;
    Ok(Exit::Done)
}

async fn live(global: &Global, selection: &Selection, owner: Option<&Owner>) -> Result<Imported> {
    let (aws, home) = connect(global).await?;
    let (_progress, retry) = (spinner("Reading"), &Retry::until(None));
    let session = Session { home: &home, intent: Intent::Plan, clock: Clock::system(), retry };
    Ok(import_among(&aws.kinds(None), session, selection, owner).await?)
}
