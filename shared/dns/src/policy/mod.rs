//! The entries of `dns` and `dns_records`.

mod fixed;
mod hosts;
mod presumed;
mod template;
mod values;

use std::collections::BTreeSet;

use driftless_policy::{Entry, Fields, VpcNames, Within};
use driftless_reconcile::{AccountId, Field, Scope, Source};
pub use fixed::FixedEntry;
pub use hosts::{HostEntry, OnStop, When};
#[cfg(test)]
pub use template::Context;
pub use template::Template;

use crate::model::ZoneRef;

type Ttl = Within<0, 2_147_483_647>;

/// A list that is omitted leaves its records alone. One that is empty removes them.
#[derive(Debug, Clone)]
pub struct Entries {
    pub hosts: Field<Vec<Entry<HostEntry>>>,
    pub fixed: Field<Vec<Entry<FixedEntry>>>,
}

impl Entries {
    pub fn is_managed(&self) -> bool {
        self.hosts.is_managed() || self.fixed.is_managed()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let hosts = self.hosts().iter().map(|entry| &entry.source);
        hosts.chain(self.fixed().iter().map(|entry| &entry.source))
    }

    /// Each id in an entry's `accounts`.
    pub fn listed_accounts(&self) -> impl Iterator<Item = (&Source, &AccountId)> {
        self.hosts().iter().flat_map(|Entry { source, body }| {
            let accounts = body.accounts.managed().into_iter().flatten();
            accounts.chain(body.selector.accounts()).map(move |account| (source, account))
        })
    }

    /// Whether an entry has `when: in_service`.
    pub fn follow_service(&self) -> bool {
        self.hosts().iter().any(|entry| entry.body.when == When::InService)
    }

    pub(crate) fn names_a_vpc(&self) -> bool {
        self.hosts().iter().any(|entry| entry.body.selector.names_a_vpc())
    }

    pub(crate) fn resolve_vpcs(&mut self, names: &VpcNames) {
        if let Field::Exactly(hosts) = &mut self.hosts {
            hosts.iter_mut().for_each(|entry| entry.body.selector.resolve_vpcs(names));
        }
    }

    /// Turns the entries into what one scope sees: which apply, and whose zones are elsewhere.
    pub fn localise(&mut self, scope: &Scope) {
        let is_own = |account: &AccountId| account.as_str() == scope.account();
        let localise = |zone: &mut ZoneRef| drop(zone.account.take_if(|named| is_own(named)));
        if let Field::Exactly(hosts) = &mut self.hosts {
            for Entry { body, .. } in hosts {
                localise(&mut body.zone);
                body.applies = body.accounts.managed().is_none_or(|all| all.iter().any(is_own));
            }
        }
        if let Field::Exactly(fixed) = &mut self.fixed {
            fixed.iter_mut().for_each(|entry| localise(&mut entry.body.zone));
        }
    }

    /// The other accounts that hold zones. One whose entry no longer applies here still counts,
    /// since records may be left in it.
    pub fn zone_accounts(&self, with_fixed: bool) -> BTreeSet<&AccountId> {
        let hosts = self.hosts().iter().map(|entry| &entry.body.zone);
        let fixed = self.fixed().iter().filter(|_| with_fixed).map(|entry| &entry.body.zone);
        hosts.chain(fixed).filter_map(|zone| zone.account.as_ref()).collect()
    }

    pub(crate) fn hosts(&self) -> &[Entry<HostEntry>] {
        self.hosts.managed().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn fixed(&self) -> &[Entry<FixedEntry>] {
        self.fixed.managed().map_or(&[], Vec::as_slice)
    }
}

/// Reads `zone`, `zone_account`, `private` and `record`.
fn read_place(fields: &mut Fields<'_>, about_record: &'static str) -> Option<(ZoneRef, Template)> {
    let zone = fields.required::<ZoneRef>("zone", "The hosted zone's name or id.");
    let is_private =
        fields.optional("private", "Chooses between a private and a public zone of one name.");
    let account =
        fields.optional("zone_account", "The account that holds the zone, if it is another.");
    let record = fields.required::<Template>("record", about_record);

    let (mut zone, record) = (zone?, record?);
    (zone.is_private, zone.account) = (is_private?, account?);
    match zone.known_name().map(|name| record.check(name)) {
        Some(Err(why)) => fields.refuse("record", why, "write a name relative to the zone, or `@`"),
        _ => Some((zone, record)),
    }
}
