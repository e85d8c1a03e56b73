"""An estate that fails every control that both Driftless and Prowler know, and moto can hold."""

from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any

from harness import Account
from harness.names import ACCOUNT_ID

ANYWHERE = "0.0.0.0/0"
OFFICE = "198.51.100.0/24"
ROLE = f"arn:aws:iam::{ACCOUNT_ID}:role/monitoring"
# Name, engine, version, family, port, and the parameter that requires TLS.
INSTANCES = [
    ("orders", "postgres", "13.4", "postgres13", 5432, "rds.force_ssl"),
    ("shop", "mysql", "8.0.35", "mysql8.0", 3306, "require_secure_transport"),
    ("wiki", "mariadb", "10.11.6", "mariadb10.11", 3306, "require_secure_transport"),
    ("books", "sqlserver-se", "15.00", "sqlserver-se-15.0", 1433, "rds.force_ssl"),
]
CLUSTERS = [("ledger", "aurora-postgresql"), ("carts", "aurora-mysql")]
_UNSAFE: dict[str, Any] = {
    "MasterUsername": "admin",
    "BackupRetentionPeriod": 1,
    "DeletionProtection": False,
    "StorageEncrypted": False,
    "CopyTagsToSnapshot": False,
    "AutoMinorVersionUpgrade": False,
    "EnableIAMDatabaseAuthentication": False,
}
# What the estate is for: a source and a TCP port.
_LEGITIMATE = [("203.0.113.9", 443), ("203.0.113.9", 80), ("198.51.100.7", 22), ("10.0.3.4", 5432)]
_REPLIES = [("203.0.113.9", port) for port in (1024, 3388, 3390, 65535)]


@dataclass(frozen=True)
class Estate:
    aws: Account
    group: str
    acl: str

    def cut_traffic(self) -> list[tuple[str, int]]:
        """The legitimate packets that the group or the ACL would drop now."""
        cut = [it for it in _LEGITIMATE if not self._group_admits(*it)]
        return cut + [it for it in _LEGITIMATE + _REPLIES if not self._acl_admits(*it)]

    def _group_admits(self, source: str, port: int) -> bool:
        [group] = self.aws.ec2.describe_security_groups(GroupIds=[self.group])["SecurityGroups"]
        return any(
            rule["FromPort"] <= port <= rule["ToPort"] and _holds(it["CidrIp"], source)
            for rule in group["IpPermissions"]
            if rule["IpProtocol"] == "tcp"
            for it in rule["IpRanges"]
        )

    def _acl_admits(self, source: str, port: int) -> bool:
        [acl] = self.aws.ec2.describe_network_acls(NetworkAclIds=[self.acl])["NetworkAcls"]
        for entry in sorted(acl["Entries"], key=lambda entry: entry["RuleNumber"]):
            if not entry["Egress"] and entry["Protocol"] == "6":
                ports = entry["PortRange"]
                if ports["From"] <= port <= ports["To"] and _holds(entry["CidrBlock"], source):
                    return entry["RuleAction"] == "allow"
        return False


def build(aws: Account) -> Estate:
    vpc = aws.create_vpc()
    web, acl = aws.create_group(vpc, "web", {}), aws.create_acl(vpc, {"Name": "public"})
    aws.create_group(vpc, "unused", {})
    aws.ec2.create_network_interface(SubnetId=vpc.subnet, Groups=[web])
    permissions: list[Any] = [
        _tcp(20, 80, ANYWHERE) | {"Ipv6Ranges": [{"CidrIpv6": "::/0"}]},
        _tcp(443, 445, ANYWHERE),
        _tcp(1024, 9300, ANYWHERE),
    ]
    aws.ec2.authorize_security_group_ingress(GroupId=web, IpPermissions=permissions)
    for number, first, last in [(100, 20, 443), (200, 1024, 65535)]:
        aws.ec2.create_network_acl_entry(
            NetworkAclId=acl,
            Egress=False,
            RuleNumber=number,
            RuleAction="allow",
            Protocol="6",
            CidrBlock=ANYWHERE,
            PortRange={"From": first, "To": last},
        )
    _add_databases(aws, web, _public_subnets(aws, vpc.id))
    return Estate(aws, web, acl)


def _public_subnets(aws: Account, vpc: str) -> str:
    """Prowler calls an instance public only if its subnet has a way to the internet."""
    gateway = aws.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    aws.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = aws.ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    aws.ec2.create_route(RouteTableId=table, DestinationCidrBlock=ANYWHERE, GatewayId=gateway)
    subnet = aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.2.0/24")["Subnet"]["SubnetId"]
    aws.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    aws.rds.create_db_subnet_group(
        DBSubnetGroupName="public", DBSubnetGroupDescription="public", SubnetIds=[subnet]
    )
    return "public"


def _add_databases(aws: Account, group: str, subnets: str) -> None:
    for name, engine, version, family, port, tls in INSTANCES:
        aws.create_parameter_group(name, family, {tls: "0"} | _logging(engine))
        options = {"Engine": engine, "EngineVersion": version, "Port": port} | _UNSAFE
        aws.create_database(
            name,
            {},
            DBParameterGroupName=name,
            DBSubnetGroupName=subnets,
            VpcSecurityGroupIds=[group],
            PubliclyAccessible=True,
            MultiAZ=False,
            MonitoringInterval=0,
            **options,
        )
    for name, engine in CLUSTERS:
        values = {"server_audit_logging": "0", "server_audit_events": "QUERY"} | _logging(engine)
        aws.create_cluster_parameter_group(name, f"{engine}8", values)
        # moto forgets a later change to these two.
        logs = ["audit", "error", "general", "slowquery"] if "mysql" in engine else ["postgresql"]
        options = _UNSAFE | {
            "EnableCloudwatchLogsExports": logs,
            "EnableIAMDatabaseAuthentication": True,
        }
        aws.create_cluster(name, {}, Engine=engine, DBClusterParameterGroupName=name, **options)
    aws.publish_snapshot("orders", "orders-export")
    aws.publish_cluster_snapshot("ledger", "ledger-export")


def _logging(engine: str) -> dict[str, str]:
    is_mysql = "mysql" in engine or engine == "mariadb"
    return {"general_log": "1", "slow_query_log": "1", "log_output": "FILE"} if is_mysql else {}


def _tcp(first: int, last: int, cidr: str) -> dict[str, Any]:
    return {"IpProtocol": "tcp", "FromPort": first, "ToPort": last, "IpRanges": [{"CidrIp": cidr}]}


def _holds(cidr: str, address: str) -> bool:
    return ip_address(address) in ip_network(cidr)
