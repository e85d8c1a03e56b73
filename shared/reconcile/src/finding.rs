//! What a run has to say about one resource. These types are the JSON output.

use serde::{Deserialize, Serialize};

use crate::{Change, CloudError, Fault, Kind, Manager, Scope, Veto};

/// How a resource stands against the policy, once a run is done with it.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Differs from the policy, and was not written: a plan, or an entry in report mode.
    Drifted,
    /// Was written, and read back as it should be.
    Repaired,
    /// Will come right with no one acting, such as a queued or deferred database change.
    Pending,
    /// Two entries, or we and another owner, want different things.
    Conflict,
    /// Could be written, but not safely or not within the limits.
    Held,
    /// Someone asked for it to be left alone for a while.
    Snoozed,
    /// Could not be read or written.
    Failed,
}

impl Status {
    /// Whether this is drift that is still someone's to deal with.
    pub fn remains(self) -> bool {
        matches!(self, Self::Drifted | Self::Conflict | Self::Held)
    }
}

/// Why a finding has its status. Decisions use this, and only people read the reason.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReasonCode {
    /// A call to the governed service failed.
    Call(Fault),
    /// The ledger could not be asked.
    Ledger,
    /// The guard refused, for a reason of its own.
    Guard,
    /// The stack is paused.
    Paused,
    /// It would pass the limit on removals.
    RemovalLimit,
    /// Someone else keeps changing the resource back.
    Fight,
    /// Another run holds the lease.
    Leased,
    /// It is not among the changes that a person approved.
    Unapproved,
    /// A person asked only about other resources.
    OutOfFocus,
    /// A person told the run to stop.
    Stopped,
    /// It tells of an earlier run's repair, which that run did not live to tell.
    Interrupted,
    /// The planner left this part of the resource: a setting, a list or a record.
    Part(String),
}

impl ReasonCode {
    /// The ledger stores this to recognise a finding, so no later release may change it.
    pub fn key(&self) -> String {
        match self {
            Self::Call(fault) if fault.is_temporary() => "call".into(),
            Self::Call(Fault::Denied) => "call denied".into(),
            Self::Call(_) => "call rejected".into(),
            Self::Ledger => "ledger".into(),
            Self::Guard => "guard".into(),
            Self::Paused => "paused".into(),
            Self::RemovalLimit => "removal limit".into(),
            Self::Fight => "fight".into(),
            Self::Leased => "leased".into(),
            Self::Unapproved => "unapproved".into(),
            Self::OutOfFocus => "out of focus".into(),
            Self::Stopped => "stopped".into(),
            Self::Interrupted => "interrupted".into(),
            Self::Part(part) => format!("part {part}"),
        }
    }
}

/// What a run says about one resource and one entry. Make one with [`Finding::new`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The sort of resource.
    pub kind: Kind,
    /// Where the resource is.
    #[serde(flatten)]
    pub scope: Scope,
    /// Its id, or its name if it has none.
    pub resource: String,
    /// What people call it: its Name tag, or a group's or database's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The other tool that looks after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<Manager>,
    /// Absent when no single entry is to blame, such as when a scope cannot be read.
    pub entry: Option<String>,
    /// How it stands now.
    pub status: Status,
    /// What was written, or would have to be.
    pub changes: Vec<Change>,
    /// Why it has this status, for people.
    pub reason: Option<String>,
    /// What the changes mean, such as the traffic that they let in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
    /// Who caused the drift, where an event says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// The repair's id in the ledger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair_id: Option<String>,
    /// An instance came or went, which is no news.
    #[serde(skip)]
    pub is_routine: bool,
    /// The reason, for code. It is not part of the JSON.
    #[serde(skip)]
    pub reason_code: Option<ReasonCode>,
}

impl Finding {
    /// One with no entry, changes or reason.
    pub fn new(kind: Kind, scope: &Scope, resource: impl Into<String>, status: Status) -> Self {
        Self {
            kind,
            scope: scope.clone(),
            resource: resource.into(),
            name: None,
            managed_by: None,
            entry: None,
            status,
            changes: Vec::new(),
            reason: None,
            effects: Vec::new(),
            actor: None,
            repair_id: None,
            is_routine: false,
            reason_code: None,
        }
    }

    /// The same finding, about this entry of the policy.
    #[must_use]
    pub fn for_entry(self, entry: impl Into<String>) -> Self {
        Self { entry: Some(entry.into()), ..self }
    }

    /// The same finding, with this reason.
    #[must_use]
    pub fn because(self, reason: impl ToString) -> Self {
        Self { reason: Some(reason.to_string()), ..self }
    }

    /// The same finding, with this code for its reason.
    #[must_use]
    pub fn coded(self, code: ReasonCode) -> Self {
        Self { reason_code: Some(code), ..self }
    }

    /// The same finding, with a failed call as its reason.
    #[must_use]
    pub fn because_of(self, error: &CloudError) -> Self {
        self.because(error).coded(ReasonCode::Call(error.fault))
    }

    /// The same finding, with the status and the reason that the guard gave.
    #[must_use]
    pub fn vetoed(self, Veto { refusal, code }: &Veto) -> Self {
        Self { status: refusal.status(), ..self }.because(refusal.reason()).coded(code.clone())
    }

    /// Whose resource it is, if the finding is about a write that its owner may undo.
    pub fn caution(&self) -> Option<&'static str> {
        let may_write = matches!(self.status, Status::Drifted | Status::Repaired | Status::Pending);
        self.managed_by.filter(|_| may_write && !self.changes.is_empty()).map(Manager::caution)
    }

    /// Whether it failed only because the deadline came.
    pub fn is_out_of_time(&self) -> bool {
        self.status == Status::Failed
            && self.reason_code == Some(ReasonCode::Call(Fault::OutOfTime))
    }

    /// Whether `apply` would write these changes. Drift that it would leave always gives a reason.
    pub fn is_repairable(&self) -> bool {
        self.status == Status::Drifted && self.reason.is_none()
    }
}
