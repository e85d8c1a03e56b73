"""No role grants a write that its function does not use.

Each function is led through all its writes by one test, so the verdict does not depend on which
other tests ran. A new write in template.yaml needs a step here. That a role lacks nothing is
checked after every test of the suite, and once more at its end: see conftest.py.
"""

import json
import threading
from dataclasses import replace

import pytest

from harness import AclRule, events, loopback
from harness.loopback import send
from harness.names import ACCOUNT_ID, FUNCTIONS, REGION, ROOT
from harness.roles import Roles, uses
from harness.site import WORK_ITEM, Site
from harness.wire import Request

TEMPLATE = (ROOT / "template.yaml").read_text()
NAME = "least-privilege"
SPOKE = "111122223333"
EVERYTHING = {"name": "all", "match": {"all": True}}
HTTPS = {"protocol": "tcp", "ports": 443, "cidr": "10.0.0.0/16"}
MONITORING = {
    "performance_insights": True,
    "monitoring_interval": 30,
    "monitoring_role": f"arn:aws:iam::{ACCOUNT_ID}:role/monitor",
}


def policy(**sections):
    return json.dumps({"version": 1, "owner": "test", "mode": "enforce", **sections})


def as_if_busy(port, request):
    """Makes a worker defer, which moto cannot: its databases never show as `modifying`."""
    response = send(port, request)
    return replace(response, body=response.body.replace(b">available<", b">modifying<"))


def with_a_source(body):
    """moto forgets who set a cluster's parameter."""
    return body.replace(b"<ParameterName>", b"<Source>user</Source><ParameterName>")


@pytest.fixture
def start(function, aws):
    """Starts a function with a queue, a ledger and a topic, which is cheaper than deploying."""
    sqs, sns = map(aws.client, ("sqs", "sns"))
    queue = sqs.create_queue(QueueName=NAME)["QueueUrl"]
    topic = sns.create_topic(Name=NAME)["TopicArn"]
    env = {f"DRIFTLESS_{it}QUEUE_URL": queue for it in ("", "DNS_", "NETWORK_", "RDS_", "SITES_")}
    env |= {"DRIFTLESS_LEDGER_TABLE": NAME, "DRIFTLESS_TOPIC_ARN": topic}
    with aws.ledger_table(NAME):
        yield lambda name, **sections: function(name, policy(**sections), env=env)
    sns.delete_topic(TopicArn=topic)
    sqs.delete_queue(QueueUrl=queue)


@pytest.fixture
def converge(proxy):
    def run(worker, *bodies):
        findings = worker.invoke(*bodies).logs.findings
        assert {finding["status"] for finding in findings} == {"repaired"}, findings
        writes = proxy.writes()
        worker.invoke(*bodies)
        assert proxy.writes() == writes

    return run


@pytest.fixture
def retry(proxy):
    """Has a worker ask for a failed message back early."""

    def run(worker, body, read):
        proxy.fail(read, "InternalError", status=500)
        assert worker.invoke(body).failed == [0]
        proxy.fail(read, "InternalError", times=0)

    return run


@pytest.fixture
def hand_on(monkeypatch):
    """Leaves a read unanswered, so that the worker runs out of time and queues the rest."""

    def run(worker, body, read):
        is_over = threading.Event()

        def stalling(port, request):
            if Request.parse(request).action == read:
                is_over.wait()
            return send(port, request)

        with monkeypatch.context() as patched:
            patched.setattr(loopback, "send", stalling)
            try:
                worker.invoke(body, timeout=3)  # Room to get as far as the read, when busy.
            finally:
                is_over.set()

    return run


@pytest.fixture
def visit_spoke(start, proxy):
    """Has a worker ask for another account's role. A refused call is still a use."""

    def run(name, kind, **sections):
        proxy.fail("AssumeRole", "AccessDenied", status=403)
        worker = start(name, scopes=[{"account": SPOKE, "regions": [REGION]}], **sections)
        worker.invoke(events.work_item(kind) | {"account": SPOKE})

    return run


@pytest.fixture
def unused_writes(roles, proxy):
    return lambda function: roles.unused_writes(function, uses(proxy.requests()))


def test_dns_uses_every_write_of_its_role(
    start, zone, converge, retry, hand_on, visit_spoke, unused_writes
):
    record = {"name": "a", "zone": "corp.example", "record": "a", "type": "A"}
    dns = start("dns", dns_records=[record | {"values": ["10.0.0.9"]}])

    retry(dns, events.work_item("dns"), "ListResourceRecordSets")
    hand_on(dns, events.work_item("dns"), "ListResourceRecordSets")
    converge(dns, events.work_item("dns"))
    visit_spoke("dns", "dns", dns=[EVERYTHING | {"zone": "corp.example", "record": "{tag:Name}"}])

    assert unused_writes("dns") == []


