//! One resource, from its plan to its findings.

use std::{cell::RefCell, collections::BTreeMap};

use itertools::Itertools;
use serde_json::Value;

use super::{
    Repairer,
    admission::{Admission, nature},
    attempt::{Attempt, Ending, Stop, TIME_FOR_READS_TO_CATCH_UP, is_refused},
    slow::{NOT_SHOWN_YET, Unseen},
};
use crate::{
    AppliedRepair, CloudResult, Fate, Fault, Finding, FollowUp, Item, Lag, Manager, Mode, Outcome,
    Particulars, Plan, ReasonCode, Refusal, Run, SNOOZE_TAG, Status, Verdict, Veto,
};

pub struct Case<'a, R> {
    repairer: &'a R,
    run: &'a Run<'a>,
    name: String,
    display_name: Option<String>,
    manager: Option<Manager>,
    outcome: &'a mut Outcome,
    /// Set once the guard says that this resource is being fought over.
    stood_down: Option<Veto>,
    /// By field, for the items that the guard has ruled out.
    codes: RefCell<BTreeMap<String, ReasonCode>>,
    unseen: Unseen,
}

impl<'a, R: Repairer> Case<'a, R> {
    pub fn new(repairer: &'a R, run: &'a Run<'a>, name: String, outcome: &'a mut Outcome) -> Self {
        let (display_name, manager, stood_down, codes, unseen) = Default::default();
        Self { repairer, run, name, display_name, manager, outcome, stood_down, codes, unseen }
    }

    /// Returns whether some entry matches the resource.
    pub async fn settle(mut self, resource: R::Resource) -> bool {
        self.display_name = self.repairer.display_name(&resource);
        self.manager = self.repairer.manager(&resource);
        let plan = self.plan_afresh(&resource).await;
        let marks = self.repairer.marks(&resource);
        self.outcome.matched.extend(marks.into_iter().map(|mark| (R::KIND, mark)));
        let is_governed = !plan.matched.is_empty();
        self.pursue(resource, plan).await;
        is_governed
    }

    async fn pursue(&mut self, resource: R::Resource, plan: Plan<R::Edit>) {
        self.outcome.matched.extend(plan.matched.iter().map(|entry| (R::KIND, entry.clone())));
        self.outcome.warnings.extend(plan.warnings.iter().cloned());
        if plan.repairs().next().is_none() {
            return self.report_unwritten(&plan);
        }
        let run = self.run;
        self.introduce(&self.name, &plan);
        if let Err(veto) = Admission::screen(run, &self.name, &plan).await {
            return self.report_vetoed(&plan, &veto);
        }
        let names = self.repairer.name_at_creation(&resource).into_iter();
        let names = names.chain([self.name.clone()]).dedup().collect_vec();
        let lease_all = async {
            let mut first_end = None;
            for name in &names {
                first_end = first_end.or(run.guard.lease(name).await?);
            }
            Ok::<_, Refusal>(first_end)
        };
        match lease_all.await {
            Err(refusal) => self.report_vetoed(&plan, &run.explain(refusal.into())),
            Ok(None) => return self.repair(run, resource, plan).await,
            Ok(Some(until)) => {
                let retry = run.retry.within(until);
                self.repair_afresh(&Run { retry: &retry, ..*run }, &resource, &plan).await;
            }
        }
        for name in &names {
            run.guard.release(name).await;
        }
    }

    fn introduce(&self, resource: &str, plan: &Plan<R::Edit>) {
        let entries = plan.repairs().map(|item| &item.source.name);
        self.run.guard.note(resource, Particulars::new(self.display_name.clone(), entries));
    }

    /// Whoever held the lease before us may have done the work.
    async fn repair_afresh(
        &mut self,
        run: &Run<'_>,
        resource: &R::Resource,
        stale: &Plan<R::Edit>,
    ) {
        match self.read_steadily(run, resource, stale).await {
            Ok(Some(fresh)) => {
                let plan = self.plan_afresh(&fresh).await;
                self.repair(run, fresh, plan).await;
            }
            Ok(None) => {
                self.outcome.follow_up(&self.name, FollowUp::Retry);
                self.report(stale, |_, _, finding| {
                    Finding { status: Status::Pending, ..finding }
                        .because("a second read did not find it")
                });
            }
            Err(error) => {
                self.outcome.follow_up_after(&self.name, &error);
                self.report(stale, |_, _, finding| {
                    Finding { status: Status::Failed, ..finding }.because_of(&error)
                });
            }
        }
    }

