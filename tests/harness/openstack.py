"""A real Keystone and Neutron on 127.0.0.1, and the command line with nothing of AWS."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from unittest import mock

from harness import loopback
from harness.emulators import wait_for_server
from harness.loopback import HttpRequest, HttpResponse
from harness.names import ROOT, tool
from harness.processes import background, run, signals_unwind

PASSWORD = "correct-horse-battery"
REGION = "RegionOne"
_SERVER = Path(__file__).with_name("openstack_server.py")
_ADMIN = {"name": "admin", "domain": {"id": "default"}}

_KEYSTONE_CONF = """
[DEFAULT]
transport_url = fake:/
[database]
connection = sqlite:///keystone.db
sqlite_synchronous = false
[identity]
password_hash_rounds = 4
[fernet_tokens]
key_repository = keys
[fernet_receipts]
key_repository = keys
[credential]
key_repository = keys
"""

_NEUTRON_CONF = """
[DEFAULT]
core_plugin = ml2
auth_strategy = keystone
api_paste_config = {environment}/etc/neutron/api-paste.ini
transport_url = fake:/
rpc_workers = 0
state_path = {directory}
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
# Small, so that listings take several pages.
pagination_max_limit = 3
[database]
connection = sqlite:///neutron.db
sqlite_synchronous = false
[oslo_concurrency]
lock_path = {directory}
[keystone_authtoken]
www_authenticate_uri = {keystone}
auth_url = {keystone}
auth_type = password
interface = public
username = admin
password = {password}
user_domain_id = default
project_name = admin
project_domain_id = default
"""


@contextmanager
def bare_environment(home: Path, variables: Mapping[str, str]) -> Iterator[None]:
    """Built from nothing, so that no cloud, credential or proxy of the user gets in."""
    bare = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "NO_PROXY": "*",
        "AWS_EC2_METADATA_DISABLED": "true",
        "OS_CLIENT_CONFIG_FILE": str(home / "clouds.yaml"),
        "OS_CLIENT_SECURE_FILE": str(home / "secure.yaml"),
    }
    with mock.patch.dict(os.environ, {**bare, **variables}, clear=True):
        yield


@dataclass(frozen=True)
class Project:
    """A project, and its one user, who is a member and has the same name."""

    id: str
    name: str
    user_id: str


@dataclass
class OpenStack:
    keystone_port: int
    neutron_port: int
    open_port: int
    """Neutron again, where it checks no token."""
    open_url: str = ""
    writes: list[str] = field(default_factory=list)
    """What Neutron was asked to change, through the catalogue's URL or `open_url`."""
    _token: str = ""

    @classmethod
    @contextmanager
    def start(cls) -> Iterator[Self]:
        keystone_port, neutron_port, open_port = loopback.free_ports(3)
        cloud = cls(keystone_port, neutron_port, open_port)
        with ExitStack() as stack:
            stack.enter_context(signals_unwind())
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driftless-")))
            with bare_environment(directory, {}):
                cloud._launch(directory, stack)
            network_url, cloud.open_url = (
                stack.enter_context(cloud._recording(port))
                for port in (cloud.neutron_port, cloud.open_port)
            )
            cloud._register(network_url)
            cloud._allow_egress_by_default()
            yield cloud

    @property
    def auth_url(self) -> str:
        return loopback.url(self.keystone_port)

    def create_project(self) -> Project:
        name = f"test-{uuid.uuid4().hex[:8]}"
        project = self._create("project", name=name, domain_id="default")["id"]
        user = self._create("user", name=name, domain_id="default", password=PASSWORD)["id"]
        role = self._keystone("GET", "/roles?name=member")["roles"][0]["id"]
        self._keystone("PUT", f"/projects/{project}/users/{user}/roles/{role}")
        return Project(project, name, user)

    def create_application_credential(self, project: Project) -> dict[str, str]:
        """As `auth` in clouds.yaml."""
        token = self._sign_in({"id": project.user_id}, {"id": project.id})
        path = f"/v3/users/{project.user_id}/application_credentials"
        body = {"application_credential": {"name": "driftless"}}
        made = json.loads(_call(self.keystone_port, "POST", path, body, token).body)
        keys = ("id", "secret")
        return {
            f"application_credential_{key}": made["application_credential"][key] for key in keys
        }

    def neutron(self, method: str, path: str, body: object = None) -> Any:
        """As an administrator, and unrecorded."""
        return json.loads(_call(self.open_port, method, f"/v2.0{path}", body).body or "null")

    def _launch(self, directory: Path, stack: ExitStack) -> None:
        python = tool("openstack", "python")
        environment = python.parents[1]
        prepared = environment / f"prepared-{_set_up_digest()}"
        if prepared.exists():
            shutil.copytree(prepared, directory, dirs_exist_ok=True)
        (directory / "keystone.conf").write_text(_KEYSTONE_CONF)
        (directory / "neutron.conf").write_text(
            _NEUTRON_CONF.format(
                environment=environment,
                directory=directory,
                keystone=self.auth_url,
                password=PASSWORD,
            )
        )

        def serve(service: str, *ports: int) -> tuple[subprocess.Popen[str], int, Path]:
            log, prefix = directory / f"{service}.log", f"OS_{service.upper()}_CONFIG"
            env = {f"{prefix}_DIR": str(directory), f"{prefix}_FILES": f"{service}.conf"}
            # -P, or the modules beside the script would shadow those of the services.
            command = [str(python), "-P", str(_SERVER), service, *map(str, ports)]
            return stack.enter_context(background(command, log=log, env=env)), ports[-1], log

        neutron = serve("neutron", self.neutron_port, self.open_port)
        if not (directory / "keystone.db").exists():
            _prepare_keystone(directory)
        wait_for_server(*serve("keystone", self.keystone_port))
        wait_for_server(*neutron)
        if not prepared.exists():
            _keep(directory, prepared)

    @contextmanager
    def _recording(self, port: int) -> Iterator[str]:
        def forward(request: HttpRequest) -> HttpResponse:
            if request.method != "GET":
                self.writes.append(f"{request.method} {request.path}")
            return loopback.send(port, request)

        with loopback.serve(forward) as front:
            yield loopback.url(front)

    def _register(self, network_url: str) -> None:
        self._token = self._sign_in(_ADMIN, _ADMIN)
        for kind, url in (("identity", f"{self.auth_url}/v3"), ("network", network_url)):
            service = self._create("service", type=kind)["id"]
            self._create(
                "endpoint", service_id=service, interface="public", region_id=REGION, url=url
            )

    def _allow_egress_by_default(self) -> None:
        """A migration would have added these."""
        for ethertype in ("IPv4", "IPv6"):
            rule = {"direction": "egress", "ethertype": ethertype}
            used = {"used_in_default_sg": True, "used_in_non_default_sg": True}
            body = {"default_security_group_rule": {**rule, **used}}
            self.neutron("POST", "/default-security-group-rules", body)

    def _sign_in(self, user: Mapping[str, object], project: Mapping[str, object]) -> str:
        identity = {"methods": ["password"], "password": {"user": {**user, "password": PASSWORD}}}
        body = {"auth": {"identity": identity, "scope": {"project": project}}}
        return _call(self.keystone_port, "POST", "/v3/auth/tokens", body).headers["X-Subject-Token"]

    def _create(self, kind: str, **fields: str) -> Any:
        return self._keystone("POST", f"/{kind}s", {kind: fields})[kind]

    def _keystone(self, method: str, path: str, body: object = None) -> Any:
        response = _call(self.keystone_port, method, f"/v3{path}", body, self._token)
        return json.loads(response.body or "null")


