//! The resource types and the attributes that are read. Plans hold passwords in clear, so the
//! parser steps over everything else.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value as Json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::EnumString)]
pub enum Type {
    #[strum(serialize = "aws_caller_identity")]
    Identity,
    #[strum(serialize = "aws_vpc", serialize = "aws_default_vpc")]
    Vpc,
    #[strum(serialize = "aws_subnet", serialize = "aws_default_subnet")]
    Subnet,
    #[strum(serialize = "aws_ec2_managed_prefix_list", serialize = "aws_prefix_list")]
    PrefixList,
    #[strum(serialize = "aws_ec2_managed_prefix_list_entry")]
    PrefixListEntry,
    #[strum(serialize = "aws_security_group")]
    Group,
    #[strum(serialize = "aws_default_security_group")]
    DefaultGroup,
    #[strum(serialize = "aws_security_group_rule")]
    GroupRule,
    #[strum(serialize = "aws_vpc_security_group_ingress_rule")]
    IngressRule,
    #[strum(serialize = "aws_vpc_security_group_egress_rule")]
    EgressRule,
    #[strum(serialize = "aws_vpc_security_group_rules_exclusive")]
    ExclusiveRules,
    #[strum(serialize = "aws_network_acl")]
    Acl,
    #[strum(serialize = "aws_default_network_acl")]
    DefaultAcl,
    #[strum(serialize = "aws_network_acl_rule")]
    AclRule,
    #[strum(serialize = "aws_network_acl_association")]
    AclAssociation,
    #[strum(serialize = "aws_db_instance")]
    Database,
    #[strum(serialize = "aws_rds_cluster")]
    Cluster,
    #[strum(serialize = "aws_rds_cluster_instance")]
    Member,
    #[strum(serialize = "aws_db_subnet_group")]
    SubnetGroup,
    #[strum(serialize = "aws_instance")]
    Instance,
    #[strum(serialize = "aws_route53_zone")]
    Zone,
    #[strum(serialize = "aws_route53_record")]
    Record,
}

const ALLOWED: &[&[&str]] = &[
    &["id", "arn", "region", "owner_id", "account_id", "name", "name_prefix", "description"],
    &["tags", "tags_all", "default_tags", "vpc_id", "subnet_id", "subnet_ids"],
    // Groups, their rules and prefix lists.
    &["ingress", "egress", "type", "protocol", "ip_protocol", "from_port", "to_port", "self"],
    &["security_group_id", "source_security_group_id", "referenced_security_group_id"],
    &["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"],
    &["prefix_list_id", "prefix_list_ids", "address_family", "max_entries"],
    &["entry", "entries", "cidr"],
    // ACLs.
    &["network_acl_id", "default_network_acl_id", "rule_number", "rule_action"],
    &["cidr_block", "ipv6_cidr_block", "icmp_type", "icmp_code"],
    // Databases.
    &["identifier", "identifier_prefix", "cluster_identifier", "cluster_identifier_prefix"],
    &["engine", "engine_version", "engine_version_actual", "db_cluster_instance_class"],
    &["replicate_source_db", "replication_source_identifier", "db_subnet_group_name"],
    &["enabled_cloudwatch_logs_exports", "deletion_protection", "backup_retention_period"],
    &["publicly_accessible", "multi_az", "iam_database_authentication_enabled"],
    &["auto_minor_version_upgrade", "copy_tags_to_snapshot", "performance_insights_enabled"],
    &["monitoring_interval", "monitoring_role_arn", "vpc_security_group_ids"],
    &["storage_encrypted", "backtrack_window", "port"],
    &["backup_window", "preferred_backup_window"],
    &["maintenance_window", "preferred_maintenance_window"],
    // Instances, zones and records.
    &["private_ip", "public_ip", "availability_zone", "vpc", "private_zone"],
    &["zone_id", "fqdn", "ttl", "records", "alias", "set_identifier", "allow_overwrite"],
    &["multivalue_answer_routing_policy"],
];

/// The allowed attributes of an object. A bare `true` or `false` marks all of them at once.
#[derive(Debug, Default)]
pub struct Attributes(pub Json);

impl Attributes {
    /// Whether any part has a mark. An id of a VPC is no secret, even if it came out of a vault.
    pub fn has_mark(&self) -> bool {
        fn is_marked(value: &Json) -> bool {
            match value {
                Json::Array(items) => items.iter().any(is_marked),
                Json::Object(pairs) => {
                    pairs.iter().any(|(key, it)| key != "vpc_id" && is_marked(it))
                }
                other => *other == true,
            }
        }
        is_marked(&self.0)
    }
}

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Filter).map(Self)
    }
}

struct Filter;

impl<'de> Visitor<'de> for Filter {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resource's attributes")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, mark: bool) -> Result<Json, E> {
        Ok(mark.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Json, A::Error> {
        let mut kept = Map::new();
        while let Some(key) = pairs.next_key::<String>()? {
            if ALLOWED.iter().any(|row| row.contains(&key.as_str())) {
                kept.insert(key, pairs.next_value()?);
            } else {
                pairs.next_value::<IgnoredAny>()?;
            }
        }
        Ok(kept.into())
    }
}
