"""A function starts, and registers one instance."""

from pathlib import Path

from bench.hosts import Zones, host_name, hosts_policy
from bench.lab import Lab
from bench.results import OURS, Result, Sample, less_cpu, less_memory
from harness import events
from harness.names import tool
from harness.processes import Command

RUNS = 21
_HANDLER = Path(__file__).parents[1] / "handler.py"


def over_http(lab: Lab) -> Result:
    return _measure(lab, "Cold start and one registration", tls=False)


def over_tls(lab: Lab) -> Result:
    return _measure(lab, "Cold start and one registration, over TLS", tls=True)


def _measure(lab: Lab, job: str, *, tls: bool) -> Result:
    aws = lab.sandbox.aws
    vpc, name = aws.create_vpc(), host_name(0)
    instance = aws.launch(vpc, {"Name": name})
    event = events.instance_state(instance.id, "running")

    def driftless() -> Sample:
        zones = Zones.empty(aws, vpc, ptr=False)
        _, sample = lab.dns_function([event], hosts_policy(ptr=False), tls=tls)
        zones.require_exactly({name: instance.address})
        return sample

    def handler() -> Sample:
        zones = Zones.empty(aws, vpc, ptr=False)
        command: Command = [tool("handler", "python"), "-I", _HANDLER]
        _, sample = lab.function(command, event, {}, {"ZONE_ID": zones.forward}, tls=tls)
        zones.require_exactly({name: instance.address})
        return sample

    ours, peer = lab.compare(RUNS, {OURS: driftless, "boto3 handler": handler})
    targets = [less_cpu(40 if tls else 30, ours, peer), less_memory(4, ours, peer)]
    return Result(job, [ours, peer], targets)