def _call(port: int, method: str, path: str, body: object, token: str = "") -> HttpResponse:
    headers = {"Content-Type": "application/json"} | ({"X-Auth-Token": token} if token else {})
    content = b"" if body is None else json.dumps(body).encode()
    response = loopback.send(port, HttpRequest(method, path, headers, content))
    if response.status >= 300:
        raise RuntimeError(f"{method} {path}: {response.status} {response.body.decode()}")
    return response


def _set_up_digest() -> str:
    sources = (ROOT / "tests/requirements/openstack.txt", Path(__file__), _SERVER)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def _prepare_keystone(directory: Path) -> None:
    (directory / "keys").mkdir(mode=0o700)
    owner = ["--keystone-user", str(os.getuid()), "--keystone-group", str(os.getgid())]
    admin = ["--bootstrap-password", PASSWORD, "--bootstrap-region-id", REGION]
    manage = [str(tool("openstack", "keystone-manage")), "--config-file", "keystone.conf"]
    for step in (["db_sync"], ["fernet_setup", *owner], ["bootstrap", *admin]):
        run([*manage, *step], cwd=directory).check()


def _keep(directory: Path, prepared: Path) -> None:
    """Caches the databases and keys, whole or not at all."""
    with tempfile.TemporaryDirectory(dir=prepared.parent) as staging:
        copy = Path(staging) / "copy"
        shutil.copytree(directory, copy, ignore=shutil.ignore_patterns("*.conf", "*.log"))
        with suppress(OSError):  # Another run was first.
            copy.rename(prepared)
