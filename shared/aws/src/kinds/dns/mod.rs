//! The DNS port: EC2 instances and Route 53.

mod description;
mod instances;
mod records;

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_config::retry::RetryConfig;
use aws_sdk_route53::types::{HostedZone, RrType, VpcRegion};
use driftless_dns::{
    Cursor, DnsPort, Page,
    model::{Batch, DnsName, Instance, InstanceId, Membership, RecordType, Zone, ZoneId},
};
use driftless_policy::{VpcId, VpcNames};
use driftless_reconcile::{CloudError, CloudResult, Fault, Scope};

use crate::{
    Aws,
    ec2::{MAX_FILTER_VALUES, filter},
    error::During,
    listing::list,
    xml::WholeXml,
};

#[async_trait(?Send)]
impl DnsPort for Aws {
    async fn instances(
        &self,
        scope: &Scope,
        ids: Option<&[InstanceId]>,
    ) -> CloudResult<Vec<Instance>> {
        let ec2 = self.client(scope, aws_sdk_ec2::Client::new)?;
        let Some(ids) = ids else {
            return instances::describe(&ec2, None).await;
        };
        let mut found = Vec::new();
        for chunk in ids.chunks(MAX_FILTER_VALUES) {
            let ids: Vec<&str> = chunk.iter().map(InstanceId::as_str).collect();
            found.extend(instances::describe(&ec2, Some(filter("instance-id", &ids))).await?);
        }
        Ok(found)
    }

    async fn instances_with_interfaces(
        &self,
        scope: &Scope,
        interfaces: &[&str],
    ) -> CloudResult<Option<Vec<InstanceId>>> {
        let (ec2, mut found) = (self.client(scope, aws_sdk_ec2::Client::new)?, Vec::new());
        for chunk in interfaces.chunks(MAX_FILTER_VALUES) {
            let filter = filter("network-interface.network-interface-id", chunk);
            found.extend(instances::describe(&ec2, Some(filter)).await?);
        }
        Ok(Some(found.into_iter().map(|instance| instance.id).collect()))
    }

    async fn members(
        &self,
        scope: &Scope,
        ids: &[InstanceId],
    ) -> CloudResult<BTreeMap<InstanceId, Membership>> {
        let client = self.client(scope, aws_sdk_autoscaling::Client::new)?;
        let ids = ids.iter().map(ToString::to_string).collect();
        let request = client.describe_auto_scaling_instances().set_instance_ids(Some(ids));
        let all =
            list!("DescribeAutoScalingInstances", request, set_next_token(next_token), |page| {
                page.auto_scaling_instances().iter().filter_map(|member| {
                    let state = Membership::listed(member.lifecycle_state().unwrap_or_default());
                    Some(Ok((member.instance_id()?.parse().ok()?, state)))
                })
            });
        Ok(all?.into_iter().collect())
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<VpcNames> {
        self.names_of_vpcs(scope).await
    }

    async fn zones(&self, scope: &Scope) -> CloudResult<Vec<Zone>> {
        let route53 = self.client(scope, aws_sdk_route53::Client::new)?;
        let action = "ListHostedZones";
        list!(action, route53.list_hosted_zones(), set_marker(next_marker), |page| {
            let is_cut = page.is_truncated && page.next_marker().is_none_or(str::is_empty);
            let zones = page.hosted_zones.iter().map(zone).map(Ok);
            zones.chain(is_cut.then(|| Err(no_successor(action))))
        })
    }

    async fn zones_attached_to(&self, scope: &Scope, vpc: &VpcId) -> CloudResult<Vec<ZoneId>> {
        let route53 = self.client(scope, aws_sdk_route53::Client::new)?;
        let region = VpcRegion::from(scope.region());
        let request = route53.list_hosted_zones_by_vpc().vpc_id(vpc.as_str()).vpc_region(region);
        list!("ListHostedZonesByVPC", request, set_next_token(next_token), |page| {
            page.hosted_zone_summaries.iter().map(|zone| Ok(ZoneId::new(zone.hosted_zone_id())))
        })
    }

    async fn vpcs_of(&self, scope: &Scope, zone: &ZoneId) -> CloudResult<Option<Vec<String>>> {
        let request = self.client(scope, aws_sdk_route53::Client::new)?.get_hosted_zone();
        let request = request.id(zone.as_str()).customize().interceptor(WholeXml);
        let vpcs = request.send().await.during("GetHostedZone")?.vpcs;
        Ok(vpcs.map(|vpcs| vpcs.into_iter().filter_map(|vpc| vpc.vpc_id).collect()))
    }

    async fn records(
        &self,
        scope: &Scope,
        zone: &ZoneId,
        start: Option<&Cursor>,
        limit: u16,
    ) -> CloudResult<Page> {
        let action = "ListResourceRecordSets";
        let kind = start.and_then(|start| start.kind.as_ref());
        let page = self
            .client(scope, aws_sdk_route53::Client::new)?
            .list_resource_record_sets()
            .hosted_zone_id(zone.as_str())
            .max_items(limit.into())
            .set_start_record_name(start.map(|start| start.name.escaped()))
            .set_start_record_type(kind.map(|kind| RrType::from(kind.to_string().as_str())))
            .set_start_record_identifier(start.and_then(|start| start.set_id.clone()))
            .customize()
            .interceptor(WholeXml)
            .send()
            .await
            .during(action)?;
        let next = match (page.is_truncated, page.next_record_name) {
            (false, _) => None,
            (true, None) => return Err(no_successor(action)),
            (true, Some(name)) => Some(Cursor {
                name: DnsName::listed(&name),
                kind: page.next_record_type.map(|kind| RecordType::listed(kind.as_str())),
                set_id: page.next_record_identifier,
            }),
        };
        Ok(Page {
            sets: page.resource_record_sets.into_iter().map(records::from_sdk).collect(),
            next,
        })
    }

    async fn change(&self, scope: &Scope, zone: &ZoneId, batch: &Batch) -> CloudResult<()> {
        let action = "ChangeResourceRecordSets";
        let batch = records::to_sdk(batch)
            .map_err(|error| CloudError::new(Fault::Rejected, action, error))?;
        let route53 = self.client(scope, aws_sdk_route53::Client::new)?;
        let request = route53.change_resource_record_sets().hosted_zone_id(zone.as_str());
        // Sent again after a lost reply, it would be refused as if someone else had written it.
        let once = aws_sdk_route53::Config::builder().retry_config(RetryConfig::disabled());
        let request = request.change_batch(batch).customize().config_override(once);
        request.send().await.during(action).map(drop)
    }
}

fn no_successor(action: &str) -> CloudError {
    CloudError::new(Fault::Unreachable, action, "a page has no successor")
}

fn zone(zone: &HostedZone) -> Zone {
    Zone {
        id: ZoneId::new(zone.id()),
        name: DnsName::listed(zone.name()),
        is_private: zone.config().is_some_and(|config| config.private_zone()),
        record_count: zone.resource_record_set_count().and_then(|n| n.try_into().ok()).unwrap_or(0),
    }
}
