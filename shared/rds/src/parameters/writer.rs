//! Sends one group's updates, so that a parameter that RDS refuses blocks no other.

use driftless_reconcile::{CloudResult, Run};
use itertools::Itertools;

use super::{ParameterUpdate, Parameters};
use crate::RdsPort;

const MOST_IN_A_CALL: usize = 20;
/// RDS checks these against each other, so neither can be changed first.
const TOGETHER: [&[&str]; 6] = [
    &["character_set_server", "collation_server"],
    &["gtid-mode", "enforce_gtid_consistency"],
    &["password_encryption", "rds.accepted_password_auth_method"],
    &["ssl_min_protocol_version", "ssl_max_protocol_version"],
    &["binlog_format", "rds.change_data_capture_streaming"],
    &["aurora_enhanced_binlog", "binlog_backup", "binlog_replication_globaldb"],
];

/// Updates that must be in one call.
type Unit<'a> = Vec<&'a ParameterUpdate>;

/// A refused parameter is noted in `parameters`, so that the next plan fails that one alone.
pub(crate) async fn write(
    port: &dyn RdsPort,
    run: &Run<'_>,
    parameters: &mut Parameters,
    updates: &[&ParameterUpdate],
) -> CloudResult<()> {
    let Some(group) = &parameters.group else { return Ok(()) };
    let mut calls = calls(updates);
    calls.reverse();
    while let Some(units) = calls.pop() {
        let all = units.concat();
        let names = |it: &&ParameterUpdate| it.name.to_ascii_lowercase();
        match run.retry.write(&[], || port.modify_parameters(run.scope, group, &all)).await {
            Ok(()) => {
                parameters.written_static.extend(all.iter().filter(|it| it.is_static).map(names))
            }
            Err(error) if error.fault.is_temporary() => return Err(error),
            Err(_) if units.len() > 1 => calls.extend(units.into_iter().rev().map(|it| vec![it])),
            Err(error) => {
                parameters.refusals.extend(all.iter().map(|it| (names(it), error.clone())))
            }
        }
    }
    Ok(())
}

fn calls<'a>(updates: &[&'a ParameterUpdate]) -> Vec<Vec<Unit<'a>>> {
    let unit_of = |update: &&'a ParameterUpdate| {
        let partners = TOGETHER.iter().find(|names| names.contains(&update.name.as_str()));
        (
            update.value.is_none(),
            partners.and_then(|it| it.first().copied()).unwrap_or(&update.name),
        )
    };
    let mut calls: Vec<Vec<Unit<'a>>> = Vec::new();
    let mut last = None;
    let units = updates.iter().copied().into_group_map_by(unit_of).into_iter();
    for ((is_reset, _), unit) in units.sorted_by_key(|(key, _)| *key) {
        let has_room = |call: &&mut Vec<Unit<'a>>| {
            last == Some(is_reset) && call.concat().len() + unit.len() <= MOST_IN_A_CALL
        };
        match calls.last_mut().filter(has_room) {
            Some(call) => call.push(unit),
            None => calls.push(vec![unit]),
        }
        last = Some(is_reset);
    }
    calls
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_has_at_most_twenty_keeps_partners_together_and_mixes_no_reset_in() {
        let update = |name: &str, value: Option<&str>| ParameterUpdate {
            name: name.into(),
            value: value.map(Into::into),
            is_static: false,
        };
        let mut all = (0..19).map(|it| update(&format!("a{it}"), Some("1"))).collect_vec();
        all.extend(["collation_server", "character_set_server"].map(|it| update(it, Some("x"))));
        all.push(update("work_mem", None));

        let sizes = calls(&all.iter().collect_vec()).into_iter().map(|it| it.concat().len());

        assert_eq!(sizes.collect_vec(), [19, 2, 1]);
    }
}