    /// Two reads that ask for different repairs may show a state halfway through someone's writes,
    /// which must not go on record as the state to return to.
    async fn read_steadily(
        &self,
        run: &Run<'_>,
        resource: &R::Resource,
        stale: &Plan<R::Edit>,
    ) -> CloudResult<Option<R::Resource>> {
        let fresh = self.repairer.refresh(run, resource).await?;
        let is_moving = |fresh: &R::Resource| {
            let plan = self.plan(fresh);
            plan.repairs().next().is_some() && plan.changes() != stale.changes()
        };
        let existed = self.repairer.tags_of(resource).is_some();
        if R::LAG == Lag::Brief && existed && fresh.as_ref().is_some_and(is_moving) {
            run.retry.pause(TIME_FOR_READS_TO_CATCH_UP).await?;
            return self.repairer.refresh(run, resource).await;
        }
        Ok(fresh)
    }

    async fn repair(&mut self, run: &Run<'_>, mut resource: R::Resource, mut plan: Plan<R::Edit>) {
        let mut admission = match self.admit(&resource, &mut plan).await {
            Ok(Some(admission)) if run.may_write() => admission,
            // A plan keeps its permits, so that it meets the limits where `apply` would.
            Ok(_) => return self.report_unwritten(&plan),
            Err(veto) => return self.report_vetoed(&plan, &veto),
        };
        // The lease's last holder may have created it, or deleted it.
        let name = self.repairer.name_of(&resource);
        self.introduce(&name, &plan);
        let begun = [AppliedRepair {
            resource: &name,
            nature: nature(&plan),
            entries: plan.repairs().map(|item| item.source.name.as_str()).unique().collect(),
            changes: plan.changes(),
            before: self.repairer.snapshot(&resource),
            after: Value::Null,
            is_complete: false,
        }];
        let record = match run.begin(&begun).await {
            Ok(record) => record,
            Err(veto) => {
                admission.settle(self.run, Some(&plan.changes())).await;
                return self.report_vetoed(&plan, &veto);
            }
        };
        let attempt =
            Attempt { repairer: self.repairer, run, _record: &record, plan: &|it| self.plan(it) };
        let [begun] = begun;
        let mut ending = attempt.make(&mut resource, &begun.before, &plan, &mut admission).await;
        // A resource that was created has only now got its id.
        self.name = self.repairer.name_of(&resource);
        self.await_unseen(&plan, &mut ending).await;

        let left =
            if ending.is_untouched { Some(plan.changes()) } else { ending.unwritten(R::LAG) };
        let changes = admission.settle(self.run, left.as_deref()).await;
        let applied = AppliedRepair { resource: &self.name, ..begun };
        let fate = match self.snapshot_after(&resource, &plan, &ending) {
            _ if ending.is_untouched => Fate::Unwritten,
            None => Fate::Unknown(applied),
            Some(after) if after == applied.before => Fate::Unwritten,
            Some(after) => Fate::Written(AppliedRepair {
                changes: changes.iter().collect(),
                after,
                is_complete: ending.is_complete(),
                ..applied
            }),
        };
        let repair_id = record.finish(self.run, vec![fate]).await.pop().flatten();
        ending.take_refused_from(&mut plan);
        ending.take_mended_from(&mut plan);
        self.report(&plan, |case, item, finding| Finding {
            repair_id: repair_id.clone(),
            ..case.written(item, finding, &ending)
        });
        self.report_new_items(&plan, &ending);
    }

