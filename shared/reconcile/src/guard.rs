//! What stands between a plan and its first write: leases, limits, snoozes and the pause switch.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use crate::{Accepted, Change, Fate, Particulars, ReasonCode, Status};

/// Suspends the repair of one resource until the RFC 3339 time that it holds.
pub const SNOOZE_TAG: &str = "driftless:snooze-until";

/// By resource, when AWS warned that it is about to take it away. No read of the resource shows that.
pub type Interruptions = BTreeMap<String, Timestamp>;

/// Why a resource is being written, which decides the rules that apply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// An instance came or went. Nobody caused drift, so there is no history and no notice.
    Routine,
    /// Follows a tag, an address or the policy, and reverts nobody's edit.
    Following,
    /// May revert someone's edit, and so counts towards a fight.
    Reverting,
    /// Removes what `forbid` bans. It never stands down.
    Forbidden,
}

/// What a run asks to write to one resource.
#[derive(Debug)]
pub struct Proposal<'a> {
    /// As findings name it.
    pub resource: &'a str,
    /// Why it is being written.
    pub nature: Nature,
    /// All that would be written.
    pub changes: Vec<&'a Change>,
    /// What it costs of `limits.max_removals`.
    pub removals: usize,
}

/// Why a guard does not let a resource be written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    /// Someone asked for it to be left alone until then.
    Snoozed(Timestamp),
    /// Paused, or past a limit.
    Held(String),
    /// Someone else keeps changing the resource back.
    StoodDown(String),
    /// Another run holds the lease.
    Occupied(String),
    /// The ledger cannot be asked.
    Unknown(String),
}

impl Refusal {
    /// The status of the finding.
    pub fn status(&self) -> Status {
        match self {
            Self::Snoozed(_) => Status::Snoozed,
            Self::Held(_) | Self::StoodDown(_) | Self::Occupied(_) => Status::Held,
            Self::Unknown(_) => Status::Failed,
        }
    }

    /// The reason of the finding.
    pub fn reason(&self) -> String {
        match self {
            Self::Snoozed(until) => format!("snoozed until {until:.0}"),
            Self::Held(why) | Self::StoodDown(why) | Self::Occupied(why) | Self::Unknown(why) => {
                why.clone()
            }
        }
    }

    /// Whether the work should go back to the queue.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Occupied(_) | Self::Unknown(_))
    }

    /// The former name of [`Self::is_retryable`].
    #[deprecated(note = "renamed to `is_retryable`")]
    pub fn passes(&self) -> bool {
        self.is_retryable()
    }
}

/// A refusal, with the code that its finding gets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Veto {
    /// What people are told.
    pub refusal: Refusal,
    /// What code decides on.
    pub code: ReasonCode,
}

impl Veto {
    /// A hold with this code.
    pub fn held(code: ReasonCode, why: impl Into<String>) -> Self {
        Self { refusal: Refusal::Held(why.into()), code }
    }
}

impl From<Refusal> for Veto {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::Snoozed(_) | Refusal::Held(_) => ReasonCode::Guard,
            Refusal::StoodDown(_) => ReasonCode::Fight,
            Refusal::Occupied(_) => ReasonCode::Leased,
            Refusal::Unknown(_) => ReasonCode::Ledger,
        };
        Self { refusal, code }
    }
}

/// A repair that was written, whole or in part.
#[derive(Debug)]
pub struct AppliedRepair<'a> {
    /// As findings name it.
    pub resource: &'a str,
    /// Why it was written.
    pub nature: Nature,
    /// The entries of the policy that asked for it.
    pub entries: Vec<&'a str>,
    /// What was written, as far as is known.
    pub changes: Vec<&'a Change>,
    /// Its snapshot before the first write, for `undo`.
    pub before: Value,
    /// Its snapshot after the last write, or null if it could not be read back.
    pub after: Value,
    /// Whether nothing was left to repair.
    pub is_complete: bool,
}

/// Serves one kind in one scope. In a plan it gives the same answers, and stores nothing.
#[async_trait(?Send)]
pub trait Guard {
    /// Judges the value of a resource's [`SNOOZE_TAG`].
    fn snoozed_by_tag(&self, resource: &str, value: &str) -> Option<Refusal>;

    /// Is told of a resource before it is proposed.
    fn note(&self, _resource: &str, _about: Particulars) {}

    /// Refuses early what [`Self::reserve`] is sure to refuse. It must be cheap, and count nothing.
    async fn screen(&self, _proposal: &Proposal<'_>) -> Result<(), Veto> {
        Ok(())
    }

    /// Takes the resource's lease, and says when writing must stop. `None` if there are no leases.
    async fn lease(&self, resource: &str) -> Result<Option<Instant>, Refusal>;

    /// Ends the lease that [`Self::lease`] took.
    async fn release(&self, resource: &str);

    /// Consents, and counts the removals before they happen, or says why not.
    async fn admit(&self, proposal: &Proposal<'_>) -> Result<(), Refusal>;

    /// What the loops call, through [`Run::permit`](crate::Run::permit). Implement it to give
    /// each sort of hold a code of its own.
    async fn reserve(&self, proposal: &Proposal<'_>) -> Result<(), Veto> {
        Ok(self.admit(proposal).await?)
    }

    /// Gives back removals that were admitted and are known not to have happened.
    async fn refund(&self, removals: usize);

    /// Returns the id that `history` and `undo` know the repair by.
    async fn record(&self, applied: AppliedRepair<'_>) -> Option<String>;

    /// Stores `repairs` before their first write, and returns the id of that record. By default
    /// nothing is stored until [`Self::finish`].
    async fn begin(&self, _repairs: &[AppliedRepair<'_>]) -> Result<Option<String>, Veto> {
        Ok(None)
    }

    /// Completes what [`Self::begin`] stored, and returns the id of each repair.
    async fn finish(&self, _record: Option<&str>, fates: Vec<Fate<'_>>) -> Vec<Option<String>> {
        let mut ids = Vec::new();
        for fate in fates {
            ids.push(match fate {
                Fate::Unwritten => None,
                Fate::Written(applied) | Fate::Unknown(applied) => self.record(applied).await,
            });
        }
        ids
    }

    /// What [`Self::keep_accepted`] was last given for the resource, in any run.
    async fn accepted(&self, _resource: &str) -> Vec<Accepted> {
        Vec::new()
    }

    /// Keeps the resource's writes that have yet to show. By default they are forgotten, so one
    /// that never shows is repeated and stays pending.
    async fn keep_accepted(&self, _resource: &str, _accepted: Vec<Accepted>) {}

    /// The recent warnings about the scope's resources. By default none is remembered.
    async fn interruptions(&self) -> Result<Interruptions, Refusal> {
        Ok(Interruptions::new())
    }
}

/// The default guard. It permits everything, and takes no lease and keeps no history.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unguarded;

#[async_trait(?Send)]
impl Guard for Unguarded {
    fn snoozed_by_tag(&self, _: &str, _: &str) -> Option<Refusal> {
        None
    }

    async fn lease(&self, _: &str) -> Result<Option<Instant>, Refusal> {
        Ok(None)
    }

    async fn release(&self, _: &str) {}

    async fn admit(&self, _: &Proposal<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    async fn refund(&self, _: usize) {}

    async fn record(&self, _: AppliedRepair<'_>) -> Option<String> {
        None
    }
}
