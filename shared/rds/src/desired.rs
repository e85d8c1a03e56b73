//! What an entry asks of one setting, and how that is written.

use std::{collections::BTreeSet, fmt, str::FromStr};

use driftless_catalogue::Arn;
use driftless_policy::{
    Fields, FromYaml, Node, OneOrMany, Problem, Problems, Section, Shape, Within, is_ec2_id,
    parsed_from_text,
};
use driftless_reconcile::AccountId;
use serde_json::json;

use crate::{Value, Window};

const LONGEST_RETENTION: i64 = 35;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Desired {
    Exactly(Value),
    /// Inclusive. A single number is a range of one.
    Between {
        min: i32,
        max: i32,
    },
    /// Becomes an exact list once the engine is known.
    AllLogs,
    /// These names, and any others.
    AtLeast(BTreeSet<String>),
    /// Any value but 0 or none, which become this.
    IfUnset(Value),
}

impl Desired {
    /// The acceptable value that is closest to `value`.
    pub fn nearest(&self, value: &Value) -> Value {
        match (self, value) {
            (Self::Exactly(wanted), _) => wanted.clone(),
            (&Self::Between { min, max }, &Value::Number(number)) => {
                Value::Number(number.max(min).min(max))
            }
            (&Self::Between { min, .. }, _) => Value::Number(min),
            (Self::AtLeast(wanted), Value::Names(names)) => Value::Names(names | wanted),
            (Self::IfUnset(wanted), Value::Number(0) | Value::Nothing) => wanted.clone(),
            (Self::AllLogs | Self::AtLeast(_) | Self::IfUnset(_), _) => value.clone(),
        }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.nearest(value) == *value
    }

    /// Whether some value satisfies both.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exactly(value), other) | (other, Self::Exactly(value)) => other.accepts(value),
            (Self::Between { min, max }, Self::Between { min: low, max: high }) => {
                min <= high && low <= max
            }
            _ => true,
        }
    }
}

impl From<bool> for Desired {
    fn from(flag: bool) -> Self {
        Self::Exactly(Value::Flag(flag))
    }
}

/// Only its shape is checked, so a new log type needs no release.
struct LogType(String);

impl FromYaml for LogType {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        let name = String::read(node, problems)?.trim().to_ascii_lowercase();
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if name == "all" {
            let problem = Problem::new(node.span, "`all` is not a log type");
            return problems.refuse(problem.help("write `log_exports: all`, without a list"));
        }
        if !name.is_empty() && name.bytes().all(is_allowed) {
            return Some(Self(name));
        }
        let problem = Problem::new(node.span, format!("`{name}` is not a log type"));
        problems.refuse(problem.help("give one type per item, as in `[error, slowquery]`"))
    }

    fn schema() -> serde_json::Value {
        json!({"type": "string", "examples": ["postgresql", "audit", "error", "slowquery"]})
    }
}

struct AtLeast(OneOrMany<LogType>);

impl Section for AtLeast {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        fields.required("at_least", "Types to export. Others are left as they are.").map(Self)
    }
}

/// A list of types, `all`, or `at_least` some.
pub(crate) struct LogExports(Desired);

impl FromYaml for LogExports {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        if node.text().is_some_and(|text| text.trim().eq_ignore_ascii_case("all")) {
            return Some(Self(Desired::AllLogs));
        }
        if matches!(node.shape, Shape::Map(_)) {
            let AtLeast(OneOrMany(types)) = AtLeast::read(node, problems)?;
            return Some(Self(Desired::AtLeast(types.into_iter().map(|it| it.0).collect())));
        }
        let types = Vec::<LogType>::read(node, problems)?;
        Some(Self(Desired::Exactly(Value::names(types.into_iter().map(|LogType(name)| name)))))
    }

    fn schema() -> serde_json::Value {
        let all = json!({"type": "string", "pattern": "^[aA][lL][lL]$", "examples": ["all"]});
        json!({"anyOf": [Vec::<LogType>::schema(), all, AtLeast::schema()]})
    }
}

impl From<LogExports> for Desired {
    fn from(LogExports(desired): LogExports) -> Self {
        desired
    }
}

/// A value, or `{if_unset: VALUE}`.
pub(crate) struct OrIfUnset<T>(T, bool);

struct IfUnset<T>(T);

impl<T: FromYaml> Section for IfUnset<T> {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        fields.required("if_unset", "Set only while it is off. Any other value stays.").map(Self)
    }
}