    /// `None` if there is nothing to write. In a fight, `plan` shrinks to what `forbid` needs.
    async fn admit(
        &mut self,
        resource: &R::Resource,
        plan: &mut Plan<R::Edit>,
    ) -> Result<Option<Admission>, Veto> {
        while plan.repairs().next().is_some() {
            self.introduce(&self.name, plan);
            match Admission::ask(self.run, R::KIND, &self.name, plan).await {
                Err(veto) if veto.code == ReasonCode::Fight && self.stood_down.is_none() => {
                    self.stood_down = Some(veto);
                    *plan = self.plan(resource);
                }
                answer => return answer.map(Some),
            }
        }
        Ok(None)
    }

    /// Like [`Self::plan`], once the guard has said which earlier writes have yet to show.
    async fn plan_afresh(&mut self, resource: &R::Resource) -> Plan<R::Edit> {
        if matches!(R::LAG, Lag::Long(_)) {
            let plan = self.repairer.plan(resource);
            if !plan.matched.is_empty() {
                self.unseen = Unseen::read(self.run, &self.name).await;
                self.unseen.confirm(self.run, &self.name, &plan).await;
            }
        }
        self.plan(resource)
    }

    /// Tells later runs of the accepted writes that the last read did not show.
    async fn await_unseen(&mut self, plan: &Plan<R::Edit>, ending: &mut Ending<R::Edit>) {
        let is_accepted = ending.stop.is_none() && R::LAG != Lag::Never;
        let Some(remaining) = ending.remaining.as_mut().filter(|_| is_accepted) else { return };
        self.unseen.confirm(self.run, &self.name, remaining).await;
        let (sent, mut unseen) = (plan.changes(), remaining.changes());
        unseen.retain(|change| sent.contains(change));
        if unseen.is_empty() {
            return;
        }
        if R::LAG == Lag::Brief {
            self.unseen = Unseen::read(self.run, &self.name).await;
        }
        self.unseen.add(self.run, &self.name, &unseen).await;
        self.unseen.spare(remaining, R::LAG, self.run.clock.now());
    }

    /// The kind's plan, less what a snooze tag, a fight or a write on its way rules out.
    fn plan(&self, resource: &R::Resource) -> Plan<R::Edit> {
        let mut plan = self.repairer.plan(resource);
        self.unseen.spare(&mut plan, R::LAG, self.run.clock.now());
        let tag = self.repairer.tags_of(resource).and_then(|tags| tags.get(SNOOZE_TAG));
        let tag = tag.filter(|_| !plan.matched.is_empty());
        let snooze = tag.and_then(|tag| self.run.guard.snoozed_by_tag(&self.name, tag));
        let snooze = snooze.map(Veto::from);
        for item in plan.items.iter_mut().filter(|it| !matches!(it.verdict, Verdict::Leave(..))) {
            let fight = self.stood_down.as_ref();
            let fight = fight.filter(|_| item.edit().is_some() && !item.ends_forbidden);
            if let Some(Veto { refusal, code }) = snooze.as_ref().or(fight) {
                item.verdict = Verdict::Leave(refusal.status(), refusal.reason());
                self.codes.borrow_mut().insert(item.field.clone(), code.clone());
            }
        }
        plan
    }

    /// A busy resource shows accepted writes late, so its snapshot gets the values that were sent.
    fn snapshot_after(
        &self,
        resource: &R::Resource,
        plan: &Plan<R::Edit>,
        ending: &Ending<R::Edit>,
    ) -> Option<Value> {
        let remaining = ending.remaining.as_ref().filter(|_| ending.is_certain())?;
        let mut snapshot = self.repairer.snapshot(resource);
        let waiting =
            remaining.items.iter().filter(|item| matches!(item.verdict, Verdict::Wait(_)));
        let unshown =
            waiting.flat_map(|item| &item.changes).filter(|change| plan.changes().contains(change));
        for change in unshown.filter(|_| ending.stop.is_none()) {
            if let (Some(value), Some(sent)) = (snapshot.get_mut(&change.field), &change.after) {
                value.clone_from(&sent.data);
            }
        }
        Some(snapshot)
    }

