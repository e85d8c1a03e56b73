//! Damage that leaves a message JSON, so that it gets past the JSON parser to ours.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use serde_json::{Value, json};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "", " ", "-", "--", "+", ":", "/", ".", "*", "?", "0", "A", "é", "\u{212a}", "\n", "\u{1b}[2J",
    "<@x>", "`", "arn:", "i-", "sg-", "acl-", "db:", "cluster:", "us-west-2", "111122223333",
    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
];
/// Parts of the keys that decide what a message means. Most damage goes to these.
const DECISIVE: &[&str] = &[
    "account", "region", "id", "resource", "arn", "name", "type", "source", "kind", "hop", "cause",
];

#[derive(Debug, Clone)]
pub enum Edit {
    Remove,
    Replace(Value),
    /// With another part of the same message.
    Copy(Index),
    Enlist,
    Splice(Index, usize, &'static str),
}

#[derive(Debug, Clone)]
pub struct Damage {
    near: Option<&'static str>,
    place: Index,
    edit: Edit,
}

pub fn damages() -> impl Strategy<Value = Vec<Damage>> {
    let odd = json!([null, true, 0, 1, -1, 3.0, u32::MAX, u64::MAX, 123_456_789_012_u64, [], {}]);
    let text = vec(select(FRAGMENTS), 0..5).prop_map(|parts| json!(parts.concat()));
    let splice = (any::<Index>(), 0..3_usize, select(FRAGMENTS));
    let edit = prop_oneof![
        1 => Just(Edit::Remove),
        1 => Just(Edit::Enlist),
        1 => select(odd.as_array().unwrap().clone()).prop_map(Edit::Replace),
        1 => text.prop_map(Edit::Replace),
        1 => any::<Index>().prop_map(Edit::Copy),
        4 => splice.prop_map(|(place, removed, text)| Edit::Splice(place, removed, text)),
    ];
    let one = (prop::option::weighted(0.8, select(DECISIVE)), any::<Index>(), edit);
    vec(one.prop_map(|(near, place, edit)| Damage { near, place, edit }), 0..4)
}

pub fn damaged(mut message: Value, damages: &[Damage]) -> Value {
    for Damage { near, place, edit } in damages {
        let all = pointers(&message, "");
        let is_near = |pointer: &&String| near.is_none_or(|it| pointer.to_lowercase().contains(it));
        let candidates: Vec<_> = all.iter().filter(is_near).collect();
        if candidates.is_empty() {
            continue;
        }
        let pointer = place.get(&candidates).as_str();
        let old = message.pointer(pointer).unwrap();
        let new = match edit {
            Edit::Remove => {
                remove(&mut message, pointer);
                continue;
            }
            Edit::Replace(value) => value.clone(),
            Edit::Copy(source) => message.pointer(source.get::<String>(&all)).unwrap().clone(),
            Edit::Enlist => json!([old, old]),
            Edit::Splice(place, removed, text) => {
                let mut letters: Vec<_> = old.as_str().unwrap_or_default().chars().collect();
                let start = place.index(letters.len() + 1);
                letters.splice(start..letters.len().min(start + removed), text.chars());
                json!(String::from_iter(letters))
            }
        };
        *message.pointer_mut(pointer).unwrap() = new;
    }
    message
}

pub fn with_keys_in_upper_case(value: &Value) -> Value {
    let shout = |(key, inner): (&String, _)| (key.to_uppercase(), with_keys_in_upper_case(inner));
    match value {
        Value::Object(members) => members.iter().map(shout).collect(),
        Value::Array(items) => items.iter().map(with_keys_in_upper_case).collect(),
        other => other.clone(),
    }
}

/// The JSON pointer of everything inside `value`, but for keys that would need an escape.
fn pointers(value: &Value, prefix: &str) -> Vec<String> {
    let members = value.as_object().into_iter().flatten().map(|(key, inner)| (key.clone(), inner));
    let items = value.as_array().into_iter().flatten().enumerate();
    let children = members.chain(items.map(|(index, inner)| (index.to_string(), inner)));
    let mut all = Vec::new();
    for (key, inner) in children.filter(|(key, _)| !key.contains(['/', '~'])) {
        let pointer = format!("{prefix}/{key}");
        all.extend(pointers(inner, &pointer));
        all.push(pointer);
    }
    all
}

fn remove(message: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match message.pointer_mut(parent).unwrap() {
        Value::Array(items) => drop(items.remove(key.parse().unwrap())),
        object => drop(object.as_object_mut().unwrap().shift_remove(key)),
    }
}
