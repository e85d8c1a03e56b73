//! Instances, and hosted zones.

use std::collections::BTreeMap;

use async_trait::async_trait;
use driftless_dns::{
    Cursor, DnsPort, Page,
    model::{Batch, Instance, InstanceId, RecordSet, Zone, ZoneId},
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
}

impl Instances {
    pub async fn read(port: &dyn DnsPort, run: &Run<'_>) -> Self {
        let all = run.retry.call(|| port.instances(run.scope, None)).await;
        let mut zones_by_vpc = BTreeMap::new();
        for vpc in all.iter().flatten().filter_map(|instance| instance.vpc.as_ref()).unique() {
            let zones = run.retry.call(|| port.zones_attached_to(run.scope, vpc)).await;
            zones_by_vpc.insert(vpc.to_string(), zones.into());
        }
        Self { all: all.into(), zones_by_vpc }
    }

    pub fn errors(&self) -> impl Iterator<Item = &CloudError> {
        self.all.error().into_iter().chain(errors_of(&self.zones_by_vpc))
    }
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
