//! Claims: the TXT records that say which records are ours.
//!
//! A claim lives at `<holder>.<scope>.<owner>._driftless.<zone>`, and has one value for each record:
//!
//! ```text
//! "v=1 at=2026-01-01T00:00:00Z entry=hosts name=web.corp.example type=A data=10.0.1.5"
//! ```
//!
//! Zones keep these for as long as their instances live. Every later release must read version 1.

use std::borrow::Cow;

use driftless_policy::Owner;
use driftless_reconcile::Scope;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{DnsName, InstanceId, RecordSet, RecordType, SetKey, SmallMap, short_hash, txt};

const VERSION: &str = "v=1 ";
/// In place of a scope's hash, for records that belong to no instance.
const FIXED: &str = "fixed";
/// Nothing resolves a claim, so the value is arbitrary.
const TTL: u32 = 300;
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b':').remove(b'*');

/// Whose claim it is, among the ones that this run is in charge of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClaimId {
    Instance(InstanceId),
    /// A hash of a fixed record's name and type.
    Fixed(String),
}

impl ClaimId {
    pub fn fixed(name: &DnsName, kind: &RecordType) -> Self {
        Self::Fixed(format!("r-{}", short_hash(&format!("{name} {kind}"), 8)))
    }
}

/// Names the claims of one installation in one scope.
#[derive(Debug, Clone)]
pub struct Registry {
    owner: String,
    scope: String,
}

impl Registry {
    /// Reserved in every zone: no record that we write for a user has this label.
    pub const LABEL: &str = "_driftless";

    pub fn new(owner: &Owner, scope: &Scope) -> Self {
        Self { owner: owner.as_str().into(), scope: short_hash(&scope.to_string(), 4) }
    }

    /// The name that all of this installation's claims are beneath.
    pub fn root(&self, zone: &DnsName) -> DnsName {
        DnsName::listed(&format!("{}.{}.{zone}", self.owner, Self::LABEL))
    }

    /// The name that the claims of this scope's instances are beneath.
    pub fn scope_root(&self, zone: &DnsName) -> DnsName {
        DnsName::listed(&format!("{}.{}", self.scope, self.root(zone)))
    }

    pub fn name_of(&self, id: &ClaimId, zone: &DnsName) -> DnsName {
        let (holder, scope) = match id {
            ClaimId::Instance(id) => (id.as_str(), self.scope.as_str()),
            ClaimId::Fixed(hash) => (hash.as_str(), FIXED),
        };
        DnsName::listed(&format!("{holder}.{scope}.{}", self.root(zone)))
    }

    /// The labels before `_driftless`, if `name` is a claim of any installation.
    pub fn labels_of<'n>(name: &'n DnsName, zone: &DnsName) -> Option<&'n str> {
        name.beneath(zone)?.strip_suffix(Self::LABEL)?.strip_suffix('.')
    }

    /// `None` for the claims of other scopes and other installations.
    pub fn identify(&self, name: &DnsName, zone: &DnsName) -> Option<ClaimId> {
        let labels = Self::labels_of(name, zone)?.strip_suffix(&self.owner)?.strip_suffix('.')?;
        match labels.split_once('.')? {
            (hash, FIXED) => Some(ClaimId::Fixed(hash.into())),
            (id, scope) if scope == self.scope => id.parse().ok().map(ClaimId::Instance),
            _ => None,
        }
    }

    /// Identifies an instance's member of a shared name.
    pub fn set_id(&self, instance: &InstanceId) -> String {
        format!("{}{instance}", self.set_id_prefix())
    }

    pub fn set_id_prefix(&self) -> String {
        format!("driftless:{}:", self.owner)
    }
}

/// What a claim says of one record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub written: Timestamp,
    pub entry: String,
    /// The record's [`RecordSet::fingerprint`] when we wrote it.
    pub data: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Claim {
    pub lines: SmallMap<SetKey, Line>,
}

impl Claim {
    /// `None` if any part is of a later version or damaged: half a claim would disown records.
    pub fn parse(set: &RecordSet) -> Option<Self> {
        let lines = set.values().iter().map(|value| parse_line(value));
        let claim = Self { lines: lines.collect::<Option<_>>()? };
        // Of two lines about one record, there is no telling which is true.
        (claim.lines.iter().count() == set.values().len()).then_some(claim)
    }

    /// `None` once it lists nothing.
    pub fn to_record(&self, name: &DnsName) -> Option<RecordSet> {
        let values: Vec<String> =
            self.lines.iter().map(|(key, line)| format_line(key, line)).collect();
        (!values.is_empty()).then(|| RecordSet::simple(name.clone(), RecordType::Txt, TTL, values))
    }

    pub fn last_written(&self) -> Option<Timestamp> {
        self.lines.values().map(|line| line.written).max()
    }
}

