//! The zones and instances of a plan, as Route 53 and EC2 would list them.

use async_trait::async_trait;
use driftless_dns::{
    Cursor, DnsPort, Page,
    model::{Batch, Instance, InstanceId, Zone, ZoneId},
};
use driftless_policy::{VpcId, VpcNames};
use driftless_reconcile::{CloudError, CloudResult, Scope};

use crate::estate::Estate;

#[async_trait(?Send)]
impl DnsPort for Estate {
    fn is_rate_limited(&self) -> bool {
        false
    }

    async fn instances(
        &self,
        scope: &Scope,
        ids: Option<&[InstanceId]>,
    ) -> CloudResult<Vec<Instance>> {
        let own = self.instances.iter().filter(|(own, _)| own == scope).map(|(_, it)| it);
        Ok(own.filter(|it| ids.is_none_or(|ids| ids.contains(&it.id))).cloned().collect())
    }

    async fn vpc_names(&self, _: &Scope) -> CloudResult<VpcNames> {
        Ok(self.networks.vpc_names.clone())
    }

    /// A zone has no ARN with an account, so each account is shown all of them.
    async fn zones(&self, _: &Scope) -> CloudResult<Vec<Zone>> {
        Ok(self.zones.values().map(|(zone, _)| zone.clone()).collect())
    }

    async fn zones_attached_to(&self, _: &Scope, _: &VpcId) -> CloudResult<Vec<ZoneId>> {
        Ok(self
            .zones
            .values()
            .filter(|(it, _)| it.is_private)
            .map(|(it, _)| it.id.clone())
            .collect())
    }

    async fn records(
        &self,
        _: &Scope,
        zone: &ZoneId,
        start: Option<&Cursor>,
        limit: u16,
    ) -> CloudResult<Page> {
        let sets = self.zones.get(&ZoneId::new(zone.as_str())).map_or(&[][..], |(_, sets)| sets);
        Ok(Page::of(sets, start, limit))
    }

    async fn change(&self, _: &Scope, _: &ZoneId, _: &Batch) -> CloudResult<()> {
        Err(CloudError::read_only())
    }
}
