//! What the DNS kind needs from EC2 and Route 53.

use std::{cmp::Ordering, collections::BTreeMap};

use async_trait::async_trait;
use driftless_policy::{VpcId, VpcNames};
use driftless_reconcile::{CloudError, CloudResult, Scope};

use crate::model::{
    Batch, DnsName, Instance, InstanceId, Membership, RecordSet, RecordType, Zone, ZoneId,
};

/// The most ids that [`DnsPort::members`] is given at once, which is what Auto Scaling takes.
pub const MEMBERS_AT_ONCE: usize = 50;

/// Where a listing starts. It is a position, not a filter: later names follow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    pub name: DnsName,
    pub kind: Option<RecordType>,
    pub set_id: Option<String>,
}

impl Cursor {
    pub fn at(name: DnsName) -> Self {
        Self { name, kind: None, set_id: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    pub sets: Vec<RecordSet>,
    pub next: Option<Cursor>,
}

impl Page {
    /// Puts a whole zone in the order that [`Self::of`] needs.
    pub fn sort(sets: &mut [RecordSet]) {
        sets.sort_by(|one, other| compare(one, &cursor_at(other)));
    }

    /// What Route 53 would answer, for a port that holds the whole zone.
    pub fn of(sorted: &[RecordSet], start: Option<&Cursor>, limit: u16) -> Self {
        let first =
            start.map_or(0, |start| sorted.partition_point(|it| compare(it, start).is_lt()));
        let mut rest = sorted.iter().skip(first);
        let sets = rest.by_ref().take(limit.into()).cloned().collect();
        Self { sets, next: rest.next().map(cursor_at) }
    }
}

fn cursor_at(set: &RecordSet) -> Cursor {
    let (kind, set_id) = (Some(set.kind.clone()), set.set_id().map(Into::into));
    Cursor { name: set.name.clone(), kind, set_id }
}

/// By labels from the right, so that all that is beneath a name follows it, as in Route 53.
fn compare(set: &RecordSet, cursor: &Cursor) -> Ordering {
    let by_name = set.name.as_str().rsplit('.').cmp(cursor.name.as_str().rsplit('.'));
    let rest = (Some(&set.kind), set.set_id());
    by_name.then_with(|| rest.cmp(&(cursor.kind.as_ref(), cursor.set_id.as_deref())))
}

/// A list is complete or an error, never partial.
#[async_trait(?Send)]
pub trait DnsPort {
    /// Those of `ids` that EC2 lists, or every instance if `ids` is `None`.
    async fn instances(
        &self,
        scope: &Scope,
        ids: Option<&[InstanceId]>,
    ) -> CloudResult<Vec<Instance>>;

    /// The instances that have one of these network interfaces. `None` if it cannot tell.
    async fn instances_with_interfaces(
        &self,
        _scope: &Scope,
        _interfaces: &[&str],
    ) -> CloudResult<Option<Vec<InstanceId>>> {
        Ok(None)
    }

    /// Those of `ids` that Auto Scaling lists. Needed only by a policy with `when: in_service`.
    async fn members(
        &self,
        _scope: &Scope,
        _ids: &[InstanceId],
    ) -> CloudResult<BTreeMap<InstanceId, Membership>> {
        Err(CloudError::unsupported("DescribeAutoScalingInstances"))
    }

    /// Whether Route 53's rates apply. They do not to a stored state.
    fn is_rate_limited(&self) -> bool {
        true
    }

    /// Needed only by a policy that names a VPC.
    async fn vpc_names(&self, _: &Scope) -> CloudResult<VpcNames> {
        Err(CloudError::unsupported("DescribeVpcs"))
    }

    async fn zones(&self, scope: &Scope) -> CloudResult<Vec<Zone>>;

    async fn zones_attached_to(&self, scope: &Scope, vpc: &VpcId) -> CloudResult<Vec<ZoneId>>;

    /// The ids of the VPCs that a private zone is attached to. `None` if it cannot tell.
    async fn vpcs_of(&self, _scope: &Scope, _zone: &ZoneId) -> CloudResult<Option<Vec<String>>> {
        Ok(None)
    }

    /// One page of at most `limit` record sets.
    async fn records(
        &self,
        scope: &Scope,
        zone: &ZoneId,
        start: Option<&Cursor>,
        limit: u16,
    ) -> CloudResult<Page>;

    /// Applies all of the batch or none of it, and sends it once: `Raced` means another writer.
    async fn change(&self, scope: &Scope, zone: &ZoneId, batch: &Batch) -> CloudResult<()>;
}