impl<T: FromYaml> FromYaml for OrIfUnset<T> {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match node.shape {
            Shape::Map(_) => IfUnset::read(node, problems).map(|IfUnset(it)| Self(it, true)),
            _ => T::read(node, problems).map(|it| Self(it, false)),
        }
    }

    fn schema() -> serde_json::Value {
        json!({"anyOf": [T::schema(), IfUnset::<T>::schema()]})
    }
}

impl<T: Into<Desired>> From<OrIfUnset<T>> for Desired {
    fn from(OrIfUnset(value, is_if_unset): OrIfUnset<T>) -> Self {
        match value.into() {
            Self::Exactly(value) if is_if_unset => Self::IfUnset(value),
            desired => desired,
        }
    }
}

/// Declares a scalar that stands for exactly one value.
macro_rules! exact_scalar {
    ($name:ident, $expected:literal, $json_types:tt, $parse:expr) => {
        pub struct $name(Value);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Result<Value, String> = $parse;
                parse(text).map(Self)
            }
        }

        parsed_from_text!($name, $expected, $json_types);

        impl From<$name> for Desired {
            fn from($name(value): $name) -> Self {
                Self::Exactly(value)
            }
        }
    };
}

exact_scalar!(DailyWindow, "a window", "string", |text| Window::daily(text).map(Value::Window));
exact_scalar!(WeeklyWindow, "a window", "string", |text| Window::weekly(text).map(Value::Window));
exact_scalar!(Interval, "a number of seconds", ["integer", "string"], interval);
exact_scalar!(RoleArn, "a role's ARN", "string", role_arn);

impl fmt::Display for RoleArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn interval(text: &str) -> Result<Value, String> {
    match text.parse() {
        Ok(seconds @ (0 | 1 | 5 | 10 | 15 | 30 | 60)) => Ok(Value::Number(seconds)),
        _ => Err(format!("`{text}` is not an interval: choose 0, 1, 5, 10, 15, 30 or 60")),
    }
}

fn role_arn(text: &str) -> Result<Value, String> {
    match Arn::parse(text).map(|arn| (arn, arn.type_and_id())) {
        Some((Arn { service: "iam", region: "", account, .. }, ("role", name)))
            if account.parse::<AccountId>().is_ok() && !name.is_empty() =>
        {
            Ok(Value::Text(text.to_owned()))
        }
        _ => Err(format!("`{text}` is not a role's ARN: write `arn:aws:iam::ACCOUNT:role/NAME`")),
    }
}

pub(crate) struct GroupId(String);

impl FromStr for GroupId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.to_ascii_lowercase();
        let mistake = || format!("`{text}` is not a security group id: write one like `sg-0abc`");
        is_ec2_id(&id, "sg-").then_some(Self(id)).ok_or_else(mistake)
    }
}

parsed_from_text!(GroupId, "a security group id");

impl From<Vec<GroupId>> for Desired {
    fn from(groups: Vec<GroupId>) -> Self {
        Self::Exactly(Value::names(groups.into_iter().map(|GroupId(id)| id)))
    }
}

type Days = Within<0, LONGEST_RETENTION>;

/// A number of days, or bounds on it.
pub(crate) struct Retention(Desired);

impl FromYaml for Retention {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        let Bounds { min, max } = match node.shape {
            Shape::Map(_) => Bounds::read(node, problems)?,
            _ => Days::read(node, problems)
                .map(|days| Bounds { min: days.get(), max: days.get() })?,
        };
        Some(Self(Desired::Between { min, max }))
    }

    fn schema() -> serde_json::Value {
        json!({"anyOf": [Days::schema(), Bounds::schema()]})
    }
}

impl From<Retention> for Desired {
    fn from(Retention(desired): Retention) -> Self {
        desired
    }
}

struct Bounds {
    min: i32,
    max: i32,
}

impl Section for Bounds {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let min = fields.optional::<Days>("min", "A shorter retention is raised to this.");
        let max = fields.optional::<Days>("max", "A longer retention is lowered to this.");
        match (min?.map(Days::get), max?.map(Days::get)) {
            (None, None) => fields.lacks("this range is empty", "give `min`, `max` or both"),
            (Some(min), Some(max)) if min > max => {
                fields.refuse("min", format!("`min` is {min}, above `max` of {max}"), "swap them")
            }
            (min, max) => Some(Self { min: min.unwrap_or(0), max: max.unwrap_or(i32::MAX) }),
        }
    }
}
