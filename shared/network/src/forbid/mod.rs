//! `forbid`: traffic that no rule may admit.

mod remainder;

use std::{fmt, str::FromStr, sync::LazyLock};

use driftless_policy::{AnyNumber, Fields, OneOrMany, Section, parsed_from_text, read_as_choice};
use driftless_reconcile::{Field, Source};
use ipnet::IpNet;
use itertools::Itertools;
pub use remainder::{common_protocols, cut, remainder};

use crate::{
    cells::is_covered,
    cidr::Cidr,
    direction::Direction,
    icmp::Icmp,
    ports::Ports,
    protocol::Protocol,
    traffic::{Service, Traffic},
};

/// The field of every inbound change that comes of `forbid`.
pub const FIELD: &str = "forbid";

pub fn field(direction: Direction) -> &'static str {
    match direction {
        Direction::Ingress => FIELD,
        Direction::Egress => "forbid_egress",
    }
}

/// The field of an entry's item. They are unique in a plan, and the `first` to enforce has the plain one.
pub fn field_of(direction: Direction, source: &Source, first: Option<&Source>) -> String {
    match first == Some(source) {
        true => field(direction).into(),
        false => format!("{} of {}", field(direction), source.name),
    }
}

/// Why a rule stays whose source holds more than what is forbidden.
pub fn too_wide(rule: &impl fmt::Display, what: &str) -> String {
    format!(
        "rule `{rule}` admits {what}, but removing it would cut off other addresses too; narrow it \
         with `remedy: narrow`, or remove it all the same with `remedy: revoke`"
    )
}

/// The way out for a rule for all protocols that cannot be narrowed.
pub const SPLIT_IT: &str = "replace it by rules for the protocols that are needed, or keep only \
    TCP, UDP and ICMP with `remedy: split` (for a control, `allow_disruption: true`)";

/// Why a forbidden rule stays that an enforcing entry lists.
pub fn listed(rule: &impl fmt::Display, what: &str) -> String {
    format!("the live rule `{rule}` admits {what}, and stays while another entry lists it")
}

/// Why a forbidden rule stays while the list that would succeed it cannot be written.
pub fn would_cut(kept: &impl fmt::Display) -> String {
    format!("removing it would cut off `{kept}`, which the list keeps and cannot write yet")
}

/// The ranges, wide enough to matter here, that hold no public address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
                  192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/3 4000::/2 8000::/1";
    ranges.split_whitespace().filter_map(|range| range.parse().ok()).collect()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Any range wider than /16, or /32 in IPv6, that holds public addresses.
    Internet,
    /// Exactly `0.0.0.0/0` or `::/0`, which is all that Security Hub looks for.
    Anywhere,
    AnywhereIpv4,
    AnywhereIpv6,
    /// Any range that overlaps this one.
    Range(Cidr),
}

impl Origin {
    /// The addresses of `source` that it stands for.
    fn part_of(self, source: Cidr) -> Option<Cidr> {
        match self {
            Self::Internet => {
                let is_wide = source.net().prefix_len() < if source.is_ipv6() { 32 } else { 16 };
                let is_public = !NOT_PUBLIC.iter().any(|range| range.contains(&source.net()));
                (is_wide && is_public).then_some(source)
            }
            Self::Anywhere | Self::AnywhereIpv4 | Self::AnywhereIpv6 => {
                (source.net().prefix_len() == 0 && self.has_family_of(source)).then_some(source)
            }
            Self::Range(range) => range.intersection(source),
        }
    }

