"""A loopback HTTP server that records requests and injects faults."""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Reply:
    status: int
    body: object  # bytes are sent as they are, anything else as JSON
    headers: Mapping[str, str] = field(default_factory=dict)


class Exchange(BaseHTTPRequestHandler):
    """One connection. A fault writes its reply through this."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Listener"

    def serve(self) -> None:
        mock = self.server.mock
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        with mock.lock:
            mock.requests.append(request)
            fault = mock.next_faults.pop(0) if mock.next_faults else mock.fault
        if fault:
            fault(self)
            return
        with mock.lock:
            reply = mock.answer(request)
        self.send(reply)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def begin(self, status: int, length: int, headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def send(self, reply: Reply) -> None:
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.begin(reply.status, len(body), reply.headers)
        self.wfile.write(body)

    def handle(self) -> None:
        # Clients hang up on faults, and on certificates that they do not trust.
        with suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


Fault = Callable[[Exchange], None]


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128
    mock: "MockServer"


class MockServer:
    """Serves `answer` while it is entered as a context manager.

    `fault` replaces every answer while it is set. Each of `next_faults` replaces one, and a None
    among them lets one through.
    """

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.requests: list[Request] = []
        self.fault: Fault | None = None
        self.next_faults: list[Fault | None] = []
        self.lock = threading.RLock()
        self.stopped = threading.Event()
        self._listener = _Listener(("127.0.0.1", 0), Exchange)
        self._listener.mock = self
        if tls:
            self._listener.socket = tls.wrap_socket(
                self._listener.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.fault = hang_up
        self.stopped.set()
        self._listener.shutdown()
        self._listener.server_close()

    def answer(self, request: Request) -> Reply:
        raise NotImplementedError

    def count(self, text: str = "") -> int:
        """How many requests had this text in their path."""
        return sum(text in request.path for request in self.requests)


@contextmanager
def refusing_url() -> Iterator[str]:
    """The URL of a port that is held, so that nobody else takes it, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def status(code: int, body: object = None, headers: Mapping[str, str] | None = None) -> Fault:
    content = {"error_code": code, "message": "injected"} if body is None else body
    return lambda exchange: exchange.send(Reply(code, content, headers or {}))


def html(code: int) -> Fault:
    return status(code, b"<html><body>Proxy page</body></html>", {"Content-Type": "text/html"})


def hang_up(exchange: Exchange) -> None:
    exchange.close_connection = True


def hang(exchange: Exchange) -> None:
    exchange.server.mock.stopped.wait()
    hang_up(exchange)


def drip(exchange: Exchange) -> None:
    exchange.begin(200, 1_000_000)
    while not exchange.server.mock.stopped.wait(0.01):
        exchange.wfile.write(b" ")
    hang_up(exchange)


def truncate(exchange: Exchange) -> None:
    exchange.begin(200, 1000)
    exchange.wfile.write(b'{"schema": "')
    hang_up(exchange)


def flood(exchange: Exchange) -> None:
    exchange.begin(200, 2**40)
    while not exchange.server.mock.stopped.is_set():
        exchange.wfile.write(b" " * 65536)
    hang_up(exchange)
