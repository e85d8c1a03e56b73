"""A command fills empty zones with the A and PTR records of 200 instances."""

from bench.hosts import FORWARD, REVERSE, TTL, Zones, host_name, hosts_policy
from bench.lab import Files, Lab
from bench.results import OURS, Result, Sample, at_most, less_cpu
from harness.names import REGION, tool
from harness.processes import Command

RUNS = 15
SIZE = 200

_OCTODNS = {
    "providers": {
        "ec2": {"class": "octodns_route53.Ec2Source", "region": REGION, "ttl": TTL},
        "route53": {"class": "octodns_route53.Route53Provider"},
    },
    "zones": {f"{z}.": {"sources": ["ec2"], "targets": ["route53"]} for z in (FORWARD, REVERSE)},
}


def measure(lab: Lab) -> Result:
    aws = lab.sandbox.aws
    vpc = aws.create_vpc()
    # In one reservation, because octoDNS reads only the first page of them.
    launched = aws.ec2.run_instances(
        ImageId="ami-12345678", MinCount=SIZE, MaxCount=SIZE, SubnetId=vpc.subnet
    )
    addresses = {}
    for number, instance in enumerate(launched["Instances"]):
        aws.tag(instance["InstanceId"], {"Name": host_name(number)})
        addresses[host_name(number)] = instance["PrivateIpAddress"]

    def fill(command: Command, files: Files) -> Sample:
        zones = Zones.empty(aws, vpc, ptr=True)
        outcome, sample = lab.command(command, files)
        outcome.check()
        zones.require_exactly(addresses)
        return sample

    def driftless() -> Sample:
        return fill([lab.binaries / "driftless", "apply", "--yes"], hosts_policy(ptr=True))

    def octodns() -> Sample:
        command: Command = [tool("octodns", "octodns-sync"), "--config-file=sync.yaml", "--doit"]
        return fill(command, {"sync.yaml": _OCTODNS})

    ours, peer = lab.compare(RUNS, {OURS: driftless, "octoDNS": octodns})
    # One of them looks for the default stack, so that `apply` can warn of a pause.
    targets = [less_cpu(30, ours, peer), at_most(11, "requests", ours.requests)]
    return Result(f"Sync {SIZE} instances, A and PTR", [ours, peer], targets)
