"""template.yaml, deployed to the emulators."""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import events
from harness.logs import Logs
from harness.names import ACCOUNT_ID, ARCHITECTURE, FUNCTIONS, REGION
from harness.sam import Project
from harness.sandbox import Sandbox
from harness.waiting import wait_until

if TYPE_CHECKING:
    from types_boto3_cloudformation import CloudFormationClient
    from types_boto3_sqs import SQSClient
    from types_boto3_sqs.literals import QueueAttributeNameType

_NAME = "driftless"
# The emulator has no such resource.
_BUS_POLICY = re.compile(r"  \w+:\n    Type: AWS::Events::EventBusPolicy\n(    .*\n)+")


class Stack:
    """The functions behind their queues, each held to its role."""

    def __init__(
        self, sandbox: Sandbox, policy: str, bundle: Path | None = None, /, **parameters: str
    ) -> None:
        """Builds and deploys. The stack ends with the sandbox."""
        self.policy, self._sandbox, self._parameters = policy, sandbox, parameters
        self.deploy(bundle)
        self._sqs: SQSClient = sandbox.aws.client("sqs")
        self._dynamodb = sandbox.aws.client("dynamodb")
        self._inbox = self._subscribe(sandbox.aws.client("sns"))

    def deploy(self, bundle: Path | None) -> None:
        """Creates or updates the stack, from a release's bundle or else from the debug build."""
        sandbox, parameters = self._sandbox, self._parameters
        overrides = " ".join(f"{name}='{value}'" for name, value in parameters.items())
        directory = Path(tempfile.mkdtemp(prefix="project-", dir=sandbox.directory))
        self.project = project = Project(directory, self.policy, bundle)
        template = project.directory / "template.yaml"
        if "OrganizationId" in parameters:
            template.write_text(_BUS_POLICY.sub("", template.read_text()))
        project.sam(
            "build",
            f"--parameter-overrides=Architecture={ARCHITECTURE}",
            env={} if bundle else {"DRIFTLESS_BINARIES": str(project.debug_binaries())},
        ).check()
        for function in FUNCTIONS:
            project.log_to(function, self._log(function))
        project.sam(
            "deploy",
            f"--stack-name={_NAME}",
            "--capabilities=CAPABILITY_IAM",
            "--resolve-s3",
            # Sweeps happen only when a test asks for one.
            f"--parameter-overrides=SweepSchedule='rate(365 days)' {overrides}".strip(),
            env={
                "AWS_ENDPOINT_URL": sandbox.emulators.url("cloudformation"),
                "SAM_CLI_POLL_DELAY": "0.2",
            },
        ).check()

        cloudformation: CloudFormationClient = sandbox.aws.client("cloudformation")
        [stack] = cloudformation.describe_stacks(StackName=_NAME)["Stacks"]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
        self.functions = [it for it in FUNCTIONS if f"{it.title()}FunctionName" in self.outputs]

    def deliver(self, function: str, *bodies: events.Body) -> None:
        """Sends the messages, and waits for the work."""
        self.send(function, *bodies)
        self.drain()

    def send(self, function: str, *bodies: events.Body) -> None:
        """Queues up to ten messages together, as EventBridge would."""
        self._sqs.send_message_batch(
            QueueUrl=self._output(function, "QueueUrl"),
            Entries=[
                {"Id": str(position), "MessageBody": events.encode(body)}
                for position, body in enumerate(bodies)
            ],
        )

    def sweep(self) -> None:
        """Does what the schedule does, and waits for all the work that follows."""
        self.deliver("sweep", events.sample("schedule"))

    def drain(self) -> None:
        """Waits until every message is handled. One that fails stays, so this times out."""
        # The sweep first, because it fills the other queues.
        for function in sorted(self.functions, key=lambda function: function != "sweep"):
            self._drain(function)

    def deferred(self, function: str) -> int:
        """How many messages the function has put off. `drain` does not wait for these."""
        queue = self._output(function, "QueueUrl")
        return self._count(queue, "ApproximateNumberOfMessagesDelayed")

    def dead_letters(self) -> int:
        queues = (self._output(function, "DeadLetterQueueUrl") for function in self.functions)
        return sum(self._count(queue, "ApproximateNumberOfMessages") for queue in queues)

    def logs(self, function: str) -> Logs:
        """What the function has logged since the last `reset`."""
        *lines, _unfinished = self._log(function).read_bytes().split(b"\n")
        return Logs([line.decode() for line in lines])

    def notifications(self) -> list[str]:
        """The text of each message that the topic has sent since this was last asked."""
        bodies: list[str] = []
        while batch := self._sqs.receive_message(QueueUrl=self._inbox).get("Messages"):
            for message in batch:
                chat = json.loads(json.loads(message["Body"])["Message"])
                bodies.append(chat["content"]["description"].strip("`\n"))
                receipt = message["ReceiptHandle"]
                self._sqs.delete_message(QueueUrl=self._inbox, ReceiptHandle=receipt)
        return bodies

    def reset(self) -> None:
        """Empties the queues, the logs and the ledger. The functions stay warm."""
        self.notifications()
        table = self.outputs["LedgerTable"]
        for page in self._dynamodb.get_paginator("scan").paginate(TableName=table):
            for item in page["Items"]:
                key = {name: item[name] for name in ("pk", "sk")}
                self._dynamodb.delete_item(TableName=table, Key=key)
        for function in self.functions:
            for queue in ("QueueUrl", "DeadLetterQueueUrl"):
                self._sqs.purge_queue(QueueUrl=self._output(function, queue))
            self._log(function).write_text("")

    def _subscribe(self, sns: Any) -> str:
        """A queue that stands in for a chat channel. Returns its URL."""
        arn = f"arn:aws:sqs:{REGION}:{ACCOUNT_ID}:inbox"
        grant = {
            "Effect": "Allow",
            "Principal": {"Service": "sns.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": arn,
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [grant]})
        queue = self._sqs.create_queue(QueueName="inbox", Attributes={"Policy": policy})
        sns.subscribe(TopicArn=self.outputs["TopicArn"], Protocol="sqs", Endpoint=arn)
        return queue["QueueUrl"]

    def _drain(self, function: str) -> None:
        queue = self._output(function, "QueueUrl")
        wait_until(
            lambda: (
                not self._count(
                    queue, "ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"
                )
            ),
            otherwise=lambda: f"the {function} queue did not drain:\n{self.logs(function)}",
        )

    def _count(self, queue: str, *attributes: QueueAttributeNameType) -> int:
        found = self._sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=attributes)
        return sum(int(found["Attributes"][attribute]) for attribute in attributes)

    def _log(self, function: str) -> Path:
        return self._sandbox.directory / f"{function}-function.log"

    def _output(self, function: str, suffix: str) -> str:
        return self.outputs[f"{function.title()}{suffix}"]
