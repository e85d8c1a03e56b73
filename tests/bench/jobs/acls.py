"""A command checks ten network ACLs that have not drifted."""

import json
import re
from typing import Any

from bench.lab import Lab, policy
from bench.results import OURS, Result, Sample, at_most, less_cpu, require
from harness import AclRule
from harness.names import tool
from harness.processes import Command

RUNS, ANSIBLE_RUNS = 7, 3
SIZE = 10
TAGS = {"tier": "app"}
RULES = [AclRule(100 + 10 * n, port, "10.0.0.0/16") for n, port in enumerate((22, 80, 443, 5432))]


def measure(lab: Lab) -> Result:
    aws = lab.sandbox.aws
    vpc = aws.create_vpc()
    acls = {
        f"app-{n}": aws.create_acl(vpc, TAGS | {"Name": f"app-{n}"}, *RULES) for n in range(SIZE)
    }

    # Custodian says nothing of what complies, so first see its policy catch what does not.
    aws.add_acl_rule(acls["app-0"], AclRule(90, 3389, "0.0.0.0/0"))
    _custodian(lab, drifted=1)
    aws.ec2.delete_network_acl_entry(NetworkAclId=acls["app-0"], RuleNumber=90, Egress=False)

    ours, custodian = lab.compare(
        RUNS, {OURS: lambda: _driftless(lab), "Cloud Custodian": lambda: _custodian(lab, drifted=0)}
    )
    [ansible] = lab.compare(ANSIBLE_RUNS, {"Ansible": lambda: _ansible(lab, vpc.id, list(acls))})
    targets = [less_cpu(30, ours, custodian), at_most(2, "requests", ours.requests)]
    return Result(f"Check {SIZE} ACLs, no drift", [ours, custodian, ansible], targets)


def _driftless(lab: Lab) -> Sample:
    ingress = [
        {"number": r.number, "action": r.action, "protocol": "tcp", "ports": r.port, "cidr": r.cidr}
        for r in RULES
    ]
    entry = {"name": "app", "match": {"tags": TAGS}, "ingress": ingress, "egress": []}
    command: Command = [lab.binaries / "driftless", "--format=json", "plan"]
    outcome, sample = lab.command(command, policy(network_acls=[entry]))
    outcome.check()
    report = json.loads(outcome.stdout)
    require((report["findings"], report["summary"]["checked"]) == ([], SIZE), outcome.stdout)
    return sample


def _custodian(lab: Lab, *, drifted: int) -> Sample:
    entries = (
        "sort_by(Entries[?RuleNumber < `32767`], &RuleNumber)[*]"
        ".[Egress, RuleNumber, RuleAction, Protocol, CidrBlock, PortRange.From, PortRange.To]"
    )
    wanted = [[False, r.number, r.action, r.protocol, r.cidr, r.port, r.port] for r in RULES]
    filters: list[Any] = [{f"tag:{key}": value} for key, value in TAGS.items()]
    filters.append({"type": "value", "key": entries, "op": "ne", "value": wanted})
    policies = {"policies": [{"name": "app", "resource": "aws.network-acl", "filters": filters}]}
    command: Command = [
        tool("custodian", "custodian"),
        "run",
        "--cache-period=0",
        "-s.",
        "acls.yml",
    ]
    outcome, sample = lab.command(command, {"acls.yml": policies})
    outcome.check()
    require(f" count:{drifted} " in outcome.stderr, outcome.stderr)
    require("DescribeNetworkAcls" in sample.actions("ec2"), "Custodian did not ask EC2")
    return sample


def _ansible(lab: Lab, vpc: str, names: list[str]) -> Sample:
    ingress = [[r.number, "tcp", r.action, r.cidr, None, None, r.port, r.port] for r in RULES]
    module = {"vpc_id": vpc, "name": "{{ item }}", "ingress": ingress, "egress": []}
    task = {"amazon.aws.ec2_vpc_nacl": module, "loop": names}
    play = {"hosts": "localhost", "connection": "local", "gather_facts": False, "tasks": [task]}
    command: Command = [tool("ansible", "ansible-playbook"), "--check", "acls.yml"]
    outcome, sample = lab.command(command, {"acls.yml": [play]}, {"ANSIBLE_PIPELINING": "true"})
    outcome.check()
    unchanged = re.findall(r"^ok: \[localhost\] => \(item=(.+)\)", outcome.stdout, re.MULTILINE)
    require(unchanged == names, outcome.stdout)
    return sample
