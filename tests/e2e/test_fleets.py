"""Slots and `when: in_service`, through the real function and moto's Auto Scaling.

moto sends no event and holds no member in a hook, so the tests deliver the events, and edit its
answer to show a member that is draining.
"""

import re

import pytest

from harness import events

MEMBERS = "DescribeAutoScalingInstances"
POLICY = """\
version: 1
owner: test
mode: enforce
dns:
  - {name: brokers, match: {tags: {role: kafka}}, zone: corp.example, record: "kafka-{slot}",
     max_slots: 2, when: in_service}
  - {name: pool, match: {tags: {role: kafka}}, zone: corp.example, record: web, shared: true,
     when: in_service}
"""


class Group:
    def __init__(self, aws, vpc, zone):
        self.aws, self.zone, self.client = aws, zone, aws.client("autoscaling")
        data = {"ImageId": "ami-12345678", "InstanceType": "t3.micro"}
        aws.ec2.create_launch_template(LaunchTemplateName="kafka", LaunchTemplateData=data)
        tags = {"role": "kafka", "Name": "BillingStack/Worker"}
        self.call(
            "create_auto_scaling_group",
            LaunchTemplate={"LaunchTemplateName": "kafka", "Version": "$Latest"},
            MinSize=0,
            MaxSize=9,
            DesiredCapacity=0,
            VPCZoneIdentifier=vpc.subnet,
            Tags=[{"Key": k, "Value": v, "PropagateAtLaunch": True} for k, v in tags.items()],
        )
        self.addresses = {}

    def call(self, action, **options):
        return getattr(self.client, action)(AutoScalingGroupName="kafka", **options)

    def grow(self):
        """Launches one member, and returns its id."""
        [group] = self.client.describe_auto_scaling_groups()["AutoScalingGroups"]
        self.call("set_desired_capacity", DesiredCapacity=group["DesiredCapacity"] + 1)
        reservations = self.aws.ec2.describe_instances()["Reservations"]
        instances = (it for each in reservations for it in each["Instances"])
        [new] = (it for it in instances if it["InstanceId"] not in self.addresses.values())
        self.addresses[new["PrivateIpAddress"]] = new["InstanceId"]
        return new["InstanceId"]

    def names(self):
        """The members that answer to each name."""
        records = self.aws.records(self.zone, "A").items()
        return {n.removesuffix(".corp.example"): {self.addresses[a] for a in v} for n, v in records}


@pytest.fixture
def group(aws, vpc, zone):
    return Group(aws, vpc, zone)


@pytest.fixture
def deliver(aws, function, proxy):
    """Delivers an event, checks that a sweep has nothing left, and returns the event's writes."""
    sqs = aws.client("sqs")
    queue = sqs.create_queue(QueueName="fleets")["QueueUrl"]
    with aws.ledger_table("fleets") as table:
        env = {"DRIFTLESS_LEDGER_TABLE": table, "DRIFTLESS_QUEUE_URL": queue}
        dns = function("dns", POLICY, env=env)

        def run(event):
            before = len(proxy.writes())
            assert dns.invoke(event).failed == []
            writes = proxy.writes()
            dns.invoke(events.work_item("dns"))
            assert proxy.writes() == writes
            return writes[before:]

        yield run
    sqs.delete_queue(QueueUrl=queue)


def launch(group, deliver):
    instance = group.grow()
    deliver(events.member(instance, "launched"))
    return instance


def test_a_replacement_waits_and_takes_over_a_slot_in_one_batch(group, deliver):
    first, second, third = (launch(group, deliver) for _ in range(3))
    assert group.names() == {"kafka-1": {first}, "kafka-2": {second}, "web": {first, second, third}}

    group.client.terminate_instance_in_auto_scaling_group(
        InstanceId=first, ShouldDecrementDesiredCapacity=True
    )

    assert deliver(events.instance_state(first, "terminated")) == ["ChangeResourceRecordSets"]
    assert group.names() == {"kafka-1": {third}, "kafka-2": {second}, "web": {second, third}}


def test_a_member_on_standby_is_left_out_until_it_returns(group, deliver):
    first, second = (launch(group, deliver) for _ in range(2))

    group.call("enter_standby", InstanceIds=[first], ShouldDecrementDesiredCapacity=True)
    deliver(events.api_call("autoscaling", "EnterStandby", instanceIds=[first]))
    assert group.names() == {"kafka-2": {second}, "web": {second}}

    group.call("exit_standby", InstanceIds=[first])
    deliver(events.api_call("autoscaling", "ExitStandby", instanceIds=[first]))
    assert group.names() == {"kafka-1": {first}, "kafka-2": {second}, "web": {first, second}}


def test_a_member_in_its_terminate_hook_is_drained_and_no_hook_is_touched(group, deliver, proxy):
    instance = launch(group, deliver)
    proxy.rewrite(MEMBERS, lambda body: re.sub(rb">InService<", b">Terminating:Wait<", body))

    deliver(events.member(instance, "terminating"))

    assert group.names() == {}
    assert {it.action for it in proxy.requests() if it.service == "autoscaling"} == {MEMBERS}


def test_a_sweep_does_not_restore_what_spots_warning_drained(group, deliver):
    first, second = (launch(group, deliver) for _ in range(2))

    deliver(events.spot_warning(first))

    assert group.names() == {"kafka-2": {second}, "web": {second}}


def test_a_refused_read_of_auto_scaling_withdraws_nothing(group, cli, proxy):
    instance = group.grow()
    assert cli("apply", "--yes", policy=POLICY).code == 0
    proxy.fail(MEMBERS, "AccessDenied", status=403)

    applied = cli("apply", "--yes", "--format=json", policy=POLICY)

    assert (applied.code, {it["status"] for it in applied.findings}) == (1, {"failed"})
    assert group.names() == {"kafka-1": {instance}, "web": {instance}}


def test_a_snapshot_explains_who_has_a_slot_and_who_is_out_of_service(group, cli, tmp_path):
    first, second = group.grow(), group.grow()
    group.call("enter_standby", InstanceIds=[first], ShouldDecrementDesiredCapacity=True)
    cli("apply", "--yes", policy=POLICY)
    state = tmp_path / "state.json"
    state.write_text(cli("snapshot").stdout)

    assert cli("plan", f"--state={state}").code == 0
    assert second in cli("explain", "kafka-1.corp.example", f"--state={state}").stdout
    assert "the instance is on standby" in cli("explain", first, f"--state={state}").stdout


def test_a_name_tag_from_cdk_becomes_a_host_name_with_no_word_to_auto_scaling(group, cli, proxy):
    instance = group.grow()
    entry = "{name: hosts, match: {all: true}, zone: corp.example, record: '{tag:Name}'}"

    cli("apply", "--yes", policy=f"version: 1\nowner: test\nmode: enforce\ndns: [{entry}]\n")

    assert group.names() == {"billingstack-worker": {instance}}
    assert proxy.requests(MEMBERS) == []
