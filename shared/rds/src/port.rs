//! What this crate needs from RDS.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use driftless_policy::VpcNames;
use driftless_reconcile::{CloudError, CloudResult, Scope};

use crate::{
    Class, Database, DatabaseId, DbSnapshot, Listed, Parameter, ParameterGroup, ParameterUpdate,
    Request, SnapshotId, Which,
};

/// A listing gives every page, or an error.
#[async_trait(?Send)]
pub trait RdsPort {
    /// Every instance or every cluster, of any engine.
    async fn databases(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Database>>;

    /// Like [`Self::databases`]. By default none is a replica.
    async fn listing(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Listed>> {
        let databases = self.databases(scope, class).await?;
        Ok(databases.into_iter().map(|database| Listed::new(database, false)).collect())
    }

    /// The maintenance actions that wait for a database, such as `db-upgrade`.
    async fn pending_maintenance(&self, _: &Scope, _: &DatabaseId) -> CloudResult<Vec<String>> {
        Ok(Vec::new())
    }

    /// Fails with `NotFound` if it is not there.
    async fn database(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Database>;

    /// Like [`Self::database`], with its facts. By default they are unknown.
    async fn listed(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Listed> {
        Ok(Listed::new(self.database(scope, id).await?, false))
    }

    /// It may give more than was asked for.
    async fn parameters(
        &self,
        _: &Scope,
        _: &ParameterGroup,
        _: Which<'_>,
    ) -> CloudResult<Vec<Parameter>> {
        Err(CloudError::unsupported("DescribeDBParameters"))
    }

    /// One call, of up to 20 updates. Either all have a value, or all are resets.
    async fn modify_parameters(
        &self,
        _: &Scope,
        _: &ParameterGroup,
        _: &[&ParameterUpdate],
    ) -> CloudResult<()> {
        Err(CloudError::unsupported("ModifyDBParameterGroup"))
    }

    /// The account's own manual snapshots, of instances or of clusters.
    async fn snapshots(&self, _: &Scope, _: Class) -> CloudResult<Vec<DbSnapshot>> {
        Err(CloudError::unsupported("DescribeDBSnapshots"))
    }

    /// Whether every account can restore it. Fails with `NotFound` if it is not there.
    async fn is_public(&self, _: &Scope, _: &SnapshotId) -> CloudResult<bool> {
        Err(CloudError::unsupported("DescribeDBSnapshotAttributes"))
    }

    /// Accounts that it is shared with by name keep it.
    async fn set_public(&self, _: &Scope, _: &SnapshotId, _is_public: bool) -> CloudResult<()> {
        Err(CloudError::unsupported("ModifyDBSnapshotAttribute"))
    }

    /// Needed only by a policy that names a VPC.
    async fn vpc_names(&self, _: &Scope) -> CloudResult<VpcNames> {
        Err(CloudError::unsupported("DescribeVpcs"))
    }

    /// Each DB subnet group's VPC, by the group's name.
    async fn subnet_group_vpcs(&self, scope: &Scope) -> CloudResult<BTreeMap<String, String>>;

    /// The log types that a version of an engine exports. Empty if RDS does not list the version.
    async fn exportable_log_types(
        &self,
        scope: &Scope,
        engine: &str,
        version: &str,
    ) -> CloudResult<BTreeSet<String>>;

    async fn modify_database(
        &self,
        scope: &Scope,
        id: &DatabaseId,
        request: &Request,
    ) -> CloudResult<()>;
}
