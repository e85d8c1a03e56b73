//! Joins a policy to the ports, and runs it.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use driftless_dns::{Adoption, Dns, DnsPort};
use driftless_ledger::{Ledger, LedgerPort, Waiver, record_of};
use driftless_network::{AclPort, GroupPort, NetworkAcls, SecurityGroups};
use driftless_policy::{Entry, Selecting};
use driftless_rds::{Rds, RdsPort};
use driftless_reconcile::{
    Audit, Clock, CloudError, CloudResult, Clue, Fault, Focus, Intent, Kind, Outcome, Reconciler,
    Retry, Run, Scope, Targets, split_control,
};
use driftless_site::{Site, SiteKind, SitePort};
use futures::{StreamExt, stream};
use itertools::Itertools;

use crate::{
    Policy,
    guarded::{Guarded, close},
    sites::Visitor,
    vpc_names::{ByVpcName, LookUp},
};

/// AWS throttles per account and region, so a few jobs at once rarely compete.
pub const CONCURRENT_JOBS: usize = 4;

/// One kind in one scope.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub kind: Kind,
    pub scope: Scope,
}

/// What the jobs of one invocation or one command have in common.
#[derive(Debug, Clone, Copy)]
pub struct Session<'a> {
    /// The account and region that we run in.
    pub home: &'a Scope,
    pub intent: Intent<'a>,
    pub clock: Clock,
    pub retry: &'a Retry,
}

/// Runs the kinds that it was given ports for, so that each binary links only what it calls.
pub struct Engine {
    policy: Policy,
    /// Each serves every scope that has none of its own.
    reconcilers: Vec<Box<dyn Reconciler>>,
    /// Every kind that it was given a port for, governed or not.
    joined: Vec<Kind>,
    at_sites: AtSites,
    ledger: Option<Rc<dyn LedgerPort>>,
    waiver: Waiver,
    focus: Focus,
    is_beside_functions: bool,
    is_stopped: Cell<bool>,
    /// The finished records of [`Self::run_untold`].
    untold: RefCell<BTreeMap<Job, Vec<String>>>,
}

/// Each site has a reconciler of its own, which keeps its token.
type AtSites = BTreeMap<Job, Box<dyn Reconciler>>;

impl<F: Fn(&Scope) -> Rc<dyn SitePort>> Visitor<'_> for (F, AtSites) {
    fn visit<K: SiteKind>(&mut self, site: &Site<K>) {
        let (port_of, at_sites) = self;
        if !site.entries.is_empty() {
            let job = Job { kind: K::KIND, scope: site.scope.clone() };
            at_sites.insert(job, Box::new(site.repairer(port_of(&site.scope))));
        }
    }
}

impl Engine {
    pub fn new(policy: Policy) -> Self {
        let (reconcilers, joined, at_sites, ledger, focus, is_stopped, untold) = Default::default();
        let (waiver, is_beside_functions) = (Waiver::Nothing, false);
        Self {
            policy,
            reconcilers,
            joined,
            at_sites,
            ledger,
            waiver,
            focus,
            is_beside_functions,
            is_stopped,
            untold,
        }
    }

    /// Without one there are no leases and no history, and `limits` hold for each run.
    #[must_use]
    pub fn with_ledger(self, ledger: Rc<dyn LedgerPort>) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    /// For a ledger that functions share: their sweep still tells of other runs that were cut short.
    #[must_use]
    pub fn beside_functions(self) -> Self {
        Self { is_beside_functions: true, ..self }
    }

    #[must_use]
    pub fn waiving(self, waiver: Waiver) -> Self {
        Self { waiver, ..self }
    }

    /// From now on it runs, writes and reports only what is in `focus`.
    pub fn focus_on(&mut self, focus: Focus) {
        self.focus = focus;
    }

    #[must_use]
    pub fn with_dns(self, port: Rc<dyn DnsPort>) -> Self {
        let dns = Dns::new(port, self.policy.dns.clone(), &self.policy.settings);
        self.with(dns)
    }

    /// In place of [`Self::with_dns`], for `adopt`.
    #[must_use]
    pub fn with_dns_adoption(self, port: Rc<dyn DnsPort>, adoption: Rc<Adoption>) -> Self {
        let dns = Dns::new(port, self.policy.dns.clone(), &self.policy.settings);
        self.with(dns.adopting(adoption))
    }

    #[must_use]
    pub fn with_network(self, port: Rc<impl AclPort + GroupPort + 'static>) -> Self {
        let Policy { network_acls, security_groups, settings, .. } = &self.policy;
        let (acls, groups) = (network_acls.clone(), security_groups.clone());
        let [(for_acls, acl_limits), (for_groups, group_limits)] =
            [(); 2].map(|()| (port.clone(), settings.limits.clone()));
        let look_up: LookUp = Rc::new(move |scope| {
            let port = port.clone();
            Box::pin(async move { port.vpc_names(&scope).await })
        });
        let make_acls = move |entries| NetworkAcls::new(for_acls.clone(), entries, &acl_limits);
        let make_groups =
            move |entries| SecurityGroups::new(for_groups.clone(), entries, &group_limits);
        self.with_entries(acls, look_up.clone(), make_acls).with_entries(
            groups,
            look_up,
            make_groups,
        )
    }

