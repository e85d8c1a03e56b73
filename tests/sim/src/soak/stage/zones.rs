//! Both zones, with claims read as the docs describe them and not by the product's parser.

use std::{collections::BTreeMap, fmt};

use driftless_dns::model::{DnsName, RecordSet, RecordType, SetKey};
use driftless_ledger::Repair;
use driftless_reconcile::Scope;
use itertools::Itertools;

use super::{Aspect, States};
use crate::Cloud;

pub const FORWARD: &str = "Z1";
pub const REVERSE: &str = "Z2";
/// What findings call the one fixed record.
pub const FIXED: &str = "mail.corp.example A";

#[derive(Default, PartialEq)]
pub struct Zones {
    /// All but our claims.
    pub records: BTreeMap<SetKey, RecordSet>,
    pub lines: Vec<Line>,
}

/// One record in one of our claims.
#[derive(PartialEq)]
pub struct Line {
    pub holder: String,
    pub key: SetKey,
    pub data: String,
}

impl Line {
    fn read(claim: &DnsName, text: &str) -> Self {
        let pairs = text.trim_matches('"').split(' ').filter_map(|pair| pair.split_once('='));
        let fields: BTreeMap<_, _> = pairs.collect();
        let (holder, _) = claim.as_str().split_once('.').unwrap();
        Self {
            holder: if holder.starts_with("i-") { holder } else { FIXED }.into(),
            key: SetKey {
                name: DnsName::listed(fields["name"]),
                kind: RecordType::listed(fields["type"]),
                set_id: fields.get("set").map(ToString::to_string),
            },
            data: fields["data"].into(),
        }
    }

    pub fn aspect(&self) -> Aspect {
        Aspect::new(&self.holder, &self.key.to_string())
    }
}

impl Zones {
    pub fn read(cloud: &Cloud) -> Self {
        let mut zones = Self::default();
        for set in [FORWARD, REVERSE].into_iter().flat_map(|zone| cloud.route53.sets(zone)) {
            if set.name.as_str().contains(".test._driftless.") {
                zones.lines.extend(set.values().iter().map(|text| Line::read(&set.name, text)));
            } else {
                zones.records.insert(set.key(), set);
            }
        }
        zones
    }

    pub fn lines_in(&self, zone: &str) -> impl Iterator<Item = &Line> {
        let is_reverse = zone == REVERSE;
        self.lines.iter().filter(move |line| (line.key.kind == RecordType::Ptr) == is_reverse)
    }

    /// The holders whose records or claims in `zone` a write has changed.
    pub fn written_since<'z>(
        &'z self,
        before: &'z Self,
        zone: &str,
    ) -> impl Iterator<Item = &'z String> {
        // A record that comes with a new claim is that claim's, though an old one may list it too.
        let is_rewritten = |line: &Line| {
            self.is_as_claimed(line)
                && before.records.get(&line.key) != self.records.get(&line.key)
                && self.holders(&line.key).all(|it| before.lines.contains(it))
        };
        let lost = before.lines_in(zone).filter(|it| !self.lines.contains(it));
        let gained =
            self.lines_in(zone).filter(move |it| !before.lines.contains(it) || is_rewritten(it));
        lost.chain(gained).map(|line| &line.holder).unique()
    }

    pub fn is_as_claimed(&self, line: &Line) -> bool {
        self.records.get(&line.key).is_some_and(|set| value(set) == line.data)
    }

    /// The claims that list a record with the value that it has.
    pub fn holders(&self, key: &SetKey) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.key == *key && self.is_as_claimed(line))
    }
}

impl fmt::Display for Zones {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answers = self.records.values().filter(|set| set.ttl() <= Some(300));
        for set in answers.filter(|set| set.kind != RecordType::Txt) {
            writeln!(f, "{:12}{} {set}", "", set.key())?;
        }
        let claims = self.lines.iter().map(|it| format!("{}: {} {}", it.holder, it.key, it.data));
        write!(f, "{:12}claims: {}", "", claims.collect::<Vec<_>>().join("; "))
    }
}

pub fn value(set: &RecordSet) -> String {
    set.values().join(" ")
}

pub fn create(scope: &Scope, cloud: &Cloud) {
    for (id, name) in [(FORWARD, "corp.example"), (REVERSE, "10.in-addr.arpa")] {
        cloud.route53.add_zone(id, name, Some("vpc-1"));
        cloud.route53.give_zone_to(id, scope.account());
    }
}

pub fn states(cloud: &Cloud) -> States {
    let line = |set: &RecordSet| format!("{} {set}", set.key());
    let state = |zone| cloud.route53.sets(zone).iter().map(line).join("; ");
    [FORWARD, REVERSE].map(|zone| (zone.into(), state(zone))).into()
}

pub fn zone_of(repair: &Repair) -> String {
    repair.before[0]["zone"].as_str().or(repair.after[0]["zone"].as_str()).unwrap().into()
}

pub fn pointer_to(address: &str) -> String {
    format!("{} PTR", DnsName::reverse_of(address.parse().unwrap()))
}
