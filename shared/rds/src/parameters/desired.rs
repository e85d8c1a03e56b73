//! What an entry asks of one parameter.

use std::collections::BTreeMap;

use driftless_policy::{
    Always, Fields, FromYaml, Node, OneOrMany, Problem, Problems, Section, Shape,
};
use itertools::Itertools;
use serde_json::json;

use super::Parameter;

const KEY: &str = "parameters";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum DesiredValue {
    Exactly(String),
    /// Items of a list with commas between them.
    Contains(Vec<String>),
    IfUnset(String),
    Reset,
}

pub(crate) fn read(fields: &mut Fields<'_>) -> Option<BTreeMap<String, DesiredValue>> {
    let about = "Values in the parameter group, by name. Others are left alone.";
    let written: BTreeMap<String, DesiredValue> = fields.optional(KEY, about)?.unwrap_or_default();
    let mut all = BTreeMap::new();
    for (name, desired) in written {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._ ()%".contains(&byte);
        if !(1..=255).contains(&name.len()) || !name.bytes().all(is_allowed) {
            let message = format!("`{name}` is not a parameter's name");
            return fields.refuse(KEY, message, "write one like `rds.force_ssl`");
        }
        if all.insert(name.trim().to_ascii_lowercase(), desired).is_some() {
            return fields.refuse(KEY, format!("`{name}` is given twice"), "keep one");
        }
    }
    Some(all)
}

struct Text(String);

impl FromYaml for Text {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        let text = String::read(node, problems)?.trim().to_owned();
        (!text.is_empty()).then_some(Self(text)).or_else(|| {
            let problem = Problem::new(node.span, "a parameter's value cannot be empty");
            problems.refuse(problem.help("write `{reset: true}` for the default"))
        })
    }

    fn schema() -> serde_json::Value {
        json!({"type": ["string", "number", "boolean"]})
    }
}

struct Condition(DesiredValue);

impl Section for Condition {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let contains =
            fields.optional::<OneOrMany<Text>>("contains", "Items that its list must have.");
        let if_unset = fields.optional::<Text>("if_unset", "Set only while it has no value.");
        let reset = fields.optional::<Always<true>>("reset", "It keeps RDS's default.");
        let items = |OneOrMany(all): OneOrMany<Text>| {
            all.iter().flat_map(|Text(it)| items_of(it)).map(Into::into).collect()
        };
        let given = [
            contains?.map(|all| DesiredValue::Contains(items(all))),
            if_unset?.map(|Text(text)| DesiredValue::IfUnset(text)),
            reset?.map(|_| DesiredValue::Reset),
        ];
        given.into_iter().flatten().exactly_one().map(Self).ok().or_else(|| {
            let help = "give `contains`, `if_unset` or `reset`; put quotes around a formula";
            fields.lacks("this needs exactly one key", help)
        })
    }
}

impl FromYaml for DesiredValue {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match node.shape {
            Shape::Map(_) => Condition::read(node, problems).map(|Condition(it)| it),
            _ => Text::read(node, problems).map(|Text(text)| Self::Exactly(text)),
        }
    }

    fn schema() -> serde_json::Value {
        json!({"anyOf": [Text::schema(), Condition::schema()]})
    }
}

impl DesiredValue {
    pub(super) fn accepts(&self, live: &Parameter) -> bool {
        match (self, live.value.as_deref()) {
            (Self::Reset, _) => !live.is_set_by_user,
            (_, None) => false,
            (Self::Exactly(wanted), Some(value)) => {
                spelled(wanted, live) == spelled(value, live)
                    || flag(wanted).is_some_and(|it| flag(value) == Some(it))
            }
            (Self::Contains(wanted), Some(value)) => wanted.iter().all(|it| has(value, it)),
            (Self::IfUnset(_), Some(_)) => true,
        }
    }

    /// The parameter as it would be with the least change.
    pub(super) fn nearest(&self, live: Parameter) -> Parameter {
        let value = match self {
            _ if self.accepts(&live) => return live,
            Self::Reset => None,
            Self::Exactly(wanted) | Self::IfUnset(wanted) => Some(spelled(wanted, &live).into()),
            Self::Contains(wanted) => {
                let list = live.value.as_deref().unwrap_or_default();
                let missing = wanted.iter().map(String::as_str).filter(|it| !has(list, it));
                Some(items_of(list).chain(missing).join(","))
            }
        };
        Parameter { is_set_by_user: value.is_some(), value, ..live }
    }
}

/// Engines spell a switch as `1`, `ON` or `true`.
pub(super) fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "1.0" | "on" | "true" | "yes" => Some(true),
        "0" | "0.0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

/// Without the zeros that end a fraction, so that `8192.0` is `8192`.
fn number(text: &str) -> Option<&str> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.parse::<i64>().ok().filter(|_| fraction.bytes().all(|it| it.is_ascii_digit()))?;
    Some(if fraction.is_empty() { whole } else { text.trim_end_matches('0').trim_end_matches('.') })
}

/// `text` as the parameter's own list of values spells it.
fn spelled<'a>(text: &'a str, parameter: &'a Parameter) -> &'a str {
    let allowed = || items_of(parameter.allowed_values.as_deref().unwrap_or_default());
    let alike = || allowed().find(|it| flag(it).is_some() && flag(it) == flag(text));
    allowed()
        .find(|it| it.eq_ignore_ascii_case(text))
        .or_else(alike)
        .or_else(|| number(text))
        .unwrap_or(text)
}

fn items_of(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|it| !it.is_empty())
}

pub(super) fn has(list: &str, item: &str) -> bool {
    items_of(list).any(|it| it.eq_ignore_ascii_case(item))
}
