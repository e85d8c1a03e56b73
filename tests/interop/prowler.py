"""Prowler, as an outside judge of the controls that both know."""

import json
from pathlib import Path

from harness.names import REGION, tool
from harness.processes import Command

_OPEN = "ec2_securitygroup_allow_ingress_from_internet_to"
# Each control, and the checks of which one must fail for it to fail.
CHECKS = {
    "EC2.2": ["ec2_securitygroup_default_restrict_traffic"],
    "EC2.13": [f"{_OPEN}_tcp_port_22"],
    "EC2.14": [f"{_OPEN}_tcp_port_3389"],
    "EC2.16": ["ec2_networkacl_unused"],
    "EC2.18": [f"{_OPEN}_any_port"],
    "EC2.19": [f"{_OPEN}_high_risk_tcp_ports"],
    "EC2.21": [f"ec2_networkacl_allow_ingress_tcp_port_{port}" for port in (22, 3389)],
    "EC2.22": ["ec2_securitygroup_not_used"],
    "EC2.53": [f"{_OPEN}_tcp_port_{port}" for port in (22, 3389)],
    "EC2.54": [f"{_OPEN}_tcp_port_{port}" for port in (22, 3389)],
    "RDS.1": ["rds_snapshots_public_access"],
    "RDS.2": ["rds_instance_no_public_access"],
    "RDS.3": ["rds_instance_storage_encrypted"],
    "RDS.4": ["rds_snapshots_encrypted"],
    "RDS.5": ["rds_instance_multi_az"],
    "RDS.6": ["rds_instance_enhanced_monitoring_enabled"],
    "RDS.7": ["rds_cluster_deletion_protection"],
    "RDS.8": ["rds_instance_deletion_protection"],
    "RDS.9": ["rds_instance_integration_cloudwatch_logs"],
    "RDS.10": ["rds_instance_iam_authentication_enabled"],
    "RDS.11": ["rds_instance_backup_enabled"],
    "RDS.13": ["rds_instance_minor_version_upgrade_enabled"],
    "RDS.14": ["rds_cluster_backtrack_enabled"],
    "RDS.15": ["rds_cluster_multi_az"],
    "RDS.16": ["rds_cluster_copy_tags_to_snapshots"],
    "RDS.17": ["rds_instance_copy_tags_to_snapshots"],
    "RDS.23": ["rds_instance_non_default_port"],
    "RDS.24": ["rds_cluster_default_admin"],
    "RDS.25": ["rds_instance_default_admin"],
    "RDS.27": ["rds_cluster_storage_encrypted"],
    **{f"RDS.{number}": ["rds_instance_transport_encrypted"] for number in (38, 39, 41, 44)},
}

Verdicts = dict[tuple[str, str], str]
"""`pass` or `fail`, by control and by the resource as Driftless names it."""


def command(output: Path) -> Command:
    """It must not get `--version`, which asks GitHub. Without a region it would visit them all."""
    checks = sorted({check for checks in CHECKS.values() for check in checks})
    options = ["--region", REGION, "--scan-unused-services", "--no-banner", "--ignore-exit-code-3"]
    files = ["--output-formats", "json-ocsf", "--output-directory", str(output.parent)]
    named: list[str | Path] = ["--output-filename", output.name, "--checks", *checks]
    return [tool("prowler", "prowler"), "aws", *options, *files, *named]


def verdicts(output: Path) -> Verdicts:
    found: Verdicts = {}
    for finding in json.loads(output.with_suffix(".ocsf.json").read_text()):
        resource = finding["resources"][0]["uid"].split(":", 5)[5].rpartition("/")[2]
        for control, checks in CHECKS.items():
            key = control, resource
            if finding["metadata"]["event_code"] in checks and found.get(key) != "fail":
                found[key] = finding["status_code"].lower()
    return found