    fn has_family_of(self, source: Cidr) -> bool {
        self != if source.is_ipv6() { Self::AnywhereIpv4 } else { Self::AnywhereIpv6 }
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "internet" => Ok(Self::Internet),
            "anywhere" => Ok(Self::Anywhere),
            "anywhere_ipv4" => Ok(Self::AnywhereIpv4),
            "anywhere_ipv6" => Ok(Self::AnywhereIpv6),
            _ if text.contains(|c: char| c.is_ascii_digit() || c == ':') => {
                text.parse().map(Self::Range)
            }
            _ => Err(format!(
                "`{text}` is not a source: write `internet`, `anywhere`, or an address range"
            )),
        }
    }
}
parsed_from_text!(Origin, "`internet` or an address range");

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Internet => f.write_str("the internet"),
            Self::Anywhere => f.write_str("anywhere"),
            Self::AnywhereIpv4 => f.write_str("anywhere in IPv4"),
            Self::AnywhereIpv6 => f.write_str("anywhere in IPv6"),
            Self::Range(range) => range.fmt(f),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Remedy {
    Narrow,
    /// Narrows, and of a rule for all protocols keeps only TCP, UDP and ICMP.
    Split,
    Revoke,
}
read_as_choice!(Remedy);

/// One item of `forbid`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Forbidden {
    pub direction: Direction,
    services: Vec<Service>,
    /// The other end, whichever way the traffic goes.
    origins: Vec<Origin>,
    except: Vec<Cidr>,
    remedy: Option<Remedy>,
    /// An ACL's allow offends although a deny comes first.
    pub even_if_denied: bool,
}

impl Section for Forbidden {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let protocol =
            fields.required::<Protocol>("protocol", "`tcp`, `udp`, `icmp`, `all` or a number.");
        let ports = fields.optional::<OneOrMany<Ports>>(
            "ports",
            "For tcp and udp: ports or ranges. Default: all.",
        );
        let open = fields.optional::<AnyNumber<Ports>>(
            "except_ports",
            "For tcp and udp: ports or ranges that are not forbidden.",
        );
        let from = fields.optional("from", "For inbound rules: `internet`, `anywhere`, or ranges.");
        let to = fields.optional("to", "For outbound rules, in place of `from`.");
        let except = fields.optional("except", "Ranges that may have this traffic all the same.");
        let remedy = fields.optional(
            "remedy",
            "`narrow` keeps the rest of an offending rule. `split` also cuts one for all protocols \
             into TCP, UDP and ICMP. `revoke` removes one whatever its source.",
        );
        let even_if_denied = fields.optional::<bool>(
            "even_if_denied",
            "In an ACL, an earlier deny does not excuse an allow.",
        );

        let protocol = protocol?;
        if !protocol.has_ports() {
            let because = format!("does not apply to protocol `{protocol}`");
            fields.forbid(&["ports", "except_ports"], &because);
        }
        let (direction, OneOrMany(origins)) = match (from?, to?) {
            (Some(from), None) => (Direction::Ingress, from),
            (None, Some(to)) => (Direction::Egress, to),
            (None, None) => {
                let help = "add `from` for inbound traffic, or `to` for outbound";
                return fields.lacks("`from` is missing", help);
            }
            _ => {
                return fields.refuse(
                    "to",
                    "`to` cannot be combined with `from`",
                    "write two items",
                );
            }
        };
        let (mut ports, open) = (ports?.map_or(vec![Ports::ALL], |it| it.0), open?);
        let open = open.map_or(Vec::new(), |AnyNumber(open)| open);
        fields.combine([ports.len() + open.len(), 1])?;
        for hole in open {
            ports = ports.into_iter().flat_map(|ports| ports.without(hole)).collect();
        }
        if ports.is_empty() {
            return fields.refuse(
                "except_ports",
                "this leaves no port forbidden",
                "remove the item",
            );
        }
        let service = |ports| Service::new(protocol, Some(ports), Some(Icmp::default()));
        let services = ports.into_iter().filter_map(service).collect();
        let except = except?.map_or(Vec::new(), |AnyNumber(except)| except);
        let even_if_denied = even_if_denied?.unwrap_or(false);
        Some(Self { direction, services, origins, except, remedy: remedy?, even_if_denied })
    }
}

/// What one rule admits of one service of an item.
pub struct Breach {
    /// As the item has it.
    service: Service,
    /// Never empty, and all of one service.
    pub parts: Vec<Traffic>,
}

