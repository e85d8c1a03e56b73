"""A stand-in for the iControl REST API of a BIG-IP, on 127.0.0.1.

Like the device, it percent-decodes a path once, then reads `~` as `/`. It was written from
F5's articles and clients, not from a device. It has no folders of its own, no roles and no
token expiry, and it checks no setting's value.
"""

import json
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from ipaddress import ip_address
from secrets import token_hex
from typing import Any, Self
from urllib.parse import parse_qs, unquote

from harness import loopback
from harness.loopback import HttpRequest, HttpResponse

USERNAME = "driftless"
PASSWORD = 'correct "horse" battery'

ADDRESSES = "/mgmt/tm/ltm/virtual-address"
_MOST_TOKENS = 100
_WILDCARDS = {"any": "0.0.0.0", "any6": "::"}
_DEFAULTS = {
    "arp": "enabled",
    "autoDelete": "true",
    "connectionLimit": 0,
    "enabled": "yes",
    "icmpEcho": "enabled",
    "inheritedTrafficGroup": "true",
    "routeAdvertisement": "disabled",
    "serverScope": "any",
    "spanning": "disabled",
    "trafficGroup": "/Common/traffic-group-1",
}

Json = dict[str, Any]


@dataclass
class BigIp:
    url: str = ""
    # The default route domain of each partition.
    partitions: dict[str, int] = field(default_factory=lambda: {"Common": 0, "apps": 0})
    # By full path.
    addresses: dict[str, Json] = field(default_factory=dict)
    # The full path of each virtual server's virtual address.
    servers: dict[str, str] = field(default_factory=dict)
    tokens: set[str] = field(default_factory=set)
    # Each request's method, and its path as the device understood it.
    requests: list[tuple[str, str]] = field(default_factory=list)
    saves: int = 0

    @classmethod
    @contextmanager
    def start(cls, tls: ssl.SSLContext | None = None) -> Iterator[Self]:
        device = cls()
        with loopback.serve(device.answer, tls) as port:
            device.url = f"{'https' if tls else 'http'}://{loopback.HOST}:{port}"
            yield device

    def add(self, path: str, **fields: Any) -> Json:
        """Makes a virtual address. `fields` have the API's names."""
        ip, domain = self._resolve(path, fields.get("address", path.rpartition("/")[2]))
        all_ones = "ffff:" * 7 + "ffff" if ":" in ip else "255.255.255.255"
        suffix = "" if domain == self.partitions[_partition(path)] else f"%{domain}"
        self.addresses[path] = _DEFAULTS | {
            "fullPath": path,
            "address": _in_words(ip) + suffix,
            "mask": _in_words(fields.get("mask", all_ones)),
        }
        return self._update(path, fields)

    def take_writes(self) -> list[tuple[str, str]]:
        """The changes and saves that were asked for since the last call."""
        requests, self.requests = self.requests, []
        return [(verb, path) for verb, path in requests if verb != "GET" and "/tm/" in path]

    def answer(self, request: HttpRequest) -> HttpResponse:
        raw, _, query = request.path.partition("?")
        if re.search("%(?![0-9A-Fa-f]{2})", raw):
            return HttpResponse(400, {"Content-Type": "text/html"}, b"<h1>Bad Request</h1>")
        path, body = unquote(raw), json.loads(request.body or "{}")
        self.requests.append((request.method, path))
        if (request.method, path) == ("POST", "/mgmt/shared/authn/login"):
            return self._log_in(body)
        if request.headers.get("x-f5-auth-token") not in self.tokens:
            return _error(401, "X-F5-Auth-Token does not exist.")
        match request.method, path.split("/")[2:]:
            case "DELETE", ["shared", "authz", "tokens", token]:
                self.tokens.discard(token)
                return _json({})
            case "GET", ["tm", "auth", "partition", name]:
                if name not in self.partitions:
                    return _missing(name)
                return _json({"name": name, "defaultRouteDomain": self.partitions[name]})
            case "GET", ["tm", "ltm", "virtual"]:
                servers = self.servers.items()
                items = [{"fullPath": n, "destination": f"{a}:80"} for n, a in servers]
                return _page("virtual", items, query)
            case "GET", ["tm", "ltm", "virtual-address"]:
                return _page("virtual-address", list(self.addresses.values()), query)
            case "POST", ["tm", "ltm", "virtual-address"]:
                return self._create(body)
            case verb, ["tm", "ltm", "virtual-address", name]:
                return self._one(verb, name.replace("~", "/"), body)
            case "POST", ["tm", "sys", "config"] if body == {"command": "save"}:
                self.saves += 1
                return _json(body)
        return _error(404, f"Public URI path not registered: {path}")

    def _log_in(self, body: Json) -> HttpResponse:
        if body != {"username": USERNAME, "password": PASSWORD, "loginProviderName": "tmos"}:
            return _error(401, "Authentication failed.")
        if len(self.tokens) >= _MOST_TOKENS:
            return _error(400, f"user {USERNAME} has reached maximum active login tokens")
        token = f"TOKEN{token_hex(10).upper()}"
        self.tokens.add(token)
        return _json({"token": {"token": token, "timeout": 1200}})

    def _create(self, body: Json) -> HttpResponse:
        parts = (body.pop(key, None) for key in ("partition", "subPath", "name"))
        path = "".join(f"/{part}" for part in parts if part)
        if _partition(path) not in self.partitions:
            return _missing(_partition(path))
        if path in self.addresses:
            return _error(409, f"01020066:3: The requested Virtual Address ({path}) exists.")
        taken = (self._resolve(name, it["address"]) for name, it in self.addresses.items())
        if self._resolve(path, body["address"]) in taken:
            return _error(400, "0107176c:3: Invalid Virtual Address, the IP already exists.")
        return _json(self.add(path, **body))

    def _one(self, verb: str, path: str, body: Json) -> HttpResponse:
        if path not in self.addresses:
            return _missing(path)
        if verb == "DELETE":
            if path in self.servers.values():
                return _error(400, f"01070344:3: Cannot delete referenced virtual address {path}.")
            del self.addresses[path]
            return HttpResponse(200)
        if body.keys() & {"address", "mask"}:
            return _error(400, "0107176a:3: The address of a Virtual Address cannot change.")
        return _json(self._update(path, body))

    def _update(self, path: str, fields: Json) -> Json:
        stored = self.addresses[path]
        stored |= {key: value for key, value in fields.items() if key in _DEFAULTS}
        if group := fields.get("trafficGroup"):
            stored["inheritedTrafficGroup"] = json.dumps(group == "default")
            spellings = {"default": _DEFAULTS["trafficGroup"], "/Common/none": "none"}
            stored["trafficGroup"] = spellings.get(group, group)
        return stored

    def _resolve(self, path: str, address: str) -> tuple[str, int]:
        ip, _, domain = address.partition("%")
        default = self.partitions[_partition(path)]
        return str(ip_address(_WILDCARDS.get(ip, ip))), int(domain or default)


def _partition(path: str) -> str:
    return path.split("/")[1]


def _in_words(ip: str) -> str:
    return next((word for word, zeros in _WILDCARDS.items() if zeros == ip), ip)


def _page(of: str, items: list[Json], query: str) -> HttpResponse:
    options = {key: values[0] for key, values in parse_qs(query).items()}
    page = items[int(options.get("$skip", 0)) :][: int(options.get("$top", len(items)))]
    return _json({"kind": f"tm:ltm:{of}:{of}collectionstate"} | ({"items": page} if page else {}))


def _missing(name: str) -> HttpResponse:
    return _error(404, f"01020036:3: The requested object ({name}) was not found.")


def _error(status: int, message: str) -> HttpResponse:
    return _json({"code": status, "message": message, "errorStack": []}, status)


def _json(body: Json, status: int = 200) -> HttpResponse:
    return HttpResponse(status, {"Content-Type": "application/json"}, json.dumps(body).encode())
