//! The top level of the policy file: the shared settings, and each kind's entries.

use std::path::Path;

use driftless_controls::{Expansion, Expansions};
use driftless_dns::{FixedEntry, HostEntry};
use driftless_network::{AclEntry, GroupEntry};
use driftless_policy::{
    CarveOut, Entries, Entry, Exception, Fields, List, PolicyError, Section, Selecting, Settings,
};
use driftless_rds::RdsEntry;
use driftless_reconcile::{Kind, Mode, Scope, Source, split_control};
use itertools::Itertools;
use jiff::Timestamp;

use crate::{Outline, Sites};

#[derive(Debug, Clone)]
pub struct Policy {
    pub settings: Settings,
    pub dns: driftless_dns::Entries,
    pub network_acls: Vec<Entry<AclEntry>>,
    pub security_groups: Vec<Entry<GroupEntry>>,
    pub rds: Vec<Entry<RdsEntry>>,
    pub sites: Sites,
    /// Those that are judged are also among the entries of their kinds.
    controls: Vec<Expansion>,
    exceptions: Vec<Exception>,
    digest: String,
}

const LISTS: &[List] = &[
    List::new("dns").with_selectors().pruning(),
    List::new("dns_records"),
    List::new("network_acls").with_selectors().with_rules(),
    List::new("security_groups").with_selectors().with_rules(),
    List::new("rds").with_selectors(),
    List::new("controls").with_selectors().with_rules(),
    List::new("bigip"),
    List::new("openstack").with_rules(),
];

impl Section for Policy {
    const ENTRY_LISTS: &[List] = LISTS;

    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        Self::read(fields, Sites::read)
    }
}

struct WithoutSites(Policy);

impl Section for WithoutSites {
    const ENTRY_LISTS: &[List] = LISTS;

    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        Policy::read(fields, |fields, _| Some(Sites::skip(fields))).map(Self)
    }
}

impl Policy {
    fn read(
        fields: &mut Fields<'_>,
        read_sites: impl FnOnce(&mut Fields<'_>, Mode) -> Option<Sites>,
    ) -> Option<Self> {
        let settings = Settings::read_fields(fields);
        fields.optional::<String>("$schema", "For editors that read a JSON policy. Ignored.");
        List::declare_keys(fields);
        let (exceptions, (hosts, fixed, network_acls, security_groups, rds, controls)) =
            Exception::read_around(fields, |fields| {
                (
                    fields.field::<Entries<HostEntry>>("dns", "Names that follow instances."),
                    fields.field::<Entries<FixedEntry>>("dns_records", "Fixed records."),
                    fields.optional("network_acls", "Rules of network ACLs."),
                    fields.optional("security_groups", "Security groups and their rules."),
                    fields.optional("rds", "Settings of RDS instances and clusters."),
                    fields.optional("controls", "Security Hub and CIS controls, by name."),
                )
            });
        let sites = read_sites(fields, settings.as_ref().map(|it| it.mode).unwrap_or_default());

        let settings = settings?;
        let controls = match Expansions::of(complete(controls?, &settings)) {
            Ok(controls) => controls,
            Err(why) => return fields.refuse("controls", why, "give `keep_open_to` fewer ranges"),
        };
        let policy = Self {
            dns: driftless_dns::Entries {
                hosts: hosts?.map(|entries| entries.with_mode(settings.mode)),
                fixed: fixed?.map(|entries| entries.with_mode(settings.mode)),
            },
            network_acls: joined(complete(network_acls?, &settings), controls.network_acls),
            security_groups: joined(
                complete(security_groups?, &settings),
                controls.security_groups,
            ),
            rds: joined(complete(rds?, &settings), controls.rds),
            controls: controls.all,
            sites: sites?,
            settings,
            exceptions,
            digest: fields.digest(),
        };
        refuse_stray_accounts(&policy, fields);
        refuse_names_of_controls(&policy, fields);
        Some(policy)
    }

    pub fn load(file: &Path) -> Result<Self, PolicyError> {
        driftless_policy::load(file)
    }

    /// For a function that runs no site, and so need not link what reads them.
    pub fn load_without_sites(file: &Path) -> Result<Self, PolicyError> {
        driftless_policy::load(file).map(|WithoutSites(policy)| policy)
    }

    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        driftless_policy::parse("policy.yaml", text.as_bytes())
    }

    pub fn schema() -> serde_json::Value {
        driftless_policy::schema::<Self>("Driftless policy")
    }

    /// The same for two files that differ only in comments, layout, quoting or the order of keys.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Each control of each entry of `controls`.
    pub fn controls(&self) -> &[Expansion] {
        &self.controls
    }

    /// The control that the entry `name` is the expansion of.
    pub fn control(&self, name: &str) -> Option<&Expansion> {
        split_control(name).and_then(|_| self.controls.iter().find(|it| it.source.name == name))
    }

