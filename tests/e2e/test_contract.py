"""The clauses of tests/contract, which the in-memory cloud keeps, on the SDK and the emulators."""

import json
import os

import pytest

from harness.names import ACCOUNT_ID, REGION, binary
from harness.processes import run

ACCEPTED, CRASH = "accepted, not", "HTTP status 500"

# Where an emulator is not like AWS: how the clause fails there, and why. Each must go on failing
# in that way, so an emulator that is mended takes its line out of this list.
DEPARTURES = {
    "acls::a_built_in_number_is_rejected": (ACCEPTED, "moto does not check numbers"),
    "acls::a_direction_holds_20_entries": (ACCEPTED, "moto has no quota of entries"),
    "acls::a_new_acl_has_built_in_denies": ("it has []", "moto gives them to default ACLs only"),
    "acls::a_token_creates_one_acl": ("it made two", "moto ignores the client token"),
    "acls::an_icmp_entry_keeps_its_type_and_code": ("icmp_type: None", "moto drops them"),
    "acls::an_outdated_association_is_a_lost_race": (CRASH, "moto crashes on an unknown id"),
    "acls::deleting_a_free_number_is_not_found": (CRASH, "moto crashes on a free number"),
    "acls::host_bits_are_zeroed": ("10.0.1.5/16", "moto stores ranges as given"),
    "acls::replacing_a_free_number_is_not_found": (CRASH, "moto crashes on a free number"),
    "dns::a_batch_holds_at_most_1000_values": (ACCEPTED, "ministack does not limit batches"),
    "dns::a_batch_holds_at_most_32000_characters": (ACCEPTED, "ministack does not limit batches"),
    "dns::a_cname_shares_its_name_with_nothing": (ACCEPTED, "ministack sees no clashes"),
    "dns::a_hyphen_sorts_before_the_end_of_a_label": ("a, z.a, a-b", "ministack sorts by label"),
    "dns::a_malformed_value_is_refused": (ACCEPTED, "ministack does not check values"),
    "dns::a_name_outside_the_zone_is_refused": (ACCEPTED, "ministack does not check names"),
    "dns::a_simple_set_and_a_member_do_not_mix": (ACCEPTED, "ministack sees no clashes"),
    "dns::a_terminated_instance_has_no_address_or_vpc": ("it keeps them", "moto keeps both"),
    "groups::a_group_that_another_refers_to_is_in_use": ("Ok(Done)", "moto ignores references"),
    "groups::a_modification_cannot_change_the_kind_of_peer": (ACCEPTED, "moto takes any peer"),
    "groups::an_authorization_that_fails_adds_nothing": ("part of it", "moto writes rule by rule"),
    "groups::host_bits_are_zeroed": ("10.0.1.5/16", "moto stores ranges as given"),
    "rds::a_clusters_log_exports_change_by_difference": ("ignored", "moto ignores the change"),
    "rds::a_disruptive_change_is_queued": ("applied at once", "moto queues nothing"),
    "rds::a_log_type_of_another_engine_is_rejected": (ACCEPTED, "moto does not check log types"),
    "rds::a_member_takes_no_setting_of_its_cluster": (CRASH, "moto crashes on a member's backups"),
    "rds::a_stopped_database_is_busy": (ACCEPTED, "moto modifies in any state"),
    "rds::retention_beyond_35_days_is_rejected": (ACCEPTED, "moto does not check retention"),
}

ENVIRONMENT = {
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "AWS_MAX_ATTEMPTS": "1",  # moto's crashes are not worth a backoff.
}


@pytest.fixture
def fixtures(aws, vpc, zone):
    """What `Fixtures` in tests/contract/src/subject.rs describes."""
    aws.tag(vpc.subnet, {"Name": "app"})
    running = aws.launch(vpc, {"Name": "web"}, PrivateIpAddress="10.0.1.5")
    public = {"DeviceIndex": 0, "SubnetId": vpc.subnet, "AssociatePublicIpAddress": True}
    stopped, terminated = aws.launch(vpc, {}, NetworkInterfaces=[public]), aws.launch(vpc, {})
    aws.ec2.stop_instances(InstanceIds=[stopped.id])
    aws.terminate(terminated)

    aws.rds.create_db_subnet_group(
        DBSubnetGroupName="main", DBSubnetGroupDescription="main", SubnetIds=[vpc.subnet]
    )
    plain = {"BackupRetentionPeriod": 1, "DeletionProtection": False, "DBSubnetGroupName": "main"}
    aws.create_database("orders", {"env": "prod"}, **plain)
    for name in ("logs", "queue", "stopped"):
        aws.create_database(name, {}, MultiAZ=False, **plain)
    aws.rds.stop_db_instance(DBInstanceIdentifier="stopped")
    aws.create_cluster("ledger", {}, **plain)
    aws.create_database("ledger-1", {}, Engine="aurora-postgresql", DBClusterIdentifier="ledger")

    with aws.ledger_table("contract") as table:
        yield {
            "scope": {"account": ACCOUNT_ID, "region": REGION},
            "vpc": vpc.id,
            "subnet": vpc.subnet,
            "zone": zone,
            "public_zone": aws.create_zone("corp.example"),
            "running": running.id,
            "stopped": stopped.id,
            "terminated": terminated.id,
            "database_vpc": vpc.id,
            "table": table,
        }


def test_the_emulators_keep_every_clause_but_for_their_known_departures(fixtures, tmp_path):
    command = [binary("driftless-contract"), json.dumps(fixtures)]

    outcome = run(command, cwd=tmp_path, env=ENVIRONMENT)

    outcome.check()
    broken = {clause: how for clause, how in json.loads(outcome.stdout).items() if how is not None}
    unexpected = {clause: how for clause, how in broken.items() if clause not in DEPARTURES}
    assert not unexpected, json.dumps(unexpected, indent=2)
    for clause, (symptom, reason) in DEPARTURES.items():
        assert symptom in broken.get(clause, ""), f"{clause}: no longer true that {reason}"


def test_the_clauses_run_against_nothing_but_a_loopback_address(proxy, tmp_path):
    by_name = os.environ["AWS_ENDPOINT_URL"].replace("127.0.0.1", "localhost")
    environment = ENVIRONMENT | {"AWS_ENDPOINT_URL": by_name}

    outcome = run([binary("driftless-contract"), "{}"], cwd=tmp_path, env=environment)

    assert (outcome.code, outcome.stdout, proxy.requests()) == (1, "", [])
    assert "AWS_ENDPOINT_URL is not loopback" in outcome.stderr
