//! Security groups, on EC2.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_ec2::{
    Client,
    error::ProvideErrorMetadata,
    types::{
        Filter, IpPermission, IpRange, Ipv6Range, ManagedPrefixList, PrefixListId, ResourceType,
        SecurityGroup, SecurityGroupRule, SecurityGroupRuleRequest, SecurityGroupRuleUpdate, Tag,
        TagSpecification, UserIdGroupPair,
    },
};
use driftless_network::{
    Deletion, Direction, Group, GroupPort, ListedPrefixList, Lookup, NewGroup, PrefixList, RawPeer,
    RawPermission, RawRule,
};
use driftless_policy::VpcNames;
use driftless_reconcile::{CloudError, CloudResult, Fault, Scope};

use crate::{
    Aws,
    ec2::{MAX_FILTER_VALUES, filter, tags},
    error::During,
    listing::list,
};

const DESCRIBE_GROUPS: &str = "DescribeSecurityGroups";
const DESCRIBE_RULES: &str = "DescribeSecurityGroupRules";
const GET_ENTRIES: &str = "GetManagedPrefixListEntries";
const CREATE: &str = "CreateSecurityGroup";
const PAGE_SIZE: i32 = 1000;
/// A group comes with all its rules, so a full page would take tens of megabytes.
const GROUP_PAGE_SIZE: i32 = 200;
/// The most that the calls on prefix lists take.
const PREFIX_LIST_PAGE_SIZE: i32 = 100;
/// The rules that AWS's own lists count as, by the ends of their names. Only its guide tells them.
const WEIGHTS: [(&str, usize); 6] = [
    (".cloudfront.origin-facing", 55),
    (".ec2-instance-connect", 2),
    (".groundstation", 5),
    (".route53-healthchecks", 25),
    (".s3express", 6),
    (".vpc-lattice", 10),
];

#[async_trait(?Send)]
impl GroupPort for Aws {
    async fn groups(&self, scope: &Scope, which: Lookup<'_>) -> CloudResult<Vec<Group>> {
        let groups = self.groups_with_quotas(scope, which).await?;
        Ok(groups.into_iter().map(|(group, _)| group).collect())
    }

    async fn groups_with_quotas(
        &self,
        scope: &Scope,
        which: Lookup<'_>,
    ) -> CloudResult<Vec<(Group, Option<usize>)>> {
        let (client, mut groups) = (self.client(scope, Client::new)?, Vec::new());
        for filters in listings(which) {
            let request = client.describe_security_groups().set_filters(filters);
            let request = request.max_results(GROUP_PAGE_SIZE);
            groups.extend(list!(DESCRIBE_GROUPS, request, set_next_token(next_token), |page| {
                page.security_groups.into_iter().flatten().map(group)
            })?);
        }
        Ok(groups)
    }