    /// What the passing of time has brought: exceptions that have ended, or soon will.
    pub fn warnings(&self, now: Timestamp) -> impl Iterator<Item = String> {
        self.exceptions.iter().filter_map(move |exception| exception.warning(now))
    }

    /// The items of every `exclude` and exception.
    pub(crate) fn carve_outs(&self) -> impl Iterator<Item = (Kind, &CarveOut)> {
        fn of<T: Selecting>(
            kind: Kind,
            all: &[Entry<T>],
        ) -> impl Iterator<Item = (Kind, &CarveOut)> {
            let selectors = all.iter().filter_map(|entry| entry.body.selector());
            selectors.flat_map(|it| it.carve_outs()).map(move |it| (kind, it))
        }
        of(Kind::Dns, self.dns.hosts.managed().map_or(&[], Vec::as_slice))
            .chain(of(Kind::NetworkAcl, &self.network_acls))
            .chain(of(Kind::SecurityGroup, &self.security_groups))
            .chain(of(Kind::Rds, &self.rds))
    }

    /// The scopes of AWS to govern, given the one that we run in.
    pub fn scopes(&self, home: &Scope) -> Vec<Scope> {
        self.settings.scopes.clone().unwrap_or_else(|| vec![home.clone()])
    }

    /// Where `kind` is governed.
    pub fn scopes_of(&self, kind: Kind, home: &Scope) -> Vec<Scope> {
        match kind.is_on_aws() {
            true => self.scopes(home),
            false => self.sites_of(kind).map(|site| site.scope.clone()).collect(),
        }
    }

    fn sites_of(&self, kind: Kind) -> impl Iterator<Item = Outline<'_>> {
        self.sites.outlines().filter(move |site| site.kind == kind)
    }

    pub fn entries(&self, kind: Kind) -> Vec<&Source> {
        fn sources<T>(entries: &[Entry<T>]) -> Vec<&Source> {
            entries.iter().map(|entry| &entry.source).collect()
        }
        match kind {
            Kind::Dns => self.dns.sources().collect(),
            Kind::NetworkAcl => sources(&self.network_acls),
            Kind::SecurityGroup => sources(&self.security_groups),
            Kind::Rds => sources(&self.rds),
            Kind::BigipVirtualAddress | Kind::OpenstackSecurityGroup => {
                self.sites_of(kind).flat_map(|site| site.entries).collect()
            }
        }
    }

    /// Whether there is anything to do for `kind`. `dns: []` has no entry, yet removes records.
    pub fn governs(&self, kind: Kind) -> bool {
        !self.entries(kind).is_empty() || (kind == Kind::Dns && self.dns.is_managed())
    }

    /// Whether `kind` may write. The top-level mode decides about the records of a removed entry.
    pub fn enforces(&self, kind: Kind) -> bool {
        self.entries(kind).iter().any(|entry| entry.mode == Mode::Enforce)
            || (kind == Kind::Dns && self.settings.mode == Mode::Enforce)
    }
}

/// A mistyped id in `accounts` would remove every record of its entry.
fn refuse_stray_accounts(policy: &Policy, fields: &mut Fields<'_>) {
    let Some(scopes) = &policy.settings.scopes else { return };
    for (Source { name, .. }, account) in policy.dns.listed_accounts() {
        if scopes.iter().all(|scope| scope.account() != account.as_str()) {
            let message =
                format!("entry `{name}` lists the account {account}, which is not in `scopes`");
            fields.refuse::<()>("dns", message, "correct the id, or add the account to `scopes`");
        }
    }
}

fn refuse_names_of_controls(policy: &Policy, fields: &mut Fields<'_>) {
    for kind in policy.controls.iter().map(|it| it.control.kind).unique() {
        for name in policy.entries(kind).into_iter().map(|it| &it.name).duplicates() {
            let message = format!("`{name}` is the name of a control, and of another entry");
            fields.refuse::<()>("controls", message, "rename the other entry");
        }
    }
}

fn joined<T>(mut own: Vec<T>, of_controls: Vec<T>) -> Vec<T> {
    own.extend(of_controls);
    own
}

fn complete<T>(entries: Option<Entries<T>>, settings: &Settings) -> Vec<Entry<T>> {
    entries.map(|entries| entries.with_mode(settings.mode)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policy_reads_the_key_that_the_catalogue_gives_each_kind() {
        let keys = &Policy::schema()["properties"];
        for (kind, profile) in driftless_catalogue::kinds() {
            assert!(keys.get(profile.policy_key).is_some(), "{kind}");
            assert!(LISTS.iter().any(|list| list.key() == profile.policy_key), "{kind}");
        }
    }
}
