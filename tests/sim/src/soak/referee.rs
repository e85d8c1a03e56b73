//! Checks the promises. It sees the cloud as it truly is, and uses none of the product's planners.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    fmt,
    time::Duration,
};

use driftless_reconcile::{Finding, Kind, Outcome, Status, Targets};
use fastrand::Rng;
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};

use super::{
    stage::{Picture, Stage, Write},
    timeline::{Aspect, Fact, Timeline},
    weather::Caller,
};
use crate::Cloud;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Promise {
    #[strum(to_string = "an event is a hint")]
    EventIsAHint,
    #[strum(to_string = "a second run writes nothing")]
    SecondRunWritesNothing,
    #[strum(to_string = "unknown is not absent")]
    UnknownIsNotAbsent,
    #[strum(to_string = "only what is ours changes")]
    OnlyOursChanges,
    #[strum(to_string = "no gap and no hole")]
    NoGapNoHole,
    #[strum(to_string = "no surprise outage")]
    NoSurpriseOutage,
    #[strum(to_string = "one bad resource blocks no other")]
    BadBlocksNoOther,
    #[strum(to_string = "no false success")]
    NoFalseSuccess,
    #[strum(to_string = "one calm sweep converges")]
    Convergence,
}

impl Promise {
    pub(super) fn requires(self, is_kept: bool, detail: impl FnOnce() -> String) -> Verdict {
        if is_kept { Ok(()) } else { Err(Breach { promise: self, detail: detail() }) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Breach {
    pub promise: Promise,
    pub detail: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "broke \"{}\": {}", self.promise, self.detail)
    }
}

/// Is given each step as it happens, so that a panic loses none.
pub type Tracer = Box<dyn Fn(String)>;

pub type Verdict = Result<(), Breach>;

pub struct Referee {
    state: RefCell<State>,
    start: Instant,
    tracer: Option<Tracer>,
    breach: OnceCell<Breach>,
    alarm: Notify,
}

struct State {
    stage: Box<dyn Stage>,
    picture: Picture,
    timeline: Timeline,
    /// When someone else last changed each subject.
    touched: BTreeMap<String, Instant>,
    /// Of the latest run of the latest sweep.
    findings: Vec<Finding>,
    has_converged: bool,
}

impl Referee {
    pub fn new(cloud: &Cloud, stage: Box<dyn Stage>, tracer: Option<Tracer>) -> Self {
        let state = State {
            stage,
            picture: Picture::default(),
            timeline: Timeline::default(),
            touched: BTreeMap::new(),
            findings: Vec::new(),
            has_converged: false,
        };
        let referee = Self {
            state: state.into(),
            start: Instant::now(),
            tracer,
            breach: OnceCell::new(),
            alarm: Notify::new(),
        };
        referee.trace(|| format!("policy:\n{}", referee.policy()));
        referee.look(cloud);
        referee
    }

    pub fn kind(&self) -> Kind {
        self.state.borrow().stage.kind()
    }

    pub fn policy(&self) -> String {
        self.state.borrow().stage.policy()
    }

    pub fn longest_lag(&self) -> Duration {
        self.state.borrow().stage.longest_lag()
    }

    pub fn trace(&self, line: impl FnOnce() -> String) {
        if let Some(tracer) = self.tracer.as_ref().filter(|_| self.breach.get().is_none()) {
            tracer(format!("{:10.3} {}", self.start.elapsed().as_secs_f64(), line()));
        }
    }

    pub async fn breached(&self) {
        self.alarm.notified().await;
    }

    pub fn breach(&self) -> Option<Breach> {
        self.breach.get().cloned()
    }

    /// Has a person or AWS change something, and returns the event of it.
    pub fn disturb(&self, cloud: &Cloud, random: &mut Rng) -> Option<Value> {
        let it = self.state.borrow_mut().stage.disturb(cloud, random);
        self.trace(|| format!("someone {} {}", it.verb, it.subject));
        self.state.borrow_mut().touched.insert(it.subject, Instant::now());
        self.look(cloud);
        it.event
    }

    pub fn calm(&self, cloud: &Cloud) {
        self.trace(|| "the faults stop".into());
        self.state.borrow_mut().stage.calm(cloud);
        self.look(cloud);
    }

    pub fn start_sweep(&self) {
        self.trace(|| "a sweep starts".into());
        self.state.borrow_mut().findings.clear();
    }

    pub fn check_write(&self, cloud: &Cloud, caller: &Caller) {
        let before = self.look(cloud);
        let verdict = self.state.borrow_mut().judge_write(cloud, caller, &before);
        self.rule(verdict);
    }

    pub fn check_run(&self, caller: &Caller, targets: &Targets, outcome: &Outcome) {
        for Finding { resource, status, changes, reason, .. } in &outcome.findings {
            self.trace(|| {
                let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
                format!("worker {} says {resource} {status} {changes:?} {reason:?}", caller.name)
            });
        }
        self.state.borrow_mut().findings.clone_from(&outcome.findings);
        let verdict = self.state.borrow().judge_run(caller, targets, outcome);
        self.rule(verdict);
    }

