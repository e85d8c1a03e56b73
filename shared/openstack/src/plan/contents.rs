//! What a group holds, as one side of the change that creates or deletes it.
//!
//! The data is an object, since each member of a list would count towards `max_removals`.

use driftless_network::rules::Direction;
use driftless_reconcile::{State, printable};
use itertools::Itertools;
use serde_json::json;

use crate::{
    raw::{Group, RawRule},
    slot::Slot,
};

/// A new group's rules are changes of their own.
pub fn heading(name: &str, description: &str) -> State {
    let text = match description {
        "" => printable(name),
        _ => printable(&format!("{name} \"{description}\"")),
    };
    State { data: json!({"name": name, "description": description}), text }
}

/// The rules are sorted, so that an approved plan still fits however Neutron lists them.
pub fn whole(slot: &Slot, group: &Group) -> State {
    let mut whole = heading(&group.name, &group.description);
    let state = |raw: &RawRule| match raw.rule(|id| slot.label(id)) {
        Ok(rule) => State::of(&rule),
        Err(flaw) => State {
            data: json!({"id": raw.id, "flaw": flaw}),
            text: format!("rule {} with {flaw}", printable(&raw.id)),
        },
    };
    for direction in Direction::BOTH {
        let rules = group.rules.iter().filter(|raw| raw.faces(direction)).map(state);
        let (texts, data): (Vec<_>, Vec<_>) =
            rules.map(|it| (it.text, it.data)).sorted_by(|a, b| a.0.cmp(&b.0)).unzip();
        whole.data[direction.to_string()] = data.into();
        if !texts.is_empty() {
            whole.text += &format!("; {direction}: {}", texts.join(", "));
        }
    }
    whole
}
