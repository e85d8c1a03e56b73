//! Reads what the planner asks for, writes what it decides, and looks again.

mod batches;
mod clues;
mod explain;
mod pace;
mod parts;
mod reader;
mod records;
mod route53;
mod writer;

use std::{cell::RefCell, collections::BTreeSet, mem::take, rc::Rc};

use async_trait::async_trait;
use clues::KnownZones;
use driftless_policy::{Owner, Settings};
use driftless_reconcile::{
    Aftermath, CloudResult, Clue, Explanation, Field, Hint, Interrupted, Kind, Outcome, Reconciler,
    Recorded, Run, Status, Targets,
};
pub(crate) use pace::Pace;
use reader::{Catalogs, Reader};
pub(crate) use route53::Route53;
pub use route53::whole_zones;
use writer::Writer;

use crate::{
    Adoption, DnsPort, Entries,
    model::{ClaimId, Instance, InstanceId, Lifecycle, Registry},
    plan::{Rules, Survey},
    undo::aftermath,
};

/// Plans made in one run before the rest goes back to the queue.
const ROUNDS: usize = 5;

pub struct Dns {
    port: Rc<dyn DnsPort>,
    rules: Rules,
    owner: Owner,
    /// These outlive a run, which is what makes a warm function cheap and well behaved.
    catalogs: RefCell<Catalogs>,
    known_zones: KnownZones,
    pace: Pace,
}

impl Dns {
    pub fn new(port: Rc<dyn DnsPort>, entries: Entries, settings: &Settings) -> Self {
        let Settings { owner, mode, limits, scopes } = settings;
        let rules = Rules {
            entries,
            default_mode: *mode,
            absent_grace: limits.absent_grace,
            has_several_scopes: scopes.as_ref().is_some_and(|scopes| scopes.len() > 1),
            adopt: None,
        };
        Self {
            port,
            rules,
            owner: owner.clone(),
            catalogs: RefCell::default(),
            known_zones: KnownZones::default(),
            pace: Pace::default(),
        }
    }

    /// Takes over unowned records that the policy wants, and does nothing else.
    #[must_use]
    pub fn adopting(mut self, adoption: Rc<Adoption>) -> Self {
        self.rules.adopt = Some(adoption);
        self
    }

    async fn rules_for(&self, run: &Run<'_>) -> CloudResult<Rules> {
        let mut rules = self.rules.clone();
        rules.entries.localise(run.scope);
        if rules.entries.names_a_vpc() {
            rules.entries.resolve_vpcs(&run.retry.call(|| self.port.vpc_names(run.scope)).await?);
        }
        Ok(rules)
    }

    fn first_survey(&self, run: &Run<'_>, targets: &Targets) -> Survey {
        let entries = &self.rules.entries;
        let hints = targets.hints.iter().filter(|_| entries.hosts.is_managed());
        Survey {
            is_sweep: targets.whole_scope,
            includes_fixed: targets.whole_scope && run.is_first_scope && entries.fixed.is_managed(),
            subjects: hints
                .filter_map(|(id, hint)| Some((id.parse().ok()?, hint.clone())))
                .collect(),
            ..Survey::default()
        }
    }

    async fn sweep(&self, run: &Run<'_>, mut rules: Rules, mut survey: Survey) -> Outcome {
        let mut all = self.events_first(run, &rules, &survey).await;
        let has_both = survey.includes_fixed && rules.entries.hosts.is_managed();
        let (mut outcome, had_time) = (Outcome::default(), parts::has_fair_chance(run));
        let passed = self.pass(run, &rules, &mut survey, &mut outcome).await;
        let has_failed = passed.is_err();
        if let Err(error) = passed {
            outcome.absorb(Outcome::unreadable(Kind::Dns, run.scope, error));
        }
        if had_time {
            parts::split_if_stuck(run, &rules, &survey, &mut outcome);
        }
        // Fixed records only borrow this scope, so they do not wait for its instances.
        if has_failed && has_both && !run.retry.is_past_deadline() {
            rules.entries.hosts = Field::Unmanaged;
            survey = Survey { is_sweep: true, includes_fixed: true, ..Survey::default() };
            if let Err(error) = self.pass(run, &rules, &mut survey, &mut outcome).await {
                outcome.note_unread(&error);
            }
        }
        all.absorb(outcome);
        all
    }

    /// One survey, carried through. An error ended it early, after what is in the outcome.
    async fn pass(
        &self,
        run: &Run<'_>,
        rules: &Rules,
        survey: &mut Survey,
        outcome: &mut Outcome,
    ) -> CloudResult<()> {
        let route53 = Route53 { port: self.port.as_ref(), run, pace: &self.pace };
        let mut writer = Writer::new(route53);
        let last = self.rounds(route53, rules, survey, &mut writer).await;
        outcome.absorb(writer.into_outcome().await);
        let passed = last.map(|last| outcome.absorb(last));
        for finding in outcome.findings.iter_mut().filter(|it| it.name.is_none()) {
            let instance = finding.resource.parse().ok().and_then(|id| survey.instances.get(&id));
            finding.name = instance.and_then(Instance::name).map(Into::into);
        }
        passed
    }

