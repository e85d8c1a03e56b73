"""TLS fronts for the emulators, and a trust store of the size that a real machine has."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import botocore

from harness import loopback
from harness.loopback import HttpRequest, HttpResponse
from harness.processes import Environment, run

_PUBLIC_ROOTS = Path(botocore.__file__).with_name("cacert.pem")
# Each has a host of its own on AWS, so each costs a connection and a full handshake.
_SERVICES = ("EC2", "ROUTE_53", "DYNAMODB")


class Authority:
    """A root, an intermediate and a server certificate, all RSA 2048. It needs `openssl`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        store = directory / "certs"
        store.mkdir(parents=True)
        self._issue("root", None, "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")
        self._issue("issuer", "root", "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")
        self._issue(
            "server", "issuer", "basicConstraints=CA:FALSE", f"subjectAltName=IP:{loopback.HOST}"
        )
        (directory / "server.pem").write_text(self._read("server") + self._read("issuer"))

        # As on Amazon Linux, the folder has the roots twice, once in OpenSSL's own format.
        roots, bundle = _PUBLIC_ROOTS.read_text() + self._read("root"), store / "ca-bundle.crt"
        bundle.write_text(roots)
        trusted = roots.replace(" CERTIFICATE-----", " TRUSTED CERTIFICATE-----")
        (store / "ca-bundle.trust.crt").write_text(trusted)

        self.system_store: Environment = {"SSL_CERT_FILE": str(bundle), "SSL_CERT_DIR": str(store)}
        """Stands for the machine's store, which is what Driftless loads by default."""

    @contextmanager
    def fronts(self, answer: Callable[[HttpRequest], HttpResponse]) -> Iterator[Environment]:
        with ExitStack() as servers:

            def front() -> str:
                context = loopback.tls_context(self._directory / "server.pem")
                port = servers.enter_context(loopback.serve(answer, context))
                return f"https://{loopback.HOST}:{port}"

            yield {
                "AWS_ENDPOINT_URL": front(),
                **{f"AWS_ENDPOINT_URL_{service}": front() for service in _SERVICES},
                # boto3 reads this in place of its own copy of the same roots. We ignore it.
                "REQUESTS_CA_BUNDLE": self.system_store["SSL_CERT_FILE"],
            }

    def _issue(self, name: str, issuer: str | None, *extensions: str) -> None:
        (self._directory / "empty.cnf").touch()
        command = ["openssl", "req", "-config", "empty.cnf", "-x509", "-newkey", "rsa:2048"]
        command += ["-noenc", "-subj", f"/CN=Driftless bench {name}", "-days", "2"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        if issuer:
            command += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"]
            command += ["-addext", "authorityKeyIdentifier=keyid"]
        for extension in ("subjectKeyIdentifier=hash", *extensions):
            command += ["-addext", extension]
        run(command, cwd=self._directory).check()

    def _read(self, name: str) -> str:
        return (self._directory / f"{name}.pem").read_text()
