//! A database in the policy's syntax. History keeps these, so every later release must read them.

use serde_json::json;
use strum::VariantArray;

use crate::{Setting, Subject, Value};

/// The known settings that it owns, as they will be once the queued changes are through.
pub(crate) fn of(subject: &Subject) -> serde_json::Value {
    let database = &subject.database;
    let is_monitored =
        database.eventual(Setting::MonitoringInterval).is_some_and(|it| it != Value::Number(0));
    let settings = Setting::VARIANTS.iter().copied().filter(|&setting| subject.has(setting));
    settings
        // An entry may not name a role that would not be used.
        .filter(|&setting| setting != Setting::MonitoringRole || is_monitored)
        .filter_map(|setting| Some((setting.row().key, database.eventual(setting)?)))
        .filter(|(_, value)| *value != Value::Nothing)
        .map(|(key, value)| (key.to_owned(), json!(value)))
        .chain(subject.parameters.snapshot())
        .collect()
}
