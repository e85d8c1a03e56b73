//! Joins the engine to AWS, and runs it with a progress bar.

use std::{rc::Rc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use driftless_audit::Evidence;
use driftless_aws::{Aws, AwsOnDemand, Options};
use driftless_dns::Adoption;
use driftless_engine::{Engine, Job, Policy, Session};
use driftless_https::Https;
use driftless_ledger::Waiver;
use driftless_reconcile::{
    Approval, Clock, Explanation, Focus, Intent, Kind, Located, Outcome, Retry, Scope,
};
use driftless_report::{Activity, Report};
use driftless_snapshot::Snapshot;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use serde_json::Value;
use strum::VariantArray;
use tokio::time::timeout;

use crate::{
    arguments::Global,
    signals,
    stack::{DEFAULT_NAME, Stack},
};

/// A network that reaches only the governed services must not hold up a repair.
const LOOK_FOR_STACK: Duration = Duration::from_secs(3);

pub enum Runner {
    /// The policy governs nothing, for this reason, so no credentials are needed.
    Idle(&'static str),
    Connected {
        engine: Box<Engine>,
        home: Scope,
        adoption: Option<Rc<Adoption>>,
        /// Set if it runs on AWS without a ledger, perhaps beside a stack that has one.
        unshared: Option<Rc<Aws>>,
        /// Set if it reads a snapshot, which has a time of its own.
        clock: Option<Clock>,
    },
}

impl Runner {
    pub async fn with_policy(policy: Policy, global: &Global, force: bool) -> Result<Self> {
        if let Some(reason) = why_idle(&policy) {
            return Ok(Self::Idle(reason));
        }
        let first_site = policy.sites.outlines().next().map(|site| site.scope.clone());
        let needs_aws = governs_aws(&policy) || global.stack.is_some();
        let engine = Engine::new(policy).waiving(waiver(force));
        let (engine, home, unshared) = match first_site.filter(|_| !needs_aws) {
            Some(site) => {
                let vault = Rc::new(AwsOnDemand::new(options(global)));
                (engine.with_sites(Rc::new(Https::new(vault))), site, None)
            }
            None => {
                let (aws, home) = connect(global).await?;
                let engine = aws.join_all(engine).with_sites(Rc::new(Https::new(aws.clone())));
                let unshared = global.stack.is_none().then(|| aws.clone());
                (with_stack(engine, global, aws, &home).await?, home, unshared)
            }
        };
        Ok(Self::Connected {
            engine: Box::new(engine),
            home,
            adoption: None,
            unshared,
            clock: None,
        })
    }

    /// On `snapshot` if there is one, and then without credentials or a stack's ledger.
    pub async fn reading(
        snapshot: Option<&Rc<Snapshot>>,
        policy: Policy,
        global: &Global,
        force: bool,
    ) -> Result<Self> {
        let Some(snapshot) = snapshot.filter(|_| why_idle(&policy).is_none()) else {
            return Self::with_policy(policy, global, force).await;
        };
        Ok(Self::Connected {
            engine: snapshot.engine(policy).waiving(waiver(force)).into(),
            home: snapshot.home().clone(),
            adoption: None,
            unshared: None,
            clock: Some(snapshot.clock()),
        })
    }

    pub async fn adopting(global: &Global, adoption: Adoption) -> Result<Self> {
        let (policy, adoption) = (Policy::load(&global.policy)?, Rc::new(adoption));
        ensure!(
            !policy.entries(Kind::Dns).is_empty(),
            "the policy has no DNS entry, so it wants no record"
        );
        let (aws, home) = connect(global).await?;
        let engine = Engine::new(policy).with_dns_adoption(aws.clone(), adoption.clone());
        let unshared = global.stack.is_none().then(|| aws.clone());
        let engine = with_stack(engine, global, aws, &home).await?;
        Ok(Self::Connected {
            engine: Box::new(engine),
            home,
            adoption: Some(adoption),
            unshared,
            clock: None,
        })
    }

    /// The account and region that it runs in or, if it has no use for AWS, its first site.
    pub fn home(&self) -> Result<&Scope> {
        match self {
            Self::Idle(reason) => bail!(*reason),
            Self::Connected { home, .. } => Ok(home),
        }
    }

    pub fn policy(&self) -> Result<&Policy> {
        Ok(self.session(&Retry::until(None))?.0.policy())
    }

    pub fn has_jobs(&self) -> bool {
        matches!(self, Self::Connected { engine, home, .. } if !engine.jobs(home).is_empty())
    }

    pub fn focus_on(&mut self, focus: Focus) {
        if let Self::Connected { engine, .. } = self {
            engine.focus_on(focus);
        }
    }

    pub async fn find(&self, words: &str, scope: Option<&Scope>) -> Result<Vec<Located>> {
        let (_progress, retry) = (spinner("Looking"), Retry::until(None));
        let (engine, session) = self.session(&retry)?;
        Ok(engine.find(session, words, scope).await?)
    }

    pub async fn explain(
        &self,
        what: (&str, Option<&Scope>),
        document: &Value,
    ) -> Result<Vec<Explanation>> {
        let (_progress, retry) = (spinner("Looking"), Retry::until(None));
        let (engine, session) = self.session(&retry)?;
        Ok(engine.explain(session, what, document).await?)
    }

    pub async fn audit(&self) -> Result<Evidence> {
        let (_progress, retry) = (spinner("Auditing"), Retry::until(None));
        let (engine, session) = self.session(&retry)?;
        let time = session.clock.now();
        Ok(Evidence::new(engine.policy(), session.home, time, engine.audit(session).await))
    }

    fn session<'e: 'r, 'r>(&'e self, retry: &'r Retry) -> Result<(&'e Engine, Session<'r>)> {
        match self {
            Self::Idle(reason) => bail!(*reason),
            Self::Connected { engine, home, clock, .. } => {
                let clock = clock.unwrap_or_else(Clock::system);
                Ok((engine, Session { home, intent: Intent::Plan, clock, retry }))
            }
        }
    }

    /// What a person should know before writing past the default stack. Many who run the command
    /// line alone may not look for a stack, so a failure to is no news.
    pub async fn bypass_warnings(&self) -> Vec<String> {
        let Self::Connected { home, unshared: Some(aws), .. } = self else { return Vec::new() };
        let look = async {
            let stack = Stack::look_for(aws.clone(), home.clone(), DEFAULT_NAME).await.ok()??;
            Some(stack.ledger().controls().await.ok().and_then(|it| it.pause).is_some())
        };
        let Ok(Some(is_paused)) = timeout(LOOK_FOR_STACK, look).await else { return Vec::new() };
        let unrecorded = format!(
            "without `--stack {DEFAULT_NAME}`, these repairs take no lease, leave no history and \
             cannot be undone"
        );
        let paused =
            format!("the stack `{DEFAULT_NAME}` is paused, which does not hold this command");
        is_paused.then_some(paused).into_iter().chain([unrecorded]).collect()
    }

    pub async fn plan(&self) -> Report {
        self.run(Intent::Plan).await
    }

    /// Writes whatever the guard permits, or only what was approved.
    pub async fn apply(&self, approval: Option<&Approval>) -> Result<Report> {
        let stop = || {
            if let Self::Connected { engine, .. } = self {
                engine.stop();
            }
        };
        signals::see_through(self.run(approval.map_or(Intent::Apply, Intent::ApplyApproved)), stop)
            .await
    }

    async fn run(&self, intent: Intent<'_>) -> Report {
        let (activity, verb) = match intent {
            Intent::Plan => (Activity::Plan, "Planning"),
            Intent::Apply | Intent::ApplyApproved(_) => (Activity::Apply, "Applying"),
        };
        match self {
            Self::Idle(reason) => {
                let warnings = [(*reason).to_owned()].into();
                Report::new(activity, Outcome { warnings, ..Outcome::default() }, 0)
            }
            Self::Connected { engine, home, adoption, clock, .. } => {
                let (clock, retry) = (clock.unwrap_or_else(Clock::system), &Retry::until(None));
                let session = Session { home, intent, clock, retry };
                let mut outcome = run_with_progress(engine, session, verb).await;
                if let Some(adoption) = adoption {
                    adoption.conclude(home, &mut outcome);
                }
                let scopes = engine.jobs(home).into_iter().map(|job| job.scope).unique();
                Report::new(activity, outcome, scopes.count())
            }
        }
    }
}

pub async fn connect(global: &Global) -> Result<(Rc<Aws>, Scope)> {
    let aws = configure(global).await?;
    let home = sign_in(&aws, global).await?;
    Ok((aws, home))
}

/// Calls nothing yet, so that arguments can be checked first.
pub async fn configure(global: &Global) -> Result<Rc<Aws>> {
    let _progress = spinner("Connecting");
    Aws::connect(options(global)).await.context("cannot set up AWS access")
}

/// Returns the account and region that we run in.
pub async fn sign_in(aws: &Aws, global: &Global) -> Result<Scope> {
    let _progress = spinner("Connecting");
    aws.home(None).await.with_context(|| sign_in_failure(global))
}

fn waiver(force: bool) -> Waiver {
    if force { Waiver::Limits } else { Waiver::Nothing }
}

pub fn options(global: &Global) -> Options {
    Options { profile: global.profile.clone(), region: global.region.clone() }
}

/// With `--stack`, a command shares the functions' leases, limits, pause switch and history.
async fn with_stack(engine: Engine, global: &Global, aws: Rc<Aws>, home: &Scope) -> Result<Engine> {
    let Some(name) = &global.stack else { return Ok(engine) };
    Ok(engine.with_ledger(Stack::find(aws, home.clone(), name).await?.table).beside_functions())
}

/// The SDK's own message names neither the profile nor a way out.
fn sign_in_failure(global: &Global) -> String {
    match &global.profile {
        Some(name) => format!("cannot use profile `{name}` (does it exist, and is it signed in?)"),
        None => "cannot use AWS (set credentials and a region, or pass --profile)".to_owned(),
    }
}

/// The warning for a policy that governs nothing.
pub fn why_idle(policy: &Policy) -> Option<&'static str> {
    if governs_aws(policy) || policy.sites.outlines().next().is_some() {
        None
    } else if has_no_scopes(policy) {
        Some("the policy governs nothing: `scopes` is empty; list a scope, or remove the key")
    } else {
        Some("the policy governs nothing: add an entry, such as one under `dns` or `rds`")
    }
}

