//! An ACL among its neighbours, and the entries that govern each.

use driftless_policy::{Entry, Excepted, Presence};
use driftless_reconcile::{CloudError, Mode, Scope, Source};
use jiff::Timestamp;

use super::{
    entry::AclEntry,
    port::{Acl, Subnet},
};
use crate::subject::Subject;

/// What was read of one VPC.
#[derive(Debug, Clone)]
pub struct Vpc {
    pub scope: Scope,
    pub read_at: Timestamp,
    pub id: Option<String>,
    pub acls: Vec<Acl>,
    /// Read only if an entry names a subnet.
    pub subnets: Option<Result<Vec<Subnet>, CloudError>>,
}

/// An ACL, or the place of a declared one, with the entries that cover it.
pub struct Governed<'a> {
    /// If it does not exist: as it would be when just created.
    pub acl: Acl,
    pub exists: bool,
    /// Without those that are `excepted`.
    pub entries: Vec<&'a Entry<AclEntry>>,
    pub excepted: Excepted<'a, AclEntry>,
}

impl Vpc {
    /// Each ACL, and then each declared one that does not exist.
    pub fn members<'a>(&self, entries: &'a [Entry<AclEntry>]) -> Vec<Governed<'a>> {
        let missing = entries.iter().filter_map(|entry| self.missing(entry));
        let existing = self.acls.iter().map(|acl| Governed::new(entries, self, acl.clone(), true));
        existing.chain(missing.map(|acl| Governed::new(entries, self, acl, false))).collect()
    }

    /// The ACL that `entry` declares here, if there is none of that name.
    pub fn missing(&self, entry: &Entry<AclEntry>) -> Option<Acl> {
        let (Subject::Declared { vpc, .. }, name) = (&entry.body.subject, &entry.source.name)
        else {
            return None;
        };
        if self.id.as_deref() != Some(vpc.as_str()) || self.named(name).next().is_some() {
            return None;
        }
        let mut tags = entry.body.tags.clone();
        tags.insert("Name".into(), name.clone());
        Some(Acl { id: format!("{vpc}/{name}"), vpc: self.id.clone(), tags, ..Acl::default() })
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Acl> {
        self.acls.iter().filter(move |acl| acl.name() == Some(name))
    }

    pub fn acl(&self, id: &str) -> Option<&Acl> {
        self.acls.iter().find(|acl| acl.id == id)
    }

    /// The ACL that a subnet uses, and the id of that association.
    pub fn holder(&self, subnet: &str) -> Option<(&Acl, &String)> {
        self.acls.iter().find_map(|acl| Some((acl, acl.subnets.get(subnet)?)))
    }
}

impl<'a> Governed<'a> {
    pub fn new(all: &'a [Entry<AclEntry>], vpc: &Vpc, acl: Acl, exists: bool) -> Self {
        let seen = acl.seen(&vpc.scope);
        let covers =
            |entry: &&Entry<AclEntry>| entry.body.subject.covers(&entry.source.name, &seen);
        let mut entries: Vec<_> = all.iter().filter(covers).collect();
        // An entry with `match` has a say in a missing ACL only if it is about to be created.
        let creates = |it: &&Entry<AclEntry>| {
            it.body.presence() == Some(Presence::Present) && is_enforced(&it.source)
        };
        if !exists && !entries.iter().any(creates) {
            entries.retain(|entry| entry.body.presence().is_some());
        }
        let excepted = Excepted::take(&mut entries, &seen, vpc.read_at);
        Self { acl, exists, entries, excepted }
    }

    /// As if these were the only entries.
    pub fn by(&self, entries: Vec<&'a Entry<AclEntry>>) -> Self {
        let (acl, exists) = (self.acl.clone(), self.exists);
        Self { acl, exists, entries, excepted: Excepted::default() }
    }

    /// The entry that declares it so. Names are unique, so there is at most one.
    pub fn declared(&self, presence: Presence) -> Option<&'a Source> {
        let entry = self.entries.iter().find(|entry| entry.body.presence() == Some(presence));
        entry.map(|entry| &entry.source)
    }

    pub fn is(&self, other: &Governed<'_>) -> bool {
        self.exists == other.exists
            && if self.exists {
                self.acl.id == other.acl.id
            } else {
                self.acl.name() == other.acl.name()
            }
    }
}

pub fn is_enforced(source: &Source) -> bool {
    source.mode == Mode::Enforce
}
