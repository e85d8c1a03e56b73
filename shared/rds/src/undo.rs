//! Entries that want a database's earlier settings and parameters, or a snapshot's earlier sharing.

use std::rc::Rc;

use driftless_kind::undo::{
    Part, Parts, PastRepair, Restorer, Reversal, UndoPlan, enforcing, keys,
};
use serde_json::{Map, Value, json};

use crate::{
    Databases, RdsEntry, RdsPort, Setting, SnapshotId,
    parameters::{GROUP_KEY, PREFIX},
    snapshots::{PUBLIC, Snapshots},
};

pub(crate) fn plan(port: Rc<dyn RdsPort>, repair: PastRepair) -> Result<UndoPlan, String> {
    match repair.resource.parse::<SnapshotId>() {
        Ok(_) => of_snapshot(port, repair),
        Err(_) => of_database(port, repair),
    }
}

fn of_snapshot(port: Rc<dyn RdsPort>, repair: PastRepair) -> Result<UndoPlan, String> {
    // Only the repair's own snapshot is read, so the entry need not select.
    let entry = json!({"name": repair.entry_name(), "match": {"all": true}, PUBLIC: false});
    let mut entries = enforcing::<RdsEntry>([entry])?;
    let before = repair.before[PUBLIC].as_bool().ok_or("this release cannot read its snapshots")?;
    entries.iter_mut().for_each(|entry| entry.body.snapshots.is_public = Some(before));
    let snapshots = Snapshots::new(port, &entries);
    Ok(UndoPlan::simple(&repair.resource.clone(), Restorer::new(snapshots, repair)))
}

fn of_database(port: Rc<dyn RdsPort>, repair: PastRepair) -> Result<UndoPlan, String> {
    let (mut settings, mut parameters) = (Map::new(), Map::new());
    for (key, value) in repair.changed_keys()?.into_iter().filter(|(key, _)| key != GROUP_KEY) {
        match key.strip_prefix(PREFIX) {
            Some(name) => parameters.insert(name.into(), value),
            None => settings.insert(key, value),
        };
    }
    // An entry may name a role only beside an interval.
    let interval = Setting::MonitoringInterval.key();
    if settings.contains_key(Setting::MonitoringRole.key()) {
        settings.insert(interval.into(), repair.before[interval].clone());
    }
    let (mut entries, mut names) = (Vec::from_iter(repair.entry_for(settings)), Vec::new());
    if !parameters.is_empty() {
        // The repair of any other user of the group would make the change again.
        let users = &repair.before[GROUP_KEY]["users"];
        names = serde_json::from_value(users.clone()).map_err(|error| error.to_string())?;
        let name = format!("{}, parameters", repair.entry_name());
        entries.push(json!({"name": name, "match": {"ids": users}, "parameters": parameters}));
    }
    names.retain(|name| *name != repair.resource);
    let databases = Databases::new(port, enforcing(entries)?);
    let mut plan =
        UndoPlan::simple(&repair.resource.clone(), Restorer::new(databases, Settings(repair)));
    plan.names.extend(names);
    Ok(plan)
}

struct Settings(PastRepair);

impl Reversal for Settings {
    fn repair(&self) -> &PastRepair {
        &self.0
    }

    /// Of the parameters, an undo reads only those that the repair changed.
    fn parts<'v>(&self, snapshot: &'v Value) -> Parts<'v> {
        let PastRepair { before, after, .. } = &self.0;
        let is_changed = |key: &str| key.starts_with(PREFIX) && before[key] != after[key];
        let any_is = before.as_object().into_iter().flatten().any(|(key, _)| is_changed(key));
        let mut parts = keys(snapshot);
        parts.retain(|part, _| match part {
            Part::Key(GROUP_KEY) => any_is,
            Part::Key(key) if key.starts_with(PREFIX) => is_changed(key),
            _ => true,
        });
        parts
    }

    /// The role goes out of use with the interval.
    fn leftover(&self, part: Part<'_>) -> Option<String> {
        self.0.leftover(part).filter(|_| part != Part::Key(Setting::MonitoringRole.key()))
    }
}
