//! Where a resource lives.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Declares a string that is checked once, when it is made.
///
/// The rule is a predicate and the sentence that completes "`x` is not …".
#[macro_export]
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $expected:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) {
                    Ok(Self(text))
                } else {
                    Err(format!("`{text}` is not {}", $expected))
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_string!(
    /// An AWS account's number.
    AccountId,
    "an account id: it has exactly 12 digits",
    |text| text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
);

checked_string!(
    /// A region's code. Only its shape is checked, so new regions need no release.
    Region,
    "a region, such as `us-east-1`",
    |text| text.rsplit_once('-').is_some_and(|(place, number)| {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase());
        let is_number = !number.starts_with('+') && number.parse::<u8>().is_ok();
        place.contains('-') && place.split('-').all(is_word) && is_number
    })
);

/// One region of one account: the unit that is read, swept and limited.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub account: AccountId,
    pub region: Region,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.account, self.region)
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (account, region) =
            text.split_once('/').ok_or_else(|| format!("`{text}` is not ACCOUNT/REGION"))?;
        Ok(Self { account: account.parse()?, region: region.parse()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_of_every_partition_are_accepted_and_zones_are_not() {
        for good in ["us-east-1", "us-gov-west-1", "cn-north-1", "eusc-de-east-1"] {
            assert!(good.parse::<Region>().is_ok(), "{good}");
        }
        for bad in ["us-east-1a", "useast-1", "us-east", "", "us-east-1.evil.example"] {
            assert!(bad.parse::<Region>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_regions_number_has_no_sign() {
        assert!("us-east-+1".parse::<Region>().is_err());
    }
}
