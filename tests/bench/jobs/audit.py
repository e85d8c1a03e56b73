"""A command audits the estate that `make interop` repairs."""

import json
import tempfile
from pathlib import Path

from bench.lab import Lab
from bench.results import OURS, Result, Sample, less_cpu, require
from harness.processes import Command
from interop import controls, estate, prowler

RUNS = 3


def measure(lab: Lab) -> Result:
    estate.build(lab.sandbox.aws)
    ours, theirs = lab.compare(RUNS, {OURS: lambda: _audit(lab), "Prowler": lambda: _scan(lab)})
    needed = {request.action for request in ours.samples[0].requests}
    others = [it for it in theirs.samples[0].requests if it.action not in needed]
    job = f"Audit {len(prowler.CHECKS)} controls (Prowler's calls for other things: {len(others)})"
    return Result(job, [ours, theirs], [less_cpu(100, ours, theirs)])


def _audit(lab: Lab) -> Sample:
    command: Command = [lab.binaries / "driftless", "--format=json", "audit"]
    outcome, sample = lab.command(command, {"policy.yaml": controls.POLICY})
    rows = json.loads(outcome.stdout)["results"]
    failed = {row["control"] for row in rows if row["result"] == "fail"}
    require((outcome.code, failed) == (2, set(prowler.CHECKS)), outcome.stdout)
    return sample


def _scan(lab: Lab) -> Sample:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "findings")
        outcome, sample = lab.command(prowler.command(output), {})
        outcome.check()
        judged = {control for control, _ in prowler.verdicts(output)}
    require(judged == set(prowler.CHECKS), f"Prowler judged only {judged}")
    return sample
