"""Small HTTP servers and clients on 127.0.0.1."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.waiting import PATIENCE_SECONDS

HOST = "127.0.0.1"

# `serve` writes these itself.
_FRAMING = {"connection", "content-length", "date", "server", "transfer-encoding"}


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


def url(port: int) -> str:
    return f"http://{HOST}:{port}"


def free_ports(count: int) -> list[int]:
    """Distinct ports that nothing listens on."""
    listeners = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def send(port: int, request: HttpRequest) -> HttpResponse:
    with closing(HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(request.method, request.path, request.body, request.headers)
        response = connection.getresponse()
        return HttpResponse(response.status, dict(response.getheaders()), response.read())


def tls_context(
    certificate: Path, version: ssl.TLSVersion = ssl.TLSVersion.TLSv1_3
) -> ssl.SSLContext:
    """For a server. Its key is beside the certificate."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.maximum_version = version
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return tls


@contextmanager
def serve(
    answer: Callable[[HttpRequest], HttpResponse], tls: ssl.SSLContext | None = None
) -> Iterator[int]:
    """Serves on a free port, which it yields. Header names reach `answer` in lower case."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            # Clients are killed with their connections open.
            with suppress(ConnectionError, ssl.SSLEOFError):
                super().handle()

        def respond(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            response = answer(HttpRequest(self.command, self.path, headers, body))
            self.send_response(response.status)
            for name, value in response.headers.items():
                if name.lower() not in _FRAMING:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
