//! What we need of EC2.

use std::collections::BTreeMap;

use async_trait::async_trait;
use driftless_policy::{Candidate, Seen, Sort};
use driftless_reconcile::{CloudResult, Scope, Tags};
use serde::{Deserialize, Serialize};

use super::{raw::RawEntry, rule::Direction};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acl {
    pub id: String,
    pub vpc: Option<String>,
    pub tags: Tags,
    /// Both directions, built-in denies included, in any order.
    pub entries: Vec<RawEntry>,
    pub is_default: bool,
    /// The id of each of its subnets, and of the association that puts it here.
    pub subnets: BTreeMap<String, String>,
}

impl Acl {
    pub(super) fn name(&self) -> Option<&str> {
        self.tags.get("Name").map(String::as_str)
    }

    pub fn candidate(&self) -> Candidate<'_> {
        let (name, vpc) = (self.name(), self.vpc.as_deref());
        Candidate { id: self.id.as_str().into(), name, vpc, tags: &self.tags, engine: None }
    }

    pub fn seen<'a>(&'a self, scope: &'a Scope) -> Seen<'a> {
        let sort = if self.is_default { Sort::DefaultAcl } else { Sort::Acl };
        Seen::new(scope, self.candidate()).of_sort(sort)
    }

    pub(super) fn belongs_to_firewall_manager(&self) -> bool {
        self.tags.get("FMManaged").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subnet {
    pub id: String,
    pub name: Option<String>,
}

/// Reads give only what the scope's account owns, though EC2 also lists the ACLs of a shared VPC.
#[async_trait(?Send)]
pub trait AclPort {
    /// Every page, or an error.
    async fn all_acls(&self, scope: &Scope) -> CloudResult<Vec<Acl>>;

    /// Those of `ids` that exist.
    async fn acls_by_id(&self, scope: &Scope, ids: &[&str]) -> CloudResult<Vec<Acl>>;

    /// Every page, or an error.
    async fn acls_in_vpc(&self, scope: &Scope, vpc: &str) -> CloudResult<Vec<Acl>>;

    /// Every page, or an error.
    async fn subnets_in_vpc(&self, scope: &Scope, vpc: &str) -> CloudResult<Vec<Subnet>>;

    /// Returns the id. A `token` that was used before returns the same id, and creates nothing.
    async fn create_acl(
        &self,
        scope: &Scope,
        vpc: &str,
        tags: &Tags,
        token: &str,
    ) -> CloudResult<String>;

    /// Fails with `Raced` while it has a subnet.
    async fn delete_acl(&self, scope: &Scope, acl: &str) -> CloudResult<()>;

    async fn tag_acl(&self, scope: &Scope, acl: &str, tags: &Tags) -> CloudResult<()>;

    /// Moves a subnet to `acl`. Fails with `Raced` if `association` is no longer the subnet's.
    async fn associate(&self, scope: &Scope, association: &str, acl: &str) -> CloudResult<()>;

    /// Fails with `Raced` if the number is taken.
    async fn create_entry(&self, scope: &Scope, acl: &str, entry: &RawEntry) -> CloudResult<()>;

    /// Fails with `NotFound` if the number is free.
    async fn replace_entry(&self, scope: &Scope, acl: &str, entry: &RawEntry) -> CloudResult<()>;

    /// Fails with `NotFound` if the number is free.
    async fn delete_entry(
        &self,
        scope: &Scope,
        acl: &str,
        direction: Direction,
        number: u16,
    ) -> CloudResult<()>;
}
