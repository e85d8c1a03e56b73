"""BIG-IP virtual addresses: the real CLI, with nothing of AWS, against a stand-in device."""

import hashlib
import json
import os
import random
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv6Address
from unittest import mock

import pytest

from harness import Cli, loopback
from harness.bigip import ADDRESSES, PASSWORD, USERNAME, BigIp
from harness.loopback import HttpResponse, tls_context

OLD, NEW = "/apps/192.0.2.1%50", "/apps/192.0.2.1%52"
REPLACE = [{"name": OLD, "state": "absent"}, {"name": NEW, "route_advertisement": "selective"}]
APPLY = ("--format", "json", "apply", "--yes")
TLS_1_2, TLS_1_3 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3


@pytest.fixture
def cli(tmp_path):
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "AWS_EC2_METADATA_DISABLED": "true",
        "LB_USERNAME": USERNAME,
        "LB_PASSWORD": PASSWORD,
        "DRIFTLESS_LOG": "trace",
    }
    with mock.patch.dict(os.environ, environment, clear=True):
        yield Cli(tmp_path)


@pytest.fixture
def device():
    with BigIp.start() as device:
        device.add(OLD)
        yield device


def policy(url, entries, **site):
    site |= {"name": "lb", "url": url, "credentials": {"env": "LB"}, "virtual_addresses": entries}
    top = {"version": 1, "owner": "test", "mode": "enforce", "limits": {"max_removals": 100}}
    return json.dumps(top | {"bigip": [site]})


def statuses(outcome):
    return [(finding["resource"], finding["status"]) for finding in outcome.findings]


def converge(cli, device, text):
    """Applies, and checks that a second run finds and writes nothing. Gives the first's writes."""
    first = cli(*APPLY, policy=text)
    first.check()
    assert not any(secret in first.stdout + first.stderr for secret in ("battery", "TOKEN"))
    writes = device.take_writes()
    assert (cli(*APPLY).findings, device.take_writes(), device.tokens) == ([], [], set())
    return writes


def test_a_percent_sign_in_a_name_keeps_its_meaning(cli, device):
    applied = cli(*APPLY, policy=policy(device.url, REPLACE))
    assert (applied.code, statuses(applied)) == (0, [(OLD, "repaired"), (NEW, "repaired")])
    assert applied.findings[0]["kind"] == "bigip_virtual_address"
    assert list(device.addresses) == [NEW]
    assert device.addresses[NEW]["routeAdvertisement"] == "selective"
    assert not any("192.0.2.1P" in path or "192.0.2.1R" in path for _, path in device.requests)
    assert device.take_writes() == [
        ("POST", ADDRESSES),
        ("DELETE", f"{ADDRESSES}/~apps~192.0.2.1%50"),
        ("POST", "/mgmt/tm/sys/config"),
    ]
    assert (cli(*APPLY).findings, device.take_writes()) == ([], [])


def test_any_name_is_created_changed_and_deleted_as_itself(cli, device):
    chance = random.Random(3)
    pieces = ["%50", "%25", "%2", "%0", "%", "%2F", "%7E", "?", "#", " ", "+", "&", ";", ":", "é"]

    def word():
        return "a" + "".join(chance.choices(pieces, k=chance.randint(1, 3))) + "z"

    partitions = ["apps", word(), word()]
    device.partitions |= dict(zip(partitions, (0, 50, 2), strict=True))
    addresses = {}
    for index in range(1, 41):
        ipv6 = IPv6Address(0x20010DB8 << 96 | index)
        address = chance.choice([f"10.0.0.{index}", ipv6.compressed, ipv6.exploded])
        address += chance.choice(["", "%0", "%2", "%25", "%50"])
        folders = [word() for _ in range(chance.randint(0, 2))]
        parts = ["", chance.choice(partitions), *folders, chance.choice([address, word()])]
        addresses["/".join(parts)] = address

    def apply(keys):
        entries = [{"name": name} | keys(address) for name, address in addresses.items()]
        assert len(converge(cli, device, policy(device.url, entries))) == len(addresses) + 1
        return {name: it["arp"] for name, it in device.addresses.items() if name != OLD}

    assert apply(lambda address: {"address": address}) == dict.fromkeys(addresses, "enabled")
    assert apply(lambda _: {"arp": False}) == dict.fromkeys(addresses, "disabled")
    assert apply(lambda _: {"state": "absent"}) == {}
    assert list(device.addresses) == [OLD]


def test_wildcards_networks_and_traffic_groups_read_back_in_step(cli, device):
    entries = [
        {"name": "/apps/0.0.0.0%2", "traffic_group": "/Common/none"},
        {"name": "/apps/all", "address": "::", "mask": 0, "traffic_group": "inherited"},
        {"name": "/apps/2001:DB8:0::", "mask": 48, "traffic_group": "traffic-group-2"},
    ]
    converge(cli, device, policy(device.url, entries))
    masks = [device.addresses[entry["name"]]["mask"] for entry in entries]
    assert masks == ["any", "any6", "ffff:ffff:ffff::"]


