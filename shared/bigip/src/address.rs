//! Addresses and masks, in every spelling that people and devices use.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use driftless_policy::parsed_from_text;
use ipnet::{IpNet, ip_mask_to_prefix};

pub type RouteDomain = u16;

const LAST_DOMAIN: RouteDomain = 65534;

/// `IP[%domain]`. Without a domain it means its partition's default one, which need not be 0, so
/// compare two only after [`Self::within`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub ip: IpAddr,
    domain: Option<RouteDomain>,
}

impl Address {
    /// What it means in a partition with this default route domain, if that is known.
    #[must_use]
    pub fn within(self, default: Option<RouteDomain>) -> Self {
        Self { domain: self.domain.or(default), ..self }
    }

    /// Leaves out `%0` where nothing else could be meant.
    pub fn spelled(self, default: Option<RouteDomain>) -> String {
        let domain = self.domain.filter(|domain| (*domain, default) != (0, Some(0)));
        Self { domain, ..self }.to_string()
    }
}

fn parse_ip(text: &str) -> Option<IpAddr> {
    match text.to_ascii_lowercase().as_str() {
        "any" => Some(Ipv4Addr::UNSPECIFIED.into()),
        "any6" => Some(Ipv6Addr::UNSPECIFIED.into()),
        other => other.parse().ok(),
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (ip, domain) = text.split_once('%').map_or((text, None), |(ip, it)| (ip, Some(it)));
        let ip = parse_ip(ip).filter(|_| !text.contains('/')).ok_or_else(|| {
            format!("`{text}` is not an address: write `IP` or `IP%DOMAIN`, and any `mask` apart")
        })?;
        let domain = domain.map(|digits| {
            let number = digits.parse().ok().filter(|it| *it <= LAST_DOMAIN);
            number.filter(|_| !digits.starts_with('+')).ok_or_else(|| {
                format!("`{text}` names no route domain: put 0 to {LAST_DOMAIN} after the `%`")
            })
        });
        Ok(Self { ip, domain: domain.transpose()? })
    }
}
parsed_from_text!(Address, "an address");

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ip {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => f.write_str("any")?,
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => f.write_str("any6")?,
            ip => write!(f, "{ip}")?,
        }
        self.domain.map_or(Ok(()), |domain| write!(f, "%{domain}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mask {
    length: u8,
    /// `None` for a spelling that suits both families.
    is_ipv4: Option<bool>,
}

impl Mask {
    pub const ANY: Self = Self { length: 0, is_ipv4: None };

    /// In address form, or `None` if it cannot be a mask of `ip`.
    pub fn of(self, ip: IpAddr) -> Option<IpAddr> {
        let network = IpNet::new(ip, self.length).ok()?;
        self.is_ipv4.is_none_or(|is_ipv4| is_ipv4 == ip.is_ipv4()).then(|| network.netmask())
    }
}

impl FromStr for Mask {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mask = match parse_ip(text) {
            Some(bits) if bits.is_unspecified() => Some(Self::ANY),
            Some(bits) => ip_mask_to_prefix(bits)
                .ok()
                .map(|length| Self { length, is_ipv4: Some(bits.is_ipv4()) }),
            None => {
                let length = text.strip_prefix('/').unwrap_or(text).parse().ok();
                length.filter(|it| *it <= 128).map(|length| Self { length, is_ipv4: None })
            }
        };
        mask.ok_or_else(|| format!("`{text}` is not a mask: write it like `255.255.255.0` or `24`"))
    }
}
parsed_from_text!(Mask, "a mask", ["string", "integer"]);

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(text: &str, default: RouteDomain) -> Address {
        text.parse::<Address>().unwrap().within(Some(default))
    }

    #[test]
    fn spellings_of_one_address_are_equal() {
        for (one, other) in [
            ("192.0.2.1", "192.0.2.1%0"),
            ("2001:DB8:0:0::0001%7", "2001:db8::1%7"),
            ("0.0.0.0%2", "any%2"),
            ("::", "ANY6"),
        ] {
            assert_eq!(meaning(one, 0), meaning(other, 0));
        }
        assert_ne!(meaning("any", 0), meaning("any6", 0));
    }

    #[test]
    fn a_bare_address_is_in_the_default_domain_and_not_in_0() {
        assert_eq!(meaning("192.0.2.1", 50), meaning("192.0.2.1%50", 50));
        assert_ne!(meaning("192.0.2.1", 50), meaning("192.0.2.1%0", 50));
        assert_eq!(meaning("192.0.2.1%0", 50).spelled(Some(50)), "192.0.2.1%0");
        assert_eq!(meaning("192.0.2.1%0", 0).spelled(Some(0)), "192.0.2.1");
    }

    #[test]
    fn what_is_nearly_an_address_is_refused() {
        for bad in ["192.0.2.1%", "192.0.2.1%65535", "192.0.2.1%+1", "192.0.2.0/24", "192.0.2"] {
            assert!(bad.parse::<Address>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_mask_takes_the_family_of_its_address() {
        let mask = |text: &str, ip: &str| {
            Some(text.parse::<Mask>().ok()?.of(ip.parse().unwrap())?.to_string())
        };
        for text in ["24", "/24", "255.255.255.0"] {
            assert_eq!(mask(text, "192.0.2.0").unwrap(), "255.255.255.0");
        }
        assert_eq!(mask("32", "2001:db8::"), mask("FFFF:ffff:0::", "2001:db8::"));
        assert_eq!(mask("any", "::").unwrap(), "::");
        for bad in ["33", "ffff::", "255.0.255.0", "wide"] {
            assert_eq!(mask(bad, "192.0.2.0"), None, "{bad}");
        }
    }
}
