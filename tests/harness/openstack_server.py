"""Runs in the `openstack` environment, in a folder that holds the configuration.

openstack_server.py keystone PORT
openstack_server.py neutron PORT PORT_WITHOUT_AUTH
"""

import socket
import sys
import threading
from importlib import import_module as load  # The type checker's environment lacks these modules.
from pathlib import Path
from typing import Any
from wsgiref.simple_server import make_server

HOST = "127.0.0.1"


def keystone() -> list[Any]:
    return [load("keystone.wsgi.api").application]


def neutron() -> list[Any]:
    """One Neutron behind two pipelines: Keystone's, and the one that checks no token."""
    if not Path("neutron.db").exists():
        # Its migrations do not run on SQLite.
        tables = load("neutron.db.migration.models.head").get_metadata()
        tables.create_all(load("sqlalchemy").create_engine("sqlite:///neutron.db"))
    guarded = load("neutron.wsgi.api").application
    load("oslo_config.cfg").CONF.set_override("auth_strategy", "noauth")
    return [guarded, load("neutron.common.config").load_paste_app("neutron")]


def main() -> None:
    service, *ports = sys.argv[1:]
    del sys.argv[1:]  # Both services would read them as their own.
    # Left alone, these would look for this machine's addresses and name on the network.
    addresses: Any = load("oslo_utils.netutils")
    addresses.get_my_ipv4, addresses.get_my_ipv6 = lambda: HOST, lambda: "::1"
    socket.getfqdn = lambda name="": "localhost"
    applications = {"keystone": keystone, "neutron": neutron}[service]()
    for port, application in zip(ports, applications, strict=True):
        threading.Thread(target=make_server(HOST, int(port), application).serve_forever).start()
    threading.Event().wait()


if __name__ == "__main__":
    main()
