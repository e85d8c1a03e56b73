//! One approved change, as it is stored.

use std::fmt;

use driftless_reconcile::{Action, Finding, Kind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedChange {
    kind: Kind,
    account: String,
    region: String,
    resource: String,
    action: Action,
    field: String,
    before: Value,
    after: Value,
    /// For people. It is not compared, so a release may reword it.
    text: String,
}

impl SavedChange {
    pub fn all_of(finding: &Finding) -> impl Iterator<Item = Self> {
        finding.changes.iter().map(|change| Self {
            kind: finding.kind,
            account: finding.scope.account().into(),
            region: finding.scope.region().into(),
            resource: finding.resource.clone(),
            action: change.action,
            field: change.field.clone(),
            before: json!(change.before),
            after: json!(change.after),
            text: change.to_string(),
        })
    }

    /// Equal for the same change, whatever the order of the keys in the file.
    pub fn identity(&self) -> String {
        let Self { kind, account, region, resource, action, field, before, after, text: _ } = self;
        let mut parts = json!([kind, account, region, resource, action, field, before, after]);
        parts.sort_all_objects();
        parts.to_string()
    }
}

impl fmt::Display for SavedChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} `{}`", self.kind, self.resource, self.text)
    }
}
