"""Runs the jobs, prints the table and draws the chart."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from bench import chart, table
from bench.jobs import (
    acls,
    audit,
    cold,
    crowd,
    groups,
    large,
    launches,
    report,
    state,
    sweep,
    sync,
    terraform,
)
from bench.lab import Lab
from bench.results import Result
from harness.names import ROOT

JOBS: dict[str, Callable[[Lab], Result | list[Result]]] = {
    "cold": cold.over_http,
    "tls": cold.over_tls,
    "sync": sync.measure,
    "acls": acls.measure,
    "audit": audit.measure,
    "launches": launches.measure,
    "sweep": sweep.measure,
    "report": report.measure,
    "groups": groups.measure,
    "crowd": crowd.measure,
    "large": large.measure,
    "state": state.measure,
    "terraform": terraform.measure,
}
CHART = ROOT / "docs" / "performance.svg"


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--binaries", type=Path, required=True, help="a folder of `make dist`")
    parser.add_argument("--released", type=Path, help="an earlier release's deploy bundle")
    parser.add_argument("--runs", type=int, help="in place of each job's own number")
    parser.add_argument(
        "--small",
        action="store_true",
        help="report, groups, crowd and large at the usual size only",
    )
    arguments = parser.parse_args()
    if unknown := [job for job in arguments.jobs if job not in JOBS]:
        parser.error(f"there is no job `{unknown[0]}`; choose from {', '.join(JOBS)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if not (arguments.binaries / "driftless").is_file():
        parser.error(f"{arguments.binaries} holds no release; run `make dist`")
    if arguments.released and not arguments.released.is_file():
        parser.error(f"there is no bundle at {arguments.released}")
    if sys.platform != "linux":
        parser.error("the release binaries run on Linux only")

    results: list[Result] = []
    binaries, released = arguments.binaries.resolve(), arguments.released
    released = released and released.resolve()
    with Lab.start(binaries, released, arguments.runs, small=arguments.small) as lab:
        for job in arguments.jobs or JOBS:
            print(f"Measuring {job}", file=sys.stderr)
            lab.sandbox.reset()
            measured = JOBS[job](lab)
            results += measured if isinstance(measured, list) else [measured]
    print(table.render(results))
    # The published chart always comes from one whole run.
    if not arguments.jobs and arguments.runs is None and not arguments.small:
        CHART.write_text(chart.render(results))
        print(f"Wrote {CHART.relative_to(ROOT)}", file=sys.stderr)
    return 0 if all(target.is_met for result in results for target in result.targets) else 2


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
