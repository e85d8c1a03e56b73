"""What the hub and spoke templates grant and hold under given parameters. Nothing is deployed."""

import json
import re
import subprocess

import pytest
import yaml

from harness.names import ACCOUNT_ID, REGION, ROOT, tool
from harness.roles import VPC_ACTIONS

HUB, SPOKE = ROOT / "template.yaml", ROOT / "deploy/spoke.yaml"
TEMPLATES = [HUB, *sorted((ROOT / "deploy").glob("*.yaml"))]
WORKERS = ("Dns", "Network", "Rds")
MEMBER = "222222222222"
ORGANIZATION = "o-a1b2c3d4e5"
BUS = f"arn:aws:events:{REGION}:{ACCOUNT_ID}:event-bus/default"
NO_VALUE = object()
SITES = {"CreateSitesFunction": "true"}
SITE_SECRETS = {"SiteSecretArns": "secret-1,secret-2", "SiteKeyArns": "key-1"}
SITE_VPC = {"SiteSubnetIds": "subnet-1,subnet-2", "SiteSecurityGroupIds": "sg-1"}


class Loader(yaml.SafeLoader):
    """Reads `!Ref Queue` as {"!Ref": "Queue"}."""


def _intrinsic(loader, tag, node):
    is_list = isinstance(node, yaml.SequenceNode)
    return {f"!{tag}": loader.construct_sequence(node, deep=True) if is_list else node.value}


Loader.add_multi_constructor("!", _intrinsic)
PARSED = {path: yaml.load(path.read_text(), Loader) for path in (HUB, SPOKE)}


def render(path, account, region, parameters, section="Resources"):
    """A section as CloudFormation would see it. A reference to a resource stays its name."""
    template = PARSED[path]
    assert parameters.keys() <= template["Parameters"].keys()
    names = {"AWS::AccountId": account, "AWS::Region": region, "AWS::Partition": "aws"}
    names |= {"AWS::StackName": "driftless", "AWS::NoValue": NO_VALUE}
    for name, parameter in template["Parameters"].items():
        given = parameters[name] if name in parameters else parameter["Default"]
        names[name] = given.split(",") if parameter["Type"] == "CommaDelimitedList" else given

    def holds(condition):
        return value(template["Conditions"][condition])

    def substitute(text, extra=None):
        known = names | (extra or {})
        return re.sub(r"\$\{(.+?)\}", lambda found: known.get(found[1], found[1]), text)

    functions = {
        "!And": lambda *each: all(each),
        "!Condition": holds,
        "!Equals": lambda left, right: left == right,
        "!GetAtt": str,
        "!If": lambda condition, yes, no: yes if holds(condition) else no,
        "!Join": str.join,
        "!Not": lambda it: not it,
        "!Or": lambda *each: any(each),
        "!Ref": lambda name: names.get(name, name),
        "!Select": lambda index, items: items[index],
        "!Split": lambda delimiter, text: text.split(delimiter),
        "!Sub": substitute,
        "Fn::Contains": lambda items, item: item in items,
        "Fn::EachMemberEquals": lambda items, item: set(items) == {item},
    }

    def value(node):
        if isinstance(node, list):
            return [item for item in map(value, node) if item is not NO_VALUE]
        if not isinstance(node, dict):
            return node
        for key, arguments in node.items():
            if key.startswith(("!", "Fn::")):
                return functions[key](*map(value, listed(arguments)))
        fields = {key: value(item) for key, item in node.items()}
        return {key: item for key, item in fields.items() if item is not NO_VALUE}

    return {
        name: value(resource)
        for name, resource in template[section].items()
        if "Condition" not in resource or holds(resource["Condition"])
    }


def hub(section="Resources", **parameters):
    return render(HUB, ACCOUNT_ID, REGION, parameters, section)


def spoke(account=MEMBER, region=REGION, **parameters):
    required = {"HubEventBusArn": BUS, "HubRoleArns": "dns,network,rds", "RoleRegion": REGION}
    return render(SPOKE, account, region, required | parameters)


def listed(value):
    return value if isinstance(value, list) else [value]


def of_type(stack, kind):
    return {name: it["Properties"] for name, it in stack.items() if it["Type"] == f"AWS::{kind}"}


