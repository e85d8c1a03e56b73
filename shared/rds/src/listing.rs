//! Every instance and cluster of a scope.

use std::collections::{BTreeMap, BTreeSet};

use driftless_reconcile::{CloudResult, Run};

use crate::{Class, Listed, RdsPort};

/// By id. A cluster's members are replicas if the cluster is.
pub(crate) async fn read(port: &dyn RdsPort, run: &Run<'_>) -> CloudResult<Vec<Listed>> {
    let mut all = Vec::new();
    for class in [Class::Cluster, Class::Instance] {
        all.extend(run.retry.call(|| port.listing(run.scope, class)).await?);
    }
    all.sort_by(|one, other| one.database.id.cmp(&other.database.id));
    let replicas = all.iter().filter(|it| it.is_replica).map(|it| it.database.id.clone());
    let replicas: BTreeSet<_> = replicas.collect();
    all.iter_mut().for_each(|it| it.is_replica = replicas.contains(it.database.head()));
    locate(port, run, &mut all).await?;
    Ok(all)
}

/// Gives each cluster its VPC, without which `exclude: {vpc: …}` would not protect it.
async fn locate(port: &dyn RdsPort, run: &Run<'_>, all: &mut [Listed]) -> CloudResult<()> {
    let known = |Listed { database: it, .. }: &Listed| it.subnet_group.clone().zip(it.vpc.clone());
    let mut vpcs: BTreeMap<_, _> = all.iter().filter_map(known).collect();
    let mut groups = all.iter().filter_map(|each| each.database.subnet_group.as_ref());
    if groups.any(|group| !vpcs.contains_key(group)) {
        vpcs.extend(run.retry.call(|| port.subnet_group_vpcs(run.scope)).await?);
    }
    for Listed { database, .. } in all.iter_mut().filter(|each| each.database.vpc.is_none()) {
        database.vpc = database.subnet_group.as_ref().and_then(|name| vpcs.get(name)).cloned();
    }
    Ok(())
}
