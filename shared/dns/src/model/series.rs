//! Names that differ only in a number, their slot.

use std::fmt;

use super::DnsName;

/// The highest slot. A name is checked for its length with this one.
pub const LAST_SLOT: u32 = 99_999;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Series {
    head: String,
    tail: String,
}

impl Series {
    /// Two slots as long as [`LAST_SLOT`] that differ in every digit.
    pub const SAMPLES: [u32; 2] = [11_111, 22_222];

    /// From the names that [`Self::SAMPLES`] give.
    pub fn through(one: &DnsName, other: &DnsName) -> Option<Self> {
        let (one, other) = (one.as_str(), other.as_str());
        let start = one.bytes().zip(other.bytes()).position(|(a, b)| a != b)?;
        let (head, rest) = one.split_at_checked(start)?;
        let tail = rest.strip_prefix(&Self::SAMPLES[0].to_string())?;
        Some(Self { head: head.into(), tail: tail.into() })
    }

    pub fn name(&self, slot: u32) -> DnsName {
        DnsName::listed(&format!("{}{slot}{}", self.head, self.tail))
    }

    /// `None` for a name that is not in the series, such as one with a leading zero.
    pub fn slot_of(&self, name: &DnsName) -> Option<u32> {
        let digits = name.as_str().strip_prefix(&self.head)?.strip_suffix(&self.tail)?;
        let is_plain = digits.starts_with(|first| matches!(first, '1'..='9'));
        digits.parse().ok().filter(|slot| is_plain && *slot <= LAST_SLOT)
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{{slot}}{}", self.head, self.tail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_number_in_its_place_is_a_slot() {
        let [one, other] = Series::SAMPLES.map(|n| DnsName::listed(&format!("db1{n}1.example")));
        let series = Series::through(&one, &other).unwrap();
        let slot_of = |name| series.slot_of(&DnsName::listed(name));

        assert_eq!(series.to_string(), "db1{slot}1.example");
        assert_eq!(series.name(20).as_str(), "db1201.example");
        assert_eq!(slot_of("db1201.example"), Some(20));
        for other in ["db11.example", "db1021.example", "db1+21.example", "db1x1.example"] {
            assert_eq!(slot_of(other), None, "{other}");
        }
    }
}