impl Forbidden {
    pub fn read_list(fields: &mut Fields<'_>) -> Option<Field<Vec<Self>>> {
        fields.field(FIELD, "Traffic that no rule may admit. Other rules are left alone.")
    }

    /// Whether a rule that allows `traffic` admits any of this.
    pub fn catches(&self, traffic: &Traffic) -> bool {
        !self.breaches(traffic).is_empty()
    }

    pub fn touches(&self, service: Service) -> bool {
        self.services.iter().any(|each| each.intersection(service).is_some())
    }

    /// The parts of `traffic` that are this.
    pub fn breaches(&self, traffic: &Traffic) -> Vec<Breach> {
        if !self.touches(traffic.service) {
            return Vec::new();
        }
        let sources = self.reach_in(traffic.cidr).flat_map(|it| it.without_any(&self.except));
        let sources = sources.collect_vec();
        let breach = |&service: &Service| {
            let shared = service.intersection(traffic.service)?;
            let parts = sources.iter().map(|&cidr| Traffic { service: shared, cidr }).collect_vec();
            (!parts.is_empty()).then_some(Breach { service, parts })
        };
        self.services.iter().filter_map(breach).collect()
    }

    /// The addresses of `source` that it is about, `except` or not.
    fn reach_in(&self, source: Cidr) -> impl Iterator<Item = Cidr> {
        self.origins.iter().filter_map(move |origin| origin.part_of(source)).unique()
    }

    /// Whether `sources` hold an address that it is not about.
    pub fn is_exceeded_by(&self, sources: &[Cidr]) -> bool {
        let reach = sources.iter().flat_map(|source| self.reach_in(*source)).collect_vec();
        sources.iter().any(|source| !source.without_any(&reach).is_empty())
    }

    pub fn narrows(&self) -> bool {
        matches!(self.remedy, Some(Remedy::Narrow | Remedy::Split))
    }

    pub fn splits(&self) -> bool {
        self.remedy == Some(Remedy::Split)
    }

    /// Whether it takes away whole a rule that it catches, and that has these `sources`.
    pub fn revokes(&self, sources: &[Cidr]) -> bool {
        self.remedy.map_or_else(|| !self.is_exceeded_by(sources), |it| it == Remedy::Revoke)
    }

    /// What a deny ahead of the rule for `traffic` must hold to end `breach`. Where all of a range
    /// is forbidden the deny has it all, and so serves the later rules too.
    pub fn denials(&self, traffic: &Traffic, breach: &Breach) -> Vec<Traffic> {
        let denial = |origin: &Origin| match *origin {
            Origin::Range(cidr) if self.except.iter().all(|it| it.intersection(cidr).is_none()) => {
                Some(Traffic { service: breach.service, cidr })
            }
            _ => Some(Traffic { cidr: origin.part_of(traffic.cidr)?, ..*breach.parts.first()? }),
        };
        let denials = self.origins.iter().filter_map(denial);
        denials
            .filter(|it| breach.parts.iter().any(|part| part.intersection(it).is_some()))
            .collect()
    }

    /// Says so if removing the rule for `traffic` locks out what `except` names. `others` stay.
    pub fn lockout(&self, traffic: &Traffic, others: &[Traffic]) -> Option<String> {
        let excepted = self.services.iter().cartesian_product(&self.except);
        let excepted = excepted.map(|(&service, &cidr)| Traffic { service, cidr });
        let lost = excepted.filter_map(|it| it.intersection(traffic));
        let lost = lost.filter(|it| !is_covered(*it, others.iter().copied())).map(|it| it.cidr);
        let lost = lost.unique().collect_vec();
        let why = match self.narrows() {
            true => "another item of `forbid` does not",
            false => "`remedy: narrow` would keep that",
        };
        let ranges = lost.iter().join(", ");
        (!lost.is_empty())
            .then(|| format!("this also cuts off {ranges}, which `except` spares; {why}"))
    }

    pub fn services(&self) -> &[Service] {
        &self.services
    }

