//! Spells the groups that a list names as live rules spell them.

use driftless_network::rules::{AddressSet, Direction, Peer, Rule};
use driftless_policy::Entry;
use driftless_reconcile::{Mode, Status};

use super::{Obstacle, ambiguity};
use crate::{
    entry::{GroupEntry, named},
    slot::Slot,
    syntax::{GROUP, OWN, is_id},
};

/// Each listed rule in its place. `None` stands for one that waits for the group's second turn.
pub fn resolve(
    entries: &[Entry<GroupEntry>],
    slot: &Slot,
    direction: Direction,
    listed: &[Rule],
) -> Result<Vec<Option<Rule>>, Obstacle> {
    let resolved = |rule: &Rule| {
        let mut rule = rule.clone();
        if let Peer::Set(AddressSet { key: GROUP, name, .. }) = &mut rule.permission.peer {
            let Some(label) = label(entries, slot, direction, name)? else { return Ok(None) };
            *name = label;
        }
        Ok(Some(rule))
    };
    listed.iter().map(resolved).collect()
}

fn label(
    entries: &[Entry<GroupEntry>],
    slot: &Slot,
    direction: Direction,
    written: &str,
) -> Result<Option<String>, Obstacle> {
    if written == OWN || written == slot.name {
        return Ok(Some(OWN.into()));
    }
    if is_id(written) {
        return Ok(Some(slot.label(written)));
    }
    let declared = named(entries, written).filter(|it| it.body.creates);
    let only_reports = named(entries, &slot.name).is_some_and(|it| it.source.mode == Mode::Report);
    match slot.named(written)[..] {
        [group] => Ok(Some(slot.label(&group.id))),
        [] if declared.is_some() && (only_reports || slot.turn.awaits(written)) => {
            Ok(Some(written.into()))
        }
        [] if declared.is_some() && slot.turn.precedes(written) => Ok(None),
        [] => Err((
            Status::Held,
            format!(
                "{direction} names the group `{written}`, which the project does not have; give it \
                 an enforcing entry that creates it, or name another project's group by its id"
            ),
        )),
        _ => Err((
            Status::Conflict,
            format!("{}; in {direction}, name one by its id", ambiguity(slot, written)),
        )),
    }
}
