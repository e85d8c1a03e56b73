"""A BIG-IP as the sites function meets it: with its credentials in Secrets Manager."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Self

from harness.account import Account
from harness.bigip import PASSWORD, USERNAME, BigIp

ADDRESS = "/apps/192.0.2.1%52"
WORK_ITEM = {"driftless": 1, "kind": "bigip_virtual_address", "account": "bigip", "region": "lb"}


@dataclass(frozen=True)
class Site:
    """`bigip/lb`, whose policy wants `ADDRESS` to be advertised selectively."""

    device: BigIp
    secret_arn: str

    @classmethod
    @contextmanager
    def start(cls, aws: Account) -> Iterator[Self]:
        login = json.dumps({"username": USERNAME, "password": PASSWORD})
        secrets = aws.client("secretsmanager")
        arn = secrets.create_secret(Name=f"lb{token_hex(4)}", SecretString=login)["ARN"]
        with BigIp.start() as device:
            site = cls(device, arn)
            site.reset()
            yield site

    @property
    def policy(self) -> list[dict[str, Any]]:
        """The value of the policy's `bigip`."""
        access = {"name": "lb", "url": self.device.url, "credentials": {"secret": self.secret_arn}}
        entry = {"name": ADDRESS, "route_advertisement": "selective"}
        return [access | {"virtual_addresses": [entry]}]

    @property
    def advertisement(self) -> str:
        return str(self.device.addresses[ADDRESS]["routeAdvertisement"])

    def drift(self) -> None:
        self.device.add(ADDRESS, routeAdvertisement="always")

    def reset(self) -> None:
        self.device.add(ADDRESS, routeAdvertisement="selective")
        self.device.take_writes()
