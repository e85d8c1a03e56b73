//! `driftless snooze`

use std::{path::Path, rc::Rc, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{ArgGroup, Args};
use driftless_aws::{Aws, Tagged};
use driftless_dns::{
    DnsPort,
    model::{Claim, InstanceId, Registry, SetKey},
};
use driftless_engine::Policy;
use driftless_ledger::Snooze;
use driftless_policy::{Limits, parse_duration};
use driftless_reconcile::{Retry, SNOOZE_TAG, Scope, friendly, printable};
use driftless_report::{Exit, Snoozing};
use jiff::Timestamp;

use super::{
    page::show,
    resource::{Name, Reference},
};
use crate::{
    arguments::Global,
    console::Console,
    runner::connect,
    stack::{DEFAULT_NAME, Stack},
};

const DEFAULT_POLICY: &str = "policy.yaml";
/// The most that Route 53 lists in one call.
const RECORDS_PER_PAGE: u16 = 300;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("action").required(true).args(["length", "clear"]))]
pub struct Arguments {
    /// As findings spell it, or an ARN
    resource: String,
    /// How long to leave it alone, such as 4h or 2d
    #[arg(long = "for", value_name = "LENGTH", value_parser = length_or_hint)]
    length: Option<Duration>,
    /// End its snooze
    #[arg(long)]
    clear: bool,
    /// Where it is, if not in the account and region that you run in; or a site, such as bigip/lb
    #[arg(long, value_name = "ACCOUNT/REGION")]
    scope: Option<Scope>,
}

pub async fn run(arguments: Arguments, global: &Global, console: &Console) -> Result<Exit> {
    let Arguments { resource, length, scope, .. } = arguments;
    let reference = Reference::read(&resource, scope.as_ref());
    let Reference { name, scope: in_arn } =
        reference.map_err(|why| anyhow!("`{}` is not a resource: {why}", printable(&resource)))?;
    if let Some((in_arn, scope)) = in_arn.as_ref().zip(scope.as_ref()) {
        ensure!(in_arn == scope, "the ARN is in {in_arn}, not in {scope}; leave out --scope");
    }
    // Ending a snooze must not depend on a valid policy.
    let policy = length.and_then(|_| policy_at_hand(&global.policy)).transpose()?;
    let max_snooze = policy.as_ref().map(|policy| policy.settings.limits.max_snooze);
    if let Some(length) = length {
        check_length(length, max_snooze)?;
    }

    let (aws, home) = connect(global).await?;
    let retry = Retry::until(None);
    let stack = stack_if_any(global, &aws, &home, &retry).await?;
    let scope = match (in_arn.or(scope), &name) {
        (Some(scope), _) => scope,
        (None, Name::Record(key)) => {
            scope_of_record(key, stack.as_ref(), policy.as_ref(), home).await?
        }
        (None, _) => home,
    };
    let sites = policy.iter().flat_map(|it| it.sites.outlines()).filter(|it| *it.scope == scope);
    let declared = sites.flat_map(|site| site.entries).map(|entry| entry.name.clone()).collect();
    let place = Place { aws, stack, scope, declared, retry };
    let result = match length {
        Some(length) => place.snooze(&name, length, max_snooze).await?,
        None => place.clear(&name).await?,
    };
    show(&result, console)?;
    Ok(Exit::Done)
}

pub(super) fn check_length(length: Duration, max_snooze: Option<Duration>) -> Result<()> {
    match max_snooze.filter(|max| !max.is_zero() && length > *max) {
        Some(max) => bail!(
            "{} is longer than the policy's `limits.max_snooze` of {}; ask for less, or raise it",
            friendly(length),
            friendly(max),
        ),
        None => Ok(()),
    }
}

fn length_or_hint(text: &str) -> Result<Duration, String> {
    length(text).map_err(|help| help + "; --clear ends a snooze")
}

pub(super) fn length(text: &str) -> Result<Duration, String> {
    let length = parse_duration(text).filter(|length| length.as_secs() > 0);
    length.ok_or_else(|| "write a length such as 30m, 4h or 2d".into())
}

/// Only the default file may be missing.
pub(super) fn policy_at_hand(file: &Path) -> Option<Result<Policy>> {
    (file.exists() || file != Path::new(DEFAULT_POLICY)).then(|| Ok(Policy::load(file)?))
}

/// Only the default stack may be missing.
async fn stack_if_any(
    global: &Global,
    aws: &Rc<Aws>,
    home: &Scope,
    retry: &Retry,
) -> Result<Option<Stack>> {
    let name = global.stack.as_deref().unwrap_or(DEFAULT_NAME);
    if global.stack.is_none() {
        let outputs = retry.call(|| aws.stack_outputs(name)).await;
        if outputs.with_context(|| format!("cannot read the stack `{name}`"))?.is_none() {
            return Ok(None);
        }
    }
    Stack::find(aws.clone(), home.clone(), name).await.map(Some)
}

