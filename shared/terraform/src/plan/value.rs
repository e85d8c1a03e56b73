//! An attribute's value, which in a plan may be unknown.

use driftless_reconcile::Tags;
use itertools::Itertools;
use serde_json::Value as Json;

/// Smaller than JSON's own type, since a large plan holds millions.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// Known to be unset.
    #[default]
    Null,
    /// It will be known only after the apply.
    Unknown,
    Flag(bool),
    Number(i64),
    Text(Box<str>),
    List(Box<[Value]>),
    Map(Box<[(Box<str>, Value)]>),
}

impl Value {
    /// `unknown` has the same shape, with `true` for each part that `known` leaves out.
    pub fn merged(known: Json, unknown: &Json) -> Self {
        match (known, unknown) {
            (_, Json::Bool(true)) => Self::Unknown,
            (Json::Null, _) => Self::Null,
            (Json::Bool(flag), _) => Self::Flag(flag),
            (Json::Number(number), _) => {
                // A tool that rewrites the plan may print 22 as 22.0.
                let digits = number.to_string();
                let whole = digits.strip_suffix(".0").unwrap_or(&digits).parse();
                whole.map_or(Self::Unknown, Self::Number)
            }
            (Json::String(text), _) => Self::Text(text.into()),
            (Json::Array(items), _) if items.is_empty() => Self::Null,
            (Json::Array(items), marks) => {
                let items = items.into_iter().enumerate();
                Self::List(items.map(|(at, item)| Self::merged(item, &marks[at])).collect())
            }
            (Json::Object(mut pairs), marks) => {
                for key in marks.as_object().into_iter().flat_map(|marks| marks.keys()) {
                    pairs.entry(key).or_insert(Json::Null);
                }
                let pairs = pairs.into_iter().filter_map(|(key, value)| {
                    let value = Self::merged(value, &marks[&key]);
                    (value != Self::Null).then(|| (key.into(), value))
                });
                Self::Map(pairs.collect())
            }
        }
    }

    /// Every part of what is unknown is unknown.
    pub fn get(&self, key: &str) -> &Self {
        match self {
            Self::Unknown => self,
            _ => self.pairs().find(|(own, _)| *own == key).map_or(&Self::Null, |(_, value)| value),
        }
    }

    /// The first of `keys` that is set, for an attribute that resource types name differently.
    pub fn any(&self, keys: &[&str]) -> &Self {
        keys.iter().map(|key| self.get(key)).find(|it| it.is_set()).unwrap_or(&Self::Null)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &Self)> {
        let pairs = if let Self::Map(pairs) = self { &pairs[..] } else { &[] };
        pairs.iter().map(|(key, value)| (&**key, value))
    }

    /// A list's items. Anything else that is set is a list of one.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ if self.is_set() => std::slice::from_ref(self),
            _ => &[],
        }
    }

    /// The provider writes an unused text as `""` or as `null`.
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Null) && !matches!(self, Self::Text(text) if text.is_empty())
    }

    /// Equal but for the order of a set, and for how the provider spells what is unused.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        self == other || self.meaning() == other.meaning()
    }

    fn meaning(&self) -> Self {
        match self {
            Self::List(items) => Self::List(items.iter().map(Self::meaning).sorted().collect()),
            Self::Map(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| (key.clone(), value.meaning()));
                let used: Box<_> =
                    pairs.filter(|(_, value)| *value != Self::Null).sorted().collect();
                if used.is_empty() { Self::Null } else { Self::Map(used) }
            }
            Self::Flag(false) | Self::Number(0) => Self::Null,
            _ if !self.is_set() => Self::Null,
            // A refresh gives an ACL's protocols by number.
            _ => match self.text() {
                Some("all") => Self::Text("-1".into()),
                Some("icmp") => Self::Text("1".into()),
                Some("tcp") => Self::Text("6".into()),
                Some("udp") => Self::Text("17".into()),
                _ => self.clone(),
            },
        }
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }

    pub fn has_unknown(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::has_unknown),
            _ => self.is_unknown() || self.pairs().any(|(_, value)| value.has_unknown()),
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(&**text).filter(|it| !it.is_empty()) } else { None }
    }

    /// Text, or a number as text. The code's constants are as they were typed.
    pub fn word(&self) -> Option<String> {
        self.text().map(str::to_ascii_lowercase).or_else(|| Some(self.number()?.to_string()))
    }

    pub fn number(&self) -> Option<i32> {
        match self {
            Self::Number(number) => (*number).try_into().ok(),
            _ => self.text()?.parse().ok(),
        }
    }

    pub fn is_true(&self) -> bool {
        *self == Self::Flag(true) || self.text() == Some("true")
    }

    /// The pairs whose values are known.
    pub fn tags(&self) -> Tags {
        let known = self.pairs().filter(|(_, value)| !value.is_unknown());
        known.map(|(key, value)| (key.into(), value.text().unwrap_or_default().into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_plan_leaves_out_is_unknown_and_what_it_sets_to_null_is_not() {
        let known = json!({"name": null, "cidrs": ["10.0.0.0/8", null]});
        let value = Value::merged(known, &json!({"id": true, "cidrs": [false, true]}));

        assert_eq!((value.get("id"), value.get("name")), (&Value::Unknown, &Value::Null));
        assert_eq!(value.get("cidrs").items(), [Value::Text("10.0.0.0/8".into()), Value::Unknown]);
    }

    #[test]
    fn a_whole_number_reads_the_same_with_a_point_and_any_other_is_unknown() {
        let read = |number| Value::merged(number, &Json::Null);

        assert_eq!([read(json!(22)), read(json!(22.0))], [Value::Number(22), Value::Number(22)]);
        assert_eq!(read(json!(22.5)), Value::Unknown);
    }
}