def test_an_address_in_use_is_a_conflict_and_is_not_written(cli, device):
    device.servers["/apps/shop"] = OLD
    outcome = cli(*APPLY, policy=policy(device.url, REPLACE[:1]))
    assert (outcome.code, statuses(outcome)) == (2, [(OLD, "conflict")])
    assert "/apps/shop" in outcome.findings[0]["reason"]
    assert device.take_writes() == []


def test_a_saved_plan_is_applied_once(cli, device):
    planned = cli("plan", "--out", "plan.json", policy=policy(device.url, REPLACE))
    assert (planned.code, device.take_writes()) == (2, []), planned.stderr
    assert "battery" not in (cli.directory / "plan.json").read_text()
    cli("apply", "plan.json").check()
    assert (list(device.addresses), device.saves) == ([NEW], 1)
    device.take_writes()
    assert (cli("apply", "plan.json").code, device.take_writes()) == (1, [])


def refusal(cli, text):
    outcome = cli(*APPLY, policy=text)
    assert (outcome.code, statuses(outcome)) == (1, [("bigip/lb", "failed")])
    return outcome.findings[0]["reason"]


def test_a_wrong_password_is_tried_once_and_a_missing_one_is_named(cli, device):
    os.environ["LB_PASSWORD"] = "wrong"
    assert "password was refused" in refusal(cli, policy(device.url, REPLACE))
    del os.environ["LB_PASSWORD"]
    assert "LB_PASSWORD is not set" in refusal(cli, policy(device.url, REPLACE))
    assert len(device.requests) == 1


def test_a_redirect_is_not_followed(cli, device):
    def redirect(request):
        return HttpResponse(307, {"Location": device.url + request.path})

    with loopback.serve(redirect) as port:
        assert "redirect" in refusal(cli, policy(loopback.url(port), REPLACE))
    assert device.requests == []


def test_validate_refuses_plain_http_beyond_loopback(cli):
    outcome = cli("validate", policy=policy("http://lb.example", REPLACE))
    assert outcome.code == 1
    assert "loopback only" in outcome.stdout + outcome.stderr


def fingerprint(certificate):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).digest().hex(":")


def test_a_certificate_is_trusted_only_through_its_own_authority(cli, certificates):
    authority, stranger = certificates / "authority.pem", certificates / "nameless.pem"
    with BigIp.start(tls_context(certificates / "signed.pem")) as device:
        for trust in ({}, {"ca_file": str(stranger)}):
            assert "`ca` or `ca_file`" in refusal(cli, policy(device.url, REPLACE, **trust))
        assert "missing.pem" in refusal(cli, policy(device.url, REPLACE, ca_file="missing.pem"))
        assert device.requests == []
        for trust in ({"ca": authority.read_text()}, {"ca_file": str(authority)}):
            device.addresses.clear()
            converge(cli, device, policy(device.url, REPLACE, **trust))
            assert list(device.addresses) == [NEW]


@pytest.mark.parametrize(("name", "version"), [("nameless.pem", TLS_1_3), ("ancient.pem", TLS_1_2)])
def test_a_certificate_that_names_no_host_needs_its_fingerprint(cli, certificates, name, version):
    certificate = certificates / name
    right, wrong = fingerprint(certificate), fingerprint(certificates / "signed.pem")
    with BigIp.start(tls_context(certificate, version)) as device:
        by_file = policy(device.url, REPLACE, ca_file=str(certificate))
        assert "`fingerprint`" in refusal(cli, by_file)
        assert right.upper() in refusal(cli, policy(device.url, REPLACE, fingerprint=wrong))
        assert device.requests == []
        converge(cli, device, policy(device.url, REPLACE, fingerprint=right))
        assert list(device.addresses) == [NEW]


def test_a_pinned_certificate_is_refused_if_the_handshake_is_badly_signed(cli, certificates):
    certificate = certificates / "ancient.pem"

    def greet(listener):
        connection, _ = listener.accept()
        with connection:
            heard, said = ssl.MemoryBIO(), ssl.MemoryBIO()
            heard.write(connection.recv(65536))
            with suppress(ssl.SSLWantReadError):
                tls_context(certificate, TLS_1_2).wrap_bio(
                    heard, said, server_side=True
                ).do_handshake()
            hello = bytearray(said.read())
            hello[-20] ^= 1  # Only the 9 bytes of ServerHelloDone follow the signature.
            connection.sendall(hello)
            connection.recv(65536)

    with socket.create_server((loopback.HOST, 0)) as listener, ThreadPoolExecutor() as threads:
        listener.settimeout(30)
        threads.submit(greet, listener)
        url = f"https://{loopback.HOST}:{listener.getsockname()[1]}"
        text = policy(url, REPLACE, fingerprint=fingerprint(certificate))
        assert "BadSignature" in refusal(cli, text)
