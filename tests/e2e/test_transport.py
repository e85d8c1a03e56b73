"""How requests reach AWS: TLS, proxies, signatures and broken connections."""

import re
import threading
from contextlib import contextmanager

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import events, loopback
from harness.loopback import HttpResponse, tls_context
from harness.names import REGION
from harness.wire import Request

POLICY = """
version: 1
owner: test
mode: enforce
dns_records: [{name: r, zone: corp.example, record: "*.a/b", type: TXT, values: ["é & <x>"]}]
network_acls: [{name: none, match: {tags: {a: b}}, ingress: []}]
"""
APPLY = ("apply", "--yes")


@contextmanager
def endpoint(monkeypatch, answer, tls=None):
    with loopback.serve(answer, tls) as port:
        scheme = "https" if tls else "http"
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"{scheme}://{loopback.HOST}:{port}")
        yield


@pytest.mark.parametrize("curve", ["prime256v1", "secp384r1", "X25519"])
@pytest.mark.parametrize("variable", ["AWS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_an_endpoint_with_one_key_exchange_is_reached_through_its_authority(
    cli, zone, proxy, certificates, monkeypatch, variable, curve
):
    tls = tls_context(certificates / "signed.pem")
    tls.set_ecdh_curve(curve)
    monkeypatch.setenv(variable, str(certificates / "authority.pem"))

    with endpoint(monkeypatch, proxy.answer, tls):
        assert cli(*APPLY, policy=POLICY).code == 0
        assert cli(*APPLY).code == 0

    assert proxy.writes() == ["ChangeResourceRecordSets"]


def test_a_bundle_takes_the_place_of_the_systems_authorities(cli, proxy, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "authority.pem"))
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificates / "nameless.pem"))
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")

    with endpoint(monkeypatch, proxy.answer, tls_context(certificates / "signed.pem")):
        outcome = cli("plan", policy=POLICY)

    assert (outcome.code, proxy.requests()) == (1, [])
    assert "UnknownIssuer" in outcome.stderr


@pytest.mark.parametrize(("name", "cause"), [("signed.key", "no certificate"), ("no", "No such")])
def test_a_bundle_that_cannot_be_used_is_named(cli, certificates, monkeypatch, name, cause):
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificates / name))

    outcome = cli("plan", policy=POLICY)

    assert outcome.code == 1
    assert re.search(f"AWS_CA_BUNDLE {certificates / name}: .*{cause}", outcome.stderr)


def test_every_request_arrives_as_it_was_signed(cli, function, aws, vpc, zone, proxy):
    """No emulator checks a signature, so botocore works each one out again."""
    hosts = "dns: [{name: h, match: {all: true}, zone: corp.example, record: '*.c/d'}]"
    assert cli(*APPLY, policy=POLICY).code == 0
    launch = events.instance_state(aws.launch(vpc, {}).id, "running")
    function("dns", POLICY + hosts).invoke(launch)

    requests = proxy.requests()
    assert {"GET", "POST"} == {it.http.method for it in requests}
    assert any("%2A.c%5C057d" in it.http.path for it in requests)
    for request in requests:
        http, claim = request.http, request.http.headers["authorization"]
        names = re.search(r"SignedHeaders=([^,]+)", claim)[1].split(";")
        signed = {name: http.headers[name] for name in names}
        again = AWSRequest(http.method, f"http://{signed['host']}{http.path}", signed, http.body)
        again.context["timestamp"] = signed["x-amz-date"]
        signer = SigV4Auth(Credentials("test", "test"), request.service, REGION)
        text = signer.string_to_sign(again, signer.canonical_request(again))
        assert claim.endswith(f"Signature={signer.signature(text, again)}"), request
        assert "transfer-encoding" not in http.headers


def test_the_environments_proxy_is_used(cli, zone, proxy, monkeypatch):
    [closed] = loopback.free_ports(1)
    targets = []

    def forward(http):
        origin, path = re.fullmatch(r"(http://[^/]+)(.*)", http.path).groups()
        targets.append(origin)
        return proxy.answer(loopback.HttpRequest(http.method, path, http.headers, http.body))

    with loopback.serve(forward) as port:
        monkeypatch.delenv("NO_PROXY")
        monkeypatch.setenv("HTTP_PROXY", loopback.url(port))
        monkeypatch.setenv("AWS_ENDPOINT_URL", loopback.url(closed))
        assert cli("plan", policy=POLICY).code == 2

    assert set(targets) == {loopback.url(closed)}


def test_a_redirect_is_not_followed(cli, proxy, monkeypatch):
    with loopback.serve(proxy.answer) as port:
        elsewhere = HttpResponse(307, {"Location": loopback.url(port)})
        with endpoint(monkeypatch, lambda _: elsewhere):
            assert cli("plan", policy=POLICY).code == 1

    assert proxy.requests() == []


def test_a_read_whose_connection_breaks_is_sent_again(cli, zone, proxy, monkeypatch):
    connections = []

    def answer(http):
        connections.append(threading.current_thread())  # The server has one for each.
        if len(connections) == 1:
            raise ConnectionResetError
        return proxy.answer(http)

    with endpoint(monkeypatch, answer):
        assert cli("plan", policy=POLICY).code == 2

    assert len(set(connections[1:])) < len(connections[1:]), "later requests share connections"


def test_a_write_whose_answer_is_lost_is_not_sent_again(cli, zone, proxy, monkeypatch):
    def answer(http):
        response = proxy.answer(http)
        if Request.parse(http).is_write:
            raise ConnectionResetError
        return response

    with endpoint(monkeypatch, answer):
        assert cli(*APPLY, policy=POLICY).code == 0

    assert proxy.writes() == ["ChangeResourceRecordSets"]