    #[must_use]
    pub fn with_rds(self, port: Rc<dyn RdsPort>) -> Self {
        let (entries, for_databases) = (self.policy.rds.clone(), port.clone());
        let look_up: LookUp = Rc::new(move |scope| {
            let port = port.clone();
            Box::pin(async move { port.vpc_names(&scope).await })
        });
        self.with_entries(entries, look_up, move |all| Rds::new(for_databases.clone(), all))
    }

    fn with_entries<T: Selecting + Clone + 'static, R: Reconciler + 'static>(
        self,
        entries: Vec<Entry<T>>,
        look_up: LookUp,
        make: impl Fn(Vec<Entry<T>>) -> R + 'static,
    ) -> Self {
        match entries.iter().any(|entry| entry.body.names_a_vpc()) {
            true => self.with(ByVpcName { entries, look_up, make }),
            false => self.with(make(entries)),
        }
    }

    #[must_use]
    pub fn with_sites(self, port: Rc<dyn SitePort>) -> Self {
        self.with_each_site(|_| port.clone())
    }

    /// Like [`Self::with_sites`], with a port for each.
    #[must_use]
    pub fn with_each_site(self, port_of: impl Fn(&Scope) -> Rc<dyn SitePort>) -> Self {
        let (_, at_sites) = self.policy.sites.visit((port_of, AtSites::new()));
        Self { at_sites, ..self }
    }

    /// Adds the reconciler of a kind on AWS, if the policy governs that kind.
    #[must_use]
    pub fn with(mut self, reconciler: impl Reconciler + 'static) -> Self {
        self.joined.push(reconciler.kind());
        if self.policy.governs(reconciler.kind()) {
            self.reconcilers.push(Box::new(reconciler));
        }
        self
    }

