//! Hosted zones, and choosing among them. A choice that is not clear is an error, never a guess.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use driftless_policy::{VpcId, parsed_from_text};
use driftless_reconcile::{AccountId, CloudError};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::DnsName;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ZoneId {
    /// Without the `/hostedzone/` prefix.
    id: String,
    /// Set if the zone is in another account than the scope being run.
    #[serde(skip)]
    pub account: Option<AccountId>,
}

impl ZoneId {
    pub fn new(text: &str) -> Self {
        Self { id: text.rsplit('/').next().unwrap_or(text).to_owned(), account: None }
    }

    pub fn as_str(&self) -> &str {
        &self.id
    }
}

impl fmt::Display for ZoneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Zone {
    pub id: ZoneId,
    pub name: DnsName,
    pub is_private: bool,
    /// Only to judge whether one listing is cheaper than many seeks.
    pub record_count: usize,
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.id)
    }
}

/// A zone as the policy gives it. A single word may be an id or a name, so both are tried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ZoneRef {
    typed: String,
    name: Option<DnsName>,
    pub is_private: Option<bool>,
    /// `None` is the account of the scope being run.
    pub account: Option<AccountId>,
}

impl ZoneRef {
    /// The zone's name, where that is plain without asking Route 53.
    pub fn known_name(&self) -> Option<&DnsName> {
        self.name.as_ref().filter(|_| self.typed.contains('.'))
    }

    pub fn names(&self, zone: &Zone) -> bool {
        self.may_name(zone) && self.account == zone.id.account
    }

    /// Like [`Self::names`], for a zone whose account is unknown.
    pub fn may_name(&self, zone: &Zone) -> bool {
        (self.name.as_ref() == Some(&zone.name)
            || self.typed.eq_ignore_ascii_case(zone.id.as_str()))
            && self.is_private.is_none_or(|wanted| wanted == zone.is_private)
    }
}

impl FromStr for ZoneRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (typed, name) = match text.split_once("hostedzone/") {
            Some((_, id)) => (id, None),
            None => (text, Some(text.parse()?)),
        };
        Ok(Self { typed: typed.into(), name, is_private: None, account: None })
    }
}
parsed_from_text!(ZoneRef, "a zone's name or id");

impl fmt::Display for ZoneRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unresolved {
    /// The answer depends on which zones are attached to this VPC, which has not been read.
    NeedsAttachments(VpcId),
    Failed(String),
}

/// The zones of a scope's account, and of the other accounts that the policy names.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    pub zones: Vec<Zone>,
    pub attachments: BTreeMap<VpcId, BTreeSet<ZoneId>>,
    /// Accounts whose zones could not be listed. `None` is the scope's own.
    pub unread: BTreeMap<Option<AccountId>, CloudError>,
}

impl Catalog {
    /// Adds what came of listing the zones of another account.
    pub fn add(&mut self, account: &AccountId, listing: Result<Vec<Zone>, CloudError>) {
        match listing {
            Ok(zones) => self
                .zones
                .extend(zones.into_iter().update(|zone| zone.id.account = Some(account.clone()))),
            Err(error) => drop(self.unread.insert(Some(account.clone()), error)),
        }
    }

    pub fn get(&self, id: &ZoneId) -> Option<&Zone> {
        self.zones.iter().find(|zone| zone.id == *id)
    }

    /// One zone, or several private ones of the same name for a VPC to choose between.
    pub fn candidates(&self, wanted: &ZoneRef) -> Result<Vec<&Zone>, String> {
        let place =
            wanted.account.as_ref().map(|id| format!(" in account {id}")).unwrap_or_default();
        if let Some(error) = self.unread.get(&wanted.account) {
            return Err(format!("cannot look for `{wanted}`{place}: {error}"));
        }
        let found = self.zones.iter().filter(|zone| wanted.names(zone)).collect_vec();
        let private = found.iter().filter(|zone| zone.is_private).count();
        match (private, found.len() - private) {
            (0, 0) => {
                let sort = wanted.is_private.map_or("", |p| if p { "private " } else { "public " });
                Err(format!("there is no {sort}hosted zone `{wanted}`{place}"))
            }
            (_, 0) | (0, 1) => Ok(found),
            (0, _) => Err(ambiguous(wanted, &found, "give the zone's id")),
            _ => Err(ambiguous(wanted, &found, "add `private: true` or `private: false`")),
        }
    }

    /// The zone for something in `vpc`.
    pub fn choose(&self, wanted: &ZoneRef, vpc: Option<&VpcId>) -> Result<&Zone, Unresolved> {
        let found = self.candidates(wanted).map_err(Unresolved::Failed)?;
        let advice = match (found.as_slice(), vpc) {
            ([only], _) => return Ok(only),
            (_, None) => "give the zone's id".into(),
            (_, Some(vpc)) => match self.attached(&found, vpc)?.as_slice() {
                [only] => return Ok(only),
                _ => format!("attach one to {vpc}, or give the zone's id"),
            },
        };
        Err(Unresolved::Failed(ambiguous(wanted, &found, &advice)))
    }

    /// The reverse zone in `forward`'s account that fits `name` best: one that `vpc` sees if the forward zone is private,
    /// then one as private as the forward zone, then the most specific.
    pub fn reverse_zone(
        &self,
        name: &DnsName,
        forward: &Zone,
        vpc: Option<&VpcId>,
    ) -> Result<Option<&Zone>, Unresolved> {
        let found: Vec<&Zone> =
            self.covering(name).filter(|zone| zone.id.account == forward.id.account).collect();
        let attached = match vpc {
            Some(vpc) if found.len() > 1 && forward.is_private => self.attached(&found, vpc)?,
            _ => Vec::new(),
        };
        let best = found.into_iter().max_set_by_key(|zone| {
            (
                attached.contains(zone),
                zone.is_private == forward.is_private,
                zone.name.as_str().len(),
            )
        });
        match best.as_slice() {
            [] | [_] => Ok(best.first().copied()),
            _ => {
                Err(Unresolved::Failed(ambiguous(name, &best, "attach one to the instance's VPC")))
            }
        }
    }

    /// As in ` in the private zone Z1`. Empty unless another zone has the same name.
    pub(crate) fn place_of(&self, zone: &Zone) -> String {
        let sort = if zone.is_private { "private" } else { "public" };
        match self.zones.iter().any(|other| other.name == zone.name && other.id != zone.id) {
            true => format!(" in the {sort} zone {}", zone.id),
            false => String::new(),
        }
    }

    pub fn covering<'a>(&'a self, name: &DnsName) -> impl Iterator<Item = &'a Zone> {
        self.zones.iter().filter(move |zone| name.is_within(&zone.name))
    }

    fn attached<'a>(&self, zones: &[&'a Zone], vpc: &VpcId) -> Result<Vec<&'a Zone>, Unresolved> {
        let attached = self.attachments.get(vpc);
        let attached = attached.ok_or_else(|| Unresolved::NeedsAttachments(vpc.clone()))?;
        Ok(zones
            .iter()
            .copied()
            .filter(|zone| attached.contains(&ZoneId::new(zone.id.as_str())))
            .collect())
    }
}

fn ambiguous(wanted: &impl fmt::Display, zones: &[&Zone], advice: &str) -> String {
    let ids = zones.iter().map(|zone| &zone.id).sorted().join(", ");
    format!("`{wanted}` fits several hosted zones ({ids}); {advice}")
}
