"""`check` of a Terraform plan that has nothing but resources which it reads."""

import json
import re
from functools import partial
from typing import Any

from bench import deployed
from bench.lab import Lab
from bench.results import Result, Sample, Target, at_most, completes
from bench.stand_ins.cloud import Cloud
from harness.names import ROOT

RUNS = 3
SIZES_MB = (10, 100)
FINDINGS_IN_EACH_COPY = 13
_ID = re.compile(r"\b(sg|sgr|acl|vpc|subnet)-[0-9a-f]{5}")
_NAME = re.compile(r'(?<=["/:])(orders|ledger)(?=["-])(?!":)')
_ADDRESS = re.compile(r'(?<="address": ")(?=aws_|module\.)')


def measure(lab: Lab) -> Result:
    policy = (ROOT / "tests/interop/guardrails.yaml").read_text().split("dns_records:")[0]

    def check(plan: str, copies: int) -> Sample:
        files = {"policy.yaml": policy, "plan.json": plan}
        arguments = ["check", "plan.json", "--format=json"]
        outcome, sample = deployed.command(lab, Cloud({}), arguments, files)
        found = json.loads(outcome.stdout)["summary"]["drifted"] if outcome.code == 2 else 0
        return sample.judged(found == FINDINGS_IN_EACH_COPY * copies, f"{found} findings")

    small, large = lab.compare(RUNS, {f"{mb} MB": partial(check, *_plan(mb)) for mb in SIZES_MB})
    growth = large.cpu_ms / small.cpu_ms
    targets = [
        completes([small, large]),
        at_most(300, "MiB", large.peak_mib),
        Target("at most 12x the CPU for 10x the plan", f"{growth:.1f}x", growth <= 12),
    ]
    return Result("Check a Terraform plan", [small, large], targets)


def _plan(megabytes: int) -> tuple[str, int]:
    """Our recorded workspace as a module with `count`, and the number of its copies."""
    one = json.loads((ROOT / "tests/fixtures/terraform/update-open.json").read_text())
    parts = json.dumps(
        {
            "state": one["prior_state"]["values"]["root_module"],
            "planned": one["planned_values"]["root_module"],
            "changes": one["resource_changes"],
            "drift": one["resource_drift"],
        }
    )
    count = -(-megabytes * 10**6 // len(_compact(_copy(parts, 0))))
    copies = [_copy(parts, number) for number in range(count)]
    call = {"module": one["configuration"]["root_module"]}
    plan = one | {
        "planned_values": {"root_module": {"child_modules": [it["planned"] for it in copies]}},
        "prior_state": {
            "values": {"root_module": {"child_modules": [it["state"] for it in copies]}}
        },
        "resource_changes": [change for it in copies for change in it["changes"]],
        "resource_drift": [change for it in copies for change in it["drift"]],
        "configuration": one["configuration"] | {"root_module": {"module_calls": {"copy": call}}},
    }
    return _compact(plan), count


def _copy(parts: str, number: int) -> Any:
    text = _NAME.sub(rf"\g<1>{number}", _ID.sub(rf"\g<1>-{number:05x}", parts))
    return json.loads(_ADDRESS.sub(f"module.copy[{number}].", text))


def _compact(document: Any) -> str:
    return json.dumps(document, separators=(",", ":"))
