"""The manual's steps for an organisation, with the spoke's role held to its own statements.

No emulator has StackSets, so the template and parameters of the manual's command go into a plain
stack, as a StackSet would put them.
"""

import json
import re
import shlex
from itertools import pairwise
from string import Template

import boto3
import pytest
from botocore.exceptions import ClientError
from test_accounts import ROLE, document
from test_templates import render

from harness import Cli, Sandbox, Stack
from harness.names import ACCOUNT_ID as HUB
from harness.names import ROOT

MEMBER = "444455556666"
STEPS = (ROOT / "docs/guides/organisation.md").read_text()
COMMANDS, POLICY, _ = re.findall(r"```\w+\n(.*?)```", STEPS, re.S)
DATABASES = "rds: [{name: safe, match: {all: true}, deletion_protection: true}]\n"


def deploy_spoke(member, **variables):
    script = Template(COMMANDS.replace("\\\n", "")).substitute(variables)
    commands = {words[2]: words for words in map(shlex.split, script.strip().splitlines())}
    assert next(iter(commands)) == "activate-organizations-access"
    words = commands["create-stack-set"]
    options = dict(pairwise(words))
    pairs = (re.fullmatch(r"ParameterKey=(\w+),ParameterValue='?(.*?)'?", it) for it in words)
    parameters = {it[1]: it[2] for it in pairs if it}
    template = ROOT / options["--template-body"].removeprefix("file://")
    # The emulator cannot work out these conditions.
    settled = render(template, member.id, member.region, parameters, "Conditions")
    lines = "".join(f"  {name}: !Equals [true, {holds}]\n" for name, holds in settled.items())
    cloudformation = member.client("cloudformation")
    cloudformation.create_stack(
        StackName="spoke",
        TemplateBody=re.sub(r"(?<=\nConditions:\n)(  .*\n)+", lines, template.read_text()),
        Capabilities=[options["--capabilities"]],
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
    )
    created = cloudformation.get_waiter("stack_create_complete")
    created.wait(StackName="spoke", WaiterConfig={"Delay": 0.1, "MaxAttempts": 300})


def statements_of(iam):
    for name in iam.list_role_policies(RoleName=ROLE)["PolicyNames"]:
        yield from iam.get_role_policy(RoleName=ROLE, PolicyName=name)["PolicyDocument"][
            "Statement"
        ]


def keys(session, role):
    given = session.client("sts").assume_role(RoleArn=role, RoleSessionName="person")["Credentials"]
    return {
        "aws_access_key_id": given["AccessKeyId"],
        "aws_secret_access_key": given["SecretAccessKey"],
        "aws_session_token": given["SessionToken"],
    }


def test_doctor_plan_and_snooze_work_in_a_spoke(tmp_path):
    with Sandbox.start() as sandbox, pytest.MonkeyPatch.context() as patch:
        hub, member = sandbox.aws, sandbox.aws.in_account(MEMBER)
        vpc = member.create_vpc()
        hub.create_zone("corp.example", vpc)
        instance = member.launch(vpc, {"Name": "web"})
        member.create_database("orders", {})
        iam = hub.client("iam")
        # A user, since the emulator takes a session's ARN for `aws:PrincipalArn`, not its role's.
        operator = iam.create_user(UserName="ops")["User"]["Arn"]
        everything = document(Action="*", Resource="*")
        iam.put_user_policy(UserName="ops", PolicyName="all", PolicyDocument=everything)
        policy = POLICY.replace("111122223333", HUB) + DATABASES

        stack = Stack(sandbox, policy, OrganizationId="o-a1b2c3d4e5")
        deploy_spoke(
            member,
            EVENT_BUS_ARN=stack.outputs["EventBusArn"],
            WORKER_ROLE_ARNS=stack.outputs["WorkerRoleArns"],
            OPERATOR_ROLE_ARNS=operator,
        )
        sandbox.proxy.enforce(MEMBER, list(statements_of(member.client("iam"))))
        cli = Cli(tmp_path)
        # The account's root is no operator, and may read nothing there.
        assert "AccessDenied" in cli("plan", policy=policy).stdout
        key = iam.create_access_key(UserName="ops")["AccessKey"]
        patch.setenv("AWS_ACCESS_KEY_ID", key["AccessKeyId"])
        patch.setenv("AWS_SECRET_ACCESS_KEY", key["SecretAccessKey"])

        checks = cli("doctor", "--format=json").json["checks"]
        unwell = {it["check"] for it in checks if it["status"] != "ok"}
        assert unwell <= {"trail"}, json.dumps(checks, indent=2)
        assert "may assume their role in 1 other account" in json.dumps(checks)

        plan = cli("plan", "--format=json")
        found = {(it["resource"], it["status"]) for it in plan.findings}
        assert found == {(instance.id, "drifted"), ("db:orders", "drifted")}

        for resource in (instance.id, "db:orders"):
            for action in (["--for", "1h"], ["--clear"]):
                scope = f"--scope={MEMBER}/{member.region}"
                done = cli("snooze", resource, *action, scope, "--format=json")
                assert (done.code, done.json["tag"]) == (0, True), done

        spoke = keys(boto3.Session(), f"arn:aws:iam::{MEMBER}:role/{ROLE}")
        ec2 = boto3.Session(**spoke).client("ec2")
        with pytest.raises(ClientError, match="AccessDenied"):
            ec2.create_tags(Resources=[instance.id], Tags=[{"Key": "Name", "Value": "db"}])
        with pytest.raises(ClientError, match="AccessDenied"):
            ec2.delete_tags(Resources=[instance.id])