def test_network_uses_every_write_of_its_role(
    start, aws, vpc, converge, retry, hand_on, visit_spoke, unused_writes
):
    sweeps = [events.work_item("network_acl"), events.work_item("security_group")]
    rule = HTTPS | {"number": 100, "action": "allow"}
    world = "0.0.0.0/0"
    aws.create_acl(vpc, {"Name": "wrong"}, AclRule(90, 22, world), AclRule(100, 443, world))
    aws.create_acl(vpc, {"Name": "old"})
    aws.create_group(vpc, "old", {})
    aws.open_port(aws.create_group(vpc, "wrong", {}), 22)
    aws.open_port(aws.create_group(vpc, "full", {}), 443, "10.0.1.0/24")
    old, new = {"name": "old", "vpc": vpc.id, "state": "absent"}, {"name": "new", "vpc": vpc.id}
    network = start(
        "network",
        limits={"group_quota": 1},
        network_acls=[
            old,
            new | {"ingress": [rule], "subnets": [vpc.subnet]},
            {"name": "wrong", "match": {"name": "wrong"}, "ingress": [rule]},
        ],
        security_groups=[
            old,
            new | {"ingress": [HTTPS]},
            {"name": "wrong", "match": {"name": "wrong"}, "ingress": [], "egress": []},
            {"name": "full", "match": {"name": "full"}, "ingress": [HTTPS]},
        ],
    )

    retry(network, sweeps[0], "DescribeNetworkAcls")
    hand_on(network, sweeps[0], "DescribeNetworkAcls")
    converge(network, *sweeps)
    outbound = {"name": "wrong", "match": {"name": "wrong"}, "egress": [HTTPS]}
    converge(start("network", security_groups=[outbound]), sweeps[1])
    visit_spoke("network", "security_group", security_groups=[outbound])

    assert unused_writes("network") == []


def test_rds_uses_every_write_of_its_role(
    start, aws, proxy, monkeypatch, converge, retry, visit_spoke, unused_writes
):
    aws.create_parameter_group("own", "postgres13", {"work_mem": "1"})
    aws.create_cluster_parameter_group("own", "aurora-postgresql13", {"work_mem": "1"})
    orders = aws.create_database("orders", {}, MonitoringInterval=0, DBParameterGroupName="own")
    aws.create_cluster("ledger", {}, DeletionProtection=False, DBClusterParameterGroupName="own")
    aws.publish_snapshot("orders", "leak")
    aws.publish_cluster_snapshot("ledger", "leak")
    keys = {"deletion_protection": True, "public_snapshots": False, "parameters": {"work_mem": 2}}
    rds = start("rds", rds=[EVERYTHING | keys])

    retry(rds, events.work_item("rds"), "DescribeDBInstances")
    converge(rds, events.work_item("rds"))
    for action in ("ResetDBParameterGroup", "ResetDBClusterParameterGroup"):
        proxy.fail(action, "InvalidParameterValue")  # moto lacks the first.
    proxy.rewrite("DescribeDBClusterParameters", with_a_source)
    rds = start("rds", rds=[EVERYTHING | {"parameters": {"work_mem": {"reset": True}}}])
    rds.invoke(events.work_item("rds"))
    rds = start("rds", rds=[EVERYTHING | MONITORING])
    with monkeypatch.context() as patched:
        patched.setattr(loopback, "send", as_if_busy)
        rds.invoke(events.database_created(orders))
    rds.invoke(events.database_created(orders))
    visit_spoke("rds", "rds", rds=[EVERYTHING | MONITORING])

    assert unused_writes("rds") == []


def test_sites_uses_every_write_of_its_role(start, aws, retry, hand_on, unused_writes):
    with Site.start(aws) as site:
        sites = start("sites", bigip=site.policy)
        site.drift()

        retry(sites, WORK_ITEM, "GetSecretValue")
        hand_on(sites, WORK_ITEM, "GetSecretValue")
        sites.invoke(WORK_ITEM)

    assert site.advertisement == "selective"
    assert unused_writes("sites") == []


def test_the_sweep_uses_every_write_of_its_role(start, unused_writes):
    sweep = start("sweep", rds=[EVERYTHING | {"multi_az": True}])

    assert sweep.invoke(events.sample("schedule")).failed == []

    assert unused_writes("sweep") == []


def test_each_deployed_function_is_told_apart(stack, proxy):
    stack.sweep()

    assert {request.function for request in proxy.requests()} == set(FUNCTIONS)
    assert {name for name, action in uses(proxy.requests()) if "route53" in action} == {"dns"}


def test_the_command_line_is_not_counted(cli, proxy, zone):
    start = proxy.usage.mark()

    cli("plan", policy=(ROOT / "tests/demo/policy.yaml").read_text())

    assert proxy.requests()
    assert proxy.usage.since(start) == set()


@pytest.mark.parametrize(
    ("grant", "lacking", "surplus"),
    [
        ("rds:DescribeEvents", True, None),
        ("[rds:ModifyDBInstance, rds:DeleteDBInstance]", False, "rds:DeleteDBInstance"),
        ("!If [Any, rds:ModifyDBInstance, rds:RebootDBInstance]", False, "rds:RebootDBInstance"),
        ("rds:Modify*", False, "rds:ModifyDBSnapshot"),
        ("[rds:ModifyDBInstance, '*']", False, "*"),
    ],
)
def test_an_altered_template_is_caught(function, aws, proxy, roles, grant, lacking, surplus):
    created = events.database_created(aws.create_database("orders", {}))
    entry = EVERYTHING | {"deletion_protection": True}
    function("rds", policy(rds=[entry])).invoke(created)
    used = uses(proxy.requests())

    altered = Roles(TEMPLATE.replace("- rds:ModifyDBInstance\n", f"- {grant}\n"))

    added = set(altered.unused_writes("rds", used)) - set(roles.unused_writes("rds", used))
    assert altered.lacking(used) == ([("rds", "rds:ModifyDBInstance")] if lacking else [])
    assert surplus in added if surplus else not added
