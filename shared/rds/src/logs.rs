//! What the desired log exports mean on one engine.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::{
    Database, Setting, Subject, Value, database::Layout, desired::Desired, usual_log_types,
};

/// The types of every engine. They only tell another engine's type from a typo: a new type works
/// on the engine that has it without being here.
const KNOWN_TYPES: [&str; 15] = [
    "agent",
    "alert",
    "audit",
    "diag.log",
    "error",
    "general",
    "iam-db-auth-error",
    "instance",
    "listener",
    "notify.log",
    "oemagent",
    "postgresql",
    "slowquery",
    "trace",
    "upgrade",
];

/// The types that an engine's version exports, never empty, or why they are unknown.
pub(crate) type Exportable = Result<BTreeSet<String>, String>;

fn exported(database: &Database) -> BTreeSet<String> {
    match database.eventual(Setting::LogExports) {
        Some(Value::Names(types)) => types,
        _ => BTreeSet::new(),
    }
}

/// A type that is already exported needs no checking.
pub(crate) fn needs_lookup(desired: &Desired, database: &Database) -> bool {
    match desired {
        Desired::Exactly(Value::Names(wanted)) => !wanted.is_subset(&exported(database)),
        Desired::AtLeast(wanted) => !of_engine(wanted, database).is_subset(&exported(database)),
        _ => *desired == Desired::AllLogs,
    }
}

/// Without the types that only other engines are known to have.
fn of_engine(types: &BTreeSet<String>, database: &Database) -> BTreeSet<String> {
    let (always, sometimes) = usual_log_types(&database.engine);
    let is_foreign = |it: &&str| {
        let lacks_audit = *it == "audit" && database.layout() == Layout::MultiAzCluster;
        lacks_audit || (KNOWN_TYPES.contains(it) && !always.contains(it) && !sometimes.contains(it))
    };
    types.iter().filter(|it| !is_foreign(&it.as_str())).cloned().collect()
}

/// The types that `desired` would have this database export.
pub(crate) fn wanted(desired: &Desired, subject: &Subject) -> BTreeSet<String> {
    match resolve(desired, subject) {
        Ok(Desired::Exactly(Value::Names(types)) | Desired::AtLeast(types)) => types,
        _ => BTreeSet::new(),
    }
}

/// The exact list for this database, or why there is none.
pub(crate) fn resolve(desired: &Desired, subject: &Subject) -> Result<Desired, String> {
    let database = &subject.database;
    let mut supported = match (&subject.exportable, desired) {
        (Some(Ok(types)), _) => types.clone(),
        (Some(Err(why)), Desired::AllLogs) => return Err(format!("`all` is unknown: {why}")),
        (_, Desired::AtLeast(wanted)) if !of_engine(wanted, database).is_empty() => {
            return Ok(Desired::AtLeast(of_engine(wanted, database)));
        }
        (_, Desired::AtLeast(_)) => {
            usual_log_types(&database.engine).0.iter().map(|&it| it.into()).collect()
        }
        // RDS takes a request whole or not at all, so an unchecked list disables nothing wrongly.
        _ => return Ok(desired.clone()),
    };
    if database.layout() == Layout::MultiAzCluster {
        // The engine lists it, but only its instances outside a cluster take it.
        supported.remove("audit");
    }
    supported.extend(exported(database));
    let (Desired::Exactly(Value::Names(wanted)) | Desired::AtLeast(wanted)) = desired else {
        return Ok(Desired::Exactly(Value::Names(supported)));
    };
    let choices = format!("{} exports {}", database.engine, supported.iter().join(", "));
    // Going on without a misspelled type would turn off the type that was meant.
    if let Some(typo) = wanted.difference(&supported).find(|t| !KNOWN_TYPES.contains(&t.as_str())) {
        return Err(format!("no known engine has the log type `{typo}`; {choices}"));
    }
    if !wanted.is_empty() && wanted.is_disjoint(&supported) {
        let unfit = format!("none of the listed log types fits; {choices}");
        match desired {
            // They are for other engines, and `at_least` turns nothing off.
            Desired::AtLeast(_) if of_engine(wanted, database).is_empty() => {}
            Desired::AtLeast(_) => return Err(format!("{unfit} in this version")),
            _ => return Err(format!("{unfit}; add one, or write `[]`")),
        }
    }
    Ok(match desired {
        Desired::AtLeast(_) => Desired::AtLeast(wanted & &supported),
        _ => Desired::Exactly(Value::Names(wanted & &supported)),
    })
}
