"""The ordinary DNS cases, through the real function and the command line."""

import pytest

from harness import events

HEAD = "version: 1\nowner: test\nmode: enforce\n"
WEB = {"Name": "web"}


def hosts(extra="", zone="corp.example", record="{tag:Name}"):
    entry = f"name: hosts, match: {{all: true}}, zone: {zone}, record: '{record}', {extra}"
    return f"{HEAD}dns: [{{{entry}}}]\n"


@pytest.fixture
def settle(proxy):
    """Delivers an event, and checks that neither it nor a sweep has anything left to write."""

    def deliver(dns, event):
        first = dns.invoke(event)
        assert first.failed == []
        proxy.clear()
        dns.invoke(event)
        dns.invoke(events.work_item("dns"))
        assert proxy.writes() == []
        return first.logs.findings

    return deliver


def changed(instance):
    return events.tag_change(f"arn:aws:ec2:us-east-1:123456789012:instance/{instance.id}")


def test_late_and_edited_tags_are_followed(aws, vpc, zone, function, settle):
    dns, instance = function("dns", hosts()), aws.launch(vpc, {})
    assert settle(dns, events.instance_state(instance.id, "running")) == []

    for tag, names in [("Web_1, db.corp.example", ["web-1", "db"]), ("app", ["app"])]:
        aws.tag(instance.id, {"Name": tag})
        settle(dns, changed(instance))
        assert aws.records(zone, "A") == {f"{n}.corp.example": [instance.address] for n in names}


def test_ipv6_and_pointers_follow_stop_and_start(aws, vpc, zone, function, settle):
    reverse = aws.create_zone("10.in-addr.arpa", vpc)
    dns, instance = function("dns", hosts("types: [A, AAAA], ptr: true")), aws.launch(vpc, WEB)
    [found] = aws.ec2.describe_instances()["Reservations"][0]["Instances"]
    interface = found["NetworkInterfaces"][0]["NetworkInterfaceId"]
    aws.ec2.assign_ipv6_addresses(NetworkInterfaceId=interface, Ipv6Addresses=["2001:db8::5"])
    pointer = ".".join(reversed(instance.address.split("."))) + ".in-addr.arpa"

    settle(dns, events.api_call("ec2", "AssignIpv6Addresses", networkInterfaceId=interface))
    assert aws.records(zone, "AAAA") == {"web.corp.example": ["2001:db8::5"]}
    assert aws.records(reverse, "PTR") == {pointer: ["web.corp.example."]}

    aws.ec2.stop_instances(InstanceIds=[instance.id])
    settle(dns, events.instance_state(instance.id, "stopped"))
    assert aws.records(zone, "TXT") == aws.records(reverse, "PTR") == {}

    aws.ec2.start_instances(InstanceIds=[instance.id])
    settle(dns, events.instance_state(instance.id, "running"))
    assert aws.records(zone, "A") == {"web.corp.example": [instance.address]}


def test_an_elastic_ip_goes_in_the_public_twin_only(aws, vpc, zone, function, settle):
    public = aws.create_zone("corp.example")
    dns, instance = function("dns", hosts("private: false")), aws.launch(vpc, WEB)
    address = aws.ec2.allocate_address(Domain="vpc")
    aws.ec2.associate_address(InstanceId=instance.id, AllocationId=address["AllocationId"])

    settle(dns, events.api_call("ec2", "AssociateAddress", instanceId=instance.id))

    assert aws.records(public, "A") == {"web.corp.example": [address["PublicIp"]]}
    assert aws.records(zone, "A") == {}


def test_a_wildcard_cname_is_written_once(aws, vpc, zone, function, settle):
    dns = function("dns", hosts("types: [CNAME]", record="*.{tag:Name}"))
    instance = aws.launch(vpc, WEB)

    settle(dns, events.instance_state(instance.id, "running"))

    host = f"ip-{instance.address.replace('.', '-')}.ec2.internal."
    assert aws.records(zone, "CNAME") == {"*.web.corp.example": [host]}


@pytest.mark.parametrize("shared", [False, True])
def test_a_name_outlives_its_first_holder(aws, vpc, zone, function, settle, shared):
    dns, first = function("dns", hosts(f"shared: {shared}")), aws.launch(vpc, WEB)
    settle(dns, events.instance_state(first.id, "running"))
    second = aws.launch(vpc, WEB)
    settle(dns, events.instance_state(second.id, "running"))
    expected = {first.address, second.address} if shared else {first.address}
    assert set(aws.records(zone, "A")["web.corp.example"]) == expected

    aws.terminate(first)
    settle(dns, events.instance_state(first.id, "terminated"))

    assert aws.records(zone, "A") == {"web.corp.example": [second.address]}


