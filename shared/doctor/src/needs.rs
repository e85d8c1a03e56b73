//! The permissions that a policy needs. A test holds these lists to `template.yaml`.

use std::collections::{BTreeMap, BTreeSet};

use driftless_dns::model::ZoneId;
use driftless_engine::Policy;
use driftless_reconcile::{Kind, Mode, Scope};

use crate::{Check, Stack, Topic};

pub(crate) const READ_SECRET: &str = "secretsmanager:GetSecretValue";
const RECEIVE: &[&str] = &["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"];
const ACL_WRITES: &[&str] = &[
    "ec2:CreateNetworkAcl",
    "ec2:CreateNetworkAclEntry",
    "ec2:CreateTags",
    "ec2:DeleteNetworkAcl",
    "ec2:DeleteNetworkAclEntry",
    "ec2:ReplaceNetworkAclAssociation",
    "ec2:ReplaceNetworkAclEntry",
];
const GROUP_READS: &[&str] = &[
    "ec2:DescribeManagedPrefixLists",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSecurityGroupRules",
    "ec2:DescribeSecurityGroups",
];
const GROUP_WRITES: &[&str] = &[
    "ec2:AuthorizeSecurityGroupEgress",
    "ec2:AuthorizeSecurityGroupIngress",
    "ec2:CreateSecurityGroup",
    "ec2:CreateTags",
    "ec2:DeleteSecurityGroup",
    "ec2:ModifySecurityGroupRules",
    "ec2:RevokeSecurityGroupEgress",
    "ec2:RevokeSecurityGroupIngress",
];
const RDS_READS: &[&str] = &[
    "rds:DescribeDBClusters",
    "rds:DescribeDBEngineVersions",
    "rds:DescribeDBInstances",
    "rds:DescribeDBSubnetGroups",
];

/// Displayed as in the names of the stack's outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub(crate) enum Function {
    Dns,
    Network,
    Rds,
    Sites,
    Sweep,
}

impl Function {
    pub fn serving(kind: Kind) -> Self {
        match kind {
            Kind::Dns => Self::Dns,
            Kind::NetworkAcl | Kind::SecurityGroup => Self::Network,
            Kind::Rds => Self::Rds,
            _ => Self::Sites,
        }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub resource: String,
    /// Where the request goes, which service control policies often restrict.
    pub region: String,
}

/// What one principal needs.
pub(crate) struct Needs<'a> {
    partition: &'a str,
    pub actions: BTreeMap<Place, BTreeSet<&'static str>>,
}

impl<'a> Needs<'a> {
    pub fn new(partition: &'a str) -> Self {
        Self { partition, actions: BTreeMap::new() }
    }

    pub fn govern(&mut self, policy: &Policy, kind: Kind, scope: &Scope, zones: &BTreeSet<ZoneId>) {
        let writes = |actions| if enforces(policy, kind) { actions } else { &[][..] };
        match kind {
            Kind::Dns => {
                self.anywhere(scope, &["ec2:DescribeInstances", "ec2:DescribeVpcs"]);
                let (partition, region) = (self.partition, route_53_region(self.partition));
                self.add("*", region, &["route53:ListHostedZones", "route53:ListHostedZonesByVPC"]);
                for id in zones.iter().map(ZoneId::as_str).chain(zones.is_empty().then_some("*")) {
                    let zone = format!("arn:{partition}:route53:::hostedzone/{id}");
                    self.add(&zone, region, &["route53:ListResourceRecordSets"]);
                    self.add(&zone, region, writes(&["route53:ChangeResourceRecordSets"]));
                }
            }
            Kind::NetworkAcl => {
                self.anywhere(scope, &["ec2:DescribeNetworkAcls", "ec2:DescribeSubnets"]);
                self.on(scope, "ec2", "network-acl/*", writes(ACL_WRITES));
                self.on(scope, "ec2", "vpc/*", writes(&["ec2:CreateNetworkAcl"]));
                self.on(scope, "ec2", "subnet/*", writes(&["ec2:ReplaceNetworkAclAssociation"]));
            }
            Kind::SecurityGroup => {
                self.anywhere(scope, GROUP_READS);
                self.on(scope, "ec2", "security-group/*", writes(GROUP_WRITES));
                self.on(scope, "ec2", "vpc/*", writes(&["ec2:CreateSecurityGroup"]));
                let modify = writes(&["ec2:ModifySecurityGroupRules"]);
                self.on(scope, "ec2", "security-group-rule/*", modify);
            }
            Kind::Rds => {
                self.anywhere(scope, RDS_READS);
                self.on(scope, "rds", "db:*", writes(&["rds:ModifyDBInstance"]));
                self.on(scope, "rds", "cluster:*", writes(&["rds:ModifyDBCluster"]));
            }
            // Of AWS, sites need only their secrets, which belong to no scope.
            _ => {}
        }
    }

    pub fn read_secrets(&mut self, policy: &Policy) {
        for arn in policy.sites.secrets() {
            self.add(arn.as_str(), arn.region(), &[READ_SECRET]);
        }
    }

    /// What `function` needs of the stack's own queues, table and topic.
    pub fn run(
        &mut self,
        function: Function,
        workers: &[Function],
        stack: &Stack,
        home: &Scope,
    ) -> Result<(), Check> {
        let output = |key: &str| stack.output(key, Topic::Permissions);
        let queue = |function: Function| {
            let url = output(&format!("{function}QueueUrl"));
            url.map(|url| url.rsplit('/').next().unwrap_or(url))
        };
        let table = format!("table/{}", output("LedgerTable")?);
        self.on(home, "sqs", queue(function)?, RECEIVE);
        self.on(home, "dynamodb", &table, &["dynamodb:PutItem"]);
        if function == Function::Sweep {
            for worker in workers {
                self.on(home, "sqs", queue(*worker)?, &["sqs:SendMessage"]);
            }
            return Ok(());
        }
        self.on(home, "sqs", queue(function)?, &["sqs:ChangeMessageVisibility", "sqs:SendMessage"]);
        self.on(home, "dynamodb", &table, &["dynamodb:GetItem", "dynamodb:Query"]);
        // Only releasing a lease deletes an item, and DNS takes none.
        if function != Function::Dns {
            self.on(home, "dynamodb", &table, &["dynamodb:DeleteItem"]);
        }
        self.add(output("TopicArn")?, home.region(), &["sns:Publish"]);
        Ok(())
    }

    fn anywhere(&mut self, scope: &Scope, actions: &[&'static str]) {
        self.add("*", scope.region(), actions);
    }

    fn on(&mut self, scope: &Scope, service: &str, resource: &str, actions: &[&'static str]) {
        let (account, region) = (scope.account(), scope.region());
        let arn = format!("arn:{}:{service}:{region}:{account}:{resource}", self.partition);
        self.add(&arn, region, actions);
    }

    fn add(&mut self, resource: &str, region: &str, actions: &[&'static str]) {
        if !actions.is_empty() {
            let place = Place { resource: resource.into(), region: region.into() };
            self.actions.entry(place).or_default().extend(actions);
        }
    }
}

/// The top-level mode also decides whether the records of a removed DNS entry are deleted.
fn enforces(policy: &Policy, kind: Kind) -> bool {
    policy.entries(kind).iter().any(|entry| entry.mode == Mode::Enforce)
        || (kind == Kind::Dns && policy.settings.mode == Mode::Enforce)
}

fn route_53_region(partition: &str) -> &'static str {
    match partition {
        "aws-cn" => "cn-northwest-1",
        "aws-us-gov" => "us-gov-west-1",
        _ => "us-east-1",
    }
}
