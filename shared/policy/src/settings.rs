//! The top-level keys that are not lists of entries.

use std::{str::FromStr, time::Duration};

use driftless_reconcile::{AccountId, Mode, Region, Scope};
use itertools::Itertools;

use crate::{Fields, OneOrMany, Section, Within, parsed_from_text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    pub owner: Owner,
    pub mode: Mode,
    /// `None` means the account and region that we run in.
    pub scopes: Option<Vec<Scope>>,
    pub limits: Limits,
}

impl Section for Settings {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let version = fields.required::<Version>("version", "The policy format: `1`.");
        let owner =
            fields.required("owner", "Marks this installation's DNS records, as in `acme-prod`.");
        fields.problems.context.owner.clone_from(&owner);
        let mode =
            fields.optional("mode", "`report` (the default) never writes; `enforce` repairs.");
        let scopes = fields.optional::<Vec<Regions>>(
            "scopes",
            "The accounts and regions to govern. By default, the ones that Driftless runs in.",
        );
        let limits = fields.optional("limits", "Bounds on what Driftless will do.");
        version?;
        Some(Self {
            owner: owner?,
            mode: mode?.unwrap_or_default(),
            scopes: scopes?
                .map(|all| all.into_iter().flat_map(|regions| regions.0).unique().collect()),
            limits: limits?.unwrap_or_default(),
        })
    }
}

struct Version;

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "1" | "1.0" => Ok(Self),
            _ => Err(format!(
                "policy version `{text}` is unknown: this release reads only version 1"
            )),
        }
    }
}
parsed_from_text!(Version, "`1`", ["integer", "string"]);

/// Names one installation. It is a label of every DNS claim, so changing it disowns the records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner(String);

impl Owner {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Owner {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if (1..=63).contains(&text.len()) && text.bytes().all(is_allowed) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(format!(
                "`{text}` cannot be part of a DNS name: use up to 63 letters, digits and `-`"
            ))
        }
    }
}
parsed_from_text!(Owner, "a name");

/// One item of `scopes`.
struct Regions(Vec<Scope>);

impl Section for Regions {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let account = fields.required::<AccountId>("account", "The 12-digit account id.");
        let regions = fields.required::<OneOrMany<Region>>("regions", "Its regions to govern.");
        let account = account?;
        let in_account = |region| Scope::Aws { account: account.clone(), region };
        Some(Self(regions?.0.into_iter().map(in_account).collect()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Limits {
    pub max_removals: usize,
    pub max_repairs: usize,
    pub window: Duration,
    pub max_snooze: Duration,
    pub absent_grace: Duration,
    pub acl_quota: usize,
    pub group_quota: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_removals: 25,
            max_repairs: 3,
            window: Duration::from_hours(1),
            max_snooze: Duration::from_hours(7 * 24),
            absent_grace: Duration::from_mins(15),
            acl_quota: 20,
            group_quota: 60,
        }
    }
}

impl Section for Limits {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let max_removals = fields.optional::<Within<0, 1_000_000>>(
            "max_removals",
            "Removals per scope and kind, per window. Default 25.",
        );
        let max_repairs = fields.optional::<Within<1, 1000>>(
            "max_repairs",
            "Repairs of one resource, per window, before Driftless stands down. Default 3.",
        );
        let window = fields.optional::<Duration>(
            "window",
            "The period that those two are counted over. Default 1h.",
        );
        let max_snooze = fields.optional(
            "max_snooze",
            "How far ahead a snooze tag may reach. `0s` turns the tags off. Default 7d.",
        );
        let absent_grace = fields.optional(
            "absent_grace",
            "A claim's age before an instance that EC2 no longer lists counts as gone. Default 15m.",
        );
        let acl_quota = fields.optional::<Within<1, 1000>>(
            "acl_quota",
            "The account's quota of network ACL entries per direction and family. Default 20.",
        );
        let group_quota = fields.optional::<Within<1, 1000>>(
            "group_quota",
            "The account's quota of security group rules per direction and family. Default 60.",
        );
        let default = Self::default();
        let window = window?.unwrap_or(default.window);
        if !(Duration::from_secs(1)..=Duration::from_hours(30 * 24)).contains(&window) {
            return fields.refuse(
                "window",
                "the window must be from 1s to 30d",
                "write, for example, `1h`",
            );
        }
        Some(Self {
            max_removals: max_removals?.map_or(default.max_removals, Within::get),
            max_repairs: max_repairs?.map_or(default.max_repairs, Within::get),
            window,
            max_snooze: max_snooze?.unwrap_or(default.max_snooze),
            absent_grace: absent_grace?.unwrap_or(default.absent_grace),
            acl_quota: acl_quota?.map_or(default.acl_quota, Within::get),
            group_quota: group_quota?.map_or(default.group_quota, Within::get),
        })
    }
}
