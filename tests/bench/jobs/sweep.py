"""The function sweeps a fleet whose A and PTR records are all in place."""

from collections.abc import Callable
from dataclasses import replace

from bench.hosts import FORWARD, REVERSE, hosts_policy
from bench.lab import Lab, StandIn
from bench.results import OURS, Result, Sample, Series, Target, at_most, require
from bench.stand_ins.fleet import Fleet
from bench.stand_ins.route53 import RECORDS_PER_PAGE, Route53
from harness import events

RUNS = 5
SMALL, LARGE = 1000, 10_000
_LISTINGS = {"DescribeInstances", "ListHostedZones", "ListResourceRecordSets"}


def measure(lab: Lab) -> Result:
    sweeps = {f"{OURS}, {size:,} instances": _sweep(lab, size) for size in (SMALL, LARGE)}
    if lab.released:
        sweeps[f"{OURS} as released, {LARGE:,}"] = _sweep(
            replace(lab, binaries=lab.released), LARGE
        )
    small, large, *released = lab.compare(RUNS, sweeps)
    growth = large.cpu_ms / small.cpu_ms
    targets = [
        _only_pages([small, large]),
        Target("CPU grows at most 12x", f"{growth:.1f}x", growth <= 12),
        at_most(64, "MiB", large.peak_mib),
        *(_a_third_less_cpu(large, earlier) for earlier in released),
    ]
    return Result("Sweep with no drift, A and PTR", [small, large, *released], targets)


def _a_third_less_cpu(ours: Series, released: Series) -> Target:
    saved = 1 - ours.cpu_ms / released.cpu_ms
    return Target("a third less CPU than the release", f"{saved:.0%} less", saved >= 1 / 3)


def _sweep(lab: Lab, size: int) -> Callable[[], Sample]:
    fleet = Fleet(size)
    stand_ins: dict[str, StandIn] = {
        "ec2": fleet,
        "route53": Route53.settled(fleet, [FORWARD, REVERSE]),
    }

    def run() -> Sample:
        batch: list[events.Body] = [events.work_item("dns")]
        summary, sample = lab.dns_function(batch, hosts_policy(ptr=True), stand_ins=stand_ins)
        require((summary["checked"], summary["findings"]) == (size, 0), str(summary))
        return sample

    return run


def _only_pages(series: list[Series]) -> Target:
    """A write, a lookup, a seek or a page that is read twice is a stray."""
    strays = 0
    for sample in (sample for each in series for sample in each.samples):
        asked = [r for r in sample.requests if r.service in ("ec2", "route53")]
        pages = {
            (r.http.path, r.body)
            for r in asked
            if r.action in _LISTINGS
            and "Filter.1.Name" not in r.params
            and int(r.params.get("maxitems", RECORDS_PER_PAGE)) == RECORDS_PER_PAGE
        }
        strays = max(strays, len(asked) - len(pages))
    return Target("only page reads of EC2 and Route 53", f"{strays} others", strays == 0)
