"""EC2 and Route 53 for fleets that are too large for the emulators. They only list, in pages."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from bench.hosts import ENTRY, FORWARD, REVERSE, TTL, host_name, pointer
from harness.names import ACCOUNT_ID, REGION
from harness.wire import Request

VPC = "vpc-0123456789abcdef0"
INSTANCES_PER_PAGE, RECORDS_PER_PAGE = 1000, 300

_INSTANCE = Path(__file__).with_name("instance.xml").read_text()
_EC2 = 'xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"'
_ROUTE53 = 'xmlns="https://route53.amazonaws.com/doc/2013-04-01/"'


@dataclass(frozen=True)
class Host:
    id: str
    name: str
    address: str

    def reservation(self) -> str:
        return _INSTANCE.format(
            serial=self.id.removeprefix("i-"),
            account=ACCOUNT_ID,
            vpc=VPC,
            name=self.name,
            address=self.address,
            host=f"ip-{self.address.replace('.', '-')}.ec2.internal",
        )


class Fleet:
    """Running instances, each described as fully as a member of an Auto Scaling group is."""

    def __init__(self, size: int) -> None:
        first = IPv4Address("10.0.0.4")
        self.hosts = [Host(f"i-{n:017x}", host_name(n), str(first + n)) for n in range(size)]

    def __call__(self, request: Request) -> str:
        params, hosts = request.params, self.hosts
        if request.action != "DescribeInstances":
            raise NotImplementedError(request.action)
        if "Filter.1.Name" in params:
            ids = {value for key, value in params.items() if key.startswith("Filter.1.Value.")}
            hosts = [host for host in hosts if host.id in ids]
        start = int(params.get("NextToken", 0))
        end = start + min(int(params.get("MaxResults", INSTANCES_PER_PAGE)), INSTANCES_PER_PAGE)
        page = "".join(host.reservation() for host in hosts[start:end])
        token = f"<nextToken>{end}</nextToken>" if end < len(hosts) else ""
        body = f"<reservationSet>{page}</reservationSet>{token}"
        return f"<DescribeInstancesResponse {_EC2}>{body}</DescribeInstancesResponse>"


@dataclass(frozen=True)
class _Record:
    name: str
    kind: str
    ttl: int
    value: str

    def xml(self) -> str:
        value = self.value.replace('"', "&quot;")
        return (
            f"<ResourceRecordSet><Name>{self.name}.</Name><Type>{self.kind}</Type>"
            f"<TTL>{self.ttl}</TTL><ResourceRecords><ResourceRecord><Value>{value}</Value>"
            "</ResourceRecord></ResourceRecords></ResourceRecordSet>"
        )


class SettledZones:
    """A forward and a reverse zone that hold every record and claim of a fleet."""

    def __init__(self, fleet: Fleet) -> None:
        self._zones = {
            zone: sorted(
                (record for host in fleet.hosts for record in _records(zone, host)),
                key=lambda record: _order(record.name),
            )
            for zone in (FORWARD, REVERSE)
        }

    def __call__(self, request: Request) -> str:
        if request.action == "ListHostedZones":
            zones = "".join(self._summary(zone) for zone in self._zones)
            body = f"<HostedZones>{zones}</HostedZones><IsTruncated>false</IsTruncated>"
        elif request.action == "ListResourceRecordSets":
            body = self._page(request)
        else:
            raise NotImplementedError(request.action)
        root = f"{request.action}Response"
        return f"<{root} {_ROUTE53}>{body}<MaxItems>{RECORDS_PER_PAGE}</MaxItems></{root}>"

    def _summary(self, zone: str) -> str:
        return (
            f"<HostedZone><Id>/hostedzone/{_zone_id(zone)}</Id><Name>{zone}.</Name>"
            "<CallerReference>bench</CallerReference><Config><PrivateZone>true</PrivateZone></Config>"
            f"<ResourceRecordSetCount>{len(self._zones[zone])}</ResourceRecordSetCount></HostedZone>"
        )

    def _page(self, request: Request) -> str:
        [records] = (
            all for zone, all in self._zones.items() if _zone_id(zone) in request.http.path
        )
        first = _order(request.params.get("name", ""))
        start = bisect_left(records, first, key=lambda record: _order(record.name))
        end = start + min(int(request.params["maxitems"]), RECORDS_PER_PAGE)
        page = "".join(record.xml() for record in records[start:end])
        body = f"<ResourceRecordSets>{page}</ResourceRecordSets>"
        if end >= len(records):
            return f"{body}<IsTruncated>false</IsTruncated>"
        return (
            f"{body}<IsTruncated>true</IsTruncated><NextRecordName>{records[end].name}."
            f"</NextRecordName><NextRecordType>{records[end].kind}</NextRecordType>"
        )


def _records(zone: str, host: Host) -> Iterator[_Record]:
    """A host's record in `zone`, and the claim that lists it."""
    if zone == FORWARD:
        record = _Record(host.name, "A", TTL, host.address)
    else:
        record = _Record(pointer(host.address), "PTR", TTL, f"{host.name}.")
    yield record
    scope = hashlib.sha256(f"{ACCOUNT_ID}/{REGION}".encode()).hexdigest()[:8]
    line = f"entry={ENTRY} name={record.name} type={record.kind} data={record.value}"
    claim = f"{host.id}.{scope}.bench._driftless.{zone}"
    yield _Record(claim, "TXT", 300, f'"v=1 at=2026-01-01T00:00:00Z {line}"')


def _zone_id(zone: str) -> str:
    return "Z" + hashlib.sha256(zone.encode()).hexdigest()[:20].upper()


def _order(name: str) -> str:
    """Route 53 sorts by name with the labels reversed."""
    return ".".join(reversed(name.removesuffix(".").split("."))) + "."
