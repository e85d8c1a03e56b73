//! Network ACLs, on EC2.

use async_trait::async_trait;
use aws_sdk_ec2::{
    Client,
    operation::describe_network_acls::builders::DescribeNetworkAclsFluentBuilder,
    types::{
        IcmpTypeCode, NetworkAcl, NetworkAclEntry, PortRange, ResourceType, RuleAction, Tag,
        TagSpecification,
    },
};
use driftless_network::{Acl, AclPort, Direction, RawEntry, Subnet};
use driftless_reconcile::{CloudError, CloudResult, Fault, Scope, Tags};

use crate::{
    Aws,
    ec2::{filter, tags},
    error::During,
    listing::list,
};

const DESCRIBE: &str = "DescribeNetworkAcls";
const PAGE_SIZE: i32 = 1000;
/// An ACL comes with all its entries, so a full page would take tens of megabytes.
const ACL_PAGE_SIZE: i32 = 200;

/// Create and replace take the same parameters, on builders that share no trait.
macro_rules! with_entry {
    ($request:expr, $acl:expr, $entry:expr) => {
        $request
            .network_acl_id($acl)
            .set_egress($entry.egress)
            .set_rule_number($entry.number)
            .set_rule_action($entry.action.as_deref().map(RuleAction::from))
            .set_protocol($entry.protocol.clone())
            .set_cidr_block($entry.ipv4_cidr.clone())
            .set_ipv6_cidr_block($entry.ipv6_cidr.clone())
            .set_port_range(port_range($entry))
            .set_icmp_type_code(icmp_type_code($entry))
    };
}

#[async_trait(?Send)]
impl AclPort for Aws {
    async fn all_acls(&self, scope: &Scope) -> CloudResult<Vec<Acl>> {
        let request = self.client(scope, Client::new)?.describe_network_acls();
        describe(scope, request.max_results(ACL_PAGE_SIZE)).await
    }

    /// A lookup fails whole if one id is missing, so several are picked from one listing.
    async fn acls_by_id(&self, scope: &Scope, ids: &[&str]) -> CloudResult<Vec<Acl>> {
        let [id] = ids else {
            let all = self.all_acls(scope).await?;
            return Ok(all.into_iter().filter(|acl| ids.contains(&acl.id.as_str())).collect());
        };
        let request = self.client(scope, Client::new)?.describe_network_acls();
        match describe(scope, request.network_acl_ids(*id)).await {
            Err(error) if error.fault == Fault::NotFound => Ok(Vec::new()),
            answer => answer,
        }
    }

    async fn acls_in_vpc(&self, scope: &Scope, vpc: &str) -> CloudResult<Vec<Acl>> {
        let request = self.client(scope, Client::new)?.describe_network_acls();
        describe(scope, request.filters(filter("vpc-id", &[vpc])).max_results(ACL_PAGE_SIZE)).await
    }

    async fn subnets_in_vpc(&self, scope: &Scope, vpc: &str) -> CloudResult<Vec<Subnet>> {
        let request = self.client(scope, Client::new)?.describe_subnets();
        let request = request.filters(filter("vpc-id", &[vpc])).max_results(PAGE_SIZE);
        list!("DescribeSubnets", request, set_next_token(next_token), |page| {
            page.subnets.into_iter().flatten().filter_map(|each| {
                Some(Ok(Subnet { id: each.subnet_id?, name: tags(each.tags).remove("Name") }))
            })
        })
    }

    async fn create_acl(
        &self,
        scope: &Scope,
        vpc: &str,
        tags: &Tags,
        token: &str,
    ) -> CloudResult<String> {
        let action = "CreateNetworkAcl";
        let tags = TagSpecification::builder()
            .resource_type(ResourceType::NetworkAcl)
            .set_tags(Some(tag_list(tags)));
        let request = self.ec2_writer(scope)?.create_network_acl();
        let request = request.vpc_id(vpc).client_token(token).tag_specifications(tags.build());
        let id =
            request.send().await.during(action)?.network_acl.and_then(|acl| acl.network_acl_id);
        id.ok_or_else(|| CloudError::new(Fault::Unreachable, action, "the answer has no id"))
    }

