"""Security groups, through the real function and the command line."""

import json

from harness import events

HEADER = "version: 1\nowner: test\nmode: enforce\nsecurity_groups:\n"
SWEEP = events.work_item("security_group")
WORLD = "0.0.0.0/0"


def create_group(aws, vpc, *ingress):
    """The group `web`, with a TCP rule for each port, range and description."""
    group = aws.ec2.create_security_group(GroupName="web", Description="web", VpcId=vpc.id)
    for port, cidr, description in ingress:
        ranges = [{"CidrIp": cidr, "Description": description}]
        aws.ec2.authorize_security_group_ingress(
            GroupId=group["GroupId"],
            IpPermissions=[
                {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": ranges}
            ],
        )
    return group["GroupId"]


def rules(aws, group, *, egress=False):
    found = aws.ec2.describe_security_group_rules(Filters=[{"Name": "group-id", "Values": [group]}])
    return sorted(
        (rule["FromPort"], rule.get("CidrIpv4", ""), rule.get("Description", ""))
        for rule in found["SecurityGroupRules"]
        if rule["IsEgress"] == egress
    )


def statuses(invocation):
    return [finding["status"] for finding in invocation.logs.findings]


def assert_settled(network, proxy):
    proxy.clear()
    assert statuses(network.invoke(SWEEP)) == []
    assert proxy.writes() == []


def test_the_second_run_writes_nothing(function, proxy, vpc):
    policy = f"""{HEADER}
- name: ssh
  vpc: {vpc.id}
  description: Shell
  tags: {{team: sec}}
  ingress: [{{protocol: tcp, ports: 22, cidr: {WORLD}, description: admins}}]
- name: web
  vpc: {vpc.id}
  description: Web
  ingress:
  - {{protocol: tcp, ports: 80, cidr: {WORLD}}}
  - {{protocol: tcp, ports: 443, cidr: {WORLD}}}
- name: open
  vpc: {vpc.id}
  description: Open
  ingress:
  - {{protocol: tcp, ports: 1-65535, cidr: {WORLD}}}
  - {{protocol: udp, ports: 1-65535, cidr: {WORLD}}}
  - {{protocol: icmp, cidr: {WORLD}}}
"""
    network = function("network", policy)

    assert statuses(network.invoke(SWEEP)) == ["repaired"] * 3
    assert_settled(network, proxy)


def test_only_the_forbidden_source_is_revoked_and_by_id(function, aws, proxy, vpc):
    group = create_group(aws, vpc, (22, WORLD, "oops"), (22, "10.1.0.9/32", "bastion"))
    forbid = "[{protocol: tcp, ports: 22, from: internet}]"
    network = function("network", f"{HEADER}- {{name: a, match: {{all: true}}, forbid: {forbid}}}")

    network.invoke(events.api_call("ec2", "AuthorizeSecurityGroupIngress", groupId=group))

    assert rules(aws, group) == [(22, "10.1.0.9/32", "bastion")]
    [request] = proxy.requests("RevokeSecurityGroupIngress")
    assert request.params.keys() == {"GroupId", "SecurityGroupRuleId.1"}
    assert_settled(network, proxy)


def test_every_kind_of_peer_settles_and_egress_empties(function, aws, proxy, vpc):
    group = create_group(aws, vpc, (22, WORLD, "oops"))
    offices = aws.ec2.create_managed_prefix_list(
        PrefixListName="offices", MaxEntries=5, AddressFamily="IPv4"
    )["PrefixList"]["PrefixListId"]
    policy = f"""{HEADER}
- name: web
  match: {{name: web}}
  egress: []
  ingress:
  - {{protocol: tcp, ports: 53, group: self}}
  - {{protocol: tcp, ports: 443, cidr: "::/0"}}
  - {{protocol: tcp, ports: 22, prefix_list: {offices}}}
"""
    network = function("network", policy)

    assert statuses(network.invoke(SWEEP)) == ["repaired"]
    assert proxy.writes() == [
        "AuthorizeSecurityGroupIngress",
        "RevokeSecurityGroupIngress",
        "RevokeSecurityGroupEgress",
    ]
    assert rules(aws, group, egress=True) == []
    assert_settled(network, proxy)


def test_a_full_group_is_modified_in_place(function, aws, proxy, vpc):
    group = create_group(aws, vpc, (443, "10.0.0.0/16", "office"))
    ingress = "[{protocol: tcp, ports: 443, cidr: 10.0.0.0/8}]"
    entry = f"- {{name: web, match: {{name: web}}, ingress: {ingress}}}\n"
    network = function("network", HEADER + entry + "limits: {group_quota: 1}")

    network.invoke(SWEEP)

    assert proxy.writes() == ["ModifySecurityGroupRules"]
    assert rules(aws, group) == [(443, "10.0.0.0/8", "office")]
    assert_settled(network, proxy)


def test_apply_creates_a_declared_group_and_deletes_it(cli, aws, vpc):
    def apply(fields):
        policy = f"{HEADER}- {{name: web, vpc: {vpc.id}, {fields}}}"
        outcome = cli("--format", "json", "apply", "--yes", policy=policy)
        assert outcome.code == 0, json.dumps(outcome.findings)
        assert cli("plan").code == 0
        return [finding["resource"] for finding in outcome.findings]

    [group] = apply("egress: []")
    assert rules(aws, group, egress=True) == []
    assert apply("state: absent") == [group]


def test_a_write_that_gets_no_answer_is_not_sent_again_before_a_read(function, aws, proxy, vpc):
    group = create_group(aws, vpc, (22, WORLD, "ssh"))
    proxy.fail("RevokeSecurityGroupIngress", "InternalError", status=500, times=1)
    network = function("network", f"{HEADER}- {{name: web, match: {{name: web}}, ingress: []}}")

    assert statuses(network.invoke(SWEEP)) == ["repaired"]

    actions = [request.action for request in proxy.requests()]
    assert actions[actions.index("RevokeSecurityGroupIngress") + 1].startswith("Describe")
    assert rules(aws, group) == []
    assert_settled(network, proxy)
