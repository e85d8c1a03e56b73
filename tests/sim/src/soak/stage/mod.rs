//! One small estate of one kind: its policy, its people, and what is right for it.
//!
//! Each has a resource that AWS refuses to change, and others that must never be written.

mod acls;
mod dns;
mod groups;
mod packets;
mod rds;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use driftless_reconcile::{Change, Finding, Kind, Status};
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::Instant;

use self::packets::Packets;
use super::{
    referee::{Promise, Verdict},
    timeline::{Aspect, Fact, Timeline},
};
use crate::Cloud;

/// The entry of the resource that AWS refuses to change.
const LOCKED: &str = "locked";
/// No seed reaches it, so that a limit is never the reason for drift that stays.
const LIMITS: &str = "max_removals: 1000, absent_grace: 2m";

pub fn random(cloud: &Cloud, random: &mut Rng) -> Box<dyn Stage> {
    match random.u8(..10) {
        0..4 => Box::new(dns::Fleet::new(cloud, random)),
        4..7 => Box::new(acls::Acls::new(cloud, random)),
        7..9 => Box::new(groups::Groups::new(cloud, random)),
        _ => Box::new(rds::Databases::new(cloud, random)),
    }
}

/// A *subject* is a resource, by the name of its entry, or an instance, by its id.
pub trait Stage {
    fn kind(&self) -> Kind;

    fn policy(&self) -> String;

    fn disturb(&mut self, cloud: &Cloud, random: &mut Rng) -> Disturbance;

    /// Ends whatever AWS would end by itself, in time.
    fn calm(&mut self, _: &Cloud) {}

    fn look(&mut self, cloud: &Cloud) -> Picture;

    /// The state in a line, for traces.
    fn describe(&self, cloud: &Cloud) -> String;

    /// The checks that only this kind has, after [`Self::look`] has seen the write.
    fn judge_write(&mut self, write: &Write<'_>) -> Verdict;

    fn judge_convergence(&self, _: &Cloud, _: &Timeline) -> Verdict {
        Ok(())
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
    pub facts: BTreeSet<Fact>,
    /// The resources that no entry matches, or only one in report mode.
    pub off_limits: String,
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

fn is_refused(aspect: &Aspect, finding: &Finding) -> bool {
    aspect.subject == LOCKED && finding.status == Status::Failed
}

/// CloudTrail's event of someone's call.
fn call(service: &str, action: &str, parameters: Value) -> Option<Value> {
    Some(json!({
        "source": format!("aws.{service}"),
        "detail-type": "AWS API Call via CloudTrail",
        "detail": {"eventName": action, "requestParameters": parameters},
    }))
}