def governed(stack):
    """Each (action, resource) that the functions are granted outside the stack's own parts."""
    roles = of_type(stack, "IAM::Role").values()
    policies = [policy for role in roles for policy in role["Policies"]]
    policies += of_type(stack, "IAM::Policy").values()
    policies = [policy for policy in policies if policy["PolicyName"] != "command-line"]
    return {
        (action, resource)
        for policy in policies
        for statement in policy["PolicyDocument"]["Statement"]
        for action in listed(statement["Action"])
        for resource in listed(statement["Resource"])
        if action.split(":")[0] not in ("dynamodb", "events", "logs", "sns", "sqs", "sts")
    }


def test_cfn_lint_accepts_every_template():
    lint = subprocess.run([tool("sam", "cfn-lint"), *TEMPLATES], capture_output=True, text=True)
    assert lint.returncode == 0, lint.stdout + lint.stderr


@pytest.mark.parametrize("narrowing", [{}, {"ReadOnly": "true"}, {"DnsZoneIds": "Z1,Z2"}])
def test_the_spoke_role_has_exactly_what_the_workers_have(narrowing):
    monitoring = f"arn:aws:iam::{MEMBER}:role/monitor"
    workers = render(HUB, MEMBER, REGION, {"RdsMonitoringRoleArn": monitoring, **narrowing})

    assert governed(spoke(RdsMonitoringRoleName="monitor", **narrowing)) == governed(workers)


def test_read_only_keeps_every_read_and_no_write():
    every = {action for action, _ in governed(hub(RdsMonitoringRoleArn="monitor"))}
    is_read = re.compile(r"(autoscaling|ec2|rds|route53):(Describe|Get|List)").match
    reads = set(filter(is_read, every))

    for stack in (
        hub(ReadOnly="true", RdsMonitoringRoleArn="monitor"),
        spoke(ReadOnly="true", RdsMonitoringRoleName="monitor"),
    ):
        assert {action for action, _ in governed(stack)} == reads < every


def test_a_read_only_hub_assumes_only_read_only_spokes():
    policy = hub(ReadOnly="true", SpokeAccounts=MEMBER)["AssumeSpokePolicy"]["Properties"]
    [statement] = policy["PolicyDocument"]["Statement"]

    for read_only in ("true", "false"):
        [tag] = spoke(ReadOnly=read_only)["SpokeRole"]["Properties"]["Tags"]
        offered = {"StringEquals": {f"iam:ResourceTag/{tag['Key']}": tag["Value"]}}
        assert (statement["Condition"] == offered) == (read_only == "true")


def test_zone_ids_narrow_the_dns_writes():
    grants = governed(hub(DnsZoneIds="Z1,Z2"))

    zones = {zone for action, zone in grants if action == "route53:ChangeResourceRecordSets"}
    assert zones == {"arn:*:route53:::hostedzone/Z1", "arn:*:route53:::hostedzone/Z2"}


def test_by_default_the_bus_is_closed_and_no_role_is_assumed():
    assert not of_type(hub(), "Events::EventBusPolicy")
    assert "AssumeSpokePolicy" not in hub()


@pytest.mark.parametrize(
    ("parameters", "principal", "condition"),
    [
        (
            {"OrganizationId": ORGANIZATION},
            "*",
            {"StringEquals": {"aws:PrincipalOrgID": ORGANIZATION}},
        ),
        ({"SpokeAccounts": f"{MEMBER},333333333333"}, {"AWS": [MEMBER, "333333333333"]}, {}),
    ],
)
def test_the_bus_admits_only_the_forwarders_of_the_named_accounts(parameters, principal, condition):
    [policy] = of_type(hub(**parameters), "Events::EventBusPolicy").values()
    forwarders = {"aws:PrincipalArn": "arn:aws:iam::*:role/driftless-spoke-events-*"}

    assert policy["Statement"] == {
        "Effect": "Allow",
        "Principal": principal,
        "Action": "events:PutEvents",
        "Resource": BUS,
        "Condition": {"ArnLike": forwarders, **condition},
    }
    assert spoke()["ForwardRole"]["Properties"]["RoleName"] == f"driftless-spoke-events-{REGION}"


