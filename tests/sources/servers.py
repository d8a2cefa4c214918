"""Servers on loopback that stand in for backends, and what was pushed to the recorded ones."""

import json
import socket
import threading
import time
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from agenttop.config.settings import Settings
from agenttop.config.sources import SourceSettings
from agenttop.sources.backends.candidates import find_candidates
from agenttop.sources.backends.connect import Choice, open_backend
from tests.support import DATA

BACKENDS = DATA / "backends"
PUSHED = BACKENDS / "pushed.otlp.json"
AGENT = "7d3f9c1be2a84f60b5c4fbff1e0a9d72"
ZEROS = "000000000000000000a1b2c3d4e5f607"
VALUES = "000c5e71a9b04d2e8f3a6b7c1d2e3f40"
ROOTLESS = "d1e2f3a4b5c64788990a1b2c3d4e5f61"
DUPLICATE = "e5a7c9b1d3f54e6f8a0b2c4d6e8f0a1b"
UNKNOWN = "f" * 32
RECORDED_WINDOW = ("--since", "1798199164", "--until", "1798199824")
TEMPO_VERSIONS = ("2.10.7", "3.0.2")


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: bytes


class Answer(NamedTuple):
    """A body that is not bytes is sent piece by piece, with only the headers given."""

    status: int = 200
    body: bytes | Iterable[bytes] = b""
    headers: dict = {}


UI_PAGE = Answer(200, b"<!doctype html><title>Jaeger UI</title>", {"Content-Type": "text/html"})
NO_ROUTE = Answer(404, b"404 page not found\n")


def recorded(name, version=None):
    """An answer of Jaeger, or of that version of Tempo."""
    folder = BACKENDS / ("tempo" if version else "jaeger")
    index = json.loads((folder / "index.json").read_text())
    entry = next(entry for entry in index if entry["name"] == name and entry["server"].endswith(version or ""))
    body = (folder / entry["body_file"]).read_bytes() if entry["body_file"] else b""
    headers = {"Content-Type": entry["content_type"]} if entry["content_type"] else {}
    return Answer(entry["status"], body, headers | entry.get("response_headers", {}))


def backend_at(**source):
    return open_backend(Settings(), Choice(SourceSettings(**source)))


def candidates(backend, query, page_size=50):
    """The ids that a search finds, which must be complete."""
    warnings = []
    found = [hit.trace_id for hits in find_candidates(backend, query, page_size, warnings.append) for hit in hits]
    assert warnings == []
    return found


def tempo_routes(version):
    names = {AGENT: "agent", ZEROS: "zeros64", VALUES: "values", ROOTLESS: "rootless", DUPLICATE: "duplicate"}
    routes = {f"/api/v2/traces/{trace_id}": f"v2-trace-{name}" for trace_id, name in names.items()} | {
        f"/api/v2/traces/{UNKNOWN}": "v2-trace-not-found",
        "/api/search": "search-all",
        "/api/search/tag/service.name/values": "services",
        "/api/status/buildinfo": "buildinfo",
    }
    return {path: recorded(name, version) for path, name in routes.items()}


class Stub(ThreadingHTTPServer):
    """`routes` maps a path, or "*", to an answer, to a list of them to use up, or to a function of the request."""

    request_queue_size = 64

    def __init__(self, routes, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes = routes
        self.requests = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        route = self.routes.get(request.path) or self.routes.get("*", NO_ROUTE)
        if isinstance(route, list):
            return route.pop(0)
        return route(request) if callable(route) else route

    def asked(self, path):
        return [request.query for request in self.requests if request.path == path]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Request(url.path, dict(parse_qsl(url.query)), headers, body))
        whole = isinstance(answer.body, bytes)
        self.send_response(answer.status)
        for name, value in (answer.headers | ({"Content-Length": len(answer.body)} if whole else {})).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [answer.body] if whole else answer.body:
            self.wfile.write(piece)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


def free_ports(count, kind=socket.SOCK_STREAM):
    sockets = [socket.socket(type=kind) for _ in range(count)]
    for opened in sockets:
        opened.bind(("127.0.0.1", 0))
    ports = [opened.getsockname()[1] for opened in sockets]
    for opened in sockets:
        opened.close()
    return ports


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Collector:
    """A sink that can be told to refuse."""

    def __init__(self):
        self.spans = []
        self.accepting = True
        self.refusals = 0

    def __call__(self, batch):
        accepting = self.accepting
        if accepting:
            self.spans += batch
        else:
            self.refusals += 1
        return accepting

    @property
    def names(self):
        return [span.name for span in self.spans]