/// Fixed records are handled in the policy's first scope, which the ledger may know too.
async fn scope_of_record(
    key: &SetKey,
    stack: Option<&Stack>,
    policy: Option<&Policy>,
    home: Scope,
) -> Result<Scope> {
    let first = match (policy, stack) {
        (Some(policy), _) => policy.scopes(&home).into_iter().next(),
        (None, Some(stack)) => scopes_known_for(&key.to_string(), stack).await?.pop(),
        (None, None) => None,
    };
    Ok(first.unwrap_or(home))
}

/// Where the ledger has seen `resource`, with the most telling last.
async fn scopes_known_for(resource: &str, stack: &Stack) -> Result<Vec<Scope>> {
    let ledger = stack.ledger();
    let repairs = ledger.history(None).await?.into_iter().map(|it| (it.scope, it.resource));
    let open = ledger.open_findings().await?.into_iter().map(|it| (it.scope, it.resource));
    let snoozes = ledger.controls().await?.snoozes.into_iter().map(|it| (it.scope, it.resource));
    let mentions = repairs.chain(open).chain(snoozes);
    Ok(mentions.filter(|(_, name)| name == resource).map(|(scope, _)| scope).collect())
}

/// Where the resource is looked for, and its snooze kept.
struct Place {
    aws: Rc<Aws>,
    stack: Option<Stack>,
    scope: Scope,
    /// What the policy lists there, if it is a site.
    declared: Vec<String>,
    retry: Retry,
}

impl Place {
    async fn snooze(
        &self,
        name: &Name,
        length: Duration,
        max: Option<Duration>,
    ) -> Result<Snoozing> {
        let Self { aws, scope, retry, .. } = self;
        let until = Timestamp::now().checked_add(length);
        let until = until.and_then(|until| Timestamp::from_second(until.as_second()));
        let until = until.ok().context("that snooze would never end; ask for less")?;
        let (mut result, tagged) = self.find(name).await?;
        let tagged = tagged.filter(|_| max != Some(Duration::ZERO));
        ensure!(
            tagged.is_some() || self.stack.is_some(),
            "`limits.max_snooze` turns snooze tags off, and there is no stack `{DEFAULT_NAME}` \
             whose ledger could keep the snooze; pass --stack"
        );
        if let Some(tagged) = &tagged {
            let value = until.to_string();
            let answer = retry.call(|| aws.set_tag(scope, tagged, SNOOZE_TAG, &value)).await;
            answer.with_context(|| format!("cannot tag {}", result.resource))?;
            result.changed_tag = true;
            let usual = Limits::default().max_snooze;
            if max.is_none() && length > usual {
                result.warnings.push(format!(
                    "the tag is ignored unless `limits.max_snooze` is above its default of {}; \
                     pass --policy to check",
                    friendly(usual)
                ));
            }
        }
        if let Some(stack) = &self.stack {
            let failure = match tagged {
                Some(_) => "the tag is set, but the ledger did not take the snooze",
                None => "the ledger did not take the snooze",
            };
            let by = retry.call(|| aws.operator()).await.context(failure)?;
            let snooze =
                Snooze { scope: scope.clone(), resource: result.resource.clone(), until, by };
            stack.ledger().snooze(snooze).await.context(failure)?;
            result.changed_ledger = true;
        }
        Ok(Snoozing { until: Some(until), ..result })
    }

    async fn clear(&self, name: &Name) -> Result<Snoozing> {
        let Self { aws, scope, retry, .. } = self;
        let listed = match &self.stack {
            Some(stack) => {
                stack.ledger().controls().await.context("cannot read the ledger")?.snoozes
            }
            None => Vec::new(),
        };
        let is_listed =
            |resource: &str| listed.iter().any(|it| it.scope == *scope && it.resource == resource);
        let (mut result, tagged) = match self.look_up(name).await? {
            Some(found) => found,
            // A snooze can outlast its resource.
            None if is_listed(&name.spelling()) => (self.result_for(name), None),
            None => bail!(self.unknown(name)),
        };
        // The ledger goes first, because removing the tag starts a run.
        if let Some(stack) = self.stack.as_ref().filter(|_| is_listed(&result.resource)) {
            let answer = stack.ledger().wake(scope, &result.resource).await;
            answer.context("cannot remove the snooze from the ledger")?;
            result.changed_ledger = true;
        }
        if let Some(tagged) = tagged.filter(|tagged| tagged.tags.contains_key(SNOOZE_TAG)) {
            let answer = retry.call(|| aws.remove_tag(scope, &tagged, SNOOZE_TAG)).await;
            answer.with_context(|| format!("{} is still snoozed by its tag", result.resource))?;
            result.changed_tag = true;
        }
        Ok(result)
    }