def test_only_the_workers_assume_the_spoke_role_and_they_assume_no_other():
    stack = hub(OrganizationId=ORGANIZATION, SpokeRoleName="audit", **SITES)
    policy = stack["AssumeSpokePolicy"]["Properties"]
    [grant] = policy["PolicyDocument"]["Statement"]
    [trust] = spoke()["SpokeRole"]["Properties"]["AssumeRolePolicyDocument"]["Statement"]

    assert policy["Roles"] == [f"{worker}Role" for worker in WORKERS]
    assert grant["Resource"] == "arn:aws:iam::*:role/audit"
    assert trust["Principal"] == {"AWS": ACCOUNT_ID}
    assert trust["Condition"] == {"ArnEquals": {"aws:PrincipalArn": ["dns", "network", "rds"]}}
    for worker in WORKERS:
        variables = stack[f"{worker}Function"]["Properties"]["Environment"]["Variables"]
        assert variables["DRIFTLESS_SPOKE_ROLE"] == "audit"


@pytest.mark.parametrize(
    ("account", "region", "forwards", "holds_role"),
    [
        (MEMBER, REGION, True, True),
        (MEMBER, "eu-west-1", True, False),
        (ACCOUNT_ID, "eu-west-1", True, False),
        (ACCOUNT_ID, REGION, False, False),
    ],
)
def test_a_spoke_holds_what_its_place_needs(account, region, forwards, holds_role):
    stack = spoke(account, region)

    assert bool(of_type(stack, "Events::Rule")) == forwards
    assert ("SpokeRole" in stack) == holds_role


@pytest.mark.parametrize("stack", [hub(), spoke()], ids=["hub", "spoke"])
def test_every_target_has_a_dead_letter_queue_that_admits_its_rule(stack):
    rules = of_type(stack, "Events::Rule")
    [statement] = stack["UndeliveredQueuePolicy"]["Properties"]["PolicyDocument"]["Statement"]

    queues = {it["DeadLetterConfig"]["Arn"] for rule in rules.values() for it in rule["Targets"]}
    assert queues == {statement["Resource"]}
    assert statement["Condition"]["ArnLike"]["aws:SourceArn"].endswith(":rule/*")


@pytest.mark.parametrize("stack", [hub(), spoke()], ids=["hub", "spoke"])
def test_a_rule_goes_live_after_the_policies_of_its_queues(stack):
    for name, rule in of_type(stack, "Events::Rule").items():
        [target] = rule["Targets"]
        arns = (target["Arn"], target["DeadLetterConfig"]["Arn"])
        policies = [it.replace(".Arn", "Policy") for it in arns if it.endswith("Queue.Arn")]
        assert listed(stack[name]["DependsOn"]) == policies


def test_no_message_waits_for_a_batch_window():
    for function in of_type(hub(**SITES), "Serverless::Function").values():
        source = function["Events"]["Queue"]["Properties"]
        assert source.get("BatchSize", 10) == 10
        assert source.get("MaximumBatchingWindowInSeconds", 0) == 0


def test_alarms_follow_the_time_between_sweeps():
    alarms = of_type(hub(SweepAlarmHours=3), "CloudWatch::Alarm")
    failures, missing = alarms["FailuresAlarm"], alarms["SweepMissingAlarm"]

    assert failures["Period"] * failures["EvaluationPeriods"] == 3 * 3600
    assert failures["DatapointsToAlarm"] == 1
    # A metric that is reported as zero, and not left out, when no sweep runs.
    assert (missing["MetricName"], missing["EvaluationPeriods"]) == ("NumberOfMessagesDeleted", 3)
    assert missing["Dimensions"] == [{"Name": "QueueName", "Value": "SweepQueue.QueueName"}]


def test_keys_are_used_only_through_rds():
    _, writes = hub()["RdsRole"]["Properties"]["Policies"]
    modify, *_, keys = writes["PolicyDocument"]["Statement"]

    assert keys["Condition"] == {"StringLike": {"kms:ViaService": "rds.*"}}
    types = {arn.split(":")[5] for arn in modify["Resource"]}
    assert types == {"cluster", "cluster-pg", "db", "og", "pg", "secgrp", "subgrp"}


