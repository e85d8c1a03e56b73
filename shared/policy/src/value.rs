//! How a type is read from YAML, and the containers that any type can be put in.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use serde_json::{Value, json};
use strum::VariantArray;

use crate::{List, Node, Problem, Problems, Shape, section::pairs_of};

pub trait FromYaml: Sized {
    /// For a whole policy, which may use `include` and `sets`: its lists of entries.
    const LISTS: &[List] = &[];

    /// Returns `None` only after adding a problem.
    fn read(node: &Node, problems: &mut Problems) -> Option<Self>;

    /// The JSON Schema of what `read` accepts.
    fn schema() -> Value;
}

pub(crate) fn mismatch(node: &Node, expected: &str) -> Problem {
    let problem =
        Problem::new(node.span, format!("expected {expected}, found {}", node.describe()));
    match node.shape {
        Shape::Map(_) => problem.help("put quotes around text that starts with `{` or holds `: `"),
        _ => problem.help(format!("write {expected} here")),
    }
}

/// JSON has one type of number, so a program may write 1200 as `1200.0`.
fn whole_number(text: &str) -> Option<&str> {
    let (whole, fraction) = text.trim().split_once('.')?;
    let is_zero = !fraction.is_empty() && fraction.bytes().all(|byte| byte == b'0');
    (is_zero && whole.parse::<i64>().is_ok()).then_some(whole)
}

/// Reads a scalar through `FromStr`. An error of the form `what: how` gives `how` as the help.
pub fn read_parsed<T: FromStr<Err: Display>>(
    node: &Node,
    problems: &mut Problems,
    expected: &str,
) -> Option<T> {
    let Some(text) = node.text() else {
        return problems.refuse(mismatch(node, expected));
    };
    let error = match text.trim().parse::<T>() {
        Ok(value) => return Some(value),
        Err(error) => error.to_string(),
    };
    if let Some(value) = whole_number(text).and_then(|whole| whole.parse().ok()) {
        return Some(value);
    }
    // A `: ` inside the user's own text starts no help.
    let echo = format!("`{}`", text.trim());
    let echo_end = error.find(&echo).map_or(0, |start| start + echo.len());
    problems.refuse(match error.rsplit_once(": ").filter(|(what, _)| what.len() >= echo_end) {
        Some((message, help)) => Problem::new(node.span, message).help(help),
        None => Problem::new(node.span, error).help(format!("write {expected} here")),
    })
}

/// Implements [`FromYaml`] for a type that is parsed from one scalar.
#[macro_export]
macro_rules! parsed_from_text {
    ($type:ty, $expected:literal) => {
        $crate::parsed_from_text!($type, $expected, "string");
    };
    ($type:ty, $expected:literal, $json_types:tt) => {
        impl $crate::FromYaml for $type {
            fn read(node: &$crate::Node, problems: &mut $crate::Problems) -> Option<Self> {
                $crate::read_parsed(node, problems, $expected)
            }

            fn schema() -> serde_json::Value {
                serde_json::json!({"type": $json_types})
            }
        }
    };
}

/// Reads one of an enum's variants, in any letter case.
pub fn read_choice<T: VariantArray + Display + Clone>(
    node: &Node,
    problems: &mut Problems,
) -> Option<T> {
    let names: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
    let typed = node.text().unwrap_or_default().trim();
    let found = T::VARIANTS.iter().zip(&names).find(|(_, name)| name.eq_ignore_ascii_case(typed));
    found.map(|(variant, _)| variant.clone()).or_else(|| {
        let message = format!("{} is not a choice here", node.describe());
        problems.refuse(Problem::new(node.span, message).suggest(typed, &names))
    })
}

/// The `enum` feeds an editor's completion, and the pattern admits other letter cases.
pub fn choice_schema<T: VariantArray + Display>() -> Value {
    let names: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
    let either_case = |c: char| format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase());
    let spellings: Vec<String> =
        names.iter().map(|n| n.chars().map(either_case).collect()).collect();
    let pattern = format!("^({})$", spellings.join("|"));
    json!({"anyOf": [{"enum": names}, {"type": "string", "pattern": pattern}]})
}

/// Implements [`FromYaml`] for an enum that derives `strum::VariantArray` and `Display`.
#[macro_export]
macro_rules! read_as_choice {
    ($type:ty) => {
        impl $crate::FromYaml for $type {
            fn read(node: &$crate::Node, problems: &mut $crate::Problems) -> Option<Self> {
                $crate::read_choice(node, problems)
            }

            fn schema() -> serde_json::Value {
                $crate::choice_schema::<Self>()
            }
        }
    };
}

/// A flag that has a meaning only one way round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Always<const VALUE: bool>;

