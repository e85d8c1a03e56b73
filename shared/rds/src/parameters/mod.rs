//! `parameters`: values in a database's parameter group.
//!
//! A finding is about a database, though the write goes to its group. A group is written only if
//! the entry governs every database that uses it.

mod desired;
mod logs;
mod planner;
mod reader;
mod writer;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    rc::Rc,
};

use driftless_reconcile::{CloudError, CloudResult};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(crate) use self::{
    desired::{DesiredValue, read},
    logs::empty_logs,
    planner::{applies_to, items},
    reader::Reader,
    writer::write,
};
use crate::{Class, Listed};

/// Starts a parameter's field in a change, and its key in history.
pub(crate) const PREFIX: &str = "parameters.";
/// The key in history that names the group and its users.
pub(crate) const GROUP_KEY: &str = "parameter_group";

/// An instance's group and a cluster's may share a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ParameterGroup {
    pub class: Class,
    pub name: String,
}

impl ParameterGroup {
    pub fn of(listed: &Listed) -> Option<Self> {
        let name = listed.facts.parameter_group.clone()?;
        Some(Self { class: listed.database.id.class(), name })
    }

    fn is_default(&self) -> bool {
        self.name.starts_with("default.")
    }
}

impl fmt::Display for ParameterGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = if self.class == Class::Cluster { "cluster " } else { "" };
        write!(f, "the {of}parameter group `{}`", self.name)
    }
}

/// Which parameters of a group a read is about.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Which<'a> {
    Named(&'a BTreeSet<String>),
    SetByUser,
    All,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Parameter {
    pub name: String,
    /// Without one the engine's own default holds, and RDS does not say what that is.
    pub value: Option<String>,
    pub is_set_by_user: bool,
    /// A change takes effect only at a reboot.
    pub is_static: bool,
    /// RDS lets nobody change it.
    pub is_fixed: bool,
    /// As in `0,1` or `1-100`.
    pub allowed_values: Option<String>,
}

impl Parameter {
    /// In the policy's syntax. What nobody has set is restored by a reset, and not by its value.
    pub(crate) fn written(&self) -> serde_json::Value {
        match self.value.as_ref().filter(|_| self.is_set_by_user) {
            Some(value) => json!(value),
            None => json!({"reset": true}),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParameterUpdate {
    pub name: String,
    /// `None` resets it.
    pub value: Option<String>,
    /// RDS takes a static one only as `pending-reboot`, and SQL Server a dynamic one only at once.
    pub is_static: bool,
}

/// What is known of one database's group.
#[derive(Debug, Clone, Default)]
pub(crate) struct Parameters {
    pub group: Option<ParameterGroup>,
    /// Every database that has the group.
    pub users: Rc<Vec<Listed>>,
    /// By name, in lower case. Read only if some entry needs them.
    pub values: Option<CloudResult<Rc<BTreeMap<String, Parameter>>>>,
    /// The names that entries want something of.
    pub managed: BTreeSet<String>,
    /// Another user that is snoozed. Looked for only before a write.
    pub snoozed_user: Option<String>,
    /// Those that RDS has rejected in this run.
    pub refusals: BTreeMap<String, CloudError>,
    /// The static ones that this run has written. The group's status can be slow to say so.
    pub written_static: BTreeSet<String>,
}

impl Parameters {
    pub fn all(&self) -> Option<&BTreeMap<String, Parameter>> {
        self.values.as_ref()?.as_deref().ok()
    }

    pub fn can_be_changed(&self) -> bool {
        self.group.as_ref().is_some_and(|group| !group.is_default())
    }

    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.all()?.get(name)
    }

    /// Its keys in the database's history.
    pub fn snapshot(&self) -> Vec<(String, serde_json::Value)> {
        let key = |name| Some((format!("{PREFIX}{name}"), self.get(name)?.written()));
        let mut keys: Vec<_> = self.managed.iter().map(String::as_str).filter_map(key).collect();
        if let Some(group) = self.group.as_ref().filter(|_| !keys.is_empty()) {
            let users: Vec<_> = self.users.iter().map(|it| it.database.id.to_string()).collect();
            keys.push((GROUP_KEY.into(), json!({"name": group.name, "users": users})));
        }
        keys
    }
}
