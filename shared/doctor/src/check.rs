//! What a check found. These types are the JSON output.

use driftless_reconcile::{CloudError, Fault};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    Credentials,
    Trail,
    Zones,
    Stack,
    Permissions,
    DeployedPolicy,
    Pause,
    Notifications,
    Sites,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Problem,
    /// The check could not be made.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Check {
    #[serde(rename = "check")]
    pub topic: Topic,
    #[serde(rename = "status")]
    pub health: Health,
    pub detail: String,
    /// Present unless it is ok.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnosis {
    pub checks: Vec<Check>,
}

impl Diagnosis {
    pub fn count(&self, health: Health) -> usize {
        self.checks.iter().filter(|check| check.health == health).count()
    }
}

impl Topic {
    pub(crate) fn ok(self, detail: impl Into<String>) -> Check {
        Check { topic: self, health: Health::Ok, detail: detail.into(), fix: None }
    }

    pub(crate) fn warning(self, detail: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { health: Health::Warning, fix: Some(fix.into()), ..self.ok(detail) }
    }

    pub(crate) fn problem(self, detail: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { health: Health::Problem, ..self.warning(detail, fix) }
    }

    pub(crate) fn unknown(self, detail: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { health: Health::Unknown, ..self.warning(detail, fix) }
    }

    /// For a call to `service`, named as in IAM, that failed while trying to `attempt` something.
    pub(crate) fn failed(self, attempt: &str, service: &str, error: &CloudError) -> Check {
        let fix = match error.fault {
            Fault::Denied if error.operation.starts_with(char::is_uppercase) => {
                format!("run doctor with credentials that allow {service}:{}", error.operation)
            }
            _ => "deal with that error, and run doctor again".into(),
        };
        self.unknown(format!("cannot {attempt}: {error}"), fix)
    }

    /// For a check that depends on one which did not pass.
    pub(crate) fn blocked_by(self, cause: Self) -> Check {
        self.unknown("not checked", format!("fix the `{cause}` check first"))
    }
}
