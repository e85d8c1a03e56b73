//! What is left of a rule without its forbidden parts.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::{
    icmp::Icmp,
    ports::Ports,
    protocol::Protocol,
    traffic::{Service, Traffic},
};

/// The fewest ranges of addresses on each range of ports. `None` as for [`cut`].
pub fn remainder(whole: Traffic, parts: &[Traffic]) -> Option<Vec<Traffic>> {
    let parts = parts.iter().filter_map(|part| part.intersection(&whole)).collect_vec();
    let pieces = cut(whole.service, &parts, |segment| {
        let holes = parts.iter().filter(|part| part.service.intersection(segment).is_some());
        whole.cidr.without_any(&holes.map(|part| part.cidr).collect_vec())
    })?;
    Some(pieces.into_iter().map(|(service, cidr)| Traffic { service, cidr }).collect())
}

/// What `remedy: split` keeps of a rule for all protocols.
pub fn common_protocols(is_ipv6: bool) -> impl Iterator<Item = Service> {
    let icmp = if is_ipv6 { Protocol::ICMPV6 } else { Protocol::ICMP };
    let whole = |protocol| Service::new(protocol, Some(Ports::ALL), Some(Icmp::default()));
    [Protocol::TCP, Protocol::UDP, icmp].into_iter().filter_map(whole)
}

/// Cuts `service` at the ends of the ports of `parts`, asks which `peers` each segment keeps, and
/// joins the neighbours that keep the same one.
///
/// `None` if a part takes one protocol out of `all`: no rule can say "every other".
pub fn cut<Peer: Ord + Clone>(
    service: Service,
    parts: &[Traffic],
    peers: impl Fn(Service) -> Vec<Peer>,
) -> Option<Vec<(Service, Peer)>> {
    if parts.iter().all(|part| part.service == service) {
        return Some(peers(service).into_iter().map(|peer| (service, peer)).collect());
    }
    let ranges = parts.iter().map(|part| part.service.ports()).chain([service.ports()]);
    let ends: Vec<_> = ranges.map(|ports| ports.map(Ports::ends)).collect::<Option<_>>()?;
    let starts = ends.into_iter().flat_map(|(first, last)| [first.into(), u32::from(last) + 1]);
    let segment =
        |first, last| Some(Service::with_ports(service.protocol(), Ports::new(first, last)?));

    let (mut pieces, mut open) = (Vec::new(), BTreeMap::new());
    for (start, next) in starts.sorted().dedup().tuple_windows() {
        let (first, last) = (u16::try_from(start).ok()?, u16::try_from(next - 1).ok()?);
        let before = std::mem::take(&mut open);
        for peer in peers(segment(first, last)?) {
            let index = before.get(&peer).copied().unwrap_or_else(|| {
                pieces.push((first, last, peer.clone()));
                pieces.len() - 1
            });
            pieces.get_mut(index)?.1 = last;
            open.insert(peer, index);
        }
    }
    pieces.into_iter().map(|(first, last, peer)| Some((segment(first, last)?, peer))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(whole: &str, parts: &[&str]) -> Option<Vec<String>> {
        let parts = parts.iter().copied().map(Traffic::parse).collect_vec();
        Some(remainder(Traffic::parse(whole), &parts)?.iter().map(Traffic::to_string).collect())
    }

    #[test]
    fn the_other_ports_keep_the_whole_source() {
        assert_eq!(
            left("tcp 20-25 10.0.0.0/8", &["tcp 22 10.0.0.0/9"]).unwrap(),
            ["tcp 20-21 10.0.0.0/8", "tcp 22 10.128.0.0/9", "tcp 23-25 10.0.0.0/8"]
        );
    }

    #[test]
    fn neighbours_with_the_same_source_are_one_rule() {
        assert_eq!(
            left("tcp 22-23 10.0.0.0/8", &["tcp 22 10.0.0.0/9", "tcp 23 10.0.0.0/9"]).unwrap(),
            ["tcp 22-23 10.128.0.0/9"]
        );
    }

    #[test]
    fn all_protocols_can_lose_addresses_but_not_one_protocol() {
        assert_eq!(left("all ::/0", &["all ::/1"]).unwrap(), ["all 8000::/1"]);
        assert_eq!(left("all ::/0", &["tcp all ::/0"]), None);
    }
}
