"""Measurements, and the targets that they are held to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, median_low

from bench.meter import Cost
from harness.wire import Request

OURS = "Driftless"


@dataclass(frozen=True)
class Sample:
    """One run that did its job."""

    cost: Cost
    requests: Sequence[Request]

    def actions(self, *services: str) -> Counter[str]:
        return Counter(each.action for each in self.requests if each.service in services)


@dataclass(frozen=True)
class Series:
    """Every run of one contender at one job. Its figures are medians."""

    name: str
    samples: Sequence[Sample]

    @property
    def cpu_ms(self) -> float:
        return median(sample.cost.cpu_ms for sample in self.samples)

    @property
    def peak_mib(self) -> float:
        return median(sample.cost.peak_mib for sample in self.samples)

    @property
    def requests(self) -> int:
        return median_low(len(sample.requests) for sample in self.samples)

    def requests_to(self, service: str) -> int:
        return median_low(sample.actions(service).total() for sample in self.samples)


@dataclass(frozen=True)
class Target:
    wanted: str
    measured: str
    is_met: bool


@dataclass(frozen=True)
class Result:
    job: str
    series: Sequence[Series]
    targets: Sequence[Target]


def less_cpu(factor: int, ours: Series, peer: Series) -> Target:
    ratio = peer.cpu_ms / ours.cpu_ms
    return Target(f"{factor}x less CPU than {peer.name}", f"{ratio:.1f}x", ratio >= factor)


def less_memory(factor: int, ours: Series, peer: Series) -> Target:
    ratio = peer.peak_mib / ours.peak_mib
    return Target(f"{factor}x less memory than {peer.name}", f"{ratio:.1f}x", ratio >= factor)


def at_most(limit: int, unit: str, measured: float) -> Target:
    return Target(f"at most {limit} {unit}", f"{round(measured, 1):g}", measured <= limit)


def require(condition: bool, otherwise: str) -> None:
    """A run that did not do its job has no figure worth printing."""
    if not condition:
        raise RuntimeError(otherwise)
