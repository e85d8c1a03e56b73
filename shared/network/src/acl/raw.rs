//! Between rules and entries as EC2 spells them.

use driftless_reconcile::printable;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::rule::{Direction, LAST_NUMBER, Rule};
use crate::{
    cidr::Cidr,
    icmp::Icmp,
    ports::Ports,
    protocol::Protocol,
    traffic::{Service, Traffic},
};

/// The final denies of IPv4 and IPv6, which cannot be changed.
const BUILT_IN: [i32; 2] = [32767, 32768];

/// An entry's fields in the EC2 API, unchecked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawEntry {
    pub egress: Option<bool>,
    pub number: Option<i32>,
    pub action: Option<String>,
    pub protocol: Option<String>,
    pub ipv4_cidr: Option<String>,
    pub ipv6_cidr: Option<String>,
    pub from_port: Option<i32>,
    pub to_port: Option<i32>,
    pub icmp_type: Option<i32>,
    pub icmp_code: Option<i32>,
}

impl RawEntry {
    pub(super) fn of(direction: Direction, rule: &Rule) -> Self {
        let Traffic { service, cidr } = rule.traffic;
        let (from_port, to_port) = service.ports().map(Ports::ends).unzip();
        let (icmp_type, icmp_code) = service.icmp().map(Icmp::numbers).unzip();
        Self {
            egress: Some(direction == Direction::Egress),
            number: Some(rule.number.into()),
            action: Some(rule.action.to_string()),
            protocol: Some(service.protocol().number().to_string()),
            ipv4_cidr: (!cidr.is_ipv6()).then(|| cidr.to_string()),
            ipv6_cidr: cidr.is_ipv6().then(|| cidr.to_string()),
            from_port: from_port.map(i32::from),
            to_port: to_port.map(i32::from),
            icmp_type,
            icmp_code,
        }
    }

    /// The rule as a change's data has it, if it can be understood.
    pub fn data(&self) -> Option<serde_json::Value> {
        self.rule().ok().map(|rule| serde_json::json!(rule))
    }

    /// The error completes "the entry has …".
    fn rule(&self) -> Result<Rule, String> {
        self.egress.ok_or("no direction")?;
        let number = self.number.and_then(|number| u16::try_from(number).ok());
        let number = number.filter(|n| (1..=LAST_NUMBER).contains(n)).ok_or("no valid number")?;
        let action = read("action", self.action.as_deref(), |text| text.parse().ok())?;
        let protocol: Protocol =
            read("protocol", self.protocol.as_deref(), |text| text.parse().ok())?;
        let ranges = [&self.ipv4_cidr, &self.ipv6_cidr].into_iter().flatten();
        let range = ranges.filter(|text| !text.is_empty()).at_most_one();
        let range = range.map_err(|_| "two address ranges")?;
        let cidr = read("address range", range.map(String::as_str), Cidr::normalised)?;

        let port = |port: Option<i32>| u16::try_from(port?).ok();
        let ends = port(self.from_port).zip(port(self.to_port));
        let ports = ends.and_then(|(first, last)| Ports::new(first, last));
        let icmp = if protocol == Protocol::ICMPV6 && !cidr.is_ipv6() {
            // EC2 ignores the type of ICMPv6 over IPv4.
            Some(Icmp::default())
        } else {
            Icmp::from_numbers(self.icmp_type, self.icmp_code)
        };
        let lack =
            if protocol.has_ports() { "no valid ports" } else { "no valid ICMP type and code" };
        let service = Service::new(protocol, ports, icmp).ok_or(lack)?;
        Ok(Rule { number, action, traffic: Traffic { service, cidr } })
    }
}

fn read<T>(what: &str, text: Option<&str>, parse: fn(&str) -> Option<T>) -> Result<T, String> {
    let text = text.ok_or_else(|| format!("no {what}"))?;
    parse(text).ok_or_else(|| format!("the unknown {what} `{}`", printable(text)))
}

/// One direction of an ACL.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LiveList {
    /// The entries that can be understood, in order.
    pub rules: Vec<Rule>,
    /// The number of each other, and what is wrong with it.
    pub flaws: Vec<(Option<i32>, String)>,
}

pub fn live_list(entries: &[RawEntry], direction: Direction) -> LiveList {
    let entries = entries
        .iter()
        .filter(|entry| {
            entry.egress.is_none_or(|egress| egress == (direction == Direction::Egress))
        })
        .filter(|entry| entry.number.is_none_or(|number| !BUILT_IN.contains(&number)))
        .sorted_by_key(|entry| entry.number);
    let read = |(count, entry): (usize, &RawEntry)| {
        let rule = if count == 1 { entry.rule() } else { Err("a twin of the same number".into()) };
        rule.map_err(|flaw| match entry.number {
            Some(number) => (entry.number, format!("entry {number} has {flaw}")),
            None => (None, format!("an entry has {flaw}")),
        })
    };
    let entries = entries.dedup_by_with_count(|a, b| a.number.is_some() && a.number == b.number);
    let (rules, flaws) = entries.map(read).partition_result();
    LiveList { rules, flaws }
}
