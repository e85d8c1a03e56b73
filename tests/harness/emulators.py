"""The two emulators. Neither is enough alone.

moto cannot run functions and corrupts Route 53 data; ministack's EC2 and RDS are too thin.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import loopback
from harness.names import ACCOUNT_ID, tool
from harness.processes import background
from harness.waiting import wait_until

# moto cannot tell the account from a key that ministack issued, so this header tells it.
MOTO_ACCOUNT_HEADER = "x-moto-account-id"


@dataclass(frozen=True)
class Emulators:
    moto_port: int
    ministack_port: int

    def port(self, service: str) -> int:
        return self.moto_port if service in ("autoscaling", "ec2", "rds") else self.ministack_port

    def url(self, service: str) -> str:
        return loopback.url(self.port(service))

    def reset_moto(self) -> None:
        """Forgets everything in EC2, Auto Scaling and RDS."""
        loopback.send(self.moto_port, loopback.HttpRequest("POST", "/moto-api/reset"))

    @contextmanager
    def running(self, directory: Path) -> Iterator[None]:
        moto_log, ministack_log = directory / "moto.log", directory / "ministack.log"
        with (
            background(
                [tool("moto", "moto_server"), "-H", loopback.HOST, "-p", str(self.moto_port)],
                log=moto_log,
                # Loading the image catalogue would slow down every reset.
                env={"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"},
            ) as moto,
            background(
                [tool("ministack", "ministack")],
                log=ministack_log,
                env={
                    "BIND_HOST": loopback.HOST,  # The default is every interface.
                    "MINISTACK_HOST": loopback.HOST,
                    "GATEWAY_PORT": str(self.ministack_port),
                    "MINISTACK_ACCOUNT_ID": ACCOUNT_ID,
                    "AUTH": "true",  # Holds each function to its role.
                    "IOT_MTLS_ENABLED": "0",  # These two would listen on fixed ports.
                    "SFTP_ENABLED": "0",
                },
            ) as ministack,
        ):
            wait_for_server(moto, self.moto_port, moto_log)
            wait_for_server(ministack, self.ministack_port, ministack_log)
            yield


def wait_for_server(process: subprocess.Popen[str], port: int, log: Path) -> None:
    def is_ready() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{log.stem} exited:\n{log.read_text()}")
        return loopback.is_listening(port)

    wait_until(is_ready, otherwise=lambda: f"{log.stem} did not start:\n{log.read_text()}")