    /// As in `tcp 3389 from the internet`: only what `breaches` admit.
    pub fn words(&self, breaches: &[Breach]) -> String {
        let parts = || breaches.iter().flat_map(|breach| &breach.parts);
        let is_met = |origin: &&Origin| match origin {
            Origin::Range(range) => parts().any(|it| range.intersection(it.cidr).is_some()),
            origin => parts().any(|it| origin.has_family_of(it.cidr)),
        };
        let (services, origins) = (parts().map(|it| it.service).unique(), self.origins.iter());
        let (way, origins) = (self.direction.preposition(), origins.filter(is_met).format(", "));
        format!("{} {way} {origins}", services.format(", "))
    }
}

/// `tcp 22, tcp 3389 from the internet`.
impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (services, origins) =
            (self.services.iter().format(", "), self.origins.iter().format(", "));
        write!(f, "{services} {} {origins}", self.direction.preposition())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn catches(forbid: &str, rule: &str) -> bool {
        let forbidden: Forbidden = driftless_policy::parse("test", forbid.as_bytes()).unwrap();
        forbidden.catches(&Traffic::parse(rule))
    }

    const SSH: &str = "{protocol: tcp, ports: [22, 3389], from: internet}";

    #[test]
    fn the_internet_is_any_wide_range_with_public_addresses() {
        for source in ["0.0.0.0/0", "0.0.0.0/1", "52.0.0.0/15", "10.0.0.0/7", "::/0", "2600::/31"] {
            assert!(catches(SSH, &format!("tcp 22 {source}")), "{source}");
        }
        for source in
            ["52.0.0.0/16", "10.0.0.0/8", "172.16.0.0/12", "100.64.0.0/10", "2600::/32", "fc00::/7"]
        {
            assert!(!catches(SSH, &format!("tcp 22 {source}")), "{source}");
        }
    }

    #[test]
    fn anywhere_is_only_the_whole_of_a_family() {
        let caught = |from: &str| {
            let forbid = format!("{{protocol: tcp, from: {from}}}");
            ["0.0.0.0/0", "::/0", "0.0.0.0/1"].map(|it| catches(&forbid, &format!("tcp 22 {it}")))
        };
        assert_eq!(caught("anywhere"), [true, true, false]);
        assert_eq!(caught("anywhere_ipv4"), [true, false, false]);
        assert_eq!(caught("Anywhere_IPv6"), [false, true, false]);
    }

    #[test]
    fn any_overlap_of_services_counts() {
        for service in ["tcp 20-25", "tcp 3389", "tcp all", "all"] {
            assert!(catches(SSH, &format!("{service} 0.0.0.0/0")), "{service}");
        }
        for service in ["tcp 23-3388", "udp 22", "icmp", "gre"] {
            assert!(!catches(SSH, &format!("{service} 0.0.0.0/0")), "{service}");
        }
    }

    #[test]
    fn an_exception_spares_only_sources_that_lie_inside_it() {
        let forbid = "{protocol: all, from: internet, except: [17.0.0.0/9, 17.128.0.0/9]}";
        assert!(!catches(forbid, "tcp 22 17.0.0.0/8"));
        assert!(catches(forbid, "tcp 22 16.0.0.0/7"));
    }

    #[test]
    fn a_range_forbids_every_source_that_overlaps_it() {
        let forbid = "{protocol: tcp, from: 10.1.0.0/16}";
        assert!(catches(forbid, "tcp 1 10.1.2.3/32") && catches(forbid, "tcp 1 10.0.0.0/8"));
        assert!(!catches(forbid, "tcp 1 10.2.0.0/16"));
    }

    #[test]
    fn except_ports_leaves_every_other_port_forbidden() {
        let forbid = "{protocol: tcp, except_ports: [80, 443], from: internet}";
        for (ports, is_caught) in [("80", false), ("443", false), ("80-81", true), ("0", true)] {
            assert_eq!(catches(forbid, &format!("tcp {ports} 0.0.0.0/0")), is_caught, "{ports}");
        }
    }
}
