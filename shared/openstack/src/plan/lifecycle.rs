//! Decides whether a group is created, described or deleted.

use driftless_policy::{Entry, Presence};
use driftless_reconcile::{Change, Item, State, Status, Verdict, printable};

use super::{Edit, Obstacle, ambiguity};
use crate::{entry::GroupEntry, slot::Slot};

const STATE: &str = "state";
const DESCRIPTION: &str = "description";
pub const FIELDS: [&str; 2] = [STATE, DESCRIPTION];
/// Neutron makes one for each project, and makes it again if it goes.
pub const DEFAULT_GROUP: &str = "default";
/// More users than this are not listed.
const USERS_SHOWN: usize = 5;

/// An obstacle stands in the way of the group's rules too.
pub fn item(entry: &Entry<GroupEntry>, slot: &Slot) -> Result<Option<Item<Edit>>, Obstacle> {
    let Entry { source, body } = entry;
    let item = |field, verdict, before: Option<&str>, after: Option<&str>| {
        let change = Change::between(field, before.map(state), after.map(state));
        Item::new(field, source, verdict).changing(vec![change])
    };
    let name = Some(slot.name.as_str());
    Ok(match (body.presence, &slot.named(&slot.name)[..]) {
        (_, [_, _, ..]) => {
            let why = format!("{}; rename or delete all but one", ambiguity(slot, &slot.name));
            return Err((Status::Conflict, why));
        }
        (Presence::Absent, []) => None,
        (Presence::Absent, [_]) => Some(item(STATE, deletion(slot), name, None)),
        (Presence::Present, []) if slot.name == DEFAULT_GROUP => {
            let why = "only Neutron can create the group `default`, and it lists none here";
            return Err((Status::Held, why.into()));
        }
        (Presence::Present, []) if slot.turn.deferred.is_empty() => {
            let description = body.description.clone().unwrap_or_default();
            Some(item(STATE, Verdict::Repair(Edit::Create { description }), None, name))
        }
        (Presence::Present, []) if slot.turn.awaits(&slot.name) => None,
        (Presence::Present, []) => return Err((Status::Held, "it was not created".into())),
        (Presence::Present, [group]) => {
            body.description.as_ref().filter(|it| **it != group.description).map(|wanted| {
                let verdict = Verdict::Repair(Edit::Describe(wanted.clone()));
                item(DESCRIPTION, verdict, Some(&group.description), Some(wanted))
            })
        }
    })
}

fn state(text: &str) -> State {
    State {
        data: text.into(),
        text: if text.is_empty() { "(none)".into() } else { printable(text) },
    }
}

fn deletion(slot: &Slot) -> Verdict<Edit> {
    if slot.name == DEFAULT_GROUP {
        let why = "a project's default group cannot be deleted; give it `ingress: []` and \
                   `egress: []`";
        return Verdict::Leave(Status::Held, why.into());
    }
    let why = match (&slot.refusal, slot.users.split_at_checked(USERS_SHOWN)) {
        (Some(refusal), _) => format!("it is in use: {refusal}"),
        _ if slot.users.is_empty() => return Verdict::Repair(Edit::Delete),
        (_, Some((shown, rest @ [_, ..]))) => {
            format!("it is in use by {} and {} more", shown.join(", "), rest.len())
        }
        _ => format!("it is in use by {}", slot.users.join(", ")),
    };
    Verdict::Leave(Status::Conflict, printable(&why))
}
