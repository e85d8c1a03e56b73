"""The peer of the cold start: the least that registers an instance with boto3.

It runs in an environment of its own. Its loop is lighter than Lambda's Python runtime client.
"""

import json
import os
from http.client import HTTPConnection
from typing import Any

import boto3

ec2: Any = boto3.client("ec2")
route53: Any = boto3.client("route53")


def register(event: dict[str, Any]) -> None:
    found = ec2.describe_instances(InstanceIds=[event["detail"]["instance-id"]])
    instance = found["Reservations"][0]["Instances"][0]
    name = next(tag["Value"] for tag in instance["Tags"] if tag["Key"] == "Name")
    answers = [{"Value": instance["PrivateIpAddress"]}]
    record = {"Name": name, "Type": "A", "TTL": 60, "ResourceRecords": answers}
    route53.change_resource_record_sets(
        HostedZoneId=os.environ["ZONE_ID"],
        ChangeBatch={"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]},
    )


def serve() -> None:
    api, path = HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"]), "/2018-06-01/runtime"
    while True:
        api.request("GET", f"{path}/invocation/next")
        invocation = api.getresponse()
        register(json.load(invocation))
        request_id = invocation.headers["Lambda-Runtime-Aws-Request-Id"]
        api.request("POST", f"{path}/invocation/{request_id}/response", '{"batchItemFailures": []}')
        api.getresponse().read()


if __name__ == "__main__":
    serve()
