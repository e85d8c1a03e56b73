"""Every EventBridge pattern in the templates, against every sample event."""

import json

import pytest
import yaml

from harness import events
from harness.names import ROOT

# For each rule: its queue, and the samples that it must match. It must match no other sample.
RULES = {
    "InstanceStateRule": (
        "DnsQueue",
        "instance-running instance-stopping instance-stopped instance-shutting-down"
        " instance-terminated",
    ),
    "SpotWarningRule": ("DnsQueue", "spot-interruption"),
    "MemberLifecycleRule": ("DnsQueue", "member-launched member-terminating"),
    "MemberCallRule": ("DnsQueue", "call-enter-standby"),
    "InstanceTagChangeRule": ("DnsQueue", "tag-change-instance"),
    "InstanceTagCallRule": (
        "DnsQueue",
        "call-create-tags-instance call-create-tags-mixed call-delete-tags-instance",
    ),
    "InstanceAddressCallRule": (
        "DnsQueue",
        "call-associate-address call-disassociate-address call-assign-ipv6-addresses"
        " call-modify-private-dns-name-options",
    ),
    "ZoneCallRule": ("DnsQueue", "call-change-resource-record-sets call-create-hosted-zone"),
    "AclCallRule": (
        "NetworkQueue",
        "call-create-network-acl call-create-network-acl-entry call-replace-network-acl-entry"
        " call-delete-network-acl-entry call-replace-network-acl-association",
    ),
    "AclTagChangeRule": ("NetworkQueue", "tag-change-acl"),
    "AclTagCallRule": ("NetworkQueue", "call-create-tags-mixed call-delete-tags-acl"),
    "SubnetCallRule": ("NetworkQueue", "call-create-subnet"),
    "SubnetNameRule": ("NetworkQueue", "tag-change-subnet-name"),
    "VpcCallRule": ("NetworkQueue", "call-create-vpc"),
    "GroupCallRule": (
        "NetworkQueue",
        "call-authorize-security-group-ingress call-modify-security-group-rules"
        " call-create-security-group",
    ),
    "GroupTagChangeRule": ("NetworkQueue", "tag-change-group"),
    "GroupTagCallRule": ("NetworkQueue", "call-create-tags-group"),
    "DatabaseEventRule": ("RdsQueue", "rds-instance-created rds-cluster-created"),
    "DatabaseTagChangeRule": ("RdsQueue", "tag-change-db tag-change-cluster"),
    "DatabaseCallRule": (
        "RdsQueue",
        "call-modify-db-instance call-modify-db-cluster call-add-tags-to-resource"
        " call-restore-db-instance-to-point-in-time",
    ),
}
SAMPLES = {path.stem: events.sample(path.stem) for path in events.SAMPLES.glob("*.json")}


class TemplateLoader(yaml.SafeLoader):
    """Reads `!GetAtt Queue.Arn` as "Queue.Arn", and `!Ref Queue` as "Queue"."""


TemplateLoader.add_multi_constructor("!", lambda _loader, _tag, node: node.value)
RESOURCES = yaml.load((ROOT / "template.yaml").read_text(), TemplateLoader)["Resources"]
TEMPLATE_RULES = {
    name: resource["Properties"]
    for name, resource in RESOURCES.items()
    if resource["Type"] == "AWS::Events::Rule"
}
PATTERNS = {
    name: rule["EventPattern"] for name, rule in TEMPLATE_RULES.items() if "EventPattern" in rule
}
SPOKE = yaml.load((ROOT / "deploy/spoke.yaml").read_text(), TemplateLoader)["Resources"]
SPOKE_PATTERNS = {
    f"spoke {name}": resource["Properties"]["EventPattern"]
    for name, resource in SPOKE.items()
    if resource["Type"] == "AWS::Events::Rule"
}


@pytest.fixture(scope="module")
def matches(running_sandbox):
    eventbridge = running_sandbox.aws.client("events")
    return lambda rule, event: eventbridge.test_event_pattern(
        EventPattern=json.dumps((PATTERNS | SPOKE_PATTERNS)[rule]), Event=json.dumps(event)
    )["Result"]


def test_every_rule_has_cases():
    assert PATTERNS.keys() == RULES.keys()


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_matches_its_samples_and_no_others(matches, rule):
    _, expected = RULES[rule]

    matched = {name for name, event in SAMPLES.items() if matches(rule, event)}

    assert matched == set(expected.split())


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.endswith("CallRule")])
def test_a_failed_call_is_not_matched(matches, rule):
    _, samples = RULES[rule]
    for name in samples.split():
        event = events.sample(name)
        event["detail"]["errorCode"] = "AccessDenied"
        assert not matches(rule, event), name


@pytest.mark.parametrize(
    ("rule", "service"),
    [
        ("InstanceAddressCallRule", "ec2"),
        ("MemberCallRule", "autoscaling"),
        ("ZoneCallRule", "route53"),
        ("AclCallRule", "ec2"),
        ("GroupCallRule", "ec2"),
        ("VpcCallRule", "ec2"),
        ("DatabaseCallRule", "rds"),
    ],
)
def test_each_listed_call_is_a_real_one_that_writes(running_sandbox, matches, rule, service):
    operations = running_sandbox.aws.client(service).meta.service_model.operation_names
    for call in PATTERNS[rule]["detail"]["eventName"]:
        assert call in operations
        assert not call.startswith(("Describe", "Get", "List"))
        assert matches(rule, events.api_call(service, call))


@pytest.mark.parametrize("rule", TEMPLATE_RULES)
def test_a_rule_feeds_its_queue_and_is_allowed_to(rule):
    """The emulator ignores queue policies, where AWS would drop the events in silence."""
    queue = RULES[rule][0] if rule in PATTERNS else "SweepQueue"
    policy = RESOURCES[f"{queue}Policy"]["Properties"]
    [statement] = policy["PolicyDocument"]["Statement"]

    assert [target["Arn"] for target in TEMPLATE_RULES[rule]["Targets"]] == [f"{queue}.Arn"]
    assert (policy["Queues"], statement["Resource"]) == ([queue], f"{queue}.Arn")
    assert statement["Condition"]["ArnLike"]["aws:SourceArn"].endswith("AccountId}:rule/*")


def test_a_spoke_forwards_once_what_the_hub_wants_and_nothing_else(matches):
    wanted = {name for _, samples in RULES.values() for name in samples.split()}
    for name, event in SAMPLES.items():
        forwarded = sum(matches(rule, event) for rule in SPOKE_PATTERNS)
        assert forwarded == (1 if name in wanted else 0), name


def test_a_spoke_lists_the_same_calls_as_the_hub():
    """Not every call has a sample."""

    def calls(patterns):
        return {
            (*pattern["source"], call, json.dumps(pattern["detail"]["errorCode"]))
            for pattern in patterns.values()
            for call in pattern.get("detail", {}).get("eventName", [])
        }

    assert calls(SPOKE_PATTERNS) == calls(PATTERNS)
