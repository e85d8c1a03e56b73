"""Deploys one bundle to the emulators, gives it a past, and deploys another over it."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from harness import AclRule, Sandbox, Stack, events
from harness.checks import Checks
from harness.processes import Outcome, run
from harness.waiting import wait_until

POLICY = """
version: 1
owner: upgrade
mode: enforce
dns: [{name: hosts, match: {tags: {env: prod}}, zone: corp.example, record: "{tag:Name}"}]
network_acls:
  - name: app
    match: {tags: {tier: app}}
    ingress: [{number: 100, action: allow, protocol: tcp, ports: 443, cidr: 10.0.0.0/16}]
security_groups: [{name: watch, mode: report, match: {name: shop}, ingress: []}]
rds: [{name: prod, mode: report, match: {all: true}, deletion_protection: true}]
"""
RULES = [AclRule(90, 22, "0.0.0.0/0"), AclRule(100, 443, "10.0.0.0/16")]
# Long enough for the upgrade to finish first, which is checked.
QUEUED_SECONDS = 45


def cli(stack: Stack, *arguments: str) -> Outcome:
    """The command line of the bundle that was deployed last."""
    bundle = stack.project.directory
    return run([bundle / "bin/driftless", "--stack=driftless", *arguments], cwd=bundle)


def repairs(stack: Stack) -> list[Any]:
    return list(json.loads(cli(stack, "history", "--format=json").stdout)["repairs"])


def open_findings(stack: Stack) -> list[tuple[str, str]]:
    findings = json.loads(cli(stack, "status", "--format=json").stdout)["findings"]
    return [(it["resource"], it["since"]) for it in findings]


def upgrade(sandbox: Sandbox, old: Path, new: Path, checks: Checks) -> None:
    aws, expect = sandbox.aws, checks.expect
    vpc = aws.create_vpc()
    zone = aws.create_zone("corp.example", vpc)
    web = aws.launch(vpc, {"env": "prod", "Name": "web"})
    acl = aws.create_acl(vpc, {"tier": "app"}, *RULES)
    aws.open_port(aws.create_group(vpc, "shop", {}), 22)
    aws.create_database("orders", {})

    stack = Stack(sandbox, POLICY, old)
    stack.sweep()
    outputs, claims = stack.outputs, aws.records(zone, "TXT")
    history, findings = repairs(stack), open_findings(stack)
    past = len(claims), len(history), len(findings), bool(stack.notifications())
    expect("the old stack has a claim, a repair, open findings and news", past, (1, 1, 2, True))

    late = aws.launch(vpc, {"env": "prod", "Name": "late"})
    aws.client("sqs").send_message(
        QueueUrl=outputs["DnsQueueUrl"],
        MessageBody=events.encode(events.work_item("dns") | {"resources": [late.id], "attempt": 1}),
        DelaySeconds=QUEUED_SECONDS,
    )
    stack.deploy(new)
    expect("every output is as it was", stack.outputs | outputs, stack.outputs)
    expect("the work is still queued", stack.deferred("dns"), 1)

    names = {"web.corp.example": [web.address], "late.corp.example": [late.address]}
    wait_until(lambda: aws.records(zone, "A") == names, otherwise=lambda: "the work was lost")
    stack.drain()
    sandbox.proxy.clear()
    stack.sweep()
    expect("a sweep writes nothing", sandbox.proxy.writes(), [])
    expect("nothing is announced again", stack.notifications(), [])
    expect("no message is dead", stack.dead_letters(), 0)
    expect("the claim is untouched", claims.items() <= aws.records(zone, "TXT").items(), True)
    expect("each finding has been open as long", open_findings(stack), findings)
    kept = [{key: now.get(key) for key in history[0]} for now in repairs(stack)]
    expect("history is whole", kept, history)

    undone = cli(stack, "undo", history[0]["id"])
    expect("the old repair can be undone", (undone.code, aws.acl_rules(acl)), (0, RULES))
    added = aws.launch(vpc, {"env": "prod", "Name": "added"})
    codes = [cli(stack, *words, "--kind=dns").code for words in (["plan"], ["apply", "--yes"])]
    expect("the bundle's command line plans and applies", codes, [2, 0])
    expect("it wrote the record", aws.records(zone, "A").get("added.corp.example"), [added.address])
    expect("a second plan is empty", cli(stack, "plan", "--kind=dns").code, 0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make upgrade", description=__doc__)
    parser.add_argument("old", type=Path, help="the deploy bundle of an earlier release")
    parser.add_argument("new", type=Path, help="the deploy bundle to upgrade to")
    arguments = parser.parse_args()
    for bundle in (arguments.old, arguments.new):
        if not bundle.is_file():
            parser.error(f"there is no bundle at {bundle}")
    checks = Checks()
    with Sandbox.start() as sandbox:
        upgrade(sandbox, arguments.old.resolve(), arguments.new.resolve(), checks)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
