//! One scope as it truly is and was, and the verdicts on what is done and said about it.

use std::{collections::BTreeMap, rc::Rc};

use driftless_ledger::Repair;
use driftless_reconcile::{Finding, Outcome, ReasonCode, Scope, Status, Targets};
use tokio::time::Instant;

use super::{Promise, Verdict, books::Books, limit::Limit, stored_repair};
use crate::{
    Cloud,
    soak::{
        caller::Caller,
        stage::{Picture, Stage, States, Write},
        timeline::{Aspect, Fact, Timeline},
    },
};

pub struct Estate {
    pub stage: Box<dyn Stage>,
    pub books: Books,
    pub limit: Limit,
    /// When someone else last changed each subject.
    pub touched: BTreeMap<String, Instant>,
    /// Of the latest run of the latest sweep.
    pub findings: Vec<Finding>,
    /// Whether a write or a record is newer than the last copy.
    pub has_news: bool,
    scope: Scope,
    cloud: Rc<Cloud>,
    start: Instant,
    picture: Picture,
    states: States,
    timeline: Timeline,
}

impl Estate {
    pub fn new(scope: Scope, cloud: Rc<Cloud>, stage: Box<dyn Stage>, limit: Limit) -> Self {
        let (books, touched, findings, has_news, picture, states, timeline) = Default::default();
        let start = Instant::now();
        Self {
            stage,
            books,
            limit,
            touched,
            findings,
            has_news,
            scope,
            cloud,
            start,
            picture,
            states,
            timeline,
        }
    }

    /// Takes in what people or AWS have done.
    pub fn notice(&mut self) {
        for unit in self.look().1 {
            self.books.touch(&unit, &self.states);
        }
    }

    pub fn notice_record(&mut self, caller: &Caller, repair: Repair) {
        // Without a lease, there is no one last reading that the record comes from.
        let read_at = match self.stage.needs_leases() {
            true => caller.wholly_informed_up_to(&self.scope),
            false => caller.started,
        };
        let unit = self.stage.unit_of(&repair);
        self.books.begin(repair, unit, read_at, &self.states);
        self.has_news = true;
    }

    /// `ledger` is the cloud that has it, if one does.
    pub fn judge_write(
        &mut self,
        caller: &Caller,
        ledger: Option<&Cloud>,
        is_paused: bool,
    ) -> Verdict {
        let ((before, units), since) = (self.look(), self.horizon(caller));
        self.has_news = true;
        Promise::OnlyOursChanges.requires(before.off_limits == self.picture.off_limits, || {
            "a resource changed that no enforcing entry matches".into()
        })?;
        // Nothing can guard against an edit that the last read was too early to show.
        let informed_up_to = caller.informed_up_to(&self.scope);
        let was_surprised =
            |subject: &str| self.touched.get(subject).is_some_and(|at| *at >= informed_up_to);
        let existed = |aspect: &Aspect| before.names.contains_key(&aspect.subject);
        for (aspect, misjudged) in self.picture.drift.iter().filter(|(it, _)| existed(it)) {
            let newly = misjudged & !before.drift.get(aspect).copied().unwrap_or_default();
            Promise::NoGapNoHole.requires(newly == 0 || was_surprised(&aspect.subject), || {
                format!("{aspect:?} turned the packets {newly:#x} against the policy")
            })?;
        }
        let written = self.cloud.calls.written.take();
        let named = self.picture.names.iter().find(|(_, name)| Some(*name) == written.as_ref());
        let write = Write {
            cloud: &self.cloud,
            subject: named.map(|(subject, _)| subject.as_str()),
            timeline: &self.timeline,
            since,
            was_surprised: &was_surprised,
        };
        self.stage.judge_write(&write)?;
        self.limit.judge_write(&before, &self.picture)?;

        let Some(ledger) = ledger else { return Ok(()) };
        for unit in &units {
            for written in self.stage.written(unit, &write) {
                // A holder's record is of one batch, even if closing it failed.
                let fits = |begun: &Repair, is_written: bool| {
                    (written.holder.as_ref()).is_none_or(|it| *it == begun.resource && !is_written)
                        && self.stage.can_have_made(begun)
                        && stored_repair(ledger, &begun.id).is_some_and(|it| !it.is_complete)
                };
                let is_recorded = self.books.write(unit, &self.states, fits);
                let name = written.holder.as_ref().unwrap_or(unit);
                Promise::OnRecord.requires(is_recorded || written.may_be_routine, || {
                    format!("it wrote {name}, of which history has no open record")
                })?;
                let is_excused = !is_recorded && caller.has_lost_the_ledger.get();
                Promise::LimitsHold.requires(!is_paused || is_excused, || {
                    format!("it wrote {name} during a pause")
                })?;
            }
        }
        Ok(())
    }

