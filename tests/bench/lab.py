"""The sandbox, and the two ways to run a contender in it: as a command, or as a function."""

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bench.meter import Metered
from bench.results import Sample, Series, require
from bench.tls import Authority
from harness import Sandbox, loopback
from harness.events import Body
from harness.function import lambda_environment, sqs_batch
from harness.logs import Logs
from harness.loopback import HttpRequest, HttpResponse
from harness.names import ACCOUNT_ID, REGION
from harness.processes import Command, Environment, Outcome
from harness.runtime_api import RuntimeApi
from harness.sam import unpack
from harness.waiting import wait_until
from harness.wire import Request

Files = Mapping[str, Any]
"""Documents by file name. All but text is written as JSON, which every contender reads as YAML."""
StandIn = Callable[[Request], str | HttpResponse]
"""Answers a service's requests with XML, or with a refusal."""

FUNCTION_TIMEOUT_SECONDS = 120  # As in template.yaml.


def policy(**sections: Any) -> Files:
    return {"policy.yaml": {"version": 1, "owner": "bench", "mode": "enforce", **sections}}


class Endpoint:
    """Counts requests on their way to the emulators, or to a service's stand-in."""

    def __init__(self, sandbox: Sandbox, stand_ins: Mapping[str, StandIn]) -> None:
        self._emulators = sandbox.emulators
        self._stand_ins = stand_ins
        self.requests: list[Request] = []

    def answer(self, http: HttpRequest) -> HttpResponse:
        request = Request.parse(http)
        self.requests.append(request)
        if stand_in := self._stand_ins.get(request.service):
            answer = stand_in(request)
            if isinstance(answer, HttpResponse):
                return answer
            return HttpResponse(200, {"Content-Type": "text/xml"}, answer.encode())
        return loopback.send(self._emulators.port(request.service), http)


@dataclass(frozen=True)
class Lab:
    sandbox: Sandbox
    binaries: Path
    released: Path | None
    """The binaries of an earlier release, to compare with."""
    _authority: Authority
    _runs: int | None
    _is_small: bool

    @classmethod
    @contextmanager
    def start(
        cls, binaries: Path, released_bundle: Path | None, runs: int | None, *, small: bool
    ) -> Iterator[Self]:
        with Sandbox.start() as sandbox:
            released = None
            if released_bundle:
                unpack(released_bundle, sandbox.directory / "released")
                released = sandbox.directory / "released" / "bin"
            authority = Authority(sandbox.directory / "tls")
            yield cls(sandbox, binaries, released, authority, runs, small)

    def sizes(self, usual: int) -> list[int]:
        return [usual] if self._is_small else [usual, 10 * usual]

    def compare(
        self, runs: int, contenders: Mapping[str, Callable[[], Sample]], *, fewest: int = 1
    ) -> list[Series]:
        """The contenders take turns, so that a busy spell of the machine falls on all of them."""
        runs = max(self._runs or runs, fewest)
        rounds = [[run() for run in contenders.values()] for _ in range(runs)]
        return [Series(name, samples) for name, *samples in zip(contenders, *rounds, strict=True)]

    def command(
        self, command: Command, files: Files, env: Environment | None = None
    ) -> tuple[Outcome, Sample]:
        endpoint = Endpoint(self.sandbox, {})
        with self._process(command, files, env or {}, endpoint, tls=False) as process:
            outcome, cost = process.wait()
        return outcome, Sample(cost, endpoint.requests)

    def function(
        self,
        command: Command,
        payload: Any,
        files: Files,
        env: Environment,
        *,
        tls: bool = False,
        stand_ins: Mapping[str, StandIn] | None = None,
    ) -> tuple[Logs, Sample]:
        """A new process, from its start until it has answered once and asks for more."""
        endpoint = Endpoint(self.sandbox, stand_ins or {})
        api = RuntimeApi(f"arn:aws:lambda:{REGION}:{ACCOUNT_ID}:function:bench")
        api.submit(payload, FUNCTION_TIMEOUT_SECONDS)
        with loopback.serve(api.answer) as port, closing(api):
            env = {**lambda_environment("dns", port, ".", REGION), **env}
            with self._process(command, files, env, endpoint, tls=tls) as process:
                wait_until(
                    lambda: api.result is not None or process.has_ended(),
                    otherwise=lambda: f"{command[0]} did not answer",
                )
                outcome, cost = process.kill()
        answer = api.result
        require(
            answer is not None
            and answer.path.endswith("/response")
            and json.loads(answer.body) == {"batchItemFailures": []},
            f"{command[0]} failed: {answer}\n{outcome.stdout}\n{outcome.stderr}",
        )
        return Logs(outcome.stdout.splitlines()), Sample(cost, endpoint.requests)

    def dns_function(
        self,
        bodies: list[Body],
        files: Files,
        *,
        tls: bool = False,
        stand_ins: Mapping[str, StandIn] | None = None,
    ) -> tuple[dict[str, Any], Sample]:
        """Ours, with a ledger as in a deployed stack. Returns its summary of the batch."""
        command, env = [self.binaries / "driftless-dns"], {"DRIFTLESS_LEDGER_TABLE": self._ledger()}
        payload = sqs_batch(bodies, REGION)
        logs, sample = self.function(command, payload, files, env, tls=tls, stand_ins=stand_ins)
        [summary] = logs.entries("handled a batch")
        troubles = [entry for entry in logs.entries() if entry.get("level") in ("WARN", "ERROR")]
        require(not troubles, f"the function had trouble: {troubles[:3]}")
        return summary, sample

    def _ledger(self) -> str:
        name, keys = f"ledger-{uuid.uuid4()}", {"pk": "HASH", "sk": "RANGE"}
        self.sandbox.aws.client("dynamodb").create_table(
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
            KeySchema=[{"AttributeName": key, "KeyType": role} for key, role in keys.items()],
        )
        return name

    @contextmanager
    def _process(
        self, command: Command, files: Files, env: Environment, endpoint: Endpoint, *, tls: bool
    ) -> Iterator[Metered]:
        fronts = self._authority.fronts if tls else _plain_front
        with (
            fronts(endpoint.answer) as endpoints,
            self.launch(command, files, {**endpoints, **env}) as process,
        ):
            yield process

    @contextmanager
    def launch(self, command: Command, files: Files, env: Environment) -> Iterator[Metered]:
        with tempfile.TemporaryDirectory() as directory:
            for name, it in files.items():
                text = it if isinstance(it, str) else json.dumps(it, sort_keys=True)
                Path(directory, name).write_text(text)
            env = {**self._authority.system_store, **env}
            with Metered.start(command, Path(directory), env) as process:
                yield process


@contextmanager
def _plain_front(answer: Callable[[HttpRequest], HttpResponse]) -> Iterator[Environment]:
    with loopback.serve(answer) as port:
        yield {"AWS_ENDPOINT_URL": loopback.url(port)}
