//! Sorts AWS's error codes by what the caller should do next.
//!
//! It needs no SDK, so the in-memory cloud's refusals take the same path as real ones.

use driftless_reconcile::{CloudError, Fault};

/// The code that [`service_error`] gives to RDS's refusal of a request that would change nothing.
pub const NOTHING_TO_MODIFY: &str = "NothingToModify";

/// By parts of a code. The first row that fits decides.
const FAULTS: [(Fault, &[&str]); 6] = [
    (
        Fault::Throttled,
        &[
            "Throttl",
            "RequestLimitExceeded",
            "TooManyRequests",
            "PriorRequestNotComplete",
            "ThroughputExceeded",
        ],
    ),
    (Fault::NotFound, &["NotFound", "NoSuch"]),
    (
        Fault::Raced,
        &[
            "AlreadyExists",
            ".Duplicate",
            "InvalidChangeBatch",
            "ConcurrentModification",
            "ConditionalCheckFailed",
        ],
    ),
    (
        Fault::Busy,
        &[
            "InvalidDBInstanceState",
            "InvalidDBClusterState",
            "InvalidDBParameterGroupState",
            "InvalidDBSnapshotState",
            "InvalidDBClusterSnapshotState",
        ],
    ),
    (Fault::Unreachable, &["ExpiredToken", "RequestExpired", "RequestTimeout"]),
    (Fault::Denied, &["AccessDenied", "Unauthorized", "AuthFailure"]),
];

/// Actions, each with a code that means a lost race there, though not in every call.
const RACES: [(&str, &str); 2] = [
    ("DeleteNetworkAcl", "DependencyViolation"),
    ("ReplaceNetworkAclAssociation", "InvalidAssociationID.NotFound"),
];

/// The error for an answer to `action` that has this HTTP status, and the service's code if any.
pub fn service_error(
    action: &str,
    status: u16,
    code: Option<&str>,
    message: Option<&str>,
) -> CloudError {
    // RDS tells this from a wrong request only in words.
    let code = match message {
        Some("No modifications were requested") => Some(NOTHING_TO_MODIFY),
        _ => code,
    };
    let fault = match RACES.contains(&(action, code.unwrap_or_default())) {
        true => Fault::Raced,
        false => fault(code.unwrap_or_default(), status),
    };
    match code {
        Some(code) => CloudError::with_code(fault, action, code, message.unwrap_or_default()),
        None => CloudError::new(
            fault,
            action,
            format!("an unreadable answer with HTTP status {status}"),
        ),
    }
}

fn fault(code: &str, status: u16) -> Fault {
    let row = FAULTS.iter().find(|(_, parts)| parts.iter().any(|part| code.contains(part)));
    match (status, row) {
        (429, _) => Fault::Throttled,
        (_, Some((fault, _))) => *fault,
        (401 | 403, None) => Fault::Denied,
        (400..500, None) => Fault::Rejected,
        (_, None) => Fault::Unreachable,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_sorted_by_what_to_do_next_and_stay_with_the_error() {
        for (code, status, expected) in [
            ("RequestLimitExceeded", 503, Fault::Throttled),
            ("PriorRequestNotComplete", 400, Fault::Throttled),
            ("InvalidNetworkAclID.NotFound", 400, Fault::NotFound),
            ("NoSuchHostedZone", 404, Fault::NotFound),
            ("NetworkAclEntryAlreadyExists", 400, Fault::Raced),
            ("InvalidPermission.Duplicate", 400, Fault::Raced),
            ("InvalidDBClusterStateFault", 400, Fault::Busy),
            ("UnauthorizedOperation", 403, Fault::Denied),
            ("NetworkAclEntryLimitExceeded", 400, Fault::Rejected),
            ("InternalError", 500, Fault::Unreachable),
        ] {
            let error = service_error("Call", status, Some(code), Some("Throttling: NotFound"));
            assert_eq!((error.fault, error.code()), (expected, Some(code)));
        }
    }

    #[test]
    fn an_answer_with_no_code_goes_by_its_status() {
        let fault = |status| service_error("Call", status, None, None).fault;
        assert_eq!(
            [429, 403, 502].map(fault),
            [Fault::Throttled, Fault::Denied, Fault::Unreachable]
        );
    }
}