    async fn find(&self, name: &Name) -> Result<(Snoozing, Option<Tagged>)> {
        self.look_up(name).await?.with_context(|| self.unknown(name))
    }

    /// A result in which nothing is done yet, and the resource if it can be tagged.
    async fn look_up(&self, name: &Name) -> Result<Option<(Snoozing, Option<Tagged>)>> {
        let Self { aws, scope, retry, .. } = self;
        let mut found = Vec::new();
        for meaning in name.meanings() {
            let mut result = self.result_for(&meaning);
            if let Name::Taggable(resource) = &meaning {
                let tagged = retry.call(|| aws.find_tagged(scope, resource)).await;
                let tagged = tagged.with_context(|| format!("cannot read {}", result.resource))?;
                found.extend(tagged.map(|tagged| (result, Some(tagged))));
            } else if self.is_known_untaggable(&meaning, &mut result.warnings).await? {
                found.push((result, None));
            }
        }
        if let [(first, _), (second, _)] = &found[..] {
            bail!(
                "`{}` is ambiguous; write {} or {}",
                name.spelling(),
                first.resource,
                second.resource
            );
        }
        Ok(found.pop())
    }

    /// The policy may want it absent, so it is enough that the ledger has seen it.
    async fn is_known_untaggable(&self, name: &Name, warnings: &mut Vec<String>) -> Result<bool> {
        let Self { aws, scope, retry, .. } = self;
        let spelling = name.spelling();
        let stack = self.stack.as_ref().with_context(|| {
            format!(
                "`{spelling}` cannot be tagged, and there is no stack `{DEFAULT_NAME}` whose \
                 ledger could keep the snooze; pass --stack"
            )
        })?;
        if let Name::Declared { vpc, name } = name
            && let Some(id) = retry.call(|| aws.ids_named(scope, vpc, name)).await?.first()
        {
            warnings.push(format!(
                "`{spelling}` exists as {id}: a snooze of the name only keeps it from being \
                 created again, and one of {id} covers its rules"
            ));
            return Ok(true);
        }
        if self.declared.contains(&spelling) {
            return Ok(true);
        }
        let scopes = scopes_known_for(&spelling, stack).await.context("cannot read the ledger")?;
        match (scopes.last(), name) {
            _ if scopes.contains(scope) => Ok(true),
            (Some(other), _) => bail!("`{spelling}` is governed in {other}; pass --scope {other}"),
            (None, Name::Record(key)) => self.record_exists(key).await,
            (None, _) => Ok(false),
        }
    }

    /// An instance's record is an error: its repairs go by the instance's id.
    async fn record_exists(&self, key: &SetKey) -> Result<bool> {
        let Self { aws, scope, retry, .. } = self;
        let zones = retry.call(|| aws.zones(scope)).await?;
        let (mut exists, mut instance) = (false, None);
        for zone in zones.iter().filter(|zone| key.name.is_within(&zone.name)) {
            let mut next = Some(None);
            while let Some(start) = next {
                let list = || aws.records(scope, &zone.id, start.as_ref(), RECORDS_PER_PAGE);
                let page = retry.call(list).await?;
                for set in &page.sets {
                    exists |= set.name == key.name && set.kind == key.kind;
                    let Some(labels) = Registry::labels_of(&set.name, &zone.name) else { continue };
                    let lines = Claim::parse(set).unwrap_or_default().lines;
                    if lines.keys().any(|it| it.name == key.name && it.kind == key.kind) {
                        match labels.split('.').next().unwrap_or_default().parse::<InstanceId>() {
                            Ok(id) => instance = Some(id),
                            Err(_) => return Ok(true),
                        }
                    }
                }
                next = page.next.map(Some);
            }
        }
        match instance {
            Some(id) => bail!("`{key}` follows an instance; snooze {id} instead"),
            None => Ok(exists),
        }
    }

    fn result_for(&self, name: &Name) -> Snoozing {
        let alone = format!("there is no stack `{DEFAULT_NAME}`, so the tag alone holds a snooze");
        Snoozing {
            scope: self.scope.clone(),
            resource: name.spelling(),
            until: None,
            changed_tag: false,
            changed_ledger: false,
            warnings: self.stack.is_none().then_some(alone).into_iter().collect(),
        }
    }

    fn unknown(&self, name: &Name) -> String {
        format!("there is no `{}` in {}; check the name, and --scope", name.spelling(), self.scope)
    }
}