    pub fn judge_run(&self, caller: &Caller, targets: &Targets, outcome: &Outcome) -> Verdict {
        let never_mended =
            |aspect: &Aspect, since| self.timeline.always(&Fact::Drifts(aspect.clone()), since);
        let since = self.horizon(caller);
        for finding in outcome.findings.iter().filter(|it| it.status == Status::Repaired) {
            let since = if is_of_an_earlier_run(finding) { self.start } else { since };
            for change in &finding.changes {
                let aspect = Aspect::new(self.stage.subject_of(finding), &change.field);
                let is_true = !never_mended(&aspect, since)
                    && self.stage.has_happened(&aspect, change, &self.timeline, since);
                Promise::NoFalseSuccess.requires(is_true, || {
                    format!("it says that it repaired {} by `{change}`", aspect.subject)
                })?;
            }
        }
        let has_a_failure = outcome.findings.iter().any(|it| it.status == Status::Failed);
        let promise =
            if has_a_failure { Promise::BadBlocksNoOther } else { Promise::NoFalseSuccess };
        for aspect in self.picture.drift.keys().filter(|aspect| never_mended(aspect, since)) {
            let name = self.picture.names.get(&aspect.subject).unwrap_or(&aspect.subject);
            let is_told = outcome.unread.is_some()
                || self.complaints(&outcome.findings, aspect).next().is_some();
            promise.requires(is_told || !targets.covers(name), || {
                format!("no finding tells of {aspect:?}")
            })?;
        }
        Ok(())
    }

    pub fn judge_convergence(&self) -> Verdict {
        for aspect in self.picture.drift.keys() {
            let is_excused = self.complaints(&self.findings, aspect).any(|finding| {
                self.stage.excuses(aspect, finding)
                    || self.limit.excuses(&aspect.subject, finding, &self.findings, &self.picture)
            });
            Promise::Convergence.requires(is_excused, || format!("{aspect:?} still drifts"))?;
        }
        let is_held = |subject: &str| {
            let mut own = self.findings.iter().filter(|it| self.stage.subject_of(it) == subject);
            own.any(|finding| self.limit.excuses(subject, finding, &self.findings, &self.picture))
        };
        self.stage.judge_convergence(&self.timeline, &is_held)
    }

    /// Returns the picture that the new one replaces, and the units that have changed.
    fn look(&mut self) -> (Picture, Vec<String>) {
        let mut picture = self.stage.look(&self.cloud);
        let mut facts = std::mem::take(&mut picture.facts);
        facts.extend(picture.drift.keys().cloned().map(Fact::Drifts));
        self.timeline.update(facts);
        let earlier = std::mem::replace(&mut self.states, self.stage.states(&self.cloud));
        let changed = self.states.iter().filter(|(unit, now)| earlier.get(*unit) != Some(now));
        let changed = changed.map(|(unit, _)| unit.clone()).collect();
        (std::mem::replace(&mut self.picture, picture), changed)
    }

    /// The earliest state that an invocation can have read.
    fn horizon(&self, caller: &Caller) -> Instant {
        caller.started.checked_sub(self.stage.longest_lag()).unwrap_or(caller.started)
    }

    /// A finding about one part of a resource says nothing of the rest.
    fn complaints<'f>(
        &self,
        findings: &'f [Finding],
        aspect: &Aspect,
    ) -> impl Iterator<Item = &'f Finding> {
        findings.iter().filter(|finding| {
            finding.status != Status::Repaired
                && !is_of_an_earlier_run(finding)
                && self.stage.subject_of(finding) == aspect.subject
                && self.stage.tells_of(&aspect.field, finding)
        })
    }
}

pub fn is_of_an_earlier_run(finding: &Finding) -> bool {
    finding.reason_code == Some(ReasonCode::Interrupted)
}
