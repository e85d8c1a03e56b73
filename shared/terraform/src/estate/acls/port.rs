//! The ACLs of a plan, as EC2 would list them.

use async_trait::async_trait;
use driftless_network::{Acl, AclPort, Direction, RawEntry, Subnet};
use driftless_reconcile::{CloudError, CloudResult, Scope, Tags};

use crate::estate::Estate;

impl Estate {
    fn acls_where(&self, scope: &Scope, is_wanted: impl Fn(&Acl) -> bool) -> CloudResult<Vec<Acl>> {
        let own = self.acls.iter().filter(|(own, acl)| own == scope && is_wanted(acl));
        Ok(own.map(|(_, acl)| acl.clone()).collect())
    }
}

#[async_trait(?Send)]
impl AclPort for Estate {
    async fn all_acls(&self, scope: &Scope) -> CloudResult<Vec<Acl>> {
        self.acls_where(scope, |_| true)
    }

    async fn acls_by_id(&self, scope: &Scope, ids: &[&str]) -> CloudResult<Vec<Acl>> {
        self.acls_where(scope, |acl| ids.contains(&acl.id.as_str()))
    }

    async fn acls_in_vpc(&self, scope: &Scope, vpc: &str) -> CloudResult<Vec<Acl>> {
        self.acls_where(scope, |acl| acl.vpc.as_deref() == Some(vpc))
    }

    async fn subnets_in_vpc(&self, _: &Scope, vpc: &str) -> CloudResult<Vec<Subnet>> {
        let own = self.networks.subnets.values().filter(|(_, own)| own.as_deref() == Some(vpc));
        Ok(own.map(|(subnet, _)| subnet.clone()).collect())
    }

    async fn create_acl(&self, _: &Scope, _: &str, _: &Tags, _: &str) -> CloudResult<String> {
        Err(CloudError::read_only())
    }

    async fn delete_acl(&self, _: &Scope, _: &str) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn tag_acl(&self, _: &Scope, _: &str, _: &Tags) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn associate(&self, _: &Scope, _: &str, _: &str) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn create_entry(&self, _: &Scope, _: &str, _: &RawEntry) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn replace_entry(&self, _: &Scope, _: &str, _: &RawEntry) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn delete_entry(&self, _: &Scope, _: &str, _: Direction, _: u16) -> CloudResult<()> {
        Err(CloudError::read_only())
    }
}