    async fn groups_named(&self, scope: &Scope, names: &[&str]) -> CloudResult<Vec<Group>> {
        let (client, mut groups) = (self.client(scope, Client::new)?, Vec::new());
        for names in names.chunks(MAX_FILTER_VALUES) {
            let request = client.describe_security_groups().filters(filter("group-name", names));
            let request = request.max_results(GROUP_PAGE_SIZE);
            groups.extend(list!(DESCRIBE_GROUPS, request, set_next_token(next_token), |page| {
                page.security_groups.into_iter().flatten().map(|it| Ok(group(it)?.0))
            })?);
        }
        Ok(groups)
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<VpcNames> {
        self.names_of_vpcs(scope).await
    }

    async fn vpc_owner(&self, scope: &Scope, vpc: &str) -> CloudResult<Option<String>> {
        let request = self.client(scope, Client::new)?.describe_vpcs();
        let request = request.filters(filter("vpc-id", &[vpc]));
        let mut owners = list!("DescribeVpcs", request, set_next_token(next_token), |page| {
            let vpcs = page.vpcs.into_iter().flatten().filter(|it| it.vpc_id() == Some(vpc));
            vpcs.map(|it| Ok(it.owner_id.unwrap_or_else(|| scope.account().into())))
        })?;
        Ok(owners.pop())
    }

    async fn vpc_owners(&self, scope: &Scope) -> CloudResult<BTreeMap<String, String>> {
        let request = self.client(scope, Client::new)?.describe_vpcs();
        let owners = list!("DescribeVpcs", request, set_next_token(next_token), |page| {
            page.vpcs.into_iter().flatten().filter_map(|it| {
                Some(Ok((it.vpc_id?, it.owner_id.unwrap_or_else(|| scope.account().into()))))
            })
        })?;
        Ok(owners.into_iter().collect())
    }

    async fn group_rules(&self, scope: &Scope, which: Lookup<'_>) -> CloudResult<Vec<RawRule>> {
        rules(&self.client(scope, Client::new)?, which, &|_| true).await
    }

    async fn rules_with_peers(&self, scope: &Scope, peers: &[&str]) -> CloudResult<Vec<RawRule>> {
        let is_wanted = |rule: &RawRule| peers.iter().any(|peer| rule.has_peer(peer));
        rules(&self.client(scope, Client::new)?, Lookup::All, &is_wanted).await
    }

    async fn prefix_lists(&self, scope: &Scope) -> CloudResult<Vec<PrefixList>> {
        Ok(self.listed_prefix_lists(scope).await?.into_iter().map(|it| it.list).collect())
    }

    async fn prefix_list_entries(&self, scope: &Scope, id: &str) -> CloudResult<Vec<String>> {
        let request = self.client(scope, Client::new)?.get_managed_prefix_list_entries();
        let request = request.prefix_list_id(id).max_results(PREFIX_LIST_PAGE_SIZE);
        list!(GET_ENTRIES, request, set_next_token(next_token), |page| {
            let entries = page.entries.into_iter().flatten();
            entries.map(|entry| entry.cidr.ok_or_else(|| incomplete(GET_ENTRIES)))
        })
    }

    async fn listed_prefix_lists(&self, scope: &Scope) -> CloudResult<Vec<ListedPrefixList>> {
        let request = self.client(scope, Client::new)?.describe_managed_prefix_lists();
        let request = request.max_results(PREFIX_LIST_PAGE_SIZE);
        list!("DescribeManagedPrefixLists", request, set_next_token(next_token), |page| {
            page.prefix_lists.into_iter().flatten().filter_map(prefix_list).map(Ok)
        })
    }

    async fn interfaces_in_group(&self, scope: &Scope, group: &str) -> CloudResult<Vec<String>> {
        let request = self.client(scope, Client::new)?.describe_network_interfaces();
        let request = request.filters(filter("group-id", &[group])).max_results(PAGE_SIZE);
        list!("DescribeNetworkInterfaces", request, set_next_token(next_token), |page| {
            let interfaces = page.network_interfaces.into_iter().flatten();
            interfaces.filter_map(|each| each.network_interface_id).map(Ok)
        })
    }

    async fn interfaces_by_group(
        &self,
        scope: &Scope,
        groups: &[&str],
    ) -> CloudResult<BTreeMap<String, Vec<String>>> {
        let request = self.client(scope, Client::new)?.describe_network_interfaces();
        let fits_a_filter = (1..=driftless_reconcile::RESOURCES_AT_ONCE).contains(&groups.len());
        let filters = fits_a_filter.then(|| vec![filter("group-id", groups)]);
        let request = request.set_filters(filters).max_results(PAGE_SIZE);
        let uses =
            list!("DescribeNetworkInterfaces", request, set_next_token(next_token), |page| {
                page.network_interfaces.into_iter().flatten().flat_map(|each| {
                    let (id, groups) =
                        (each.network_interface_id, each.groups.into_iter().flatten());
                    groups.filter_map(move |group| group.group_id.zip(id.clone())).map(Ok)
                })
            })?;
        let mut all = BTreeMap::<_, Vec<_>>::new();
        uses.into_iter().for_each(|(group, id)| all.entry(group).or_default().push(id));
        Ok(all)
    }

    async fn create_group(&self, scope: &Scope, group: &NewGroup) -> CloudResult<String> {
        let tags = (!group.tags.is_empty()).then(|| {
            let tags = group.tags.iter().map(|(key, value)| tag(key, value)).collect();
            let specification = TagSpecification::builder().set_tags(Some(tags));
            vec![specification.resource_type(ResourceType::SecurityGroup).build()]
        });
        let request = self
            .ec2_writer(scope)?
            .create_security_group()
            .vpc_id(&group.vpc)
            .group_name(&group.name)
            .description(&group.description)
            .set_tag_specifications(tags);
        request.send().await.during(CREATE)?.group_id.ok_or_else(|| incomplete(CREATE))
    }

    async fn delete_group(&self, scope: &Scope, group: &str) -> CloudResult<Deletion> {
        let request = self.ec2_writer(scope)?.delete_security_group().group_id(group);
        match request.send().await {
            Err(error) if error.code() == Some("DependencyViolation") => {
                Ok(Deletion::InUse(error.message().unwrap_or("DependencyViolation").to_owned()))
            }
            answer => answer.during("DeleteSecurityGroup").map(|_| Deletion::Done),
        }
    }

    async fn tag_group(
        &self,
        scope: &Scope,
        group: &str,
        key: &str,
        value: &str,
    ) -> CloudResult<()> {
        let request = self.ec2_writer(scope)?.create_tags().resources(group);
        request.tags(tag(key, value)).send().await.during("CreateTags").map(drop)
    }

    async fn authorize(
        &self,
        scope: &Scope,
        group: &str,
        direction: Direction,
        permissions: &[RawPermission],
    ) -> CloudResult<()> {
        let client = self.ec2_writer(scope)?;
        let permissions = Some(permissions.iter().map(ip_permission).collect());
        match direction {
            Direction::Ingress => {
                let request = client.authorize_security_group_ingress().group_id(group);
                let answer = request.set_ip_permissions(permissions).send().await;
                answer.during("AuthorizeSecurityGroupIngress").map(drop)
            }
            Direction::Egress => {
                let request = client.authorize_security_group_egress().group_id(group);
                let answer = request.set_ip_permissions(permissions).send().await;
                answer.during("AuthorizeSecurityGroupEgress").map(drop)
            }
        }
    }

    async fn modify_rule(
        &self,
        scope: &Scope,
        group: &str,
        rule: &str,
        permission: &RawPermission,
    ) -> CloudResult<()> {
        let update = SecurityGroupRuleUpdate::builder().security_group_rule_id(rule);
        let update = update.security_group_rule(rule_request(permission)).build();
        let request = self.ec2_writer(scope)?.modify_security_group_rules();
        let answer = request.group_id(group).security_group_rules(update).send().await;
        answer.during("ModifySecurityGroupRules").map(drop)
    }

    async fn revoke(
        &self,
        scope: &Scope,
        group: &str,
        direction: Direction,
        rules: &[&str],
    ) -> CloudResult<()> {
        let client = self.ec2_writer(scope)?;
        let ids = Some(rules.iter().map(|&id| id.to_owned()).collect());
        match direction {
            Direction::Ingress => {
                let request = client.revoke_security_group_ingress().group_id(group);
                let answer = request.set_security_group_rule_ids(ids).send().await;
                answer.during("RevokeSecurityGroupIngress").map(drop)
            }
            Direction::Egress => {
                let request = client.revoke_security_group_egress().group_id(group);
                let answer = request.set_security_group_rule_ids(ids).send().await;
                answer.during("RevokeSecurityGroupEgress").map(drop)
            }
        }
    }
}

async fn rules(
    client: &Client,
    which: Lookup<'_>,
    is_wanted: &dyn Fn(&RawRule) -> bool,
) -> CloudResult<Vec<RawRule>> {
    let mut rules = Vec::new();
    for filters in listings(which) {
        let request = client.describe_security_group_rules().set_filters(filters);
        let request = request.max_results(PAGE_SIZE);
        rules.extend(list!(DESCRIBE_RULES, request, set_next_token(next_token), |page| {
            let rules = page.security_group_rules.into_iter().flatten().map(raw_rule);
            rules.filter(|rule| rule.as_ref().map_or(true, is_wanted))
        })?);
    }
    Ok(rules)
}

/// The filters of each listing that a lookup takes.
fn listings(which: Lookup<'_>) -> Vec<Option<Vec<Filter>>> {
    match which {
        Lookup::All => vec![None],
        Lookup::Ids(ids) => {
            ids.chunks(MAX_FILTER_VALUES).map(|ids| Some(vec![filter("group-id", ids)])).collect()
        }
    }
}

fn incomplete(action: &str) -> CloudError {
    CloudError::new(Fault::Unreachable, action, "the answer lacks an id or a name")
}

fn tag(key: &str, value: &str) -> Tag {
    Tag::builder().key(key).value(value).build()
}

fn group(group: SecurityGroup) -> CloudResult<(Group, Option<usize>)> {
    let (id, name) =
        group.group_id.zip(group.group_name).ok_or_else(|| incomplete(DESCRIBE_GROUPS))?;
    let quota = group.max_rules.and_then(|most| most.try_into().ok()).filter(|most| *most > 0);
    let group = Group {
        id,
        name,
        description: group.description.unwrap_or_default(),
        vpc: group.vpc_id,
        account: group.owner_id,
        tags: tags(group.tags),
    };
    Ok((group, quota))
}

fn prefix_list(list: ManagedPrefixList) -> Option<ListedPrefixList> {
    let name = list.prefix_list_name.as_ref().filter(|name| name.starts_with("com.amazonaws."));
    let weight = WEIGHTS.iter().find(|(end, _)| name.as_ref().is_some_and(|it| it.ends_with(end)));
    let weight = weight.map(|(_, weight)| *weight);
    let is_changing = list.state.is_some_and(|state| state.as_str().ends_with("-in-progress"));
    let size = PrefixList {
        id: list.prefix_list_id?,
        is_ipv6: list.address_family.is_some_and(|family| family.eq_ignore_ascii_case("IPv6")),
        max_entries: list.max_entries.and_then(|size| size.try_into().ok()).or(weight),
    };
    Some(ListedPrefixList::new(size, list.prefix_list_name, is_changing))
}

fn raw_rule(rule: SecurityGroupRule) -> CloudResult<RawRule> {
    let ids = rule.security_group_rule_id.zip(rule.group_id);
    let (id, group) = ids.ok_or_else(|| incomplete(DESCRIBE_RULES))?;
    let peer_group = (rule.referenced_group_info)
        .and_then(|peer| Some(RawPeer::Group { account: peer.user_id, id: peer.group_id? }));
    let peer = (rule.cidr_ipv4.map(RawPeer::Ipv4))
        .or(rule.cidr_ipv6.map(RawPeer::Ipv6))
        .or(rule.prefix_list_id.map(RawPeer::PrefixList))
        .or(peer_group);
    let permission = RawPermission {
        protocol: rule.ip_protocol,
        from_port: rule.from_port,
        to_port: rule.to_port,
        peer,
        description: rule.description,
    };
    Ok(RawRule { id, group, egress: rule.is_egress, permission })
}

fn ip_permission(permission: &RawPermission) -> IpPermission {
    let RawPermission { protocol, from_port, to_port, peer, description } = permission.clone();
    let builder = IpPermission::builder().set_ip_protocol(protocol);
    let builder = builder.set_from_port(from_port).set_to_port(to_port);
    match peer {
        Some(RawPeer::Ipv4(cidr)) => {
            builder.ip_ranges(IpRange::builder().cidr_ip(cidr).set_description(description).build())
        }
        Some(RawPeer::Ipv6(cidr)) => {
            let range = Ipv6Range::builder().cidr_ipv6(cidr);
            builder.ipv6_ranges(range.set_description(description).build())
        }
        Some(RawPeer::Group { account, id }) => {
            let pair = UserIdGroupPair::builder().group_id(id).set_user_id(account);
            builder.user_id_group_pairs(pair.set_description(description).build())
        }
        Some(RawPeer::PrefixList(id)) => {
            let list = PrefixListId::builder().prefix_list_id(id);
            builder.prefix_list_ids(list.set_description(description).build())
        }
        None => builder,
    }
    .build()
}

fn rule_request(permission: &RawPermission) -> SecurityGroupRuleRequest {
    let RawPermission { protocol, from_port, to_port, peer, description } = permission.clone();
    let builder = SecurityGroupRuleRequest::builder().set_ip_protocol(protocol);
    let builder =
        builder.set_from_port(from_port).set_to_port(to_port).set_description(description);
    match peer {
        Some(RawPeer::Ipv4(cidr)) => builder.cidr_ipv4(cidr),
        Some(RawPeer::Ipv6(cidr)) => builder.cidr_ipv6(cidr),
        Some(RawPeer::Group { id, .. }) => builder.referenced_group_id(id),
        Some(RawPeer::PrefixList(id)) => builder.prefix_list_id(id),
        None => builder,
    }
    .build()
}