    /// Only the state that was read back can make an item `repaired`.
    fn written(
        &mut self,
        item: &Item<R::Edit>,
        finding: Finding,
        ending: &Ending<R::Edit>,
    ) -> Finding {
        let left = match &ending.remaining {
            Some(plan) => plan.items.iter().find(|left| left.field == item.field),
            None => Some(item),
        };
        let still_matches = |plan: &Plan<R::Edit>| plan.matched.contains(&item.source.name);
        let with = |status| Finding { status, ..finding };
        if let Some(why) = self.unseen.failure(item) {
            return with(Status::Failed).because(why).coded(ReasonCode::Part(item.field.clone()));
        }
        match (left, &ending.stop) {
            (None, Some(_)) if !ending.remaining.as_ref().is_some_and(still_matches) => {
                with(Status::Held).because("the entry stopped matching it during the repair")
            }
            (None, _) if ending.is_untouched => {
                self.outcome.follow_up(&self.name, FollowUp::Retry);
                with(Status::Pending).because("a second read found nothing to repair")
            }
            (None, _) => with(Status::Repaired),
            (Some(left), _) if left.edit().is_none() => self.unwritten(left),
            (Some(_), Some(Stop::Vetoed(veto))) => self.vetoed(with(Status::Held), veto),
            (Some(_), Some(Stop::Failed(error))) => {
                self.outcome.follow_up_after(&self.name, error);
                let status =
                    if error.fault == Fault::Busy { Status::Pending } else { Status::Failed };
                with(status).because_of(error)
            }
            (Some(_), None) => {
                self.outcome.follow_up(&self.name, FollowUp::Retry);
                match R::LAG {
                    Lag::Never => with(Status::Failed)
                        .because("the write was accepted, but does not read back"),
                    Lag::Brief | Lag::Long(_) => with(Status::Pending).because(NOT_SHOWN_YET),
                }
            }
        }
    }

    fn unwritten(&mut self, item: &Item<R::Edit>) -> Finding {
        if matches!(item.verdict, Verdict::Wait(_)) && item.source.mode == Mode::Enforce {
            self.outcome.follow_up(&self.name, FollowUp::Later);
        }
        let mut finding = item.finding(R::KIND, self.run.scope, &self.name);
        finding.name.clone_from(&self.display_name);
        finding.managed_by = self.manager;
        if let Some(code) = self.codes.borrow().get(&item.field) {
            finding.reason_code = Some(code.clone());
        }
        finding
    }

    fn vetoed(&mut self, finding: Finding, veto: &Veto) -> Finding {
        if veto.refusal.is_retryable() {
            self.outcome.follow_up(&self.name, FollowUp::Retry);
        }
        finding.vetoed(veto)
    }

    /// Reports every item. `of_repair` says what became of each that could be written.
    fn report(
        &mut self,
        plan: &Plan<R::Edit>,
        of_repair: impl Fn(&mut Self, &Item<R::Edit>, Finding) -> Finding,
    ) {
        for item in plan.items.iter().sorted_by_key(|item| item.edit().is_some()) {
            let finding = self.unwritten(item);
            let finding =
                if item.edit().is_some() { of_repair(self, item, finding) } else { finding };
            self.outcome.report(finding);
        }
    }

    fn report_unwritten(&mut self, plan: &Plan<R::Edit>) {
        self.report(plan, |_, _, finding| finding);
    }

    fn report_vetoed(&mut self, plan: &Plan<R::Edit>, veto: &Veto) {
        self.report(plan, |case, _, finding| case.vetoed(finding, veto));
    }

    /// What the last read shows to be wrong, and the plan did not know of.
    fn report_new_items(&mut self, plan: &Plan<R::Edit>, ending: &Ending<R::Edit>) {
        let is_new = |item: &&Item<R::Edit>| plan.items.iter().all(|old| old.field != item.field);
        for item in ending.remaining.iter().flat_map(|it| &it.items).filter(is_new) {
            let finding = self.unwritten(item);
            if item.edit().is_some() {
                self.outcome.report(finding.because("it drifted while the rest was repaired"));
                self.outcome.follow_up(&self.name, FollowUp::Retry);
            } else if is_refused(item) {
                self.outcome.report(finding);
            }
        }
    }
}
