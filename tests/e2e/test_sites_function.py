"""The optional function, deployed through the template, and the commands that work on its sites."""

from dataclasses import replace

import pytest

from harness import events, loopback
from harness.bigip import PASSWORD
from harness.loopback import send
from harness.names import FUNCTIONS, binary
from harness.site import ADDRESS

JSON = "--format=json"
AT_SITE = "--scope=bigip/lb"
# Each is in one client, and in nothing that reads the policy.
CLIENT_WORDS = {
    b"X-F5-Auth-Token",
    b"/mgmt/",
    b"x-subject-token",
    b"/auth/tokens",
    b"the answer is longer than",
}


def test_a_sweep_repairs_an_address_which_can_then_be_undone_and_snoozed(stack, deployed_site, cli):
    site = deployed_site
    site.drift()

    stack.sweep()

    assert site.advertisement == "selective"
    assert [verb for verb, _ in site.device.take_writes()] == ["PATCH", "POST"]
    logs = stack.logs("sites")
    assert [(it["resource"], it["status"]) for it in logs.findings] == [(ADDRESS, "repaired")]
    assert not [word for word in (*PASSWORD.split('"'), *site.device.tokens) if word in str(logs)]
    [repair] = cli("history", "--kind=bigip_virtual_address", JSON).json["repairs"]
    assert (repair["account"], repair["region"], repair["resource"]) == ("bigip", "lb", ADDRESS)
    assert cli("history", AT_SITE, "--resource", ADDRESS, JSON).json["repairs"] == [repair]
    [message] = stack.notifications()
    assert ADDRESS in message
    assert repair["id"] in message

    stack.sweep()
    assert (site.device.take_writes(), stack.notifications()) == ([], [])

    cli("undo", repair["id"], policy=stack.policy).check()
    assert site.advertisement == "always"
    assert [it["resource"] for it in cli("status", JSON).json["snoozes"]] == [ADDRESS]
    cli("snooze", ADDRESS, AT_SITE, "--clear").check()
    assert cli("status", JSON).json["snoozes"] == []
    assert cli("snooze", "/apps/typo", AT_SITE, "--for=1h").code == 1
    cli("snooze", ADDRESS, AT_SITE, "--for=1h").check()
    site.device.take_writes()

    stack.sweep()

    assert site.device.take_writes() == []
    assert stack.logs("sites").findings[-1]["status"] == "snoozed"


def test_status_counts_the_dead_letters_of_sites(stack, cli, aws):
    queue = stack.outputs["SitesDeadLetterQueueUrl"]
    aws.client("sqs").send_message(QueueUrl=queue, MessageBody="{}")
    status = cli("status")
    stack.reset()

    assert status.code == 2
    assert "sites: 1 message." in status.stdout


def test_status_works_on_a_stack_without_the_function(stack, cli, monkeypatch):
    def without_its_outputs(port, request):
        response = send(port, request)
        return replace(response, body=response.body.replace(b"Key>Sites", b"Key>Other"))

    monkeypatch.setattr(loopback, "send", without_its_outputs)

    queues = cli("status", JSON).json["dead_letters"]

    assert [queue["function"] for queue in queues] == ["dns", "network", "rds", "sweep"]


def test_a_sweep_with_no_queue_for_sites_warns_and_does_not_fail(function, proxy):
    policy = f"""\
version: 1
owner: test
bigip:
  - name: lb
    url: http://127.0.0.1
    credentials: {{env: LB}}
    virtual_addresses: [{{name: {ADDRESS}}}]
"""

    invocation = function("sweep", policy).invoke(events.sample("schedule"))

    [warning] = invocation.logs.entries("left a kind to the command line")
    assert (warning["kind"], invocation.failed) == ("bigip_virtual_address", [])
    assert proxy.requests("SendMessageBatch") == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_only_the_sites_function_holds_their_clients(name):
    program = binary(f"driftless-{name}").read_bytes()

    held = {word for word in CLIENT_WORDS if word in program}
    assert held == (CLIENT_WORDS if name == "sites" else set())