    async fn delete_acl(&self, scope: &Scope, acl: &str) -> CloudResult<()> {
        let request = self.ec2_writer(scope)?.delete_network_acl().network_acl_id(acl);
        request.send().await.during("DeleteNetworkAcl").map(drop)
    }

    async fn tag_acl(&self, scope: &Scope, acl: &str, tags: &Tags) -> CloudResult<()> {
        let request = self.ec2_writer(scope)?.create_tags().resources(acl);
        request.set_tags(Some(tag_list(tags))).send().await.during("CreateTags").map(drop)
    }

    async fn associate(&self, scope: &Scope, association: &str, acl: &str) -> CloudResult<()> {
        let request = self.ec2_writer(scope)?.replace_network_acl_association();
        let answer = request.association_id(association).network_acl_id(acl).send().await;
        answer.during("ReplaceNetworkAclAssociation").map(drop)
    }

    async fn create_entry(&self, scope: &Scope, acl: &str, entry: &RawEntry) -> CloudResult<()> {
        let request = self.ec2_writer(scope)?.create_network_acl_entry();
        with_entry!(request, acl, entry).send().await.during("CreateNetworkAclEntry").map(drop)
    }

    async fn replace_entry(&self, scope: &Scope, acl: &str, entry: &RawEntry) -> CloudResult<()> {
        let request = self.ec2_writer(scope)?.replace_network_acl_entry();
        with_entry!(request, acl, entry).send().await.during("ReplaceNetworkAclEntry").map(drop)
    }

    async fn delete_entry(
        &self,
        scope: &Scope,
        acl: &str,
        direction: Direction,
        number: u16,
    ) -> CloudResult<()> {
        let request = self
            .ec2_writer(scope)?
            .delete_network_acl_entry()
            .network_acl_id(acl)
            .egress(direction == Direction::Egress)
            .rule_number(number.into());
        request.send().await.during("DeleteNetworkAclEntry").map(drop)
    }
}

/// A participant in a shared VPC lists the owner's ACLs too, without their tags.
async fn describe(
    scope: &Scope,
    request: DescribeNetworkAclsFluentBuilder,
) -> CloudResult<Vec<Acl>> {
    let is_ours = |acl: &NetworkAcl| acl.owner_id().is_none_or(|owner| owner == scope.account());
    list!(DESCRIBE, request, set_next_token(next_token), |page| {
        page.network_acls.into_iter().flatten().filter(is_ours).map(acl)
    })
}

fn tag_list(tags: &Tags) -> Vec<Tag> {
    tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect()
}

fn acl(acl: NetworkAcl) -> CloudResult<Acl> {
    let nameless = || CloudError::new(Fault::Unreachable, DESCRIBE, "an ACL came without its id");
    Ok(Acl {
        id: acl.network_acl_id.ok_or_else(nameless)?,
        vpc: acl.vpc_id,
        tags: tags(acl.tags),
        entries: acl.entries.into_iter().flatten().map(raw_entry).collect(),
        is_default: acl.is_default.unwrap_or_default(),
        subnets: acl
            .associations
            .into_iter()
            .flatten()
            .filter_map(|each| each.subnet_id.zip(each.network_acl_association_id))
            .collect(),
    })
}

fn raw_entry(entry: NetworkAclEntry) -> RawEntry {
    RawEntry {
        egress: entry.egress,
        number: entry.rule_number,
        action: entry.rule_action.map(|action| action.as_str().to_owned()),
        protocol: entry.protocol,
        ipv4_cidr: entry.cidr_block,
        ipv6_cidr: entry.ipv6_cidr_block,
        from_port: entry.port_range.as_ref().and_then(PortRange::from),
        to_port: entry.port_range.as_ref().and_then(PortRange::to),
        icmp_type: entry.icmp_type_code.as_ref().and_then(IcmpTypeCode::r#type),
        icmp_code: entry.icmp_type_code.as_ref().and_then(IcmpTypeCode::code),
    }
}

fn port_range(entry: &RawEntry) -> Option<PortRange> {
    Some(PortRange::builder().from(entry.from_port?).to(entry.to_port?).build())
}

fn icmp_type_code(entry: &RawEntry) -> Option<IcmpTypeCode> {
    Some(IcmpTypeCode::builder().r#type(entry.icmp_type?).code(entry.icmp_code?).build())
}
