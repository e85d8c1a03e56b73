"""Arranges and inspects the emulated account, as its owner would."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import boto3

from harness.emulators import MOTO_ACCOUNT_HEADER, Emulators
from harness.names import ACCOUNT_ID, REGION

if TYPE_CHECKING:
    from types_boto3_ec2 import EC2Client
    from types_boto3_rds import RDSClient
    from types_boto3_rds.type_defs import DBClusterTypeDef, DBInstanceTypeDef
    from types_boto3_route53 import Route53Client
    from types_boto3_route53.type_defs import ResourceRecordSetOutputTypeDef

Tags = Mapping[str, str]

_LOGIN: dict[str, Any] = {"MasterUsername": "owner", "MasterUserPassword": "not-a-secret"}


@dataclass(frozen=True)
class Vpc:
    id: str
    region: str
    subnet: str


@dataclass(frozen=True)
class Instance:
    id: str
    address: str


@dataclass(frozen=True)
class AclRule:
    """A rule for one TCP port, or for a whole protocol."""

    number: int
    port: int | None
    cidr: str
    action: str = "allow"
    protocol: str = "6"


class Account:
    """One region of the account. For anything more, use `ec2`, `rds`, `route53` or `client`."""

    def __init__(self, emulators: Emulators, region: str = REGION, id: str = ACCOUNT_ID) -> None:
        self._emulators = emulators
        self.id = id
        self.region = region
        self.ec2: EC2Client = self.client("ec2")
        self.rds: RDSClient = self.client("rds")
        self.route53: Route53Client = self.client("route53")

    def client(self, service: str) -> Any:
        url = self._emulators.url(service)
        if self.id == ACCOUNT_ID:
            return boto3.client(service, self.region, endpoint_url=url)
        # ministack takes a key of twelve digits as the owner of that account.
        keys: dict[str, Any] = {"aws_access_key_id": self.id, "aws_secret_access_key": "test"}
        client = boto3.client(service, self.region, endpoint_url=url, **keys)
        client.meta.events.register("before-sign", self._name_account)
        return client

    def _name_account(self, request: Any, **_: Any) -> None:
        request.headers[MOTO_ACCOUNT_HEADER] = self.id

    def in_region(self, region: str) -> Account:
        return Account(self._emulators, region, self.id)

    def in_account(self, id: str) -> Account:
        return Account(self._emulators, self.region, id)

    # Instances

    def create_vpc(self) -> Vpc:
        """10.0.0.0/16, with the subnet 10.0.1.0/24."""
        vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        subnet = self.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
        return Vpc(vpc, self.region, subnet)

    def launch(self, vpc: Vpc, tags: Tags, **options: Any) -> Instance:
        if "NetworkInterfaces" not in options:
            options["SubnetId"] = vpc.subnet
        [instance] = self.ec2.run_instances(
            ImageId="ami-12345678", MinCount=1, MaxCount=1, **options
        )["Instances"]
        self.tag(instance["InstanceId"], tags)
        return Instance(instance["InstanceId"], instance["PrivateIpAddress"])

    def terminate(self, instance: Instance) -> None:
        self.ec2.terminate_instances(InstanceIds=[instance.id])

    def tag(self, resource: str, tags: Tags) -> None:
        if tags:
            self.ec2.create_tags(Resources=[resource], Tags=_tag_list(tags))

    # Zones

    def create_zone(self, name: str, vpc: Vpc | None = None) -> str:
        """Returns the bare id. The zone is private if it has a `vpc`."""
        options: dict[str, Any] = {"HostedZoneConfig": {"PrivateZone": vpc is not None}}
        if vpc:
            options["VPC"] = {"VPCId": vpc.id, "VPCRegion": vpc.region}
        created = self.route53.create_hosted_zone(
            Name=name, CallerReference=str(uuid.uuid4()), **options
        )
        return created["HostedZone"]["Id"].removeprefix("/hostedzone/")

    def put_record(self, zone: str, name: str, kind: str, *values: str, ttl: int = 60) -> None:
        records = [{"Value": value} for value in values]
        self._change(
            zone, "UPSERT", {"Name": name, "Type": kind, "TTL": ttl, "ResourceRecords": records}
        )

    def fill_zone(self, zone: str, name: str, count: int) -> None:
        """Adds `count` records that belong to nobody."""
        answer = {"Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "10.9.9.9"}]}
        self._change(zone, "CREATE", *({"Name": f"r{n}.{name}", **answer} for n in range(count)))

    def records(self, zone: str, kind: str) -> dict[str, list[str]]:
        """The values of each name that has records of this type. Names have no final dot."""
        found: dict[str, list[str]] = {}
        for record_set in self._record_sets(zone):
            if record_set["Type"] == kind:
                values = found.setdefault(record_set["Name"].removesuffix("."), [])
                values += [record["Value"] for record in record_set.get("ResourceRecords", [])]
        return found

    def delete_zones(self) -> None:
        pages = self.route53.get_paginator("list_hosted_zones").paginate()
        for zone, apex in [(z["Id"], z["Name"]) for page in pages for z in page["HostedZones"]]:
            built_in = ((apex, "NS"), (apex, "SOA"))
            added = (s for s in self._record_sets(zone) if (s["Name"], s["Type"]) not in built_in)
            self._change(zone, "DELETE", *added)
            self.route53.delete_hosted_zone(Id=zone)

    def _record_sets(self, zone: str) -> list[ResourceRecordSetOutputTypeDef]:
        pages = self.route53.get_paginator("list_resource_record_sets").paginate(HostedZoneId=zone)
        return [record_set for page in pages for record_set in page["ResourceRecordSets"]]

    def _change(self, zone: str, action: str, *record_sets: Mapping[str, Any]) -> None:
        changes = [{"Action": action, "ResourceRecordSet": each} for each in record_sets]
        for start in range(0, len(changes), 1000):
            batch: Any = {"Changes": changes[start : start + 1000]}
            self.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch=batch)

    # Network ACLs

    def create_acl(self, vpc: Vpc, tags: Tags, *ingress: AclRule) -> str:
        acl = self.ec2.create_network_acl(VpcId=vpc.id)["NetworkAcl"]["NetworkAclId"]
        self.tag(acl, tags)
        for rule in ingress:
            self.add_acl_rule(acl, rule)
        return acl

    def add_acl_rule(self, acl: str, rule: AclRule, *, egress: bool = False) -> None:
        entry: dict[str, Any] = {
            "RuleNumber": rule.number,
            "RuleAction": rule.action,
            "Protocol": rule.protocol,
            "Ipv6CidrBlock" if ":" in rule.cidr else "CidrBlock": rule.cidr,
        }
        if rule.port is not None:
            entry["PortRange"] = {"From": rule.port, "To": rule.port}
        self.ec2.create_network_acl_entry(NetworkAclId=acl, Egress=egress, **entry)

    def acl_rules(self, acl: str, *, egress: bool = False) -> list[AclRule]:
        """One direction's rules, in order. A range of ports shows as its first."""
        [found] = self.ec2.describe_network_acls(NetworkAclIds=[acl])["NetworkAcls"]
        return [
            AclRule(
                entry["RuleNumber"],
                entry.get("PortRange", {}).get("From"),
                entry.get("CidrBlock") or entry["Ipv6CidrBlock"],
                entry["RuleAction"],
                entry["Protocol"],
            )
            for entry in sorted(found["Entries"], key=lambda entry: entry["RuleNumber"])
            if entry["Egress"] == egress
        ]

    # Security groups

    def create_group(self, vpc: Vpc, name: str, tags: Tags) -> str:
        created = self.ec2.create_security_group(GroupName=name, Description=name, VpcId=vpc.id)
        self.tag(created["GroupId"], tags)
        return created["GroupId"]

    def open_port(self, group: str, port: int, cidr: str = "0.0.0.0/0") -> None:
        self.ec2.authorize_security_group_ingress(
            GroupId=group, IpProtocol="tcp", FromPort=port, ToPort=port, CidrIp=cidr
        )

    def sources(self, group: str) -> list[tuple[int, str]]:
        """The first port and the IPv4 range, prefix list or peer group of each inbound rule."""
        rules = self.ec2.describe_security_group_rules(
            Filters=[{"Name": "group-id", "Values": [group]}]
        )["SecurityGroupRules"]
        return sorted(
            (
                rule["FromPort"],
                rule.get("CidrIpv4")
                or rule.get("PrefixListId")
                or rule["ReferencedGroupInfo"]["GroupId"],
            )
            for rule in rules
            if not rule["IsEgress"]
        )

    def open_ports(self) -> dict[str, list[int]]:
        """The inbound ports of each group that has any."""
        return {
            group["GroupId"]: sorted(rule["FromPort"] for rule in group["IpPermissions"])
            for group in self.ec2.describe_security_groups()["SecurityGroups"]
            if group["GroupName"] != "default" and group["IpPermissions"]
        }

    # Databases

    def create_database(self, name: str, tags: Tags, **options: Any) -> str:
        """A PostgreSQL instance, unless `options` say otherwise. Returns its ARN."""
        # moto's default version is missing from its own list of engine versions.
        engine = {} if "Engine" in options else {"Engine": "postgres", "EngineVersion": "13.4"}
        defaults = {"DBInstanceClass": "db.t4g.micro", **engine, **_LOGIN}
        created = self.rds.create_db_instance(
            DBInstanceIdentifier=name, Tags=_tag_list(tags), **defaults | options
        )
        return created["DBInstance"]["DBInstanceArn"]

    def create_cluster(self, name: str, tags: Tags, **options: Any) -> str:
        """An Aurora PostgreSQL cluster, unless `options` say otherwise. Returns its ARN."""
        defaults = {"Engine": "aurora-postgresql", **_LOGIN}
        created = self.rds.create_db_cluster(
            DBClusterIdentifier=name, Tags=_tag_list(tags), **defaults | options
        )
        return created["DBCluster"]["DBClusterArn"]

    def create_parameter_group(self, name: str, family: str, values: Tags) -> None:
        self.rds.create_db_parameter_group(
            DBParameterGroupName=name, DBParameterGroupFamily=family, Description=name
        )
        self.rds.modify_db_parameter_group(
            DBParameterGroupName=name, Parameters=_parameters(values)
        )

    def create_cluster_parameter_group(self, name: str, family: str, values: Tags) -> None:
        self.rds.create_db_cluster_parameter_group(
            DBClusterParameterGroupName=name, DBParameterGroupFamily=family, Description=name
        )
        self.rds.modify_db_cluster_parameter_group(
            DBClusterParameterGroupName=name, Parameters=_parameters(values)
        )

    def publish_snapshot(self, database: str, name: str) -> None:
        self.rds.create_db_snapshot(DBInstanceIdentifier=database, DBSnapshotIdentifier=name)
        self.rds.modify_db_snapshot_attribute(
            DBSnapshotIdentifier=name, AttributeName="restore", ValuesToAdd=["all"]
        )

    def publish_cluster_snapshot(self, cluster: str, name: str) -> None:
        self.rds.create_db_cluster_snapshot(
            DBClusterIdentifier=cluster, DBClusterSnapshotIdentifier=name
        )
        self.rds.modify_db_cluster_snapshot_attribute(
            DBClusterSnapshotIdentifier=name, AttributeName="restore", ValuesToAdd=["all"]
        )

    def database(self, name: str) -> DBInstanceTypeDef:
        return self.rds.describe_db_instances(DBInstanceIdentifier=name)["DBInstances"][0]

    def cluster(self, name: str) -> DBClusterTypeDef:
        return self.rds.describe_db_clusters(DBClusterIdentifier=name)["DBClusters"][0]

    def log_exports(self, database: str) -> list[str]:
        return self.database(database).get("EnabledCloudwatchLogsExports", [])

    # The ledger

    def start_trail(self, name: str) -> Any:
        """One that logs writes in every region. Returns the CloudTrail client."""
        cloudtrail = self.client("cloudtrail")
        self.client("s3").create_bucket(Bucket="trail")
        cloudtrail.create_trail(Name=name, S3BucketName="trail", IsMultiRegionTrail=True)
        selector = {"ReadWriteType": "WriteOnly", "IncludeManagementEvents": True}
        cloudtrail.put_event_selectors(TrailName=name, EventSelectors=[selector])
        cloudtrail.start_logging(Name=name)
        return cloudtrail

    @contextmanager
    def ledger_table(self, name: str) -> Iterator[str]:
        """An empty table for the block, without a stack. Yields its name."""
        dynamodb, keys = self.client("dynamodb"), {"pk": "HASH", "sk": "RANGE"}
        dynamodb.create_table(
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
            KeySchema=[{"AttributeName": key, "KeyType": kind} for key, kind in keys.items()],
        )
        try:
            yield name
        finally:
            dynamodb.delete_table(TableName=name)


def _tag_list(tags: Tags) -> list[Any]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def _parameters(values: Tags) -> list[Any]:
    """moto lists only what was written to a group, so this writes what RDS would add."""
    described = {"ApplyMethod": "immediate", "ApplyType": "dynamic", "Source": "user"}
    return [{"ParameterName": key, "ParameterValue": it} | described for key, it in values.items()]
