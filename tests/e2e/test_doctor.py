"""`driftless doctor`, against the deployed stack and against none."""

import json
from contextlib import contextmanager

import pytest

from harness import events
from harness.site import WORK_ITEM


@pytest.fixture
def trail(aws):
    cloudtrail = aws.start_trail("main")
    yield cloudtrail
    cloudtrail.delete_trail(Name="main")


@pytest.fixture
def doctor(cli, proxy, stack):
    """Gives the exit status, and the checks that are not ok, but for those of sites."""

    def examine(*arguments, policy=stack.policy):
        outcome = cli("doctor", "--format=json", *arguments, policy=policy)
        assert proxy.writes() == []
        checks = (check for check in outcome.json["checks"] if check["check"] != "sites")
        return outcome.code, [check for check in checks if check["status"] != "ok"]

    return examine


@contextmanager
def denying(aws, role_arn, action):
    iam = aws.client("iam")
    names = {"RoleName": role_arn.rpartition("/")[2], "PolicyName": "deny"}
    statement = {"Effect": "Deny", "Action": action, "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    iam.put_role_policy(**names, PolicyDocument=document)
    try:
        yield
    finally:
        iam.delete_role_policy(**names)


def statuses(checks):
    return [(check["check"], check["status"]) for check in checks]


def test_a_healthy_stack_passes_without_starting_a_sweep(stack, trail, doctor, proxy):
    reformatted = "# A comment\r\n" + stack.policy.replace("\n", "\r\n")

    assert doctor(policy=reformatted) == (0, [])

    stack.drain()
    assert len(proxy.requests("SendMessage")) == 1
    assert proxy.requests("SendMessageBatch") == []


def test_a_site_is_well_once_the_function_has_read_it(stack, trail, cli):
    stack.deliver("sites", WORK_ITEM)

    checks = cli("doctor", "--format=json", policy=stack.policy).json["checks"]

    assert statuses(checks)[-1] == ("sites", "ok")


def test_a_missing_trail_is_a_problem(stack, doctor):
    code, checks = doctor()

    assert (code, statuses(checks)) == (2, [("trail", "problem")])
    assert "create-trail" in checks[0]["fix"]


def test_a_stopped_trail_is_a_problem(stack, trail, doctor):
    trail.stop_logging(Name="main")

    code, checks = doctor()

    assert (code, statuses(checks)) == (2, [("trail", "problem")])
    assert "start-logging --name arn:" in checks[0]["fix"]


def test_an_unknown_zone_is_a_problem(stack, trail, doctor, aws):
    aws.delete_zones()

    code, checks = doctor()

    assert (code, statuses(checks)) == (2, [("zones", "problem")])
    assert "no hosted zone `corp.example`" in checks[0]["detail"]


def test_a_deployed_policy_that_differs_is_a_problem(stack, trail, doctor):
    code, checks = doctor(policy=stack.policy.replace("owner: demo", "owner: other"))

    assert (code, statuses(checks)) == (2, [("deployed_policy", "problem")])
    assert "differs from the file" in checks[0]["detail"]


def test_a_missing_permission_is_a_problem(stack, trail, doctor, aws):
    role = stack.outputs["RdsRoleArn"]
    with denying(aws, role, "rds:ModifyDBInstance"):
        code, checks = doctor()

    assert (code, statuses(checks)) == (2, [("permissions", "problem")])
    assert f"{role} is denied rds:ModifyDBInstance on arn:aws:rds:" in checks[0]["detail"]


def test_without_the_simulator_reads_are_tried(stack, trail, doctor, proxy):
    proxy.fail("SimulatePrincipalPolicy", "AccessDenied", status=403)
    proxy.fail("DescribeNetworkAcls", "UnauthorizedOperation", status=403)

    code, checks = doctor()

    assert code == 2
    assert statuses(checks) == [("permissions", "unknown")] * 5 + [("permissions", "problem")]
    assert "DescribeNetworkAcls" in checks[-1]["fix"]


def test_a_named_stack_must_exist(zone, trail, doctor):
    code, checks = doctor("--stack=typo")

    assert (code, statuses(checks)[0]) == (2, ("stack", "problem"))


def test_an_invalid_policy_keeps_doctor_from_starting(cli, proxy):
    assert cli("doctor", policy="version: 1").code == 1
    assert proxy.requests() == []


def test_a_probe_does_not_swallow_a_sweep_in_the_same_batch(stack, proxy):
    stack.deliver("sweep", {"driftless": 1, "probe": "abc"}, events.sample("schedule"))

    assert proxy.requests("SendMessageBatch")
    assert any("probe#abc" in request.body for request in proxy.requests("PutItem"))


def test_a_sweep_goes_on_when_it_cannot_record_the_deployment(stack, proxy):
    proxy.fail("PutItem", "AccessDeniedException")

    stack.sweep()

    assert proxy.requests("DescribeInstances")
    assert "could not record the deployment" in str(stack.logs("sweep"))


def test_a_denial_by_a_service_control_policy_is_unknown(stack, trail, doctor, proxy):
    denial = (
        b"<EvalDecision>implicitDeny</EvalDecision><OrganizationsDecisionDetail>"
        b"<AllowedByOrganizations>false</AllowedByOrganizations></OrganizationsDecisionDetail>"
    )
    allowed = b"<EvalDecision>allowed</EvalDecision>"
    proxy.rewrite("SimulatePrincipalPolicy", lambda body: body.replace(allowed, denial))

    code, checks = doctor()

    assert (code, set(statuses(checks))) == (0, {("permissions", "unknown")})
    assert "service control policy" in json.dumps(checks)
