//! Between rules and their spelling in the EC2 API.

use driftless_policy::is_ec2_id;
use driftless_reconcile::printable;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    port::Group,
    rule::{LiveRule, Peer, PeerGroup, Permission, Rule},
};
use crate::{
    cidr::Cidr, direction::Direction, icmp::Icmp, ports::Ports, protocol::Protocol,
    traffic::Service,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RawPeer {
    Ipv4(String),
    Ipv6(String),
    Group { account: Option<String>, id: String },
    PrefixList(String),
}

/// Unchecked. For ICMP, the two ports are the type and the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawPermission {
    pub protocol: Option<String>,
    pub from_port: Option<i32>,
    pub to_port: Option<i32>,
    pub peer: Option<RawPeer>,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawRule {
    pub id: String,
    pub group: String,
    pub egress: Option<bool>,
    pub permission: RawPermission,
}

impl RawRule {
    /// Whether it admits or reaches the group with this id.
    pub fn has_peer(&self, group: &str) -> bool {
        matches!(&self.permission.peer, Some(RawPeer::Group { id, .. }) if id == group)
    }

    /// A rule that does not say which way it faces may face either.
    pub(super) fn faces(&self, direction: Direction) -> bool {
        self.egress.is_none_or(|egress| egress == (direction == Direction::Egress))
    }
}

impl RawPermission {
    /// `rule` as a rule of the group `own`.
    pub(super) fn of(rule: &Rule, own: &str) -> Self {
        let Permission { service, peer } = &rule.permission;
        let ports = service.ports().map(Ports::ends).map(|(from, to)| (from.into(), to.into()));
        let (from_port, to_port) = ports.or(service.icmp().map(Icmp::numbers)).unzip();
        let protocol = match service.protocol() {
            // The only names that EC2 knows.
            named @ (Protocol::TCP | Protocol::UDP | Protocol::ICMP | Protocol::ICMPV6) => {
                named.to_string()
            }
            other => other.number().to_string(),
        };
        let peer = match peer.clone() {
            Peer::Cidr(cidr) if cidr.is_ipv6() => Some(RawPeer::Ipv6(cidr.to_string())),
            Peer::Cidr(cidr) => Some(RawPeer::Ipv4(cidr.to_string())),
            Peer::Group(PeerGroup::Own) => Some(RawPeer::Group { account: None, id: own.into() }),
            Peer::Group(PeerGroup::Other { account, id }) => Some(RawPeer::Group { account, id }),
            Peer::Group(PeerGroup::Named { id, .. }) => {
                id.map(|id| RawPeer::Group { account: None, id })
            }
            Peer::PrefixList(id) => Some(RawPeer::PrefixList(id.to_string())),
            // EC2's syntax cannot name one.
            Peer::Set(_) => None,
        };
        let description = rule.description.clone().filter(|text| !text.is_empty());
        Self { protocol: Some(protocol), from_port, to_port, peer, description }
    }

    /// The rule as a change's data has it, if it can be understood.
    pub fn data(&self, group: &Group) -> Option<serde_json::Value> {
        self.rule(group).ok().map(|rule| serde_json::json!(rule))
    }

    /// The error completes "the rule has …".
    fn rule(&self, group: &Group) -> Result<Rule, String> {
        let unknown = |what: &str, text: &str| format!("the unknown {what} `{}`", printable(text));
        let protocol = self.protocol.as_deref().ok_or("no protocol")?;
        let protocol: Protocol = protocol.parse().map_err(|_| unknown("protocol", protocol))?;
        let port = |port: Option<i32>| u16::try_from(port?).ok();
        let ends = port(self.from_port).zip(port(self.to_port));
        let ports = ends.and_then(|(first, last)| Ports::new(first, last));
        let lack =
            if protocol.has_ports() { "no valid ports" } else { "no valid ICMP type and code" };
        let icmp = Icmp::from_numbers(self.from_port, self.to_port);
        let service = Service::new(protocol, ports, icmp).ok_or(lack)?;
        let peer = match self.peer.as_ref().ok_or("no peer of a known kind")? {
            RawPeer::Ipv4(text) | RawPeer::Ipv6(text) => {
                Peer::Cidr(Cidr::normalised(text).ok_or_else(|| unknown("address range", text))?)
            }
            RawPeer::Group { account, id } => {
                let account = account.clone().filter(|_| *account != group.account);
                Peer::Group(PeerGroup::Other { account, id: id.clone() })
            }
            RawPeer::PrefixList(id) => {
                let known = id.parse().ok().filter(|_| is_ec2_id(id, "pl-"));
                Peer::PrefixList(known.ok_or_else(|| unknown("prefix list", id))?)
            }
        };
        let description = self.description.clone().filter(|text| !text.is_empty());
        Ok(Rule { permission: Permission { service, peer }, description }.within(Some(&group.id)))
    }
}

/// One direction's rules that can be understood, and what is wrong with each other.
pub fn live_rules(
    group: &Group,
    rules: &[RawRule],
    direction: Direction,
) -> (Vec<LiveRule>, Vec<String>) {
    let read = |raw: &RawRule| {
        let rule = raw.egress.ok_or("no direction".into()).and(raw.permission.rule(group));
        match rule {
            Ok(rule) => Ok(LiveRule { id: raw.id.clone(), rule }),
            Err(flaw) => Err(format!("rule {} has {flaw}", printable(&raw.id))),
        }
    };
    rules.iter().filter(|raw| raw.faces(direction)).map(read).partition_result()
}
