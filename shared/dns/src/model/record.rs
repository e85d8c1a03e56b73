//! Record sets, and batches of changes to them.

use std::{fmt, net::IpAddr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{DnsName, short_hash, txt};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum RecordType {
    A,
    Aaaa,
    Caa,
    Cname,
    Mx,
    Ns,
    Ptr,
    Srv,
    Txt,
    #[strum(default)]
    Other(String),
}

impl Serialize for RecordType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RecordType {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::listed(&text))
    }
}

impl RecordType {
    pub fn listed(text: &str) -> Self {
        text.parse().unwrap_or_else(|_| Self::Other(text.into()))
    }

    /// Whether it decides where traffic for its name goes.
    pub fn is_address(&self) -> bool {
        matches!(self, Self::A | Self::Aaaa | Self::Cname)
    }

    /// The one spelling of `value` that comparisons use.
    pub fn normalise(&self, value: &str) -> String {
        let words = || value.split_whitespace();
        let normal = match self {
            Self::A | Self::Aaaa => value.trim().parse::<IpAddr>().ok().map(|ip| ip.to_string()),
            Self::Cname | Self::Ptr | Self::Mx | Self::Srv => {
                Some(format!("{}.", DnsName::listed(&words().join(" "))))
            }
            Self::Txt => txt::decode(value).map(|content| txt::encode(&content)),
            Self::Caa => words().next_tuple().and_then(|(flags, tag)| {
                let content = txt::decode(value.get(value.find('"')?..)?.trim_end())?;
                Some(format!("{flags} {} {}", tag.to_ascii_lowercase(), txt::encode(&content)))
            }),
            _ => None,
        };
        normal.unwrap_or_else(|| value.to_owned())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    Simple,
    /// One member of a name with several answers, by its set identifier.
    Multivalue(String),
    /// Weighted, latency and the like. We never write these.
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alias {
    pub target: DnsName,
    pub zone_id: String,
    pub evaluate_target_health: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// As listed, because a deletion must repeat them exactly.
    Values {
        ttl: u32,
        values: Vec<String>,
    },
    Alias(Alias),
}

/// What identifies a record set in its zone.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetKey {
    pub name: DnsName,
    pub kind: RecordType,
    pub set_id: Option<String>,
}

impl fmt::Display for SetKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.kind)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordSet {
    pub name: DnsName,
    pub kind: RecordType,
    pub routing: Routing,
    pub content: Content,
    /// Not managed: one that someone has attached is kept.
    pub health_check: Option<String>,
}

impl RecordSet {
    pub fn simple(name: DnsName, kind: RecordType, ttl: u32, values: Vec<String>) -> Self {
        let content = Content::Values { ttl, values };
        Self { name, kind, routing: Routing::Simple, content, health_check: None }
    }

    pub fn set_id(&self) -> Option<&str> {
        match &self.routing {
            Routing::Simple => None,
            Routing::Multivalue(id) | Routing::Other(id) => Some(id),
        }
    }

    pub fn key(&self) -> SetKey {
        let set_id = self.set_id().map(str::to_owned);
        SetKey { name: self.name.clone(), kind: self.kind.clone(), set_id }
    }

    pub fn has_key(&self, key: &SetKey) -> bool {
        self.name == key.name && self.kind == key.kind && self.set_id() == key.set_id.as_deref()
    }

    pub fn values(&self) -> &[String] {
        match &self.content {
            Content::Values { values, .. } => values,
            Content::Alias(_) => &[],
        }
    }

    pub fn ttl(&self) -> Option<u32> {
        match self.content {
            Content::Values { ttl, .. } => Some(ttl),
            Content::Alias(_) => None,
        }
    }

    /// What the set answers, short enough for a claim: an address or host name, or else a digest.
    /// The TTL is left out, so that editing it alone does not disown a record.
    pub fn fingerprint(&self) -> String {
        let answer = match &self.content {
            Content::Values { values, .. } if let [only] = &values[..] => self.kind.normalise(only),
            Content::Values { values, .. } => {
                values.iter().map(|value| self.kind.normalise(value)).sorted().join("\n")
            }
            Content::Alias(Alias { target, zone_id, evaluate_target_health }) => {
                format!("alias {target} {zone_id} {evaluate_target_health}")
            }
        };
        let is_plain = answer.bytes().all(|b| b.is_ascii_alphanumeric() || b".:-_".contains(&b));
        if is_plain { answer } else { format!("sha256:{}", short_hash(&answer, 16)) }
    }

    pub fn means_the_same_as(&self, other: &Self) -> bool {
        let is_verbatim = self.kind == other.kind && self.content == other.content;
        self.routing == other.routing
            && self.ttl() == other.ttl()
            && (is_verbatim || self.fingerprint() == other.fingerprint())
    }

    /// Whether Route 53 would refuse to hold both at one name.
    pub fn excludes(&self, other: &Self) -> bool {
        if self.kind != other.kind {
            return self.kind == RecordType::Cname || other.kind == RecordType::Cname;
        }
        !matches!(
            (&self.routing, &other.routing),
            (Routing::Multivalue(one), Routing::Multivalue(another)) if one != another
        )
    }
}

/// The answer alone: `10.0.1.5 (ttl 60)`.
impl fmt::Display for RecordSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shared = if self.set_id().is_some() { ", shared" } else { "" };
        match &self.content {
            Content::Values { ttl, values } => {
                write!(f, "{} (ttl {ttl}{shared})", values.join(", "))
            }
            Content::Alias(alias) => {
                let health = if alias.evaluate_target_health { ", evaluates health" } else { "" };
                write!(f, "alias to {} (zone {}{health})", alias.target, alias.zone_id)
            }
        }
    }
}

/// Deletions, then creations. Each deletion names a set exactly and each creation needs its place
/// free, so a batch planned from an outdated read fails whole.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Batch {
    pub deletes: Vec<RecordSet>,
    pub creates: Vec<RecordSet>,
}

impl Batch {
    pub fn sets(&self) -> impl Iterator<Item = &RecordSet> {
        self.deletes.iter().chain(&self.creates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(kind: RecordType, values: &[&str]) -> RecordSet {
        let values = values.iter().map(ToString::to_string).collect();
        RecordSet::simple("a.example".parse().unwrap(), kind, 60, values)
    }

    #[test]
    fn spelling_and_order_of_values_make_no_difference() {
        for (kind, one, other) in [
            (RecordType::Aaaa, &["2001:DB8:0::1"][..], &["2001:db8::1"][..]),
            (
                RecordType::Mx,
                &["10  MX.example", "20 b.example."],
                &["20 b.example", "10 mx.example."],
            ),
            (RecordType::Caa, &[r#"0  ISSUE "a\056b""#], &[r#"0 issue "a.b""#]),
            (RecordType::Cname, &[r"5.0\05725.example"], &["5.0/25.example."]),
            (RecordType::Txt, &[r#""ab" "c""#], &[r#""a\142c""#]),
        ] {
            assert!(set(kind.clone(), one).means_the_same_as(&set(kind, other)), "{one:?}");
        }
    }

    #[test]
    fn letter_case_matters_in_text() {
        assert!(
            !set(RecordType::Txt, &[r#""a""#])
                .means_the_same_as(&set(RecordType::Txt, &[r#""A""#]))
        );
    }
}