pub fn governs_aws(policy: &Policy) -> bool {
    let is_governed = |kind: &Kind| kind.is_on_aws() && policy.governs(*kind);
    !has_no_scopes(policy) && Kind::VARIANTS.iter().any(is_governed)
}

fn has_no_scopes(policy: &Policy) -> bool {
    policy.settings.scopes.as_ref().is_some_and(Vec::is_empty)
}

async fn run_with_progress(engine: &Engine, session: Session<'_>, verb: &'static str) -> Outcome {
    let jobs = engine.jobs(session.home);
    let bar = progress(verb, "{spinner} {prefix} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
    bar.set_length(jobs.len() as u64);
    // Jobs are reported in order, so the next one is the one being waited for.
    let mut awaited = jobs.iter().map(|Job { kind, scope }| format!("{kind} in {scope}"));
    bar.set_message(awaited.next().unwrap_or_default());
    let advance = |_: &Job| {
        bar.inc(1);
        bar.set_message(awaited.next().unwrap_or_default());
    };
    engine.run_all(session, advance).await
}

pub fn spinner(verb: &'static str) -> ProgressBar {
    progress(verb, "{spinner} {prefix}")
}

/// Drawn on stderr only if that is a terminal, and erased when it is dropped.
fn progress(verb: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner()).progress_chars("=> ");
    let bar = ProgressBar::no_length().with_style(style).with_prefix(verb);
    // The ticks come from a thread, which a pipeline has no use for.
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
