"""What each function's role grants, against what the function was seen to ask of AWS.

Only actions are compared. The emulator that runs the deployed stack checks resources, though
not those of EC2 and RDS.
"""

import threading
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import botocore.session
import yaml

from harness.wire import Request, iam_action

# A function, and an IAM action that it needed.
Use = tuple[str, str]

# Lambda uses these under the function's role, so no request of the function shows them.
PLATFORM_ACTIONS = frozenset(
    {
        # The event source mapping polls the queue, and deletes what was handled.
        "sqs:DeleteMessage",
        "sqs:GetQueueAttributes",
        "sqs:ReceiveMessage",
        # The function's output goes to its log group.
        "logs:CreateLogStream",
        "logs:PutLogEvents",
    }
)
# And these, for a function that can join a VPC.
VPC_ACTIONS = frozenset(
    {
        "ec2:AssignPrivateIpAddresses",
        "ec2:CreateNetworkInterface",
        "ec2:DeleteNetworkInterface",
        "ec2:DescribeNetworkInterfaces",
        "ec2:DescribeSubnets",
        "ec2:UnassignPrivateIpAddresses",
    }
)

# Any other verb counts as a write.
_READS = ("Describe", "Get", "List", "Query")


def uses(requests: Iterable[Request]) -> set[Use]:
    """What the functions needed for these requests. The CLI's and SAM's are left out."""
    return {
        (request.function, action)
        for request in requests
        if request.function
        for action in request.iam_actions
    }


class Usage:
    """Every use since the sandbox started, whether AWS granted the request or not."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._uses: list[Use] = []

    def record(self, request: Request) -> None:
        with self._lock:
            self._uses += uses([request])

    def mark(self) -> int:
        with self._lock:
            return len(self._uses)

    def since(self, mark: int = 0) -> set[Use]:
        with self._lock:
            return set(self._uses[mark:])


class Roles:
    """The most that a template's roles can grant: both sides of every condition count."""

    def __init__(self, template: str) -> None:
        self._resources: dict[str, Any] = yaml.load(template, _Loader)["Resources"]

    def lacking(self, used: set[Use]) -> list[Use]:
        """The uses that a role does not allow, with Lambda's own for each function in `used`."""
        needed = used | {(name, action) for name, _ in used for action in self._platform(name)}
        granted = {function: self._granted(function) for function, _ in used}
        return sorted(use for use in needed if use[1] not in granted[use[0]])

    def unused_writes(self, function: str, used: set[Use]) -> list[str]:
        return sorted(
            action
            for action in self._granted(function) - self._platform(function)
            if (function, action) not in used and not action.partition(":")[2].startswith(_READS)
        )

    def _function(self, function: str) -> dict[str, Any]:
        return dict(self._resources[f"{function.title()}Function"]["Properties"])

    def _platform(self, function: str) -> frozenset[str]:
        in_vpc = "VpcConfig" in self._function(function)
        return PLATFORM_ACTIONS | VPC_ACTIONS if in_vpc else PLATFORM_ACTIONS

    def _granted(self, function: str) -> set[str]:
        statements = (
            statement
            for policy in self._policies(function)
            for document in _each(policy["PolicyDocument"])
            for statement in _each(document["Statement"])
        )
        return {
            action
            for statement in statements
            if statement["Effect"] == "Allow"
            for pattern in _each(statement["Action"])
            for action in _expand(pattern)
        }

    def _policies(self, function: str) -> Iterator[dict[str, Any]]:
        """Those inside the function's role, and those that other resources attach to it."""
        name = self._function(function)["Role"].removesuffix(".Arn")
        role = self._resources[name]["Properties"]
        if "ManagedPolicyArns" in role:
            raise ValueError(f"{name} has managed policies, whose actions this check cannot see")
        yield from _each(role.get("Policies", []))
        for resource in self._resources.values():
            policy = resource.get("Properties", {})
            holders = _each([policy.get("Roles", []), policy.get("RoleName", [])])
            if "PolicyDocument" in policy and name in holders:
                yield policy


class _Loader(yaml.BaseLoader):
    """Drops CloudFormation's tags, but for `!If`, which becomes a list of its two branches."""


def _branches(loader: Any, node: Any) -> list[Any]:
    return list(loader.construct_sequence(node, deep=True)[1:])


_Loader.add_constructor("!If", _branches)


def _each(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _each(item)
    elif value != "AWS::NoValue":
        yield value


@cache
def _expand(pattern: str) -> frozenset[str]:
    """The actions that a grant covers, as far as the service's API names them."""
    if "*" not in pattern and "?" not in pattern:
        return frozenset({pattern})
    service = pattern.partition(":")[0]
    session = botocore.session.get_session()
    known = service in session.get_available_services()
    calls = session.get_service_model(service).operation_names if known else []
    actions = (iam_action(service, call) for call in calls)
    # A pattern that matches nothing stays, to be reported as it is.
    return frozenset([it for it in actions if fnmatchcase(it, pattern)] or [pattern])
