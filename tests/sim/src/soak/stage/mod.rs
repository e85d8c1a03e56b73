//! One small estate of one kind: its policy, its people, and what is right for it.
//!
//! Each has a resource that AWS refuses to change, and others that must never be written.

mod acls;
mod cast;
mod dns;
mod fleets;
mod groups;
mod packets;
mod rds;
mod teams;
mod zones;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use driftless_ledger::Repair;
use driftless_reconcile::{Change, Finding, Kind, ReasonCode, Status};
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::Instant;

pub use self::cast::Cast;
use self::packets::Packets;
use super::{
    referee::{Promise, Verdict},
    timeline::{Aspect, Fact, Timeline},
};
use crate::Cloud;

/// The entry of the resource that AWS refuses to change.
const LOCKED: &str = "locked";

/// A state for each unit, without what an undo does not bring back: ids and tags.
pub type States = BTreeMap<String, String>;

/// A *subject* is a resource, by the name of its entry, or an instance, by its id. A *unit* is
/// what an undo is judged on: a subject or, since names pass between instances, a whole zone.
pub trait Stage {
    fn kind(&self) -> Kind;

    /// Its part of the policy.
    fn entries(&self) -> String;

    /// Its keys of `limits`, each after a comma.
    fn limits(&self) -> String {
        String::new()
    }

    fn disturb(&mut self, cloud: &Cloud, random: &mut Rng) -> Disturbance;

    /// How many times more disturbances it needs than the other stages.
    fn pace(&self) -> usize {
        1
    }

    /// Ends whatever AWS would end by itself, in time.
    fn calm(&mut self, _: &Cloud) {}

    fn look(&mut self, cloud: &Cloud) -> Picture;

    fn states(&self, cloud: &Cloud) -> States;

    fn unit_of(&self, repair: &Repair) -> String {
        repair.entries[0].clone()
    }

    /// The resources of a changed unit that the last write was to.
    fn written(&self, _unit: &str, _: &Write<'_>) -> Vec<Written> {
        vec![Written { holder: None, may_be_routine: false }]
    }

    /// Whether the last write can have been that of a record which has had none yet.
    fn can_have_made(&self, _: &Repair) -> bool {
        true
    }

    /// Takes from a copy whatever keeps any write from it.
    fn prepare_undo(&self, _: &Cloud) {}

    /// The state in a line, for traces.
    fn describe(&self, cloud: &Cloud) -> String;

    /// The checks that only this kind has, after [`Self::look`] has seen the write.
    fn judge_write(&mut self, write: &Write<'_>) -> Verdict;

    /// `is_held` says which subjects the removal limit rightly keeps as they are.
    fn judge_convergence(&self, _: &Timeline, _is_held: &dyn Fn(&str) -> bool) -> Verdict {
        Ok(())
    }

    /// Whether a finding about a subject is about this field of it.
    fn tells_of(&self, field: &str, finding: &Finding) -> bool {
        names(field, finding)
    }

    /// Whether drift may outlast a calm sweep, given what the sweep says of it.
    fn excuses(&self, aspect: &Aspect, finding: &Finding) -> bool {
        is_refused(aspect, finding)
    }

    /// Whether a change that is reported as made can have been.
    fn has_happened(&self, _: &Aspect, _: &Change, _: &Timeline, _since: Instant) -> bool {
        true
    }

    fn subject_of<'f>(&self, finding: &'f Finding) -> &'f str {
        finding.entry.as_deref().unwrap_or_default()
    }

    fn needs_leases(&self) -> bool {
        true
    }

    /// The oldest that a read can be.
    fn longest_lag(&self) -> Duration {
        Duration::from_secs(5)
    }
}

pub struct Disturbance {
    pub verb: &'static str,
    pub subject: String,
    pub event: Option<Value>,
}

/// How the estate stands at one moment.
#[derive(Default)]
pub struct Picture {
    /// What is out of step, with the packets that get another verdict than the policy's.
    pub drift: BTreeMap<Aspect, Packets>,
    /// What events call each subject.
    pub names: BTreeMap<String, String>,
    /// How many rules each subject has.
    pub rules: BTreeMap<String, usize>,
    pub facts: BTreeSet<Fact>,
    /// The resources that no entry matches, or only one in report mode.
    pub off_limits: String,
}

pub struct Written {
    /// The name that history must give it, where a unit has several resources.
    pub holder: Option<String>,
    /// History leaves out the records that only come and go with an instance.
    pub may_be_routine: bool,
}

/// One write that has just landed.
pub struct Write<'a> {
    pub cloud: &'a Cloud,
    pub subject: Option<&'a str>,
    pub timeline: &'a Timeline,
    /// The earliest state that its writer can have read.
    pub since: Instant,
    /// Whether someone changed a subject after the state that the writer last read.
    pub was_surprised: &'a dyn Fn(&str) -> bool,
}

impl Write<'_> {
    /// Only the `declared` resource gets writes that name none, such as its creation.
    fn was_called_for(&self, declared: &str) -> Verdict {
        let subject = self.subject.unwrap_or(declared);
        let is_needed = self.timeline.has_drifted(subject, self.since);
        Promise::SecondRunWritesNothing.requires(is_needed, || format!("{subject} was in step"))
    }
}

fn names(field: &str, finding: &Finding) -> bool {
    finding.changes.iter().any(|change| change.field == field)
        || matches!(&finding.reason_code, Some(ReasonCode::Part(part)) if part.ends_with(field))
}

fn is_refused(aspect: &Aspect, finding: &Finding) -> bool {
    aspect.subject == LOCKED && finding.status == Status::Failed
}

fn state_change(id: &str, state: &str) -> Option<Value> {
    Some(json!({
        "detail-type": "EC2 Instance State-change Notification",
        "detail": {"instance-id": id, "state": state},
    }))
}

/// CloudTrail's event of someone's call.
fn call(service: &str, action: &str, parameters: Value) -> Option<Value> {
    Some(json!({
        "source": format!("aws.{service}"),
        "detail-type": "AWS API Call via CloudTrail",
        "detail": {"eventName": action, "requestParameters": parameters},
    }))
}
