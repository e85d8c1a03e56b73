"""A listing that is cut short, or whose pages go round, is a failed read."""

import itertools
import re

import pytest

from harness import events

HEAD = "version: 1\nowner: test\nmode: enforce\n"
DNS = "dns: [{name: a, match: {all: true}, zone: corp.example, record: '{tag:Name}'}]"
GROUPS = "security_groups: [{name: a, match: {all: true}, ingress: []}]"
ACLS = "network_acls: [{name: a, match: {all: true}, ingress: []}]"
RDS = "rds: [{name: a, match: {all: true}, deletion_protection: true}]"

EC2_TOKEN = "<nextToken>{}</nextToken>"
RDS_TOKEN = "<Marker>{}</Marker>"
TRUNCATED = "<IsTruncated>true</IsTruncated>"

# Each listing, a policy that needs it, and how its answer names the next page.
LISTINGS = {
    "DescribeInstances": (DNS, EC2_TOKEN),
    "ListHostedZones": (DNS, TRUNCATED + "<NextMarker>{}</NextMarker>"),
    "ListResourceRecordSets": (DNS, TRUNCATED + "<NextRecordName>{}.corp.example</NextRecordName>"),
    "DescribeSecurityGroups": (GROUPS, EC2_TOKEN),
    "DescribeSecurityGroupRules": (GROUPS, EC2_TOKEN),
    "DescribeNetworkAcls": (ACLS, EC2_TOKEN),
    "DescribeDBInstances": (RDS, RDS_TOKEN),
    "DescribeDBClusters": (RDS, RDS_TOKEN),
}


@pytest.fixture
def estate(aws, vpc, zone):
    aws.launch(vpc, {"Name": "web"})
    aws.open_port(aws.create_group(vpc, "web", {"tier": "web"}), 22)


def assert_read_fails(cli, policy, reason):
    outcome = cli("plan", "--format", "json", policy=HEAD + policy)
    assert outcome.code == 1
    assert {finding["status"] for finding in outcome.findings} == {"failed"}
    assert reason in outcome.findings[0]["reason"]


def empty_page(action, token):
    if action.startswith("DescribeDB"):
        token = f"<{action}Result>{token}</{action}Result>"
    if action == "DescribeInstances":
        token = f"<reservationSet/>{token}"
    return f"<{action}Response>{token}</{action}Response>".encode()


@pytest.mark.parametrize("action", LISTINGS)
def test_an_answer_that_stops_early_is_a_failed_read(estate, cli, proxy, action):
    def cut(body):
        ends = [match.end() for match in re.finditer(rb"</\w+>", body)]
        return body[: ends[len(ends) // 2 - 1]]

    proxy.rewrite(action, cut)
    assert_read_fails(cli, LISTINGS[action][0], "unreadable answer")


@pytest.mark.parametrize("tokens", ["a", "ab"])
@pytest.mark.parametrize("action", LISTINGS)
def test_pages_that_go_round_are_a_failed_read(estate, cli, proxy, action, tokens):
    (policy, spelling), cycle = LISTINGS[action], itertools.cycle(tokens)
    proxy.replace(action, lambda: empty_page(action, spelling.format(next(cycle))))
    assert_read_fails(cli, policy, "the pages repeat")
    assert len(proxy.requests(action)) == len(tokens) + 1


def test_an_address_call_on_an_interface_asks_ec2_who_has_it(function, proxy, zone):
    dns = function("dns", HEAD + DNS)
    proxy.replace("DescribeInstances", lambda: empty_page("DescribeInstances", ""))

    dns.invoke(events.api_call("ec2", "AssignIpv6Addresses", networkInterfaceId="eni-0abc"))

    [request] = proxy.requests()
    assert request.params["Filter.1.Name"] == "network-interface.network-interface-id"
    assert request.params["Filter.1.Value.1"] == "eni-0abc"


def test_a_call_in_an_ungoverned_zone_costs_one_request(function, proxy, aws, zone):
    dns, other = function("dns", HEAD + DNS), aws.create_zone("other.example")
    dns.invoke(events.api_call("route53", "ChangeResourceRecordSets", hostedZoneId=other))
    assert [request.action for request in proxy.requests()] == ["ListHostedZones"]