fn format_line(key: &SetKey, Line { written, entry, data }: &Line) -> String {
    let escape = |text| utf8_percent_encode(text, ESCAPED);
    let set = key.set_id.as_deref().map(|id| format!(" set={}", escape(id))).unwrap_or_default();
    let kind = key.kind.to_string();
    let [entry, name, kind, data] = [entry.as_str(), key.name.as_str(), &kind, data].map(escape);
    let line =
        format!("{VERSION}at={written:.0} entry={entry} name={name} type={kind}{set} data={data}");
    txt::encode(line.as_bytes())
}

/// Takes only the fields of version 1, in their order. Skipping a damaged `set` would turn a claim
/// on one member of a name into a claim on another record.
fn parse_line(value: &str) -> Option<(SetKey, Line)> {
    let text = String::from_utf8(txt::decode(value)?).ok()?;
    let fields: Vec<&str> = text.strip_prefix(VERSION)?.split(' ').collect();
    let [at, entry, name, kind, set @ .., data] = fields.as_slice() else { return None };
    let set_id = match set {
        [] => None,
        [set] => Some(field(set, "set=")?.into()),
        _ => return None,
    };
    let key = SetKey {
        name: DnsName::listed(&field(name, "name=")?),
        kind: RecordType::listed(&field(kind, "type=")?),
        set_id,
    };
    let (entry, data) = (field(entry, "entry=")?.into(), field(data, "data=")?.into());
    Some((key, Line { written: field(at, "at=")?.parse().ok()?, entry, data }))
}

fn field<'t>(text: &'t str, key: &str) -> Option<Cow<'t, str>> {
    percent_decode_str(text.strip_prefix(key)?).decode_utf8().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(values: impl IntoIterator<Item = &'static str>) -> RecordSet {
        let values = values.into_iter().map(String::from).collect();
        RecordSet::simple(DnsName::listed("claim.example"), RecordType::Txt, TTL, values)
    }

    #[test]
    fn a_version_1_claim_opens_whole() {
        let record = stored(include_str!("../../fixtures/claim-v1.txt").lines());
        let claim = Claim::parse(&record).unwrap();

        let (key, line) = claim.lines.iter().next().unwrap();
        assert_eq!(key.to_string(), "*.web.corp.example A");
        assert_eq!(key.set_id.as_deref(), Some("driftless:acme:i-0abc"));
        assert_eq!((line.entry.as_str(), line.data.as_str()), ("web \"hosts\" é", "10.0.1.5"));
        assert_eq!(claim.to_record(&record.name), Some(record));
    }

    #[test]
    fn one_line_of_a_later_version_makes_the_claim_unreadable() {
        let lines = include_str!("../../fixtures/claim-v1.txt").lines().chain([r#""v=2 new""#]);
        assert_eq!(Claim::parse(&stored(lines)), None);
    }

    #[test]
    fn a_damaged_set_identifier_is_not_taken_for_none() {
        for line in [
            r#""v=1 at=2026-01-01T00:00:00Z entry=e name=a.example type=A set=%FF data=1""#,
            r#""v=1 at=2026-01-01T00:00:00Z entry=e name=a.example type=A st=a data=1""#,
            r#""v=1 at=2026-01-01T00:00:00Z entry=e name=a.example type=A set=a set=b data=1""#,
        ] {
            assert_eq!(Claim::parse(&stored([line])), None, "{line}");
        }
    }

    #[test]
    fn two_lines_about_one_record_make_the_claim_unreadable() {
        let lines = [
            r#""v=1 at=2026-01-01T00:00:00Z entry=e name=a.example type=A data=10.0.0.1""#,
            r#""v=1 at=2026-01-01T00:00:00Z entry=e name=a.example type=A data=10.0.0.2""#,
        ];
        assert_eq!(Claim::parse(&stored(lines)), None);
    }

    #[test]
    fn an_escape_in_any_field_is_written_back_as_it_was_read() {
        let line = r#""v=1 at=2026-01-01T00:00:00Z entry=e name=a.example type=A%20 data=a%20b""#;
        let record = stored([line]);
        assert_eq!(Claim::parse(&record).unwrap().to_record(&record.name), Some(record));
    }

    #[test]
    fn claim_names_never_change() {
        let scope = "123456789012/us-east-1".parse().unwrap();
        let registry = Registry::new(&"acme".parse().unwrap(), &scope);
        let zone = DnsName::listed("corp.example");
        for (id, name) in [
            (
                ClaimId::Instance("i-0abc".parse().unwrap()),
                "i-0abc.eb805c6c.acme._driftless.corp.example",
            ),
            (
                ClaimId::fixed(&zone, &RecordType::Mx),
                "r-3eee17d69586ee35.fixed.acme._driftless.corp.example",
            ),
        ] {
            assert_eq!(registry.name_of(&id, &zone).as_str(), name);
            assert_eq!(registry.identify(&DnsName::listed(name), &zone), Some(id));
        }
        let other_owner = DnsName::listed("i-0abc.eb805c6c.notacme._driftless.corp.example");
        assert_eq!(registry.identify(&other_owner, &zone), None);
    }
}