def test_a_read_only_spoke_lets_nobody_snooze():
    *_, policy = spoke(ReadOnly="true")["SpokeRole"]["Properties"]["Policies"]

    assert [it["Action"] for it in policy["PolicyDocument"]["Statement"]] == ["iam:GetRole"]


@pytest.mark.parametrize("stack", [hub(CreateTrail="true", **SITES), spoke()], ids=["hub", "spoke"])
def test_queues_are_encrypted_and_resource_policies_name_their_sources(stack):
    assert all(queue["SqsManagedSseEnabled"] for queue in of_type(stack, "SQS::Queue").values())
    for kind in ("SQS::QueuePolicy", "SNS::TopicPolicy", "S3::BucketPolicy"):
        for name, policy in of_type(stack, kind).items():
            for statement in policy["PolicyDocument"]["Statement"]:
                keys = {key for test in statement["Condition"].values() for key in test}
                assert statement["Effect"] == "Deny" or "aws:SourceArn" in keys, name


@pytest.mark.parametrize(("parameters", "most"), [({}, 8), (SITES, 10)])
def test_the_functions_fit_a_concurrency_quota_of_ten(parameters, most):
    functions = of_type(hub(**parameters), "Serverless::Function").values()
    sources = [event["Properties"] for it in functions for event in it["Events"].values()]

    assert "ReservedConcurrentExecutions" not in HUB.read_text()
    assert sum(source["ScalingConfig"]["MaximumConcurrency"] for source in sources) == most


@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.name)
def test_nothing_is_tied_to_one_partition(path):
    the_same_everywhere = {"cloudtrail", "cloudwatch", "events", "lambda", "monitoring.rds", "rds"}
    text = path.read_text()

    assert "arn:aws" not in text
    assert set(re.findall(r"([\w.-]*)\.amazonaws\.com", text)) <= the_same_everywhere


def test_essential_monitoring_keeps_the_alarms_on_failures_dead_letters_and_the_sweep():
    resources = hub(**SITES, Monitoring="essential")

    alarms = {
        re.sub(r"^\w+(?=DeadLetters)", "", it) for it in of_type(resources, "CloudWatch::Alarm")
    }
    assert alarms == {"FailuresAlarm", "SweepMissingAlarm", "UndeliveredAlarm", "DeadLettersAlarm"}
    assert of_type(resources, "CloudWatch::Dashboard") == {}
    for function in of_type(resources, "Serverless::Function").values():
        assert function["Environment"]["Variables"]["DRIFTLESS_MONITORING"] == "essential"


def test_alarms_reach_the_topic_and_only_a_missing_sweep_breaches_without_data():
    alarms = of_type(hub(**SITES), "CloudWatch::Alarm")

    assert all(alarm["AlarmActions"] == ["Topic"] for alarm in alarms.values())
    breaching = [name for name, it in alarms.items() if it["TreatMissingData"] == "breaching"]
    assert breaching == ["SweepMissingAlarm"]


@pytest.mark.parametrize("stack", [hub(), hub(**SITES)], ids=["default", "sites"])
def test_the_dashboard_is_json_that_shows_every_metric_and_queue(stack):
    widgets = json.loads(stack["Dashboard"]["Properties"]["DashboardBody"])["widgets"]

    rows = [row for widget in widgets for row in widget["properties"]["metrics"]]
    shown = {row[1] for row in rows if row[0] == "Driftless"}
    assert shown == {"Drift", "Repairs", "Held", "Failures", "EventToRepair", "Sweeps"}
    names = {row[-1] for row in rows}
    assert {f"{queue}.QueueName" for queue in of_type(stack, "SQS::Queue")} <= names
    assert ({"bigip_virtual_address", "openstack_security_group"} <= names) == (
        "SitesQueue" in stack
    )


@pytest.mark.parametrize("section", ["Resources", "Outputs"])
def test_without_the_sites_function_nothing_of_it_is_left(section):
    stack = hub(section)

    assert not re.search("site|secret|decrypt|vpcconfig|bigip|openstack", json.dumps(stack), re.I)
    assert hub(section, **SITE_SECRETS, **SITE_VPC) == stack


