//! The messages that we send ourselves. Queues outlive deployments, so the format is versioned.

use driftless_catalogue::News;
use driftless_engine::Job;
use driftless_reconcile::{Cause, Hint, Kind, Scope, Targets};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    event,
    message::{Ignored, Message, Origin, Reach},
    resource::{Mention, targets},
};

const VERSION_KEY: &str = "driftless";
const VERSION: u64 = 1;
/// Keeps a call with ten items under 256 KiB, with a cause for each resource.
pub(crate) const RESOURCES_PER_ITEM: usize = 50;

/// The members besides the version and the scope.
#[derive(Deserialize)]
struct Work {
    kind: Kind,
    resources: Option<Vec<String>>,
    attempt: Option<u32>,
    hop: Option<u32>,
    sweep: Option<bool>,
}

/// Where an item's work came from, and through how many invocations.
#[derive(Clone, Copy)]
pub(crate) struct Lineage {
    pub origin: Origin,
    pub hop: u32,
}

pub(crate) fn for_whole_scope(job: &Job) -> String {
    header(job).to_string()
}

pub(crate) fn for_deferral(
    job: &Job,
    resources: &[&str],
    attempt: u32,
    hop: u32,
    targets: &Targets,
) -> String {
    let mut item = header(job);
    item["resources"] = json!(resources);
    item["attempt"] = json!(attempt);
    add_causes(&mut item, resources, targets);
    if hop > attempt {
        item["hop"] = json!(hop);
    }
    item.to_string()
}

/// Without `resources`, it is for the whole scope.
pub(crate) fn for_handover(
    job: &Job,
    resources: Option<&[&str]>,
    Lineage { origin, hop }: Lineage,
    targets: &Targets,
) -> String {
    let mut item = header(job);
    if let Some(resources) = resources {
        item["resources"] = json!(resources);
        add_causes(&mut item, resources, targets);
    } else if let Some(cause) = written(&targets.cause) {
        item["cause"] = cause;
    }
    item["hop"] = json!(hop);
    match origin {
        Origin::Deferral(attempt) => item["attempt"] = json!(attempt),
        Origin::Event | Origin::Sweep => item["sweep"] = json!(origin == Origin::Sweep),
    }
    item.to_string()
}

fn add_causes(item: &mut Value, resources: &[&str], targets: &Targets) {
    for resource in resources {
        if let Some(cause) = written(targets.cause_of(resource)) {
            item["causes"][resource] = cause;
        }
    }
}

fn written(cause @ Cause { actor, at }: &Cause) -> Option<Value> {
    (*cause != Cause::default()).then(|| json!({"actor": actor, "at": at}))
}

fn header(Job { kind, scope }: &Job) -> Value {
    json!({VERSION_KEY: VERSION, "kind": kind, "account": scope.account(), "region": scope.region()})
}

/// `None` if `body` is not a work item.
pub(crate) fn version(body: &Value) -> Option<u64> {
    body.get(VERSION_KEY)?.as_u64().filter(|version| *version > 0)
}

pub(crate) fn read(version: u64, item: &Value, home: &Scope) -> Result<Message, Ignored> {
    if version > VERSION {
        return Err(Ignored::LaterVersion);
    }
    let Work { kind, resources, attempt, hop, sweep } =
        Work::deserialize(item).map_err(|_| Ignored::NotAnEvent("it is a malformed work item"))?;
    let origin = match (attempt, sweep.unwrap_or(resources.is_none())) {
        (Some(attempt @ 1..), _) => Origin::Deferral(attempt),
        (_, false) => Origin::Event,
        (_, true) => Origin::Sweep,
    };
    let names = resources.iter().flatten().map(|name| name.parse());
    let usable = names.filter(|id: &Mention| id.as_ref().is_ok_and(|id| id.kind() == kind));
    let mut targets = targets(usable, &Hint::changed(), [kind]);
    for (resource, hint) in targets.values_mut().flat_map(|targets| &mut targets.hints) {
        hint.cause = cause(&item["causes"][resource]);
    }
    targets.values_mut().for_each(|targets| targets.cause = cause(&item["cause"]));
    let hop = hop.max(attempt).unwrap_or_default();
    let scope = match kind.is_on_aws() {
        true => event::scope(item, home)?,
        false => Scope::deserialize(item).map_err(|_| Ignored::NotAnEvent("it names no site"))?,
    };
    Ok(Message { origin, hop, reach: Reach::Scope(scope), targets, clue: None, news: News::Change })
}

/// A cause only informs, so one that is malformed does not cost the work.
fn cause(member: &Value) -> Cause {
    Cause {
        actor: member["actor"].as_str().map(event::cause::bounded),
        at: member["at"].as_str().and_then(|at| at.parse().ok()),
    }
}
