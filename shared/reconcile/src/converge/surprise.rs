//! Whether a read-back shows our changes and nothing else.
//!
//! An empty plan does not prove a read fresh: a state from before the drift met the policy too.

use itertools::Itertools;
use serde_json::Value;

use crate::Change;

/// Whether `changes` account for how two snapshots differ, in each list of rules and in each setting
/// that they replace.
pub fn is_explained(before: &Value, changes: &[Change], after: &Value) -> bool {
    let mut settings = changes.iter().filter(|it| is_of_a_setting(before, it)).map(|it| &it.field);
    settings.all(|field| after[field] == before[field] || shows(changes, field, after))
        && lists_are_explained(before, changes, after)
}

/// Whether `changes` only replace settings, and `after` has none of their values.
pub fn shows_none(before: &Value, changes: &[Change], after: &Value) -> bool {
    changes.iter().all(|Change { field, .. }| {
        changes.iter().any(|it| it.field == *field && is_of_a_setting(before, it))
            && !shows(changes, field, after)
    })
}

/// Whether it replaces the whole value of a field, and not one member of a list.
fn is_of_a_setting(before: &Value, change: &Change) -> bool {
    let old = change.before.as_ref().filter(|_| change.after.is_some());
    old.is_some_and(|old| before.get(&change.field) == Some(&old.data))
}

fn shows(changes: &[Change], field: &str, after: &Value) -> bool {
    let sent = changes.iter().filter(|it| it.field == field).filter_map(|it| it.after.as_ref());
    sent.map(|it| &it.data).contains(&after[field])
}

fn lists_are_explained(before: &Value, changes: &[Change], after: &Value) -> bool {
    let fields = before.as_object().into_iter().flatten();
    let mut lists = fields.filter_map(|(field, old)| {
        let (old, new) = (old.as_array()?, after.get(field)?.as_array()?);
        old.iter().chain(new).all(Value::is_object).then_some((field, old, new))
    });
    lists.all(|(field, old, new)| {
        let own = || changes.iter().filter(|change| change.field == *field);
        let removed: Vec<_> = own().filter_map(|it| Some(&it.before.as_ref()?.data)).collect();
        let added: Vec<_> = own().filter_map(|it| Some(&it.after.as_ref()?.data)).collect();
        let is_there = |rule: &Value| new.contains(rule) || removed.contains(&rule);
        old.iter().chain(added.iter().copied()).all(is_there)
            && new.iter().all(|rule| old.contains(rule) || added.contains(&rule))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::State;

    fn explains(after: &[u16]) -> bool {
        let rules = |ports: &[u16]| ports.iter().map(|it| json!({"port": it})).collect::<Value>();
        let state = |port| Some(State { data: json!({"port": port}), text: String::new() });
        let narrowing = [Change::between("ingress", state(22), state(2222))];
        is_explained(
            &json!({"ingress": rules(&[22, 80])}),
            &narrowing,
            &json!({"ingress": rules(after)}),
        )
    }

    #[test]
    fn a_setting_with_neither_its_old_value_nor_ours_is_not_explained_and_shows_no_write() {
        let state = |days| Some(State { data: json!(days), text: String::new() });
        let (before, sent) = (json!({"days": 2}), [Change::between("days", state(2), state(7))]);
        let reads = [2, 7, 0].map(|days| json!({"days": days}));

        assert_eq!(
            reads.each_ref().map(|it| is_explained(&before, &sent, it)),
            [true, true, false]
        );
        assert_eq!(reads.each_ref().map(|it| shows_none(&before, &sent, it)), [true, false, true]);
    }

    #[test]
    fn a_list_with_our_change_and_no_other_is_explained() {
        assert!(explains(&[80, 2222]));
    }

    #[test]
    fn a_rule_that_came_or_went_without_us_or_one_of_ours_that_is_missing_is_not() {
        assert!(!explains(&[80, 443, 2222]));
        assert!(!explains(&[2222]));
        assert!(!explains(&[80]));
    }
}
