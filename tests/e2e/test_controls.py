"""Controls, parameters and snapshots, through the real binaries."""

import csv
import io
import json

import botocore.session
import pytest
from botocore.validate import validate_parameters

from harness import AclRule, events
from harness.names import ROOT
from interop import estate


def policy(**sections):
    return json.dumps({"version": 1, "owner": "test", "mode": "enforce", **sections})


def controls(*ids, **keys):
    return policy(controls=[{"name": "base", "match": {"all": True}, "ids": ids, **keys}])


def rds(**keys):
    return policy(rds=[{"name": "all", "match": {"all": True}, **keys}])


def test_audit_judges_every_database_of_an_estate_and_writes_nothing(cli, aws, proxy):
    estate.build(aws)
    entry = {"name": "base", "match": {"all": True}, "standard": ["fsbp", "cis-5.0"]}

    outcome = cli("audit", "--format=json", policy=policy(controls=[entry]))

    results = {(it["control"], it["resource"]): it["result"] for it in outcome.json["results"]}
    assert (outcome.code, outcome.json["unread"], proxy.writes()) == (2, [], [])
    for control in ("RDS.2", "RDS.3", "RDS.23", "RDS.25", "RDS.44"):
        assert results[control, "db:wiki"] == "fail", control
    for control in ("RDS.14", "RDS.24", "RDS.27", "RDS.45"):
        assert results[control, "cluster:carts"] == "fail", control
    assert results["RDS.1", "cluster-snapshot:ledger-export"] == "fail"
    assert results["RDS.43", None] == "unknown"
    assert outcome.json["policy_digest"]
    assert "not-a-secret" not in outcome.stdout


def test_audit_exits_with_0_when_all_passes_and_with_1_when_a_read_fails(cli, vpc, proxy):
    assert cli("audit", policy=controls("EC2.13", "RDS.43")).code == 0

    proxy.fail("DescribeSecurityGroups", "UnauthorizedOperation", status=403)
    outcome = cli("audit", "--format=csv")

    assert outcome.code == 1
    assert "UnauthorizedOperation" in outcome.stderr
    assert ",pass," not in outcome.stdout


def test_the_sheet_has_a_name_as_text(cli, aws, vpc):
    aws.create_acl(vpc, {"Name": '=HYPERLINK("x"), é'}, AclRule(100, 22, "0.0.0.0/0"))

    sheet = cli("audit", "--format=csv", policy=controls("EC2.21")).stdout

    rows = csv.DictReader(io.StringIO(sheet.removeprefix("\ufeff")))
    [failure] = [row for row in rows if row["result"] == "fail"]
    assert (failure["name"], failure["account"]) == ('\'=HYPERLINK("x"), é', "'123456789012")


def test_asff_is_what_batch_import_findings_takes(cli, aws, vpc):
    aws.open_port(aws.create_group(vpc, "web", {}), 22)

    request = cli("audit", "--format=asff", policy=controls("EC2.53", "RDS.1", "RDS.43")).json

    model = botocore.session.get_session().get_service_model("securityhub")
    validate_parameters(request, model.operation_model("BatchImportFindings").input_shape)
    statuses = {finding["Compliance"]["Status"] for finding in request["Findings"]}
    assert statuses == {"FAILED", "PASSED", "NOT_AVAILABLE"}
    assert len({finding["Id"] for finding in request["Findings"]}) == len(request["Findings"])


def test_only_audit_has_its_formats(cli):
    outcome = cli("plan", "--format=html", policy=controls("EC2.13"))

    assert outcome.code == 1
    assert "only `audit`" in outcome.stderr


def test_an_entry_filter_and_explain_know_a_list_of_controls(cli, aws, vpc):
    aws.open_port(aws.create_group(vpc, "web", {}), 22)

    outcome = cli("plan", "--entry=base", "--format=json", policy=controls("EC2.13", "EC2.14"))

    assert [finding["entry"] for finding in outcome.findings] == ["base/EC2.13"]
    assert "from: anywhere" in cli("explain", "web").stdout


def test_the_starter_policys_acl_passes_the_acl_control(cli, aws, vpc):
    starter = cli("render", "--format=json", f"--policy={ROOT / 'policy.yaml'}").json
    rules = {"name": "public", "vpc": vpc.id, "ingress": starter["network_acls"][0]["ingress"]}
    cli("apply", "--yes", policy=policy(network_acls=[rules])).check()

    outcome = cli("audit", "--format=json", policy=controls("EC2.21"))

    assert (outcome.code, outcome.json["totals"]["pass"]) == (0, 1)


@pytest.mark.parametrize("call", ["ModifyDBSnapshotAttribute", "ModifyDBClusterSnapshotAttribute"])
def test_the_call_that_publishes_a_snapshot_has_it_made_private(function, aws, proxy, call):
    aws.create_database("orders", {})
    aws.create_cluster("ledger", {})
    aws.publish_snapshot("orders", "leak")
    aws.publish_cluster_snapshot("ledger", "leak")
    worker = function("rds", controls("RDS.1"))

    findings = worker.invoke(events.api_call("rds", call)).logs.findings
    worker.invoke(events.api_call("rds", call))

    repaired = [it["resource"] for it in findings if it["status"] == "repaired"]
    assert repaired == ["cluster-snapshot:leak", "snapshot:leak"]
    [request] = proxy.requests(call)
    assert request.params["ValuesToRemove.AttributeValue.1"] == "all"


@pytest.mark.parametrize(
    ("sort", "method"), [("dynamic", "immediate"), ("static", "pending-reboot")]
)
def test_a_parameter_is_read_by_name_and_written_as_its_type_needs(
    function, aws, proxy, sort, method
):
    aws.create_parameter_group("own", "postgres13", {"work_mem": "64"})
    aws.create_database("orders", {}, DBParameterGroupName="own")
    proxy.rewrite("DescribeDBParameters", lambda body: body.replace(b"dynamic", sort.encode()))
    worker = function("rds", rds(parameters={"work_mem": 8192}))

    worker.invoke(events.api_call("rds", "ResetDBParameterGroup"))
    worker.invoke(events.work_item("rds"))

    # moto ignores the filter.
    read = proxy.requests("DescribeDBParameters")[0].params
    assert read["Filters.Filter.1.Values.Value.1"] == "work_mem"
    [write] = proxy.requests("ModifyDBParameterGroup")
    assert write.params == {
        "DBParameterGroupName": "own",
        "Parameters.Parameter.1.ParameterName": "work_mem",
        "Parameters.Parameter.1.ParameterValue": "8192",
        "Parameters.Parameter.1.ApplyMethod": method,
    }


def test_a_reset_names_its_parameter_and_spares_the_rest(function, aws, proxy):
    aws.create_parameter_group("own", "postgres13", {"work_mem": "64"})
    aws.create_database("orders", {}, DBParameterGroupName="own")
    proxy.fail("ResetDBParameterGroup", "AccessDenied", status=403)  # moto lacks it.

    function("rds", rds(parameters={"work_mem": {"reset": True}})).invoke(events.work_item("rds"))

    [reset] = proxy.requests("ResetDBParameterGroup")
    assert reset.params["ResetAllParameters"] == "false"
    assert reset.params["Parameters.Parameter.1.ParameterName"] == "work_mem"
