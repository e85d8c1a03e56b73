//! How a site's certificate is verified. There is no way to turn that off.

use std::{fmt, path::PathBuf, str::FromStr};

use driftless_policy::{Fields, parsed_from_text};

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// The machine's own authorities.
    #[default]
    System,
    /// Only these authorities, in PEM.
    Ca(String),
    CaFile(PathBuf),
    /// Exactly this certificate, whatever names and dates it has.
    Pinned(Fingerprint),
}

impl Trust {
    /// Reads `ca`, `ca_file` and `fingerprint`.
    pub fn read(fields: &mut Fields<'_>) -> Option<Self> {
        let ca = fields.optional::<String>("ca", "The authorities to trust, in PEM.");
        let file =
            fields.optional::<String>("ca_file", "In place of `ca`: a file that holds them.");
        let pin = fields.optional("fingerprint", "In place of `ca`: the certificate's SHA-256.");
        match (ca?, file?, pin?) {
            (None, None, None) => Some(Self::System),
            (Some(pem), None, None) if pem.contains("-----BEGIN CERTIFICATE-----") => {
                Some(Self::Ca(pem))
            }
            (Some(_), None, None) => {
                let help = "paste the PEM after `ca: |`, or give its path as `ca_file`";
                fields.refuse("ca", "`ca` holds no certificate", help)
            }
            (None, Some(path), None) => Some(Self::CaFile(path.into())),
            (None, None, Some(fingerprint)) => Some(Self::Pinned(fingerprint)),
            (ca, ..) => {
                let message = "give only one of `ca`, `ca_file` and `fingerprint`";
                fields.refuse(
                    if ca.is_some() { "ca" } else { "ca_file" },
                    message,
                    "remove the others",
                )
            }
        }
    }
}

/// The SHA-256 of a certificate.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint(pub [u8; 32]);

/// In hex, with colons or without, and after anything that OpenSSL prints before it.
impl FromStr for Fingerprint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.rsplit('=').next().unwrap_or(text).to_ascii_lowercase();
        let hex = lower.trim_start_matches("sha256").chars().filter(|c| !matches!(c, ':' | ' '));
        let digits: Option<Vec<u32>> = hex.map(|digit| digit.to_digit(16)).collect();
        let bytes = digits.and_then(|digits| {
            let byte = |pair: &[u32]| u8::try_from(pair.first()? * 16 + pair.get(1)?).ok();
            digits.chunks(2).map(byte).collect::<Option<Vec<u8>>>()
        });
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or_else(|| {
            format!(
                "`{text}` is not a SHA-256 fingerprint: `openssl x509 -noout -fingerprint -sha256` \
                 prints its 64 hex digits"
            )
        })
    }
}
parsed_from_text!(Fingerprint, "a fingerprint");

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|byte| format!("{byte:02X}")).join(":"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_reads_as_tools_print_it_and_no_shorter() {
        let fingerprint = Fingerprint([0xAB; 32]);
        let bare = "ab".repeat(32);
        for text in [format!("sha256 Fingerprint={fingerprint}"), format!("SHA256:{bare}"), bare] {
            assert_eq!(text.parse(), Ok(fingerprint.clone()));
        }
        for bad in ["ab".repeat(20), "ab".repeat(32) + "a", "zz".repeat(32), String::new()] {
            assert!(bad.parse::<Fingerprint>().is_err(), "{bad}");
        }
    }
}