def test_the_sites_function_changes_only_the_sweep_and_the_dashboard():
    without, stack = hub(), hub(**SITES, **SITE_SECRETS, **SITE_VPC)

    parts = ["Function", "Role", "LogGroup", "Queue", "DeadLetterQueue"]
    parts += ["DeadLettersAlarm", "OldMessagesAlarm"]
    assert stack.keys() - without.keys() == {f"Sites{part}" for part in parts}
    changed = {name for name in without if stack[name] != without[name]}
    assert changed == {"SweepFunction", "SweepRole", "Dashboard"}


def test_the_sites_function_reads_only_the_named_secrets():
    assert governed(hub(**SITES)) == governed(hub())
    assert governed(hub(**SITES, **SITE_SECRETS)) - governed(hub()) == {
        ("secretsmanager:GetSecretValue", "secret-1"),
        ("secretsmanager:GetSecretValue", "secret-2"),
        ("kms:Decrypt", "key-1"),
    }


def test_network_interfaces_are_granted_only_in_a_vpc_and_not_to_the_code():
    outside, inside = hub(**SITES), hub(**SITES, **SITE_VPC)
    *others, interfaces = inside["SitesRole"]["Properties"]["Policies"]
    allowed, denied = interfaces["PolicyDocument"]["Statement"]
    function = inside["SitesFunction"]["Properties"]

    assert "VpcConfig" not in outside["SitesFunction"]["Properties"]
    assert others == outside["SitesRole"]["Properties"]["Policies"]
    assert function["VpcConfig"] == {
        "SubnetIds": ["subnet-1", "subnet-2"],
        "SecurityGroupIds": ["sg-1"],
    }
    assert set(allowed["Action"]) == VPC_ACTIONS
    assert (denied["Effect"], denied["Action"]) == ("Deny", "ec2:*")
    source = denied["Condition"]["ArnEquals"]["lambda:SourceFunctionArn"]
    assert source.endswith(f":function:{function['FunctionName']}")


@pytest.mark.parametrize(
    ("parameters", "advice"),
    [
        ({"ReadOnly": "true"}, None),
        (SITES, None),
        (SITES | SITE_SECRETS | SITE_VPC, None),
        (SITES | {"ReadOnly": "true"}, "Turn off ReadOnly"),
        (SITES | {"SiteSubnetIds": "subnet-1"}, "or neither"),
        (SITES | {"SiteSecurityGroupIds": "sg-1"}, "or neither"),
        (SITES | SITE_VPC | {"SiteSubnetIds": ",subnet-1"}, "or neither"),
        (SITES | {"SiteSecretArns": ",secret-1"}, "stray comma"),
        (SITES | {"SiteKeyArns": "key-1,"}, "stray comma"),
    ],
)
def test_parameters_that_cannot_hold_together_are_refused(parameters, advice):
    rules = (
        rule for rule in hub("Rules", **parameters).values() if rule.get("RuleCondition", True)
    )
    assertions = [assertion for rule in rules for assertion in rule["Assertions"]]

    refusals = [it["AssertDescription"] for it in assertions if not it["Assert"]]
    assert [advice in refusal for refusal in refusals] == ([True] if advice else [])


@pytest.mark.parametrize(("parameters", "memory"), [({}, 256), ({"FunctionMemoryMb": 1024}, 1024)])
def test_one_parameter_sets_the_memory_of_every_function(parameters, memory):
    assert hub("Globals", **parameters)["Function"]["MemorySize"] == memory
    assert not any("MemorySize" in each.get("Properties", {}) for each in hub(**SITES).values())


def test_the_manual_lists_each_templates_parameters_with_their_defaults():
    _, *tables = (ROOT / "docs/parameters.md").read_text().split("\n## ")

    for table, template in zip(tables, PARSED.values(), strict=True):
        rows = re.findall(r"^\| `(\w+)` \| (?:`(.*?)`|(required)|[a-zA-Z ]+) \|", table, re.M)
        # An empty default is described in words.
        listed = {name: default or required for name, default, required in rows}
        parameters = template["Parameters"].items()
        assert listed == {name: str(it.get("Default", "required")) for name, it in parameters}
