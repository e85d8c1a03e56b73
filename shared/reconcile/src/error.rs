//! Failures of a call to the cloud, sorted by what to do next.

use std::fmt;

pub type CloudResult<T> = Result<T, CloudError>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Refused for its rate, and so not carried out. Send it again.
    Throttled,
    /// No usable answer. A write may or may not have happened: read before repeating it.
    Unreachable,
    /// The resource is gone, or too new to be visible.
    NotFound,
    /// The resource is no longer as we read it. Read and plan again.
    Raced,
    /// The resource takes no change for now, which can last many minutes.
    Busy,
    /// The caller lacks a permission.
    Denied,
    /// The request is wrong, and would be wrong again.
    Rejected,
    /// The invocation is about to end.
    OutOfTime,
}

impl Fault {
    /// Whether the same work can succeed later with nobody changing anything.
    pub fn is_temporary(self) -> bool {
        !matches!(self, Self::Denied | Self::Rejected)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{operation}: {detail}")]
pub struct CloudError {
    pub fault: Fault,
    /// What was being attempted: usually the API action.
    pub operation: String,
    /// The service's own code and message.
    pub detail: String,
}

impl CloudError {
    pub fn new(fault: Fault, operation: impl Into<String>, detail: impl fmt::Display) -> Self {
        Self { fault, operation: operation.into(), detail: detail.to_string() }
    }

    /// Fails with one of `errors`, if there are any. One that can pass wins, since it earns
    /// another try.
    pub fn first_of(errors: impl IntoIterator<Item = Self>) -> CloudResult<()> {
        errors.into_iter().min_by_key(|error| !error.fault.is_temporary()).map_or(Ok(()), Err)
    }

    pub fn out_of_time() -> Self {
        Self::new(Fault::OutOfTime, "stopped", "the invocation's deadline is near")
    }
}