    /// The kinds on AWS that it has a port for.
    pub fn kinds(&self) -> &[Kind] {
        &self.joined
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The one that other runs see, if it has one.
    pub fn ledger<'a>(&'a self, session: Session<'a>) -> Option<Ledger<'a>> {
        Some(Ledger::new(self.ledger.as_deref()?, session.retry, session.clock))
    }

    /// Everything that this engine governs.
    pub fn jobs(&self, home: &Scope) -> Vec<Job> {
        let in_scope = |scope: Scope| {
            self.reconcilers.iter().map(move |each| Job { kind: each.kind(), scope: scope.clone() })
        };
        let on_aws = self.policy.scopes(home).into_iter().flat_map(in_scope);
        let has_entry = |kind| {
            let mut entries = self.policy.entries(kind).into_iter();
            self.focus.entries.is_empty() || entries.any(|it| self.focus.names(&it.name))
        };
        let all = on_aws.chain(self.at_sites.keys().cloned());
        all.filter(|job| self.focus.reaches(job.kind, &job.scope) && has_entry(job.kind)).collect()
    }

    /// Finishes the repairs in hand, and begins no other repair or job.
    pub fn stop(&self) {
        self.is_stopped.set(true);
    }

    /// Runs one of [`Self::jobs`]. Whoever gets the outcome counts as told of its repairs.
    pub async fn run(&self, session: Session<'_>, job: &Job, targets: &Targets) -> Outcome {
        let Some(reconciler) = self.reconciler(job) else { return Outcome::default() };
        if self.is_stopped.get() {
            let error =
                CloudError::new(Fault::OutOfTime, "not read", "the command was told to stop");
            return Outcome::unreadable(job.kind, &job.scope, error);
        }
        self.guarded(session, job).run(reconciler, session, &job.scope, targets).await
    }

    /// The resources of `job` that `clues` lead to. `None` means that it could be any.
    pub async fn locate(
        &self,
        session: Session<'_>,
        job: &Job,
        clues: &BTreeSet<Clue>,
    ) -> Option<Vec<String>> {
        let run = Run::new(&job.scope, Intent::Plan, session.retry);
        self.reconciler(job)?.locate(&run, clues).await
    }

    /// Like [`Self::run`], but a later run reports its repairs again unless [`Self::told`] follows.
    pub async fn run_untold(&self, session: Session<'_>, job: &Job, targets: &Targets) -> Outcome {
        let Some(reconciler) = self.reconciler(job) else { return Outcome::default() };
        let guarded = self.guarded(session, job);
        let (outcome, records) = guarded.run_untold(reconciler, session, &job.scope, targets).await;
        self.untold.borrow_mut().insert(job.clone(), records);
        outcome
    }

    /// People have been told of the repairs of `job`'s last run, apart from those in `except`.
    pub async fn told(&self, session: Session<'_>, job: &Job, except: &[&str]) -> CloudResult<()> {
        let mut records = self.untold.borrow_mut().remove(job).unwrap_or_default();
        let kept: BTreeSet<_> = except.iter().map(|id| record_of(id)).collect();
        records.retain(|record| !kept.contains(record.as_str()));
        close(self.ledger.as_deref(), session, job, &records).await
    }

    pub(crate) fn reconciler(&self, job: &Job) -> Option<&dyn Reconciler> {
        let shared = || self.reconcilers.iter().find(|each| each.kind() == job.kind);
        self.at_sites.get(job).or_else(shared).map(AsRef::as_ref)
    }

    fn guarded(&self, session: Session<'_>, job: &Job) -> Guarded<'_> {
        Guarded {
            ledger: self.ledger.as_deref(),
            limits: &self.policy.settings.limits,
            waiver: self.waiver,
            focus: &self.focus,
            is_first_scope: self.policy.scopes(session.home).first() == Some(&job.scope),
            is_beside_functions: self.is_beside_functions,
            stop: &self.is_stopped,
        }
    }

    /// Runs every job over its whole scope, and calls `on_done` after each.
    pub async fn run_all(&self, session: Session<'_>, mut on_done: impl FnMut(&Job)) -> Outcome {
        let (jobs, everything) = (self.jobs(session.home), &Targets::whole_scope());
        let mut outcomes = stream::iter(&jobs)
            .map(|job| async move { (job, self.run(session, job, everything).await) })
            .buffered(CONCURRENT_JOBS);
        let mut total = Outcome::default();
        let mut unread = Vec::new();
        while let Some((job, outcome)) = outcomes.next().await {
            unread.extend(outcome.unread.is_some().then_some(job.kind));
            total.absorb(outcome);
            on_done(job);
        }
        let kinds = self.reconcilers.iter().chain(self.at_sites.values());
        let kinds = kinds.map(|each| each.kind()).unique();
        // A narrowed run may not have been where an entry matches.
        for kind in kinds.filter(|kind| self.focus.is_everything() && !unread.contains(kind)) {
            self.warn_of_idle_entries(kind, &mut total);
        }
        if self.focus.is_everything() && unread.is_empty() {
            self.warn_of_idle_controls(&mut total);
        }
        total.warnings.extend(self.policy.warnings(session.clock.now()));
        total
    }

    /// Judges every resource of every job, by each entry alone. No pause, snooze or limit has a say.
    pub async fn audit(
        &self,
        Session { home, clock, retry, .. }: Session<'_>,
    ) -> Vec<(Job, Audit)> {
        let first_scope = &self.policy.scopes(home).into_iter().next();
        let audit = |job: Job| async move {
            let is_first_scope = first_scope.as_ref() == Some(&job.scope);
            let run = Run { is_first_scope, clock, ..Run::new(&job.scope, Intent::Plan, retry) };
            let audit = self.reconciler(&job)?.audit(&run).await;
            Some((job, audit))
        };
        let all = stream::iter(self.jobs(home)).map(audit).buffered(CONCURRENT_JOBS);
        all.collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    /// One control may well have nothing to be about, but not all of an entry's.
    fn warn_of_idle_controls(&self, outcome: &mut Outcome) {
        let list_of = |entry| Some(split_control(entry)?.0);
        let busy: BTreeSet<_> = outcome.matched.iter().filter_map(|(_, it)| list_of(it)).collect();
        let all = self.policy.controls().iter().filter_map(|it| list_of(&it.source.name));
        let idle = all.filter(|name| !busy.contains(name));
        outcome
            .warnings
            .extend(idle.map(|name| format!("controls entry `{name}` matches nothing")));
    }

    /// `outcome` must cover every scope: an entry may well match in only one.
    pub fn warn_of_idle_entries(&self, kind: Kind, outcome: &mut Outcome) {
        for source in self.policy.entries(kind) {
            let is_idle = !outcome.matched.contains(&(kind, source.name.clone()));
            if is_idle && self.policy.control(&source.name).is_none() {
                outcome.warnings.insert(format!("{kind} entry `{}` matches nothing", source.name));
            }
        }
        // An exception can serve entries of several kinds, and is idle only if it is so for all.
        let has_run = |other| other == kind || outcome.matched.iter().any(|(it, _)| *it == other);
        let all = self.policy.carve_outs().into_group_map_by(|(_, it)| (it.label(), it.mark()));
        let idle = all.into_iter().filter(|((_, mark), uses)| {
            let is_idle = |of: Kind| has_run(of) && !outcome.matched.contains(&(of, mark.clone()));
            uses.iter().any(|(of, _)| *of == kind) && uses.iter().all(|(of, _)| is_idle(*of))
        });
        let idle = idle.map(|((label, _), _)| format!("{label} matches nothing")).collect_vec();
        outcome.warnings.extend(idle);
    }
}
