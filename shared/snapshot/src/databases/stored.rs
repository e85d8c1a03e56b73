//! One database in the file. A value's JSON does not say what it is, so its setting does.

use std::collections::{BTreeMap, BTreeSet};

use driftless_rds::{Class, Database, DatabaseId, Facts, Listed, Setting, Update, Value, Window};
use driftless_reconcile::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Kept(pub Listed);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    class: Class,
    identifier: String,
    cluster: Option<String>,
    engine: String,
    engine_version: String,
    status: String,
    vpc: Option<String>,
    subnet_group: Option<String>,
    tags: Tags,
    current: BTreeMap<Setting, Json>,
    pending: BTreeMap<Setting, StoredUpdate>,
    /// Only what is queued, such as `master password`, and never its value.
    other_pending: BTreeSet<String>,
    is_under_aws_backup: bool,
    is_replica: bool,
    #[serde(default)]
    facts: Facts,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredUpdate {
    Set(Json),
    Toggle { enable: BTreeSet<String>, disable: BTreeSet<String> },
}

impl From<Kept> for Stored {
    fn from(Kept(Listed { database: it, is_replica, facts, .. }): Kept) -> Self {
        let update = |update| match update {
            Update::Set(value) => StoredUpdate::Set(json!(value)),
            Update::Toggle { enable, disable } => StoredUpdate::Toggle { enable, disable },
        };
        Self {
            class: it.id.class(),
            identifier: it.id.identifier().into(),
            cluster: it.cluster.map(|id| id.identifier().into()),
            engine: it.engine,
            engine_version: it.engine_version,
            status: it.status,
            vpc: it.vpc,
            subnet_group: it.subnet_group,
            tags: it.tags,
            current: it.current.into_iter().map(|(key, value)| (key, json!(value))).collect(),
            pending: it.pending.into_iter().map(|(key, next)| (key, update(next))).collect(),
            other_pending: it.other_pending.into_iter().map(Into::into).collect(),
            is_under_aws_backup: it.is_under_aws_backup,
            is_replica,
            facts,
        }
    }
}

impl TryFrom<Stored> for Kept {
    type Error = String;

    fn try_from(it: Stored) -> Result<Self, String> {
        let current = it.current.into_iter().map(|(key, json)| Ok((key, value(key, json)?)));
        let pending = it.pending.into_iter().map(|(key, update)| match update {
            StoredUpdate::Set(json) => Ok((key, Update::Set(value(key, json)?))),
            StoredUpdate::Toggle { enable, disable } => {
                Ok((key, Update::Toggle { enable, disable }))
            }
        });
        let database = Database {
            id: DatabaseId::new(it.class, &it.identifier),
            cluster: it.cluster.map(|name| DatabaseId::new(Class::Cluster, &name)),
            engine: it.engine,
            engine_version: it.engine_version,
            status: it.status,
            vpc: it.vpc,
            subnet_group: it.subnet_group,
            tags: it.tags,
            current: current.collect::<Result<_, String>>()?,
            pending: pending.collect::<Result<_, String>>()?,
            // The model holds static text. A command reads one snapshot, and then ends.
            other_pending: it.other_pending.into_iter().map(|text| &*text.leak()).collect(),
            is_under_aws_backup: it.is_under_aws_backup,
        };
        Ok(Self(Listed::new(database, it.is_replica).with_facts(it.facts)))
    }
}

fn value(setting: Setting, json: Json) -> Result<Value, String> {
    let typed = match (setting, json) {
        (Setting::BackupWindow, Json::String(text)) => {
            return Window::daily(&text).map(Value::Window);
        }
        (Setting::MaintenanceWindow, Json::String(text)) => {
            return Window::weekly(&text).map(Value::Window);
        }
        (_, Json::Null) => Ok(Value::Nothing),
        (_, Json::Bool(flag)) => Ok(Value::Flag(flag)),
        (_, Json::String(text)) => Ok(Value::Text(text)),
        (_, number @ Json::Number(_)) => serde_json::from_value(number).map(Value::Number),
        (_, names) => serde_json::from_value(names).map(Value::Names),
    };
    typed.map_err(|error| error.to_string())
}