    /// Returns the last plan's outcome. What was written is in `writer`.
    async fn rounds(
        &self,
        route53: Route53<'_>,
        rules: &Rules,
        survey: &mut Survey,
        writer: &mut Writer<'_>,
    ) -> CloudResult<Outcome> {
        let run = route53.run;
        let registry = Registry::new(&self.owner, run.scope);
        let reader = Reader { route53, rules, registry: &registry, catalogs: &self.catalogs };
        let mut delays = run.retry.delays().take(ROUNDS - 1);
        loop {
            let draft = reader.draft(survey).await?;
            if let Some(adoption) = &self.rules.adopt {
                adoption.count(draft.tally);
            }
            survey.revisit.extend(draft.writes.iter().map(|(zone, _)| zone.clone()));
            let round = writer.write(draft.writes, survey).await;
            let moved = self.look_again(route53, survey, &round.written).await?;
            // A launch that EC2 does not show yet is usually a second or two away.
            let is_early = !survey.is_sweep && draft.awaits_a_launch;
            if !round.is_unsettled && !is_early && moved.is_empty() {
                return Ok(draft.outcome);
            }
            writer.doubt(&moved);
            if !run.retry.wait(delays.next()).await {
                writer.give_up(&moved);
                return Ok(draft.outcome);
            }
            survey.subjects.extend(moved.into_iter().map(|it| (it.id, Hint::changed())));
            survey.subjects.values_mut().for_each(|hint| hint.is_changed |= round.is_unsettled);
            let Survey { is_sweep, includes_fixed, subjects, revisit, .. } = take(survey);
            *survey = Survey { is_sweep, includes_fixed, subjects, revisit, ..Survey::default() };
        }
    }

    /// The instances that changed while their records were being written:
    ///
    /// 1. We read the instance as running.
    /// 2. It ends. Another worker finds no claim, and so removes nothing.
    /// 3. Our write lands. No event is left to clean it up.
    async fn look_again(
        &self,
        route53: Route53<'_>,
        survey: &Survey,
        written: &BTreeSet<ClaimId>,
    ) -> CloudResult<Vec<Instance>> {
        let may_change = |id: &InstanceId| {
            survey.instances.get(id).is_none_or(|i| i.lifecycle != Lifecycle::Ended)
        };
        let ids = written.iter().filter_map(|holder| match holder {
            ClaimId::Instance(id) if may_change(id) => Some(id.clone()),
            _ => None,
        });
        let ids: Vec<_> = ids.collect();
        let now = route53.instances(Some(&ids)).await?;
        let was_read = |id: &InstanceId| matches!(survey.members.get(id), Some(Ok(Some(_))));
        let members = route53.members(ids.into_iter().filter(was_read).collect()).await;
        // If this read fails, the later look that follows each event of a member makes up for it.
        let changed = members.into_iter().filter(|(id, now)| {
            now.as_ref()
                .is_ok_and(|now| !matches!(survey.members.get(id), Some(Ok(then)) if then == now))
        });
        let changed: BTreeSet<_> = changed.map(|(id, _)| id).collect();
        let has_moved =
            |it: &Instance| survey.instances.get(&it.id) != Some(it) || changed.contains(&it.id);
        Ok(now.into_iter().filter(has_moved).collect())
    }
}

#[async_trait(?Send)]
impl Reconciler for Dns {
    fn kind(&self) -> Kind {
        Kind::Dns
    }

    async fn locate(&self, run: &Run<'_>, clues: &BTreeSet<Clue>) -> Option<Vec<String>> {
        let route53 = Route53 { port: self.port.as_ref(), run, pace: &self.pace };
        let mut entries = self.rules.entries.clone();
        entries.localise(run.scope);
        clues::locate(route53, &entries, &self.known_zones, clues).await
    }

    async fn explain(&self, run: &Run<'_>, words: &str) -> CloudResult<Vec<Explanation>> {
        self.explanations(run, words).await
    }

    fn is_same_resource(&self, one: &Recorded, other: &Recorded) -> bool {
        aftermath::is_same_unit(one, other)
    }

    async fn aftermath(
        &self,
        run: &Run<'_>,
        repairs: &[Interrupted],
    ) -> CloudResult<Vec<Aftermath>> {
        aftermath::find(Route53 { port: self.port.as_ref(), run, pace: &self.pace }, repairs).await
    }

    async fn reconcile(&self, run: &Run<'_>, targets: &Targets) -> Outcome {
        let survey = self.first_survey(run, targets);
        if !survey.is_sweep && survey.subjects.is_empty() {
            return Outcome::default();
        }
        let rules = match self.rules_for(run).await {
            Ok(rules) => rules,
            Err(error) => return Outcome::unreadable(Kind::Dns, run.scope, error),
        };
        let mut outcome = match survey.is_sweep {
            true => self.sweep(run, rules, survey).await,
            false => self.in_parts(run, &rules, survey.subjects).await,
        };
        if outcome.findings.iter().any(|finding| finding.status == Status::Failed) {
            self.catalogs.borrow_mut().remove(run.scope);
        }

        let mut findings = take(&mut outcome.findings);
        findings.sort_by(|a, b| a.resource.cmp(&b.resource));
        findings.into_iter().for_each(|finding| outcome.report(finding));
        outcome
    }
}
