"""Fights, limits, undo and a ledger outage, through the deployed functions."""

import re

from harness import events
from harness.names import ROOT
from harness.waiting import wait_until

POLICY = (ROOT / "tests/demo/policy.yaml").read_text()
GROUPS = POLICY[POLICY.index("security_groups:") :]
WEB_TIER = {"tier": "web"}
TERRAFORM = "arn:aws:sts::123456789012:assumed-role/terraform/pipeline"
LEDGER_ACTIONS = ("GetItem", "Query", "PutItem", "DeleteItem")


def opened(group):
    call = events.api_call("ec2", "AuthorizeSecurityGroupIngress", groupId=group)
    call["detail"]["userIdentity"]["arn"] = TERRAFORM
    return call


def test_a_fight_ends_in_one_notification_that_names_the_actor(stack, aws, proxy, vpc):
    group = aws.create_group(vpc, "web", WEB_TIER)
    for _ in range(3):
        aws.open_port(group, 8080)
        stack.deliver("network", opened(group))
        assert aws.open_ports() == {}
    assert len(stack.notifications()) == 1

    aws.open_port(group, 8080)
    proxy.clear()
    for _ in range(2):
        stack.deliver("network", opened(group))
        stack.sweep()

    [message] = stack.notifications()
    assert "stood down" in message
    assert TERRAFORM in message
    assert proxy.writes() == []


def test_our_own_calls_start_no_run(stack, aws, proxy, vpc):
    group = aws.create_group(vpc, "web", WEB_TIER)
    aws.open_port(group, 8080)
    stack.deliver("network", opened(group))
    [revoke] = proxy.requests("RevokeSecurityGroupIngress")
    echo = events.api_call("ec2", revoke.action, groupId=group)
    echo["detail"]["userAgent"] = revoke.user_agent
    proxy.clear()

    stack.deliver("network", echo)

    assert proxy.requests() == []


def test_emptying_50_groups_stops_at_the_limit_across_invocations(stack, aws, cli, vpc):
    groups = [aws.create_group(vpc, f"web-{n}", WEB_TIER) for n in range(50)]
    for group in groups:
        aws.open_port(group, 443)

    for start in range(0, 50, 10):
        stack.deliver("network", *map(opened, groups[start : start + 10]))
    stack.sweep()

    assert len(stack.logs("network").entries("handled a batch")) > 5
    assert len(aws.open_ports()) == 25
    assert any("limit of 25" in message for message in stack.notifications())
    assert cli("apply", "--yes", "--stack", "driftless", policy=POLICY).code == 2
    assert len(aws.open_ports()) == 25
    assert cli("apply", "--yes", "--stack", "driftless", "--force").code == 0
    assert aws.open_ports() == {}


def test_undo_restores_a_rule_and_the_next_sweep_leaves_it(stack, aws, cli, proxy, vpc):
    group = aws.create_group(vpc, "web", WEB_TIER)
    aws.open_port(group, 22, "203.0.113.0/24")
    stack.deliver("network", opened(group))
    [message] = stack.notifications()
    [command] = re.findall(r"driftless (undo [\w -]+)", message)

    aws.open_port(group, 23)
    refused = cli(*command.split())
    assert refused.code != 0
    assert aws.open_ports() == {group: [23]}
    stack.sweep()

    assert cli(*command.split()).code == 0
    assert aws.open_ports() == {group: [22]}
    proxy.clear()
    stack.sweep()
    assert cli("apply", "--yes", policy=POLICY.split("dns:")[0] + GROUPS).code == 0
    assert proxy.writes() == []
    assert "(with undo)" in cli("history", "--limit", "1").stdout


def test_an_unreachable_ledger_loses_no_work(stack, aws, proxy, vpc, zone):
    group = aws.create_group(vpc, "web", WEB_TIER)
    aws.open_port(group, 8080)
    instance = aws.launch(vpc, {"env": "prod", "Name": "web"})
    for action in LEDGER_ACTIONS:
        proxy.fail(action, "InternalServerError", status=500)

    stack.deliver("dns", events.instance_state(instance.id, "running"))
    assert aws.records(zone, "A") == {"web.corp.example": [instance.address]}

    stack.send("network", opened(group))
    wait_until(
        lambda: stack.logs("network").entries("handled a batch"),
        otherwise=lambda: "the event was not tried",
    )
    assert stack.logs("network").findings
    assert aws.open_ports() == {group: [8080]}

    proxy.clear()
    stack.drain()
    assert aws.open_ports() == {}


def test_a_warm_launch_costs_five_requests_with_the_ledger(stack, aws, proxy, vpc):
    for name in ("first", "second"):
        instance = aws.launch(vpc, {"env": "prod", "Name": name})
        proxy.clear()
        stack.deliver("dns", events.instance_state(instance.id, "running"))

    assert len(proxy.requests()) == 5
    assert proxy.writes() == ["ChangeResourceRecordSets"]
    assert stack.notifications() == []


def test_history_knows_a_record_by_its_name_and_an_actor_from_before_a_pause(
    stack, aws, cli, vpc, zone
):
    instance = aws.launch(vpc, {"env": "prod", "Name": "web"})
    stack.deliver("dns", events.instance_state(instance.id, "running"))
    assert cli("pause").code == 0
    aws.put_record(zone, "web.corp.example", "A", "10.9.9.9")
    edit = events.api_call("route53", "ChangeResourceRecordSets", hostedZoneId=zone)
    edit["detail"]["userIdentity"]["arn"] = TERRAFORM
    stack.deliver("dns", edit)

    assert cli("resume").code == 0
    stack.drain()

    assert aws.records(zone, "A") == {"web.corp.example": [instance.address]}
    assert TERRAFORM in cli("history", "--resource", "web.corp.example A").stdout
