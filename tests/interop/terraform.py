"""One workspace through its life: checked, applied, edited by hand and repaired."""

from dataclasses import dataclass
from pathlib import Path

from harness import AclRule, Cli, Function, Sandbox, events
from harness.checks import Checks
from harness.cli import CliOutcome
from harness.names import ROOT
from interop.tofu import Tofu

HERE = Path(__file__).parent
FIXTURES = ROOT / "tests/fixtures/terraform"
OPEN = ("-var=admin_cidr=0.0.0.0/0", "-var=is_public=true", "-var=www=192.0.2.66")
HEADER = "version: 1\nowner: interop\nmode: enforce\n"


@dataclass(frozen=True)
class Story:
    sandbox: Sandbox
    tofu: Tofu
    cli: Cli
    checks: Checks
    is_recording: bool

    def tell(self) -> None:
        self.judge_plans("first")
        self.tofu("apply", "-auto-approve")
        self.judge_plans("update")
        self.plan("awkward", "-var=awkward=1")
        self.repair_hand_edits()
        self.undo_repairs()

    def judge_plans(self, stage: str) -> None:
        for name, variables, code in [(stage, (), 0), (f"{stage}-open", OPEN, 2)]:
            outcome = self.check(self.plan(name, *variables), "guardrails")
            self.checks.expect(
                f"`check` of the plan {name} exits", outcome.code, code, str(outcome)
            )

    def repair_hand_edits(self) -> None:
        """The policy comes from a plan that has absorbed the edits, so it must see past them."""
        aws, inline, classic = self.sandbox.aws, self.group("inline"), self.group("classic")
        aws.open_port(inline, 23)
        aws.open_port(classic, 3389)
        aws.open_port(self.group("tolerant"), 25)
        aws.ec2.revoke_security_group_ingress(
            GroupId=inline, IpProtocol="tcp", FromPort=22, ToPort=22, CidrIp="192.168.0.0/24"
        )
        acl = aws.ec2.describe_network_acls(Filters=[{"Name": "tag:Name", "Values": ["separate"]}])
        acl_id = acl["NetworkAcls"][0]["NetworkAclId"]
        aws.add_acl_rule(acl_id, AclRule(50, 3389, "0.0.0.0/0"))
        aws.rds.modify_db_instance(DBInstanceIdentifier="orders", BackupRetentionPeriod=3)
        self.expect_plan("after hand edits, `tofu plan` has changes", 2)

        imported = self.cli("import", "--terraform", self.plan("edited"), "--workspace", "shop")
        imported.check()
        (self.cli.directory / "shop.yaml").write_text(imported.stdout)
        rendered = self.cli("render", policy=f"{HEADER}include: [shop.yaml]\n")
        rendered.check()
        statuses = self.sweep(rendered.stdout)
        self.checks.expect("the functions repair five resources", statuses, ["repaired"] * 5)
        self.checks.expect("a second sweep finds nothing", self.sweep(rendered.stdout), [])
        strays = [it for it in aws.sources(classic) if it[0] == 3389]
        self.checks.expect("the rule that Terraform cannot see is gone", strays, [])
        self.expect_plan("after the repair, `tofu plan` is empty", 0)

    def undo_repairs(self) -> None:
        self.sweep((HERE / "repairs.yaml").read_text())
        outcome = self.check(self.plan("repaired"), "repairs")
        undone = sorted(finding["resource"] for finding in outcome.findings)
        expected = ["aws_db_instance.orders", "aws_security_group.inline"]
        self.checks.expect("`check` names the repairs that an apply would undo", undone, expected)

    def plan(self, name: str, *arguments: str) -> str:
        text = self.tofu.plan(*arguments)
        if self.is_recording:
            FIXTURES.mkdir(exist_ok=True)
            (FIXTURES / f"{name}.json").write_text(text)
        (self.cli.directory / f"{name}.json").write_text(text)
        return f"{name}.json"

    def check(self, plan: str, policy: str) -> CliOutcome:
        return self.cli("check", plan, "--format=json", f"--policy={HERE / policy}.yaml")

    def expect_plan(self, claim: str, code: int) -> None:
        outcome = self.tofu("plan", "-detailed-exitcode", codes=(0, 2))
        self.checks.expect(claim, outcome.code, code, outcome.stdout)

    def sweep(self, policy: str) -> list[str]:
        statuses: list[str] = []
        for name, kinds in [("network", ["security_group", "network_acl"]), ("rds", ["rds"])]:
            with Function.start(name, policy) as function:
                findings = function.invoke(*map(events.work_item, kinds)).logs.findings
            statuses += [finding["status"] for finding in findings]
        return statuses

    def group(self, name: str) -> str:
        named = [{"Name": "group-name", "Values": [name]}]
        groups = self.sandbox.aws.client("ec2").describe_security_groups(Filters=named)
        return str(groups["SecurityGroups"][0]["GroupId"])


def run(sandbox: Sandbox, prefix: Path, checks: Checks, *, is_recording: bool) -> None:
    tofu = Tofu.init(prefix, sandbox.directory / "workspace")
    Story(sandbox, tofu, Cli(tofu.directory), checks, is_recording).tell()