def test_a_hand_edit_is_repaired_on_its_cloudtrail_event(aws, vpc, zone, function, settle):
    dns, instance = function("dns", hosts()), aws.launch(vpc, WEB)
    settle(dns, events.instance_state(instance.id, "running"))
    aws.put_record(zone, "web.corp.example", "A", "10.9.9.9")

    settle(dns, events.api_call("route53", "ChangeResourceRecordSets", hostedZoneId=zone))

    assert aws.records(zone, "A") == {"web.corp.example": [instance.address]}


def test_a_zone_that_left_the_policy_is_cleaned(aws, vpc, zone, function, settle):
    aws.launch(vpc, WEB)
    settle(function("dns", hosts()), events.work_item("dns"))
    assert len(aws.records(zone, "A")) == 1

    settle(function("dns", HEAD + "dns: []"), events.work_item("dns"))

    assert aws.records(zone, "A") == aws.records(zone, "TXT") == {}


def test_fixed_records_are_written_and_removed(aws, zone, function, settle):
    aws.put_record(zone, "old.corp.example", "A", "10.9.9.9")
    entries = [
        "record: '@', type: MX, values: [10 mx.corp.example]",
        f"record: key, type: TXT, values: ['a \"b\" <&> {'x' * 300}']",
        "record: lb, type: AAAA, alias: {target: lb.elb.amazonaws.com, zone_id: Z35SXDOTRQ7X7K}",
        "record: old, type: A, state: absent",
    ]
    lines = (f"  - {{name: r{n}, zone: corp.example, {e}}}\n" for n, e in enumerate(entries))

    settle(function("dns", f"{HEAD}dns_records:\n{''.join(lines)}"), events.work_item("dns"))

    assert aws.records(zone, "MX") == {"corp.example": ["10 mx.corp.example."]}
    text = f'"a \\"b\\" <&> {"x" * 245}" "{"x" * 55}"'
    assert aws.records(zone, "TXT")["key.corp.example"] == [text]
    assert aws.records(zone, "AAAA") == {"lb.corp.example": []}
    assert aws.records(zone, "A") == {}


@pytest.mark.parametrize("size", [10, 9000])
def test_a_warm_launch_costs_four_requests_without_a_ledger(aws, vpc, zone, function, proxy, size):
    aws.fill_zone(zone, "corp.example", size)
    dns = function("dns", hosts())
    dns.invoke(events.instance_state(aws.launch(vpc, {"Name": "first"}).id, "running"))
    instance = aws.launch(vpc, WEB)
    proxy.clear()

    [finding] = dns.invoke(events.instance_state(instance.id, "running")).logs.findings

    assert finding["status"] == "repaired"
    assert len(proxy.requests()) == 4
    assert proxy.writes() == ["ChangeResourceRecordSets"]


def test_adopt_takes_a_foreign_record_unless_it_is_marked(aws, vpc, zone, cli, proxy):
    instance = aws.launch(vpc, {"Name": "web, k8s, free"})
    for name in ("web", "k8s"):
        aws.put_record(zone, f"{name}.corp.example", "A", "10.9.9.9")
    aws.put_record(zone, "a-k8s.corp.example", "TXT", '"heritage=external-dns"')
    assert cli("apply", "--yes", policy=hosts()).code == 2
    proxy.clear()

    assert cli("adopt", "--all").code == 1
    assert cli("adopt", "--dry-run", "web.corp.example").code == 2
    assert cli("adopt", "unwanted.corp.example").code == 1
    refused = cli("adopt", "k8s.corp.example")
    assert (refused.code, "belongs to external-dns" in refused.stdout) == (2, True)
    assert proxy.writes() == []

    assert cli("adopt", "WEB.corp.example.").code == 0
    assert cli("adopt", "web.corp.example").code == 0
    assert proxy.writes() == ["ChangeResourceRecordSets"]
    assert aws.records(zone, "A") == {
        "free.corp.example": [instance.address],
        "k8s.corp.example": ["10.9.9.9"],
        "web.corp.example": [instance.address],
    }


def test_essential_monitoring_publishes_only_the_stacks_failures(aws, vpc, zone, function):
    dns = function("dns", hosts(), env={"DRIFTLESS_MONITORING": "essential"})

    logs = dns.invoke(events.instance_state(aws.launch(vpc, WEB).id, "running")).logs

    [[directive]] = [line["_aws"]["CloudWatchMetrics"] for line in logs.entries("metrics")]
    assert directive["Dimensions"] == [["Stack"]]
    assert [metric["Name"] for metric in directive["Metrics"]] == ["Failures"]