impl<const VALUE: bool> FromYaml for Always<VALUE> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        (bool::read(node, problems)? == VALUE).then_some(Self).or_else(|| {
            let problem = Problem::new(node.span, format!("this can only be `{VALUE}`"));
            problems.refuse(problem.help("remove the key to leave it unchecked"))
        })
    }

    fn schema() -> Value {
        json!({"enum": [VALUE, VALUE.to_string()]})
    }
}

/// A whole number within bounds, quoted or not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Within<const MIN: i64, const MAX: i64>(i64);

impl<const MIN: i64, const MAX: i64> Within<MIN, MAX> {
    /// The number, in any type that the bounds fit.
    pub fn get<T: TryFrom<i64> + Default>(self) -> T {
        T::try_from(self.0).unwrap_or_default()
    }
}

impl<const MIN: i64, const MAX: i64> FromYaml for Within<MIN, MAX> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match node.text().and_then(|text| whole_number(text).unwrap_or(text).trim().parse().ok()) {
            Some(number) if (MIN..=MAX).contains(&number) => Some(Self(number)),
            _ => problems.refuse(mismatch(node, &format!("a whole number from {MIN} to {MAX}"))),
        }
    }

    fn schema() -> Value {
        json!({"type": ["integer", "string"], "minimum": MIN, "maximum": MAX, "pattern": "^-?[0-9]+$"})
    }
}

fn items_of<'n>(node: &'n Node, problems: &mut Problems) -> Option<&'n [Node]> {
    let Shape::List(items) = &node.shape else {
        let help = "put `- ` before each item, or write `[]` for none";
        return problems.refuse(mismatch(node, "a list").help(help));
    };
    Some(items)
}

/// Reads every item, so that a bad one does not hide the next, but keeps none after a bad one.
fn all_or_none<T>(mut items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    let all = items.by_ref().collect();
    items.for_each(drop);
    all
}

impl<T: FromYaml> FromYaml for Vec<T> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        all_or_none(items_of(node, problems)?.iter().map(|item| T::read(item, problems)))
    }

    fn schema() -> Value {
        json!({"type": "array", "items": T::schema()})
    }
}

/// A list whose items may not share an identity.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Distinct<T>(pub Vec<T>);

/// What makes two items of a [`Distinct`] list the same, in words: ``rule number 100``.
pub trait Identity {
    fn identity(&self) -> String;

    /// The identity of an item that could not be read, if it can still be told.
    fn identity_as_written(_node: &Node) -> Option<String> {
        None
    }
}

impl<T: FromYaml + Identity> FromYaml for Distinct<T> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        let items = items_of(node, problems)?;
        let mut first_lines = BTreeMap::new();
        let read = |node: &Node| {
            let item = T::read(node, problems);
            let identity = item.as_ref().map(T::identity).or_else(|| T::identity_as_written(node));
            let Some(identity) = identity else { return item };
            if let Some(line) = first_lines.get(&identity) {
                let problem = Problem::new(node.span, format!("{identity} is used twice"));
                let line = problems.context.describe(*line, node.span);
                problems.add(problem.help(format!("change or remove this, or the one on {line}")));
            } else {
                first_lines.insert(identity, node.span.line);
            }
            item
        };
        all_or_none(items.iter().map(read)).map(Self)
    }

    fn schema() -> Value {
        Vec::<T>::schema()
    }
}

/// A value, or a list of at least one. For lists where `[]` could only be a mistake.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T: FromYaml> FromYaml for OneOrMany<T> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match &node.shape {
            Shape::List(items) if items.is_empty() => problems.refuse(
                Problem::new(node.span, "this list cannot be empty")
                    .help("give at least one value, or leave out the key or the item that has it"),
            ),
            Shape::List(_) => Vec::read(node, problems).map(Self),
            _ => T::read(node, problems).map(|one| Self(vec![one])),
        }
    }

    fn schema() -> Value {
        json!({"anyOf": [T::schema(), {"type": "array", "items": T::schema(), "minItems": 1}]})
    }
}

/// A mapping whose keys are the user's own, such as tags.
impl<T: FromYaml> FromYaml for BTreeMap<String, T> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        let pairs = pairs_of(node, problems)?;
        let read =
            pairs.iter().map(|pair| Some((pair.key.to_owned(), T::read(pair.value, problems)?)));
        read.collect::<Vec<_>>().into_iter().collect()
    }

    fn schema() -> Value {
        json!({"type": "object", "additionalProperties": T::schema()})
    }
}

/// A value, or a list that may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AnyNumber<T>(pub Vec<T>);

impl<T: FromYaml> FromYaml for AnyNumber<T> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match &node.shape {
            Shape::List(_) => Vec::read(node, problems).map(Self),
            _ => T::read(node, problems).map(|one| Self(vec![one])),
        }
    }

    fn schema() -> Value {
        json!({"anyOf": [Vec::<T>::schema(), T::schema()]})
    }
}
