//! An entry of `dns`: names that follow instances.

use std::net::IpAddr;

use driftless_policy::{Fields, Section, Selecting, Selector, VpcNames, Within, read_as_choice};
use driftless_reconcile::{AccountId, Field, Scope};
use itertools::Itertools;

use super::{Template, Ttl, read_place, template::Context};
use crate::model::{DnsName, Instance, LAST_SLOT, RecordType, Series, Zone, ZoneRef};

const DEFAULT_TTL: u32 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
enum HostType {
    A,
    Aaaa,
    Cname,
}
read_as_choice!(HostType);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Address {
    Private,
    Public,
}
read_as_choice!(Address);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum OnStop {
    Remove,
    Keep,
}
read_as_choice!(OnStop);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum When {
    Running,
    InService,
}
read_as_choice!(When);

#[derive(Debug, Clone)]
pub struct HostEntry {
    pub(crate) selector: Selector,
    pub(super) accounts: Field<Vec<AccountId>>,
    /// Whether `accounts` admits the scope being run.
    pub(crate) applies: bool,
    pub(crate) zone: ZoneRef,
    pub(crate) record: Template,
    types: Vec<HostType>,
    address: Option<Address>,
    pub(crate) ttl: u32,
    pub(crate) ptr: bool,
    pub(crate) shared: bool,
    pub(crate) on_stop: OnStop,
    pub(crate) when: When,
    pub(crate) max_slots: Option<u32>,
}

impl Selecting for HostEntry {
    fn selector(&self) -> Option<&Selector> {
        Some(&self.selector)
    }

    fn resolve_vpcs(&mut self, names: &VpcNames) -> Result<(), String> {
        self.selector.resolve_vpcs(names);
        Ok(())
    }
}

impl Section for HostEntry {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let selector = Selector::read(fields, "i-");
        let accounts = fields
            .field("accounts", "Only instances in these accounts. By default, every scope's.");
        let place = read_place(fields, "The name, relative to the zone, such as \"{tag:Name}\".");
        let types = fields.optional::<Vec<HostType>>(
            "types",
            "Default `[A]`. A CNAME points to the EC2 host name.",
        );
        let address =
            fields.optional("address", "By default `private` in a private zone, else `public`.");
        let ttl = fields.optional::<Ttl>("ttl", "Seconds. Default 60.");
        let ptr =
            fields.optional("ptr", "Also keep a PTR record, in the reverse zone that fits best.");
        let shared = fields.optional("shared", "Let many instances answer to one name.");
        let on_stop = fields.optional("on_stop", "What becomes of a stopped instance's records.");
        let when = fields.optional(
            "when",
            "`in_service` leaves out what Auto Scaling or Spot has taken out of service.",
        );
        let max_slots = fields.optional::<Within<1, { LAST_SLOT as i64 }>>(
            "max_slots",
            "The highest `{slot}`. Further instances wait for one that is freed.",
        );

        let types: Vec<_> = types?.unwrap_or(vec![HostType::A]).into_iter().unique().collect();
        let (ptr, shared) = (ptr?.unwrap_or(false), shared?.unwrap_or(false));
        if types.contains(&HostType::Cname) {
            let is_apex = place.as_ref().is_some_and(|(_, record)| record.is_apex());
            for (applies, key, message) in [
                (types.len() > 1, "types", "a CNAME cannot share its name with another type"),
                (shared, "shared", "a CNAME has one answer, so it cannot be shared"),
                (ptr, "ptr", "a PTR record must point to an address, not to a CNAME"),
                (is_apex, "record", "a CNAME cannot be at the zone's apex"),
            ] {
                if applies {
                    fields.refuse::<()>(key, message, "use `types: [A]`");
                }
            }
        }
        if shared && fields.has("within") {
            fields.forbid(&["shared"], "cannot be set under `within`, as it joins others' names");
        }
        let (zone, record) = place?;
        if record.has_slot() && shared {
            let why = "a slot has one holder, so it cannot be shared";
            fields.refuse::<()>("shared", why, "give the shared name an entry of its own");
        }
        if !record.has_slot() {
            fields.forbid(&["max_slots"], "needs `{slot}` in `record`");
        }
        Some(Self {
            selector: selector?,
            accounts: accounts?,
            applies: true,
            zone,
            record,
            types,
            address: address?,
            ttl: ttl?.map_or(DEFAULT_TTL, Ttl::get),
            ptr,
            shared,
            on_stop: on_stop?.unwrap_or(OnStop::Remove),
            when: when?.unwrap_or(When::Running),
            max_slots: max_slots?.map(Within::get),
        })
    }
}

impl HostEntry {
    pub(crate) fn matches(&self, scope: &Scope, instance: &Instance) -> bool {
        self.applies && self.selector.matches_in(scope, &instance.candidate())
    }

    /// The value of each type that the instance has an address for.
    pub(crate) fn answers(&self, instance: &Instance, zone: &Zone) -> Vec<(RecordType, String)> {
        let (ipv4, host_name) = self.side(instance, zone);
        let answer = |kind: &HostType| match kind {
            HostType::A => Some((RecordType::A, ipv4?.to_string())),
            HostType::Aaaa => Some((RecordType::Aaaa, instance.ipv6?.to_string())),
            HostType::Cname => Some((RecordType::Cname, RecordType::Cname.normalise(host_name?))),
        };
        self.types.iter().filter_map(answer).collect()
    }

    pub(crate) fn names(
        &self,
        instance: &Instance,
        scope: &Scope,
        zone: &Zone,
    ) -> Vec<Result<DnsName, String>> {
        self.record.names(&self.context(instance, scope, zone))
    }

    pub(crate) fn series(
        &self,
        instance: &Instance,
        scope: &Scope,
        zone: &Zone,
    ) -> Vec<Result<Series, String>> {
        self.record.series(&self.context(instance, scope, zone))
    }

    /// Whether its records come and go as a fleet scales, though their instance keeps running.
    pub(crate) fn follows_fleet(&self) -> bool {
        self.when == When::InService || self.record.has_slot()
    }

    fn context<'c>(&self, instance: &'c Instance, scope: &'c Scope, zone: &'c Zone) -> Context<'c> {
        let ip = self.side(instance, zone).0.or(instance.ipv6.map(IpAddr::from));
        Context { instance, scope, zone, ip }
    }

    /// As in `public IPv4 address`.
    pub(crate) fn needed_address(&self, zone: &Zone) -> String {
        let side = if self.is_private().unwrap_or(zone.is_private) { "private" } else { "public" };
        let words = self.types.iter().map(|kind| match kind {
            HostType::A => format!("{side} IPv4 address"),
            HostType::Aaaa => "IPv6 address".into(),
            HostType::Cname => format!("{side} host name"),
        });
        words.format(" or ").to_string()
    }

    /// Whether it uses an instance's private addresses. `None` if that depends on the zone.
    pub(crate) fn is_private(&self) -> Option<bool> {
        self.address.map(|address| address == Address::Private).or(self.zone.is_private)
    }

    /// The private or the public IPv4 address and host name.
    fn side<'i>(&self, instance: &'i Instance, zone: &Zone) -> (Option<IpAddr>, Option<&'i str>) {
        let is_private =
            self.address.map_or(zone.is_private, |address| address == Address::Private);
        let (ip, host_name) = if is_private {
            (instance.private_ip, &instance.private_host_name)
        } else {
            (instance.public_ip, &instance.public_host_name)
        };
        (ip.map(IpAddr::from), host_name.as_deref())
    }
}
