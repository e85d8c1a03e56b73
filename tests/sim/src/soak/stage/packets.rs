//! Rules made of few parts, and enough sample packets to tell any two lists of them apart.

use std::{iter::zip, net::IpAddr};

use fastrand::Rng;
use ipnet::IpNet;
use itertools::iproduct;

/// One bit for each sample packet.
pub type Packets = u64;

/// One from each part that the ranges cut the whole into.
const ADDRESSES: [[u8; 4]; 4] = [[10, 0, 0, 1], [10, 0, 1, 1], [10, 1, 0, 1], [8, 8, 8, 8]];
const PORTS: [i32; 5] = [22, 80, 443, 1000, 2000];
const PROTOCOLS: [&str; 3] = ["6", "17", "47"];

const RANGES: [&str; 4] = ["10.0.0.0/24", "10.0.0.0/16", "10.0.0.0/8", "0.0.0.0/0"];
const PORT_RANGES: [(i32, i32); 5] = [(22, 22), (80, 443), (443, 443), (1024, 65535), (1, 65535)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Traffic<'a> {
    pub protocol: &'a str,
    pub ports: Option<(i32, i32)>,
    pub range: &'a str,
}

impl Traffic<'_> {
    pub fn random(random: &mut Rng) -> Traffic<'static> {
        let protocol = random.choice(["6", "6", "6", "17", "-1"]).unwrap();
        let ports = random.choice(PORT_RANGES).filter(|_| protocol != "-1");
        Traffic { protocol, ports, range: random.choice(RANGES).unwrap() }
    }

    /// Its keys in a rule of the policy.
    pub fn yaml(&self) -> String {
        let ports = self.ports.map(|(from, to)| format!(", ports: {from}-{to}"));
        format!("protocol: {}{}, cidr: {}", self.protocol, ports.unwrap_or_default(), self.range)
    }

    pub fn packets(&self) -> Packets {
        let range: IpNet = self.range.parse().unwrap();
        let matches = |(protocol, port, address): (&str, i32, [u8; 4])| {
            (self.protocol == "-1" || self.protocol == protocol)
                && self.ports.is_none_or(|(from, to)| (from..=to).contains(&port))
                && range.contains(&IpAddr::from(address))
        };
        let samples = zip(0.., iproduct!(PROTOCOLS, PORTS, ADDRESSES));
        samples.map(|(bit, packet)| Packets::from(matches(packet)) << bit).sum()
    }
}
