//! The databases of a plan, as RDS would list them.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use driftless_policy::VpcNames;
use driftless_rds::{
    Class, Database, DatabaseId, DbSnapshot, Listed, RdsPort, Request, usual_log_types,
};
use driftless_reconcile::{CloudError, CloudResult, Fault, Scope};

use crate::estate::Estate;

#[async_trait(?Send)]
impl RdsPort for Estate {
    async fn databases(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Database>> {
        Ok(self.listing(scope, class).await?.into_iter().map(|it| it.database).collect())
    }

    async fn listing(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Listed>> {
        let own = self
            .databases
            .iter()
            .filter(|(own, it)| own == scope && it.database.id.class() == class);
        Ok(own.map(|(_, listed)| listed.clone()).collect())
    }

    async fn database(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Database> {
        let found = self.databases.iter().find(|(own, it)| own == scope && it.database.id == *id);
        let missing =
            || CloudError::new(Fault::NotFound, format!("reading {id}"), "not in the plan");
        found.map(|(_, it)| it.database.clone()).ok_or_else(missing)
    }

    async fn vpc_names(&self, _: &Scope) -> CloudResult<VpcNames> {
        Ok(self.networks.vpc_names.clone())
    }

    async fn subnet_group_vpcs(&self, _: &Scope) -> CloudResult<BTreeMap<String, String>> {
        Ok(BTreeMap::new())
    }

    async fn exportable_log_types(
        &self,
        _: &Scope,
        engine: &str,
        _: &str,
    ) -> CloudResult<BTreeSet<String>> {
        let (always, sometimes) = usual_log_types(engine);
        Ok(always.iter().chain(self.guess.pick(&[][..], sometimes)).map(|&it| it.into()).collect())
    }

    /// A plan makes none that is public.
    async fn snapshots(&self, _: &Scope, _: Class) -> CloudResult<Vec<DbSnapshot>> {
        Ok(Vec::new())
    }

    async fn modify_database(&self, _: &Scope, _: &DatabaseId, _: &Request) -> CloudResult<()> {
        Err(CloudError::read_only())
    }
}
