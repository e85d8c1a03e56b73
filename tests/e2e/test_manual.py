"""The manual's policies, links and lists, and the guides' commands as a reader would type them.

test_organisation.py follows the guide for an organisation.
"""

import re

import pytest
import yaml

from harness import AclRule, Cli, Sandbox, Stack, events
from harness.names import ROOT, binary
from harness.processes import run
from manual import references
from manual.blocks import blocks

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
DEPLOY = "sam build && sam deploy --guided"
OFFICE = "198.51.100.0/24"
# What a fragment may refer to without showing it.
SURROUNDINGS = {"version": 1, "owner": "acme"}
EXCEPTED = {"name": "no-open-admin", "match": {"all": True}, "ingress": []}
# The reader says yes to each question. `terraform show` prints a plan that opens port 22.
SHELL = f"""
driftless() {{
    case $1 in check) {binary("driftless")} "$@" ;; *) echo yes | {binary("driftless")} "$@" ;; esac
}}
terraform() {{ [ "$1" != show ] || cat {ROOT}/tests/fixtures/terraform/update-open.json; }}
"""


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        pytest.param(page, text, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, (language, text) in enumerate(blocks(page))
        if language == "yaml"
    ],
)
def test_a_policy_in_the_manual_is_valid(page, text, running_sandbox, tmp_path):
    keys = yaml.safe_load(text)
    missing = {key: value for key, value in SURROUNDINGS.items() if key not in keys}
    if keys.keys() == {"exceptions"}:
        missing["security_groups"] = [EXCEPTED]
    for included in keys.get("include", []):
        path = included if isinstance(included, str) else included["path"]
        file = tmp_path / path.replace("*", "one")
        file.parent.mkdir()
        file.write_text("rds: []\n")

    outcome = Cli(tmp_path)("validate", policy=text + (yaml.dump(missing) if missing else ""))

    assert outcome.code == 0, outcome.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}

    broken = []
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")

    assert broken == []


def test_the_lists_of_keys_and_flags_are_those_of_the_command_line(cli):
    for name, text in references.pages(cli).items():
        assert (ROOT / "docs" / name).read_text() == text, "run `make manual`"


@pytest.mark.parametrize("key", ["icmp_echo", "route_advertisement", "server_scope"])
def test_the_values_of_a_bigip_setting_are_those_of_the_schema(cli, key):
    site = cli("schema").json["properties"]["bigip"]["items"]
    setting = site["properties"]["virtual_addresses"]["items"]["properties"][key]
    row = re.search(rf"^\| `{key}` \|(.*)", (ROOT / "docs/bigip.md").read_text(), re.MULTILINE)

    assert set(re.findall(r"`(\w+)`", row[1])) == set(setting["anyOf"][0]["enum"])


def test_every_message_that_the_functions_log_is_in_the_manual():
    sources = "".join(it.read_text() for it in (ROOT / "shared/lambda/src").rglob("*.rs"))
    messages = set(re.findall(r'\b(?:error|warn|info)!\([^;"]*"([^"]+)"\s*\)', sources))
    page = (ROOT / "docs/functions.md").read_text()

    assert {"finding", "handled a batch"} <= messages
    assert [it for it in messages if f"`{it}`" not in page] == []


def follow(guide, directory, deploy=None, **variables):
    """Saves each policy and runs each command, which must exit as its comment says, or with 0."""
    printed = ""
    for language, text in blocks(ROOT / f"docs/guides/{guide}.md"):
        if language == "yaml":
            (directory / "policy.yaml").write_text(text)
        for line in text.splitlines() if language == "sh" else []:
            if line == DEPLOY:
                deploy((directory / "policy.yaml").read_text())
                continue
            outcome = run(["bash", "-c", SHELL + line], cwd=directory, env=variables)
            expected = re.search(r"# exits with (\d)", line)
            assert outcome.code == (int(expected[1]) if expected else 0), (line, outcome)
            printed += outcome.stdout
    return printed


def test_name_your_instances(tmp_path):
    with Sandbox.start() as sandbox:
        aws, stacks = sandbox.aws, []
        vpc = aws.create_vpc()
        zone = aws.create_zone("corp.example", vpc)
        web, old = (aws.launch(vpc, {"env": "prod", "Name": name}) for name in ("web", "old"))
        aws.put_record(zone, "old.corp.example", "A", old.address)
        aws.start_trail("main")

        def deploy(policy):
            stacks.append(Stack(sandbox, policy, Monitoring="essential"))

        follow("name-instances", tmp_path, deploy)

        aws.terminate(old)
        stacks[0].deliver("dns", events.instance_state(old.id, "terminated"))
        assert aws.records(zone, "A") == {"web.corp.example": [web.address]}


@pytest.fixture
def groups(aws, vpc):
    """Each is open to the world on ports 22 and 443."""
    groups = {name: aws.create_group(vpc, name, {}) for name in ("shop", "blog", "bastion")}
    for group in groups.values():
        aws.open_port(group, 22)
        aws.open_port(group, 443)
    return groups


def test_add_guardrails(aws, groups, tmp_path):
    printed = follow("guardrails", tmp_path)

    kept = [(443, "0.0.0.0/0"), (9100, "10.9.0.0/16")]
    assert aws.sources(groups["shop"]) == aws.sources(groups["blog"]) == [(22, OFFICE), *kept]
    assert aws.sources(groups["bastion"]) == [(22, "0.0.0.0/0"), *kept]
    assert "aws_security_group_rule.ssh" in printed


def test_pass_an_audit(aws, groups, tmp_path):
    aws.create_database("orders", {}, PubliclyAccessible=True)

    follow("audit", tmp_path)

    assert aws.sources(groups["shop"]) == [(22, OFFICE), (443, "0.0.0.0/0")]
    assert not aws.database("orders")["PubliclyAccessible"]
    assert all("SEC-123" in (tmp_path / it).read_text() for it in ("audit.html", "audit.csv"))


def test_handle_an_incident(stack, aws, vpc, cli):
    rules = [AclRule(90, 5432, "10.7.0.0/16"), AclRule(100, 443, "10.0.0.0/16")]
    acl = aws.create_acl(vpc, {"tier": "app", "Name": "app"}, *rules)
    stack.sweep()
    [repair] = cli("history", "--format=json", policy=stack.policy).json["repairs"]

    printed = follow("incident", cli.directory, REPAIR=repair["id"])

    stack.drain()
    assert aws.acl_rules(acl) == rules
    assert repair["id"] in printed
