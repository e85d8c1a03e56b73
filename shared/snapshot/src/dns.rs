//! Instances, and hosted zones.

use std::collections::BTreeMap;

use async_trait::async_trait;
use driftless_dns::{
    Cursor, DnsPort, MEMBERS_AT_ONCE, Page,
    model::{Batch, Instance, InstanceId, Membership, RecordSet, Zone, ZoneId},
};
use driftless_policy::{VpcId, VpcNames};
use driftless_reconcile::{CloudError, CloudResult, Reading, Run, Scope};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    Snapshot,
    snapshot::{errors_of, read_each},
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instances {
    all: Reading<Vec<Instance>>,
    zones_by_vpc: BTreeMap<String, Reading<Vec<ZoneId>>>,
    /// Left out if no instance has the tag of an Auto Scaling group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    members: Option<Reading<Members>>,
}

type Members = BTreeMap<InstanceId, Membership>;

impl Instances {
    pub async fn read(port: &dyn DnsPort, run: &Run<'_>) -> Self {
        let all = run.retry.call(|| port.instances(run.scope, None)).await;
        let mut zones_by_vpc = BTreeMap::new();
        for vpc in all.iter().flatten().filter_map(|instance| instance.vpc.as_ref()).unique() {
            let zones = run.retry.call(|| port.zones_attached_to(run.scope, vpc)).await;
            zones_by_vpc.insert(vpc.to_string(), zones.into());
        }
        let tagged = all.iter().flatten().filter(|it| it.is_member()).map(|it| it.id.clone());
        let members = match tagged.collect_vec().as_slice() {
            [] => None,
            ids => Some(read_members(port, run, ids).await.into()),
        };
        Self { all: all.into(), zones_by_vpc, members }
    }

    pub fn errors(&self) -> impl Iterator<Item = &CloudError> {
        let of_members = self.members.as_ref().and_then(Reading::error);
        self.all.error().into_iter().chain(errors_of(&self.zones_by_vpc)).chain(of_members)
    }
}

async fn read_members(
    port: &dyn DnsPort,
    run: &Run<'_>,
    ids: &[InstanceId],
) -> CloudResult<Members> {
    let mut all = Members::new();
    for part in ids.chunks(MEMBERS_AT_ONCE) {
        all.extend(run.retry.call(|| port.members(run.scope, part)).await?);
    }
    Ok(all)
}

/// Those of one account.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zones {
    all: Reading<Vec<Zone>>,
    records: BTreeMap<String, Reading<Vec<RecordSet>>>,
    vpcs: BTreeMap<String, Reading<Option<Vec<String>>>>,
}

impl Zones {
    pub async fn read(port: &dyn DnsPort, run: &Run<'_>) -> Self {
        let all = run.retry.call(|| port.zones(run.scope)).await;
        let listed = || all.iter().flatten();
        let read = driftless_dns::whole_zones(port, run, listed().map(|zone| &zone.id)).await;
        let records = listed().zip(read).map(|(zone, it)| (zone.id.to_string(), it.into()));
        let private = listed().filter(|zone| zone.is_private).map(|zone| zone.id.to_string());
        let vpcs =
            read_each(private, run, async |id| port.vpcs_of(run.scope, &ZoneId::new(id)).await);
        let mut zones = Self { records: records.collect(), vpcs: vpcs.await, all: all.into() };
        zones.sort();
        zones
    }

    pub fn sort(&mut self) {
        for records in self.records.values_mut() {
            if let Reading::Read(sets) = records {
                Page::sort(sets);
            }
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &CloudError> {
        self.all.error().into_iter().chain(errors_of(&self.records)).chain(errors_of(&self.vpcs))
    }
}

#[async_trait(?Send)]
impl DnsPort for Snapshot {
    fn is_rate_limited(&self) -> bool {
        false
    }

    async fn instances(
        &self,
        scope: &Scope,
        ids: Option<&[InstanceId]>,
    ) -> CloudResult<Vec<Instance>> {
        let ids = ids.map(std::collections::HashSet::<_>::from_iter);
        let all = self.region(scope)?.instances.all.get()?.iter();
        Ok(all.filter(|it| ids.as_ref().is_none_or(|ids| ids.contains(&it.id))).cloned().collect())
    }

    async fn members(&self, scope: &Scope, ids: &[InstanceId]) -> CloudResult<Members> {
        let Some(all) = &self.region(scope)?.instances.members else { return Ok(Members::new()) };
        let all = all.get()?;
        Ok(ids.iter().filter_map(|id| Some((id.clone(), *all.get(id)?))).collect())
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<VpcNames> {
        self.names_of_vpcs(scope)
    }

    async fn zones(&self, scope: &Scope) -> CloudResult<Vec<Zone>> {
        self.zones_of(scope)?.all.get().cloned()
    }

    async fn zones_attached_to(&self, scope: &Scope, vpc: &VpcId) -> CloudResult<Vec<ZoneId>> {
        Reading::of(self.region(scope)?.instances.zones_by_vpc.get(vpc.as_str()), vpc).cloned()
    }

    async fn vpcs_of(&self, scope: &Scope, zone: &ZoneId) -> CloudResult<Option<Vec<String>>> {
        Reading::of(self.zones_of(scope)?.vpcs.get(zone.as_str()), zone).cloned()
    }

    async fn records(
        &self,
        scope: &Scope,
        zone: &ZoneId,
        start: Option<&Cursor>,
        limit: u16,
    ) -> CloudResult<Page> {
        let all = Reading::of(self.zones_of(scope)?.records.get(zone.as_str()), zone)?;
        Ok(Page::of(all, start, limit))
    }

    async fn change(&self, _: &Scope, _: &ZoneId, _: &Batch) -> CloudResult<()> {
        Err(CloudError::read_only())
    }
}
