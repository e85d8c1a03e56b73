//! Where an instance stands in its Auto Scaling group.

use serde::{Deserialize, Serialize};

/// Auto Scaling puts it on every member, and takes it off one that is detached.
pub const GROUP_TAG: &str = "aws:autoscaling:groupName";

/// Auto Scaling's lifecycle states, without the steps within each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Membership {
    Pending,
    #[strum(to_string = "in service")]
    InService,
    #[strum(to_string = "on standby")]
    Standby,
    #[strum(to_string = "in a warm pool")]
    Warm,
    Quarantined,
    #[strum(to_string = "replacing its root volume")]
    ReplacingRootVolume,
    Detaching,
    /// It has left the group, and is an instance like any other.
    Detached,
    Terminating,
    /// A state that AWS has added since this release.
    #[strum(to_string = "in an unknown state")]
    Unknown,
}

impl Membership {
    /// From a `LifecycleState` such as `Terminating:Wait`.
    pub fn listed(state: &str) -> Self {
        match state.split(':').next().unwrap_or_default() {
            "Pending" => Self::Pending,
            "InService" => Self::InService,
            "EnteringStandby" | "Standby" => Self::Standby,
            "Warmed" => Self::Warm,
            "Quarantined" => Self::Quarantined,
            "ReplacingRootVolume" => Self::ReplacingRootVolume,
            "Detaching" => Self::Detaching,
            "Detached" => Self::Detached,
            "Terminating" | "Terminated" => Self::Terminating,
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_counts_as_the_state_that_it_is_in() {
        for (state, expected) in [
            ("Pending:Wait", Membership::Pending),
            ("InService", Membership::InService),
            ("EnteringStandby", Membership::Standby),
            ("Warmed:Pending:Proceed", Membership::Warm),
            ("Warmed:Running", Membership::Warm),
            ("ReplacingRootVolume:Wait", Membership::ReplacingRootVolume),
            ("Terminating:Retained", Membership::Terminating),
            ("Resting", Membership::Unknown),
        ] {
            assert_eq!(Membership::listed(state), expected, "{state}");
        }
    }
}
