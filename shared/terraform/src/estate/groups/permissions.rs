//! The EC2 rules that one block or one rule resource stands for.

use driftless_network::{RawPeer, RawPermission};

use crate::{
    estate::view::{View, planned},
    plan::{Resource, Type, Value},
};

/// Every range that a policy could forbid is in the first. No policy would list the second.
const ANY_IPV4: [&str; 2] = ["0.0.0.0/0", "240.0.0.1/32"];
const ANY_IPV6: [&str; 2] = ["::/0", "100::1/128"];
pub const GROUPS: &[Type] = &[Type::Group, Type::DefaultGroup];

#[derive(Clone, Copy)]
enum Sort {
    Ipv4,
    Ipv6,
    PrefixList,
    Group,
}

/// The attributes that name peers, in any of the three spellings of a rule.
const PEERS: [(&str, Sort); 9] = [
    ("cidr_blocks", Sort::Ipv4),
    ("cidr_ipv4", Sort::Ipv4),
    ("ipv6_cidr_blocks", Sort::Ipv6),
    ("cidr_ipv6", Sort::Ipv6),
    ("prefix_list_ids", Sort::PrefixList),
    ("prefix_list_id", Sort::PrefixList),
    ("security_groups", Sort::Group),
    ("referenced_security_group_id", Sort::Group),
    ("source_security_group_id", Sort::Group),
];

#[derive(Default)]
pub struct Permissions {
    pub known: Vec<RawPermission>,
    /// The most that the rest can admit.
    pub at_most: Vec<RawPermission>,
    /// The first attribute that is unknown.
    pub unknown: Option<&'static str>,
}

impl Permissions {
    /// `block` is the resource's whole value, or one block of a group. `group` is the group's id.
    pub fn of<'p>(view: View<'p>, resource: &'p Resource, block: &Value, group: &str) -> Self {
        let mut all = Self::default();
        let service = ["protocol", "ip_protocol", "from_port", "to_port"];
        all.unknown = service.into_iter().find(|key| block.get(key).is_unknown());
        let is_service_known = all.unknown.is_none();
        let permission = widest_service(block);
        let with = |peer| RawPermission { peer: Some(peer), ..permission.clone() };
        let mut peers =
            Vec::from_iter(block.get("self").is_true().then(|| peer(Sort::Group, group)));
        for (key, sort) in PEERS {
            // The provider computes it for a rule that has another sort of peer.
            if key == "source_security_group_id" && !(peers.is_empty() && all.at_most.is_empty()) {
                continue;
            }
            for item in block.get(key).items() {
                match item.text().map(String::from).or_else(|| linked(view, resource, key, sort)) {
                    Some(text) => peers.push(peer(sort, &text)),
                    None => {
                        all.unknown.get_or_insert(key);
                        all.at_most.extend(widest_peers(sort, resource).map(with));
                    }
                }
            }
        }
        let rules = if is_service_known { &mut all.known } else { &mut all.at_most };
        rules.extend(peers.into_iter().map(with));
        all
    }
}

fn widest_service(block: &Value) -> RawPermission {
    let protocol = block.any(&["protocol", "ip_protocol"]);
    let protocol = if protocol.is_unknown() { Some("-1".into()) } else { protocol.word() };
    let has_ports = matches!(protocol.as_deref(), Some("tcp" | "udp" | "6" | "17"));
    let port = |key, widest| match block.get(key) {
        Value::Unknown => Some(if has_ports { widest } else { -1 }),
        port => port.number(),
    };
    RawPermission {
        protocol,
        from_port: port("from_port", 0),
        to_port: port("to_port", u16::MAX.into()),
        peer: None,
        description: block.get("description").text().map(Into::into),
    }
}

/// Only a rule resource's own attribute can be followed: the references of blocks are pooled.
fn linked<'p>(view: View<'p>, resource: &'p Resource, key: &str, sort: Sort) -> Option<String> {
    match sort {
        Sort::Group => view.link(resource, key, GROUPS).id(),
        Sort::PrefixList => view.link(resource, key, &[Type::PrefixList]).id(),
        Sort::Ipv4 | Sort::Ipv6 => None,
    }
}

fn peer(sort: Sort, text: &str) -> RawPeer {
    match (sort, text.split_once('/')) {
        (Sort::Ipv4, _) => RawPeer::Ipv4(text.into()),
        (Sort::Ipv6, _) => RawPeer::Ipv6(text.into()),
        (Sort::PrefixList, _) => RawPeer::PrefixList(text.into()),
        (Sort::Group, Some((account, id))) => {
            RawPeer::Group { account: Some(account.into()), id: id.into() }
        }
        (Sort::Group, None) => RawPeer::Group { account: None, id: text.into() },
    }
}

fn widest_peers(sort: Sort, resource: &Resource) -> impl Iterator<Item = RawPeer> {
    let texts = match sort {
        Sort::Ipv4 => ANY_IPV4.map(String::from).into(),
        Sort::Ipv6 => ANY_IPV6.map(String::from).into(),
        Sort::PrefixList => vec![planned("pl-of", resource)],
        Sort::Group => vec![planned("sg-of", resource)],
    };
    texts.into_iter().map(move |text| peer(sort, &text))
}
