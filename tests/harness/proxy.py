"""The one AWS endpoint that the product sees. The harness's own calls go around it."""

import itertools
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

from harness import iam, loopback
from harness.emulators import MOTO_ACCOUNT_HEADER, Emulators
from harness.loopback import HttpRequest, HttpResponse
from harness.roles import Usage
from harness.wire import Request

_NO_MAINTENANCE = b"""<DescribePendingMaintenanceActionsResponse>
<DescribePendingMaintenanceActionsResult><PendingMaintenanceActions/>
</DescribePendingMaintenanceActionsResult></DescribePendingMaintenanceActionsResponse>"""


class Proxy:
    """Records each request, then passes it to the right emulator or refuses it."""

    def __init__(self, emulators: Emulators) -> None:
        self._emulators = emulators
        self.usage = Usage()  # Outlives `clear`.
        self._lock = threading.Lock()
        self._requests: list[Request] = []
        self._faults: dict[str, Iterator[tuple[int, str, str]]] = {}
        self._interruptions: dict[str, Callable[[], object]] = {}
        self._rewrites: dict[str, Callable[[bytes], bytes]] = {}
        self._replacements: dict[str, Callable[[], bytes]] = {}
        self._assumed_accounts: dict[str, str] = {}
        self._statements: dict[str, list[iam.Statement]] = {}

    def requests(self, action: str | None = None) -> list[Request]:
        """What the product has sent since the last `clear`, oldest first."""
        with self._lock:
            return [request for request in self._requests if action in (None, request.action)]

    def writes(self) -> list[str]:
        """The actions of the requests that change EC2, RDS or Route 53."""
        return [request.action for request in self.requests() if request.is_write]

    def fail(
        self,
        action: str,
        code: str,
        *,
        message: str = "injected by a test",
        status: int = 400,
        times: int | None = None,
    ) -> None:
        """Answers `action` with an error: the next few `times`, or until `clear`."""
        with self._lock:
            self._faults[action] = itertools.islice(
                itertools.repeat((status, code, message)), times
            )

    def before(self, action: str, interrupt: Callable[[], object]) -> None:
        """Holds the next request for `action` until `interrupt` returns."""
        with self._lock:
            self._interruptions[action] = interrupt

    def rewrite(self, action: str, edit: Callable[[bytes], bytes]) -> None:
        """Edits the body of each answer to `action`, until `clear`."""
        with self._lock:
            self._rewrites[action] = edit

    def replace(self, action: str, body: Callable[[], bytes]) -> None:
        """Answers `action` with success and this body, until `clear`. No emulator sees it."""
        with self._lock:
            self._replacements[action] = body

    def enforce(self, account: str, statements: list[iam.Statement]) -> None:
        """Holds roles that are assumed in `account` to these in what moto serves, until `clear`."""
        with self._lock:
            self._statements[account] = statements

    def clear(self) -> None:
        """Forgets the requests so far, and ends every fault."""
        with self._lock:
            self._requests.clear()
            self._faults.clear()
            self._rewrites.clear()
            self._replacements.clear()
            self._interruptions.clear()
            self._statements.clear()

    def answer(self, http: HttpRequest) -> HttpResponse:
        request = Request.parse(http)
        self.usage.record(request)
        with self._lock:
            self._requests.append(request)
            fault = next(self._faults.get(request.action, iter(())), None)
            interrupt = self._interruptions.pop(request.action, None)
            edit, body = self._rewrites.get(request.action), self._replacements.get(request.action)
        if interrupt:
            interrupt()
        if fault:
            return request.refusal(*fault)
        if body:
            return HttpResponse(200, body=body())
        if request.action == "DescribePendingMaintenanceActions":  # moto lacks it.
            return HttpResponse(200, body=_NO_MAINTENANCE)
        if account := self._assumed_account(http):
            if self._is_denied(request, account):
                return request.refusal(403, "AccessDenied", "no statement allows it")
            http = replace(http, headers=http.headers | {MOTO_ACCOUNT_HEADER: account})
        response = loopback.send(self._emulators.port(request.service), http)
        if request.action == "AssumeRole":
            self._note_assumed_key(request, response)
        return replace(response, body=edit(response.body)) if edit else response

    def _note_assumed_key(self, request: Request, response: HttpResponse) -> None:
        if key := re.search(r"<AccessKeyId>(.+?)<", response.body.decode()):
            with self._lock:
                self._assumed_accounts[key[1]] = request.params["RoleArn"].split(":")[4]

    def _assumed_account(self, http: HttpRequest) -> str | None:
        key = re.search(r"Credential=([^/]+)/", http.headers.get("authorization", ""))
        with self._lock:
            return self._assumed_accounts.get(key[1]) if key else None

    def _is_denied(self, request: Request, account: str) -> bool:
        with self._lock:
            statements = self._statements.get(account)
        is_judged = request.service in ("autoscaling", "ec2", "rds")
        return is_judged and statements is not None and not iam.allows(statements, request, account)
