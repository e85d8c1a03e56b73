//! The port's calls, paced, retried and paged.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use driftless_policy::VpcId;
use driftless_reconcile::{AccountId, CloudResult, Fault, Paging, Record, Run, Scope};

use super::pace::{Bucket, Pace};
use crate::{
    Cursor, DnsPort, MEMBERS_AT_ONCE, Page,
    model::{Batch, DnsName, Instance, InstanceId, Membership, RecordSet, Zone, ZoneId},
};

/// The most record sets that Route 53 puts in a page.
pub const FULL_PAGE: u16 = 300;
/// More than any name has, unless it is shared.
pub const SHORT_PAGE: u16 = 10;

#[derive(Clone, Copy)]
pub struct Route53<'a> {
    pub port: &'a dyn DnsPort,
    pub run: &'a Run<'a>,
    pub pace: &'a Pace,
}

impl Route53<'_> {
    pub async fn instances(&self, ids: Option<&[InstanceId]>) -> CloudResult<Vec<Instance>> {
        if ids.is_some_and(<[_]>::is_empty) {
            return Ok(Vec::new());
        }
        self.run.retry.call(|| self.port.instances(self.run.scope, ids)).await
    }

    /// What Auto Scaling says of each. After one failure it is not asked about the rest.
    pub async fn members(
        &self,
        ids: Vec<InstanceId>,
    ) -> Vec<(InstanceId, CloudResult<Option<Membership>>)> {
        let (mut all, mut listed) = (Vec::new(), Ok(BTreeMap::new()));
        for part in ids.chunks(MEMBERS_AT_ONCE) {
            if listed.is_ok() {
                listed = self.run.retry.call(|| self.port.members(self.run.scope, part)).await;
            }
            let answer = |id| listed.as_ref().map(|it| it.get(id).copied()).map_err(Clone::clone);
            all.extend(part.iter().map(|id| (id.clone(), answer(id))));
        }
        all
    }

    /// Of another account, or of the scope's own.
    pub async fn zones(&self, account: Option<&AccountId>) -> CloudResult<Vec<Zone>> {
        let scope = self.scope_in(account);
        self.request(&scope, || self.port.zones(&scope)).await
    }

    pub async fn zones_attached_to(&self, vpc: &VpcId) -> CloudResult<BTreeSet<ZoneId>> {
        let scope = self.run.scope;
        let zones = self.request(scope, || self.port.zones_attached_to(scope, vpc)).await?;
        Ok(zones.into_iter().collect())
    }

    pub async fn vpcs_of(&self, zone: &ZoneId) -> CloudResult<Option<Vec<String>>> {
        let scope = self.scope_in(zone.account.as_ref());
        self.request(&scope, || self.port.vpcs_of(&scope, zone)).await
    }

    pub async fn whole_zone(&self, zone: &ZoneId) -> CloudResult<Vec<RecordSet>> {
        self.list(zone, None, FULL_PAGE, |_| true).await
    }

    /// The sets at `name`. They are adjacent in a listing, whatever its order.
    pub async fn seek(
        &self,
        zone: &ZoneId,
        name: &DnsName,
        first_page: u16,
    ) -> CloudResult<Vec<RecordSet>> {
        self.list(zone, Some(Cursor::at(name.clone())), first_page, |listed| listed == name).await
    }

    pub async fn all_beneath(&self, zone: &ZoneId, name: &DnsName) -> CloudResult<Vec<RecordSet>> {
        self.list(zone, Some(Cursor::at(name.clone())), FULL_PAGE, |listed| listed.is_within(name))
            .await
    }

    pub async fn has_anything_beneath(&self, zone: &ZoneId, name: &DnsName) -> CloudResult<bool> {
        let page = self.page(zone, Some(&Cursor::at(name.clone())), 1).await?;
        Ok(page.sets.iter().any(|set| set.name.is_within(name)))
    }

    /// Waits until the rate of changes has room for `batch`, which can take many seconds.
    pub async fn await_turn(&self, zone: &ZoneId, batch: &Batch) -> CloudResult<()> {
        let rates = self.pace.of(self.scope_in(zone.account.as_ref()).account());
        self.wait_for(&rates.changes, batch.sets().count()).await
    }

    /// Call [`Self::await_turn`] first. No write goes ahead of its record.
    pub async fn change(&self, zone: &ZoneId, batch: &Batch, _: &Record) -> CloudResult<()> {
        let scope = self.scope_in(zone.account.as_ref());
        let send = || self.port.change(&scope, zone, batch);
        // Other processes use up the rate of changes too. It refills steadily, so a large batch is
        // tried at a steady pace first, where growing waits would leave the rate unused.
        for delay in self.pace.of(scope.account()).changes.polls(batch.sets().count()) {
            match self.request(&scope, || async { Ok(send().await) }).await? {
                Err(error) if error.fault == Fault::Throttled => {
                    self.run.retry.pause(delay).await?
                }
                answer => return answer,
            }
        }
        self.request(&scope, send).await
    }

    async fn list(
        &self,
        zone: &ZoneId,
        mut start: Option<Cursor>,
        mut limit: u16,
        is_wanted: impl Fn(&DnsName) -> bool,
    ) -> CloudResult<Vec<RecordSet>> {
        let mut paging = Paging::default();
        let mut sets = Vec::new();
        loop {
            let page = self.page(zone, start.as_ref(), limit).await?;
            sets.extend(page.sets.into_iter().filter(|set| is_wanted(&set.name)));
            let Some(next) = page.next.filter(|next| is_wanted(&next.name)) else {
                return Ok(sets);
            };
            paging.follow("listing records", &format!("{next:?}"))?;
            (start, limit) = (Some(next), FULL_PAGE);
        }
    }

    async fn page(&self, zone: &ZoneId, start: Option<&Cursor>, limit: u16) -> CloudResult<Page> {
        let scope = self.scope_in(zone.account.as_ref());
        self.request(&scope, || self.port.records(&scope, zone, start, limit)).await
    }

    fn scope_in(&self, account: Option<&AccountId>) -> Scope {
        account.map_or_else(|| self.run.scope.clone(), |it| self.run.scope.in_account(it))
    }

    async fn request<T, F: Future<Output = CloudResult<T>>>(
        &self,
        scope: &Scope,
        call: impl FnMut() -> F,
    ) -> CloudResult<T> {
        if self.port.is_rate_limited() {
            self.wait_for(&self.pace.of(scope.account()).requests, 1).await?;
        }
        self.run.retry.call(call).await
    }

    async fn wait_for(&self, bucket: &Bucket, tokens: usize) -> CloudResult<()> {
        // Past the deadline, take no tokens that the next invocation would have to wait for.
        self.run.retry.pause(Duration::ZERO).await?;
        self.run.retry.pause(bucket.take(u32::try_from(tokens).unwrap_or(u32::MAX))).await
    }
}

/// Every record of each zone, at a pace that leaves Route 53's rate to others too.
pub async fn whole_zones(
    port: &dyn DnsPort,
    run: &Run<'_>,
    zones: impl Iterator<Item = &ZoneId>,
) -> Vec<CloudResult<Vec<RecordSet>>> {
    let (route53, mut all) = (Route53 { port, run, pace: &Pace::default() }, Vec::new());
    for zone in zones {
        all.push(route53.whole_zone(zone).await);
    }
    all
}
