//! What the planner decides to write, and how that becomes calls.

use std::collections::BTreeMap;

use crate::{ParameterUpdate, Setting, Update};

/// One call of `ModifyDBInstance` or `ModifyDBCluster`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Request {
    pub updates: BTreeMap<Setting, Update>,
    /// Also releases every change that is queued on the database, whoever queued it.
    pub apply_immediately: bool,
}

/// One write to a database, or to its parameter group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit(Target);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Target {
    Setting(SettingEdit),
    Parameter(ParameterUpdate),
}

impl Edit {
    pub(crate) fn of_setting(edit: SettingEdit) -> Self {
        Self(Target::Setting(edit))
    }

    pub(crate) fn of_parameter(update: ParameterUpdate) -> Self {
        Self(Target::Parameter(update))
    }

    pub(crate) fn setting(&self) -> Option<&SettingEdit> {
        if let Target::Setting(edit) = &self.0 { Some(edit) } else { None }
    }

    pub(crate) fn parameter(&self) -> Option<&ParameterUpdate> {
        if let Target::Parameter(update) = &self.0 { Some(update) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct SettingEdit {
    pub(crate) setting: Setting,
    /// The least that RDS accepts for this setting, which may name a second one.
    pub(crate) request: Request,
    /// Whether it sets off queued work, and so is safe only while the queue is as we read it.
    pub(crate) releases_queue: bool,
}

impl SettingEdit {
    pub(crate) fn new(setting: Setting, update: Update) -> Self {
        let request = Request { updates: [(setting, update)].into(), apply_immediately: false };
        Self { setting, request, releases_queue: false }
    }
}

impl Request {
    pub(crate) fn joining(edits: &[&SettingEdit]) -> Self {
        Self {
            updates: edits.iter().flat_map(|edit| edit.request.updates.clone()).collect(),
            apply_immediately: edits.iter().all(|edit| edit.request.apply_immediately),
        }
    }
}
