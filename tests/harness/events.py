"""The events that AWS would send. The emulators send none.

Each is a sample from tests/events, pointed at a resource of the test. To change the envelope,
merge: `instance_state(...) | {"region": "eu-west-1"}`.
"""

import json
import re
from datetime import UTC, datetime
from typing import Any

from harness.names import ACCOUNT_ID, REGION, ROOT

Event = dict[str, Any]
Body = Event | str

SAMPLES = ROOT / "tests" / "events"


def sample(name: str) -> Event:
    event: Event = json.loads((SAMPLES / f"{name}.json").read_text())
    return event


def instance_state(instance: str, state: str) -> Event:
    event = sample(f"instance-{state}")
    event["resources"] = [f"arn:aws:ec2:{REGION}:{ACCOUNT_ID}:instance/{instance}"]
    event["detail"]["instance-id"] = instance
    return event


def member(instance: str, what: str) -> Event:
    """Auto Scaling's word that an instance is `launched` or `terminating`."""
    event = sample(f"member-{what}")
    event["detail"]["EC2InstanceId"] = instance
    return event


def spot_warning(instance: str) -> Event:
    event = sample("spot-interruption")
    event["time"] = _now()
    event["detail"]["instance-id"] = instance
    return event


def tag_change(arn: str) -> Event:
    _, _, service, _, _, resource_type, *_ = re.split("[:/]", arn)
    event = sample("tag-change-instance")
    event["resources"] = [arn]
    event["detail"] |= {"service": service, "resource-type": resource_type}
    return event


def database_created(arn: str) -> Event:
    """For the ARN of an instance or of a cluster."""
    *_, resource_type, name = arn.split(":")
    event = sample("rds-cluster-created" if resource_type == "cluster" else "rds-instance-created")
    event["resources"] = [arn]
    event["detail"] |= {"SourceArn": arn, "SourceIdentifier": name}
    return event


def api_call(service: str, name: str, *, error: str | None = None, **parameters: Any) -> Event:
    """A call as CloudTrail reports it: a failed one, if it has an `error` code."""
    event = sample("call-create-network-acl-entry")
    event["source"] = f"aws.{service}"
    event["time"] = _now()
    event["detail"] |= {
        "eventTime": event["time"],
        "eventSource": f"{service}.amazonaws.com",
        "eventName": name,
        "requestParameters": parameters,
        "responseElements": None,
    }
    if error:
        event["detail"]["errorCode"] = error
    return event


def work_item(kind: str) -> Event:
    """What the sweep sends to have every resource of one kind checked."""
    return {"driftless": 1, "kind": kind, "account": ACCOUNT_ID, "region": REGION}


def encode(body: Body) -> str:
    """A message body. Text goes as it is, so that a test can send what is not JSON."""
    return body if isinstance(body, str) else json.dumps(body)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
