//! The log exports that stay empty unless parameters turn the logs on.

use std::collections::BTreeSet;

use driftless_policy::Entry;
use itertools::Itertools;

use super::desired::{flag, has};
use crate::{RdsEntry, Setting, Subject, engine::Family, logs};

/// What one export needs.
struct Need {
    log: &'static str,
    /// Any one of these parameters must be on, or have a value.
    any_of: &'static [&'static str],
}

const OUTPUT: &str = "log_output";
const OF_MYSQL: &[Need] = &[
    Need { log: "general", any_of: &["general_log"] },
    Need { log: "general", any_of: &[OUTPUT] },
    Need { log: "slowquery", any_of: &["slow_query_log", "log_slow_query"] },
    Need { log: "slowquery", any_of: &[OUTPUT] },
];
const OF_AURORA_MYSQL: &[Need] = &[
    Need { log: "audit", any_of: &["server_audit_logging"] },
    Need { log: "audit", any_of: &["server_audit_events"] },
];
const OF_ORACLE: &[Need] = &[Need { log: "audit", any_of: &["audit_trail"] }];

fn needs(matching: &[&Entry<RdsEntry>], subject: &Subject) -> impl Iterator<Item = &'static Need> {
    let desired = matching.iter().filter_map(|entry| entry.body.settings.get(&Setting::LogExports));
    let desired = desired.filter(|_| subject.has(Setting::LogExports));
    let wanted: BTreeSet<_> = desired.flat_map(|it| logs::wanted(it, subject)).collect();
    let tables = match subject.database.family() {
        _ if subject.database.is_aurora_mysql() => [OF_MYSQL, OF_AURORA_MYSQL],
        Some(Family::MySql | Family::MariaDb) => [OF_MYSQL, &[]],
        Some(Family::Oracle) => [OF_ORACLE, &[]],
        _ => [&[][..]; 2],
    };
    tables.into_iter().flatten().filter(move |need| wanted.contains(need.log))
}

/// The parameters that [`empty_logs`] looks at.
pub(super) fn names(matching: &[&Entry<RdsEntry>], subject: &Subject) -> Vec<&'static str> {
    needs(matching, subject).flat_map(|need| need.any_of).copied().collect()
}

/// A warning for each. An entry that manages the parameter has its own finding.
pub(crate) fn empty_logs(matching: &[&Entry<RdsEntry>], subject: &Subject) -> Vec<String> {
    let (parameters, id) = (&subject.parameters, &subject.database.id);
    let is_met = |name: &&str| {
        let value = parameters.get(name).and_then(|it| it.value.as_deref());
        match value {
            _ if parameters.managed.contains(*name) => true,
            _ if *name == OUTPUT => value.is_none_or(|it| has(it, "FILE")),
            Some(value) => flag(value).unwrap_or(!value.eq_ignore_ascii_case("none")),
            None => false,
        }
    };
    let mut needs = needs(matching, subject).peekable();
    match &parameters.values {
        Some(Err(error)) if needs.peek().is_some() => {
            vec![format!("whether parameters leave exported logs empty is unchecked: {error}")]
        }
        Some(Ok(_)) => {
            let unmet = needs.filter(|need| !need.any_of.iter().any(is_met));
            let by_log = unmet.into_group_map_by(|need| need.log);
            let warning = |(log, needs): (&str, Vec<&Need>)| {
                let names = needs.iter().filter_map(|it| it.any_of.first()).join("` and `");
                format!("{id}: the `{log}` log stays empty, for want of `{names}` in `parameters`")
            };
            by_log.into_iter().map(warning).sorted().collect()
        }
        _ => Vec::new(),
    }
}
