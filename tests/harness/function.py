"""Runs one real function binary without deploying it."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness import loopback
from harness.events import Body, encode
from harness.logs import Logs
from harness.names import ACCOUNT_ID, REGION, binary
from harness.processes import Environment, background
from harness.runtime_api import RuntimeApi
from harness.waiting import wait_until
from harness.wire import function_label


class FunctionError(Exception):
    """The process exited, or its handler failed the whole batch."""


@dataclass(frozen=True)
class Invocation:
    response: Any
    logs: Logs

    @property
    def failed(self) -> list[int]:
        """The positions in the batch of the messages that the function wants again."""
        failures = self.response["batchItemFailures"]
        return sorted(int(failure["itemIdentifier"]) for failure in failures)


@dataclass(frozen=True)
class Function:
    """A process that stays warm between invocations. No role limits what it may do."""

    _api: RuntimeApi
    _process: subprocess.Popen[str]
    _log: Path
    _region: str

    @classmethod
    @contextmanager
    def start(
        cls, name: str, policy: str, *, region: str = REGION, env: Environment | None = None
    ) -> Iterator[Self]:
        program = f"driftless-{name}"
        api = RuntimeApi(f"arn:aws:lambda:{region}:{ACCOUNT_ID}:function:{program}")
        with (
            tempfile.TemporaryDirectory(prefix=f"{program}-") as task_root,
            loopback.serve(api.answer) as port,
            closing(api),
        ):
            Path(task_root, "policy.yaml").write_text(policy)
            log = Path(task_root, "output.log")
            lambda_env = {**lambda_environment(name, port, task_root, region), **(env or {})}
            with background([binary(program)], log=log, env=lambda_env) as process:
                yield cls(api, process, log, region)

    def invoke(self, *bodies: Body, timeout: float = 60) -> Invocation:
        """Delivers one SQS batch, with `timeout` seconds to go before the Lambda deadline."""
        self._api.submit(sqs_batch(bodies, self._region), timeout)
        wait_until(
            lambda: self._api.result is not None or self._process.poll() is not None,
            otherwise=lambda: f"the function did not answer:\n{self._log.read_text()}",
        )
        logs, result = self._take_logs(), self._api.result
        if result is None:
            raise FunctionError(f"exit status {self._process.returncode}\n{logs}")
        if result.path.endswith("/error"):
            raise FunctionError(f"{result.body.decode()}\n{logs}")
        return Invocation(json.loads(result.body), logs)

    def _take_logs(self) -> Logs:
        logs = Logs(self._log.read_text().splitlines())
        self._log.write_text("")
        return logs


def lambda_environment(name: str, api_port: int, task_root: str, region: str) -> Environment:
    """The variables that Lambda gives a function."""
    return {
        "AWS_LAMBDA_RUNTIME_API": f"{loopback.HOST}:{api_port}",
        "AWS_LAMBDA_FUNCTION_NAME": f"driftless-{name}",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
        "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "LAMBDA_TASK_ROOT": task_root,
        **function_label(name),
    }


def sqs_batch(bodies: Sequence[Body], region: str) -> dict[str, Any]:
    """The payload of one invocation. A message's id is its position."""
    return {"Records": [_record(position, body, region) for position, body in enumerate(bodies)]}


def _record(position: int, body: Body, region: str) -> dict[str, Any]:
    return {
        "messageId": str(position),
        "receiptHandle": f"receipt-{position}",
        "body": encode(body),
        "attributes": {
            "ApproximateReceiveCount": "1",
            "SentTimestamp": str(int(time.time() * 1000)),
        },
        "messageAttributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": f"arn:aws:sqs:{region}:{ACCOUNT_ID}:driftless",
        "awsRegion": region,
    }
