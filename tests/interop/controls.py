"""`audit` beside Prowler, before and after one `apply`."""

import json
from dataclasses import dataclass

from harness import Cli, Sandbox, processes
from harness.checks import Checks
from interop import estate, prowler
from interop.prowler import CHECKS, Verdicts

POLICY = {
    "version": 1,
    "owner": "interop",
    "mode": "enforce",
    "controls": [
        {
            "name": "all",
            "match": {"all": True},
            "ids": list(CHECKS),
            "keep_open_to": [estate.OFFICE, "10.0.0.0/16"],
            "monitoring_role": estate.ROLE,
            "allow_disruption": True,
            "apply_immediately": True,
        }
    ],
}
ONLY_CHECKED = {"EC2.16", "EC2.22", *(f"RDS.{it}" for it in (3, 4, 14, 15, 23, 24, 25, 27))}
# The controls on which the two differ, as docs/controls.md explains.
DIFFER_BEFORE = {"RDS.11"}
DIFFER_AFTER = {"EC2.18", "RDS.6"}
_WRITES_TO_RULES = [
    "AuthorizeSecurityGroupIngress",
    "ModifySecurityGroupRules",
    "RevokeSecurityGroupIngress",
    *(f"{verb}NetworkAclEntry" for verb in ("Create", "Replace", "Delete")),
]


@dataclass(frozen=True)
class Story:
    sandbox: Sandbox
    cli: Cli
    checks: Checks

    def tell(self) -> None:
        built = estate.build(self.sandbox.aws)
        ours, theirs = self.audit(), self.ask_prowler("before")
        self.checks.expect("`audit` fails each control", set(CHECKS) - failed(ours), set())
        self.compare("before", ours, theirs, DIFFER_BEFORE)

        self.apply(built)

        ours, theirs = self.audit(), self.ask_prowler("after")
        self.checks.expect("only what is only checked still fails", failed(ours), ONLY_CHECKED)
        self.compare("after", ours, theirs, DIFFER_AFTER)

    def apply(self, built: estate.Estate) -> None:
        proxy, cuts = self.sandbox.proxy, []

        def look(answer: bytes) -> bytes:
            cuts.append(built.cut_traffic())
            return answer

        for action in _WRITES_TO_RULES:
            proxy.rewrite(action, look)
        outcome = self.cli("apply", "--yes", "--force", "--format=json")
        statuses = {finding["status"] for finding in outcome.findings}
        self.checks.expect("one apply repairs or holds", statuses, {"repaired", "held"})
        claim = f"none of {len(cuts)} writes to rules cuts legitimate traffic"
        self.checks.expect(claim, (len(cuts) > 0, [it for it in cuts if it]), (True, []))
        proxy.clear()
        self.cli("apply", "--yes", "--force")
        self.checks.expect("a second apply writes nothing", proxy.writes(), [])

    def audit(self) -> Verdicts:
        rows = self.cli("audit", "--format=json", policy=json.dumps(POLICY)).json["results"]
        return {(row["control"], row["resource"]): row["result"] for row in rows}

    def ask_prowler(self, name: str) -> Verdicts:
        output = self.cli.directory / name
        processes.run(prowler.command(output), cwd=self.cli.directory).check()
        return prowler.verdicts(output)

    def compare(self, when: str, ours: Verdicts, theirs: Verdicts, explained: set[str]) -> None:
        both = {key for key in ours.keys() & theirs.keys() if ours[key] in ("pass", "fail")}
        unjudged = set(CHECKS) - {control for control, _ in both}
        self.checks.expect(f"{when}, both judge each control", unjudged, set())
        differing = {key: (ours[key], theirs[key]) for key in both if ours[key] != theirs[key]}
        self.checks.expect(
            f"{when}, {len(both) - len(differing)} of {len(both)} results agree, and the rest"
            " are explained",
            {control for control, _ in differing},
            explained,
            str(sorted(differing.items())),
        )


def failed(verdicts: Verdicts) -> set[str]:
    return {control for (control, _), result in verdicts.items() if result == "fail"}


def run(sandbox: Sandbox, checks: Checks) -> None:
    directory = sandbox.directory / "controls"
    directory.mkdir()
    Story(sandbox, Cli(directory), checks).tell()
