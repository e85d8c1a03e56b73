//! Whether an instance that EC2 calls running is in service, for `when: in_service`.

use std::time::Duration;

use driftless_reconcile::{CloudError, Finding, FollowUp, Kind, ReasonCode, Refusal, Status};

use super::{Draft, Inputs, part};
use crate::model::{Instance, Membership};

/// How long after a member entered service a read may still show the state before.
pub const LONGEST_LAG: Duration = Duration::from_mins(2);

#[derive(Debug, Clone, Copy)]
pub enum Service<'a> {
    /// Auto Scaling has yet to be asked.
    Unread,
    In,
    Out(Absence),
    /// It gains no record and loses none.
    Unknown(Doubt<'a>),
}

/// Why an instance is out of service.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Absence {
    #[strum(to_string = "the instance is {0}")]
    Member(Membership),
    #[strum(to_string = "Spot is about to interrupt the instance")]
    Interrupted,
}

impl Absence {
    /// Whether a member is in this state before it serves, so that a read which lags shows it.
    pub fn precedes_service(self) -> bool {
        matches!(self, Self::Member(Membership::Pending | Membership::Warm))
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Doubt<'a> {
    AutoScaling(&'a CloudError),
    /// The warnings of Spot could not be read.
    Ledger(&'a Refusal),
    /// It has a group's tag, but Auto Scaling does not list it, or not in a state that we know.
    Unlisted,
}

impl Doubt<'_> {
    /// Whether a retry is likely to end it.
    pub fn is_temporary(self) -> bool {
        match self {
            Self::AutoScaling(error) => error.fault.is_temporary(),
            Self::Ledger(_) => true,
            Self::Unlisted => false,
        }
    }
}

impl<'a> Service<'a> {
    pub fn of(inputs: Inputs<'a>, instance: &Instance) -> Self {
        let survey = inputs.survey;
        let (Some(member), Some(warnings)) =
            (survey.members.get(&instance.id), &survey.interruptions)
        else {
            return Self::Unread;
        };
        let warned = warnings.as_ref().ok().and_then(|all| all.get(instance.id.as_str()));
        // One that has been started again since is past its interruption.
        if warned.is_some_and(|at| instance.launched.is_none_or(|launched| launched <= *at)) {
            return Self::Out(Absence::Interrupted);
        }
        match member {
            Ok(Some(Membership::InService | Membership::Detached)) => {}
            Ok(None) | Err(_) if !instance.is_member() => {}
            Ok(None | Some(Membership::Unknown)) => return Self::Unknown(Doubt::Unlisted),
            Ok(Some(state)) => return Self::Out(Absence::Member(*state)),
            Err(error) => return Self::Unknown(Doubt::AutoScaling(error)),
        }
        match warnings {
            // A sweep could restore what was drained. A launch needs its name more than we need that.
            Err(refusal) if survey.is_sweep => Self::Unknown(Doubt::Ledger(refusal)),
            _ => Self::In,
        }
    }

    /// Says what is in doubt about `entry`, and asks for the reads and further looks that are due.
    pub fn report(self, inputs: Inputs<'_>, instance: &Instance, entry: &str, draft: &mut Draft) {
        let id = instance.id.as_str();
        let hint = inputs.survey.subjects.get(&instance.id);
        // No other event follows if Auto Scaling's answer was older than the one that led here.
        let may_be_early = hint.is_some_and(|it| it.is_changed && !it.is_repeat);
        let is_passing = matches!(
            self,
            Self::Unknown(Doubt::Unlisted)
                | Self::Out(Absence::Member(
                    Membership::Pending | Membership::Detaching | Membership::ReplacingRootVolume
                ))
        );
        if is_passing || (may_be_early && instance.is_member()) {
            draft.outcome.follow_up(id, FollowUp::Later);
        }
        let unknown = "its records stay as they are";
        match self {
            Self::Unread => _ = draft.needs.members.insert(instance.id.clone()),
            Self::In | Self::Out(_) => {}
            Self::Unknown(Doubt::Unlisted) => {
                let why = format!("Auto Scaling does not say whether it is in service; {unknown}");
                draft.note(inputs, id, entry, (Status::Pending, part("when")), why);
            }
            Self::Unknown(Doubt::AutoScaling(error)) => {
                let why = format!("cannot tell whether it is in service, so {unknown}: {error}");
                let finding = Finding::new(Kind::Dns, inputs.scope, id, Status::Failed);
                draft
                    .outcome
                    .findings
                    .push(finding.for_entry(entry).because_of(error).because(why));
                draft.outcome.follow_up_after(id, error);
            }
            Self::Unknown(Doubt::Ledger(refusal)) => {
                draft.note(
                    inputs,
                    id,
                    entry,
                    (Status::Failed, ReasonCode::Ledger),
                    refusal.reason(),
                );
                draft.outcome.follow_up(id, FollowUp::Retry);
            }
        }
    }
}
