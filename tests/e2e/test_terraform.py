"""`check` and `import --terraform`, on plans that OpenTofu made of our own workspace."""

import subprocess

import pytest

from harness.names import ROOT, binary

PLANS = ROOT / "tests/fixtures/terraform"
POLICY = (ROOT / "tests/interop/guardrails.yaml").read_text()


def plan(name):
    return str(PLANS / f"{name}.json")


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_a_plan_that_opens_a_port_fails_with_no_request_and_no_password(cli, proxy, format):
    outcome = cli("check", plan("update-open"), "--format", format, policy=POLICY)

    assert outcome.code == 2
    assert "aws_security_group_rule.ssh" in outcome.stdout
    assert "not-for-any-output" not in outcome.stdout + outcome.stderr
    assert proxy.requests() == []


def test_an_unknown_value_is_told_and_fails_only_a_strict_check(cli):
    outcome = cli("check", plan("first"), policy=POLICY)

    assert outcome.code == 0
    assert "This apply may bring drift: 1 unknown." in outcome.stdout
    strict = cli("check", plan("first"), "--strict", "--format=json", "--account=111122223333")
    assert (strict.code, strict.json["check"]) == (2, {"standing": 0, "unknown": 1})
    assert [(it["account"], it["status"]) for it in strict.findings] == [
        ("111122223333", "pending")
    ]


def test_a_dash_reads_stdin(cli):
    cli("validate", policy=POLICY).check()

    piped = subprocess.run(
        [binary("driftless"), "check", "-"],
        input=(PLANS / "update.json").read_text(),
        cwd=cli.directory,
        capture_output=True,
        text=True,
    )

    assert (piped.returncode, piped.stdout) == (
        0,
        "This apply brings no drift. 30 resources checked.\n",
    )


def test_a_state_gets_the_command_that_makes_a_plan(cli):
    (cli.directory / "terraform.tfstate").write_text('{"version": 4, "serial": 1, "lineage": "a"}')

    outcome = cli("check", "terraform.tfstate", policy=POLICY)

    assert outcome.code == 1
    assert "cannot read terraform.tfstate: it is a state" in outcome.stderr


def test_two_workspaces_combine_through_include(cli, proxy):
    for workspace, name in [("shop", "update"), ("staging", "first")]:
        imported = cli("import", "--terraform", plan(name), "--workspace", workspace)
        imported.check()
        (cli.directory / f"workspace-{workspace}.yaml").write_text(imported.stdout)

    rendered = cli("render", policy="version: 1\nowner: test\ninclude: ['workspace-*.yaml']\n")

    assert rendered.code == 0
    assert "shop.inline" in rendered.stdout
    assert "staging.inline" in rendered.stdout
    assert proxy.requests() == []