    /// From now on, any write is a breach.
    pub fn check_convergence(&self, cloud: &Cloud) {
        self.state.borrow_mut().has_converged = true;
        let verdict = self.state.borrow().judge_convergence(cloud);
        self.rule(verdict);
    }

    /// Returns the picture that the new one replaces.
    fn look(&self, cloud: &Cloud) -> Picture {
        self.trace(|| format!("now: {}", self.state.borrow().stage.describe(cloud)));
        let state = &mut *self.state.borrow_mut();
        let mut picture = state.stage.look(cloud);
        let mut facts = std::mem::take(&mut picture.facts);
        facts.extend(picture.drift.keys().cloned().map(Fact::Drifts));
        state.timeline.update(facts);
        std::mem::replace(&mut state.picture, picture)
    }

    fn rule(&self, verdict: Verdict) {
        if let Err(breach) = verdict {
            self.breach.get_or_init(|| breach);
            self.alarm.notify_one();
        }
    }
}

impl State {
    /// The earliest state that an invocation can have read.
    fn horizon(&self, caller: &Caller) -> Instant {
        caller.started.checked_sub(self.stage.longest_lag()).unwrap_or(caller.started)
    }

    fn judge_write(&mut self, cloud: &Cloud, caller: &Caller, before: &Picture) -> Verdict {
        let since = self.horizon(caller);
        Promise::SecondRunWritesNothing.requires(!self.has_converged, || "it wrote".into())?;
        Promise::OnlyOursChanges.requires(before.off_limits == self.picture.off_limits, || {
            "a resource changed that no enforcing entry matches".into()
        })?;
        // Nothing can guard against an edit that the last read was too early to show.
        let was_surprised = |subject: &str| {
            self.touched.get(subject).is_some_and(|at| *at >= caller.informed_up_to.get())
        };
        let existed = |aspect: &Aspect| before.names.contains_key(&aspect.subject);
        for (aspect, misjudged) in self.picture.drift.iter().filter(|(it, _)| existed(it)) {
            let newly = misjudged & !before.drift.get(aspect).copied().unwrap_or_default();
            Promise::NoGapNoHole.requires(newly == 0 || was_surprised(&aspect.subject), || {
                format!("{aspect:?} turned the packets {newly:#x} against the policy")
            })?;
        }
        let written = cloud.calls.written.take();
        let named = self.picture.names.iter().find(|(_, name)| Some(*name) == written.as_ref());
        let subject = named.map(|(subject, _)| subject.as_str());
        let write = Write {
            cloud,
            subject,
            timeline: &self.timeline,
            since,
            was_surprised: &was_surprised,
        };
        self.stage.judge_write(&write)
    }

    fn judge_run(&self, caller: &Caller, targets: &Targets, outcome: &Outcome) -> Verdict {
        let since = self.horizon(caller);
        let never_mended =
            |aspect: &Aspect| self.timeline.always(&Fact::Drifts(aspect.clone()), since);
        for finding in outcome.findings.iter().filter(|it| it.status == Status::Repaired) {
            for change in &finding.changes {
                let aspect = Aspect::new(self.stage.subject_of(finding), &change.field);
                let is_true = !never_mended(&aspect)
                    && self.stage.has_happened(&aspect, change, &self.timeline, since);
                Promise::NoFalseSuccess.requires(is_true, || {
                    format!("it says that it repaired {} by `{change}`", aspect.subject)
                })?;
            }
        }
        let has_a_failure = outcome.findings.iter().any(|it| it.status == Status::Failed);
        let promise =
            if has_a_failure { Promise::BadBlocksNoOther } else { Promise::NoFalseSuccess };
        for aspect in self.picture.drift.keys().filter(|aspect| never_mended(aspect)) {
            let name = self.picture.names.get(&aspect.subject).unwrap_or(&aspect.subject);
            let is_told = outcome.unread.is_some()
                || self.complaints(&outcome.findings, aspect).next().is_some();
            promise.requires(is_told || !targets.covers(name), || {
                format!("no finding tells of {aspect:?}")
            })?;
        }
        Ok(())
    }

    fn judge_convergence(&self, cloud: &Cloud) -> Verdict {
        for aspect in self.picture.drift.keys() {
            let mut complaints = self.complaints(&self.findings, aspect);
            let is_excused = complaints.any(|finding| self.stage.excuses(aspect, finding));
            Promise::Convergence.requires(is_excused, || format!("{aspect:?} still drifts"))?;
        }
        self.stage.judge_convergence(cloud, &self.timeline)
    }

    fn complaints<'f>(
        &self,
        findings: &'f [Finding],
        aspect: &Aspect,
    ) -> impl Iterator<Item = &'f Finding> {
        findings.iter().filter(|finding| {
            finding.status != Status::Repaired && self.stage.subject_of(finding) == aspect.subject
        })
    }
}
