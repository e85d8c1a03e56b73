//! What a run has to say about one resource. These types are the JSON output.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::{Difference, Scope};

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
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Dns,
    NetworkAcl,
    SecurityGroup,
    Rds,
    BigipVirtualAddress,
    OpenstackSecurityGroup,
}

impl Kind {
    /// Whether it lives in the scopes of AWS, and not in sites.
    pub fn is_on_aws(self) -> bool {
        matches!(self, Self::Dns | Self::NetworkAcl | Self::SecurityGroup | Self::Rds)
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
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
    Repaired,
    /// Will come right with no one acting, such as a queued or deferred database change.
    Pending,
    /// Two entries, or we and another owner, want different things.
    Conflict,
    /// Could be written, but not safely or not within the limits.
    Held,
    Snoozed,
    Failed,
}

impl Status {
    /// Whether this is drift that is still someone's to deal with.
    pub fn remains(self) -> bool {
        matches!(self, Self::Drifted | Self::Conflict | Self::Held)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Delete,
}

/// One side of a change: data for programs, and the same in a few words for people.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct State {
    pub data: Value,
    pub text: String,
}

impl State {
    pub fn of(value: &(impl Serialize + fmt::Display)) -> Self {
        Self { data: serde_json::json!(value), text: value.to_string() }
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.data.serialize(serializer)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    pub action: Action,
    /// The part of the resource: a setting, a rule list or a record.
    pub field: String,
    pub before: Option<State>,
    pub after: Option<State>,
}

impl Change {
    pub fn between(field: impl Into<String>, before: Option<State>, after: Option<State>) -> Self {
        let action = match (&before, &after) {
            (None, _) => Action::Create,
            (Some(_), Some(_)) => Action::Update,
            (Some(_), None) => Action::Delete,
        };
        Self { action, field: field.into(), before, after }
    }

    pub fn of<T: Serialize + fmt::Display>(
        field: impl Into<String>,
        difference: Difference<&T>,
    ) -> Self {
        let (before, after) = difference.sides();
        Self::between(field, before.map(State::of), after.map(State::of))
    }
}

/// `ingress: - 100 allow …`: the one-line form, for logs and messages.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = &self.field;
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => {
                write!(f, "~ {field}: {} -> {}", before.text, after.text)
            }
            (Some(before), None) => write!(f, "- {field}: {}", before.text),
            (None, Some(after)) => write!(f, "+ {field}: {}", after.text),
            (None, None) => write!(f, "~ {field}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    #[serde(flatten)]
    pub scope: Scope,
    pub resource: String,
    /// Absent when no single entry is to blame, such as when a scope cannot be read.
    pub entry: Option<String>,
    pub status: Status,
    pub changes: Vec<Change>,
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
}

impl Finding {
    pub fn new(kind: Kind, scope: &Scope, resource: impl Into<String>, status: Status) -> Self {
        Self {
            kind,
            scope: scope.clone(),
            resource: resource.into(),
            entry: None,
            status,
            changes: Vec::new(),
            reason: None,
            effects: Vec::new(),
            actor: None,
            repair_id: None,
            is_routine: false,
        }
    }

    #[must_use]
    pub fn for_entry(self, entry: impl Into<String>) -> Self {
        Self { entry: Some(entry.into()), ..self }
    }

    #[must_use]
    pub fn because(self, reason: impl ToString) -> Self {
        Self { reason: Some(reason.to_string()), ..self }
    }

    /// Whether `apply` would write these changes. Drift that it would leave always gives a reason.
    pub fn is_repairable(&self) -> bool {
        self.status == Status::Drifted && self.reason.is_none()
    }
}
