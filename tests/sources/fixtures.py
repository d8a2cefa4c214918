import os
import shutil
import socket
import subprocess
from contextlib import suppress
from typing import NamedTuple

import httpx
import pytest

from tests.sources.servers import Collector, Stub, eventually, free_ports
from tests.support import PROJECT

_TCP_FLAGS = ("query.http-server", "collector.http-server", "query.grpc-server", "collector.grpc-server")
_TCP_FLAGS += ("admin.http", "http-server")
_UDP_FLAGS = ("jaeger-compact", "jaeger-binary", "zipkin-compact")


class RealJaeger(NamedTuple):
    url: str
    collector: str


@pytest.fixture
def serve():
    stubs = []

    def start(routes, tls=None):
        stubs.append(Stub(routes, tls))
        return stubs[-1]

    yield start
    for stub in stubs:
        stub.shutdown()
        stub.server_close()


@pytest.fixture
def dead_url():
    """A port that is ours, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "config.toml").write_text(text)
        monkeypatch.setenv("AGENTTOP_CONFIG", str(tmp_path / "config.toml"))

    return write


@pytest.fixture
def sink():
    return Collector()


@pytest.fixture
def running(sink):
    feeds = []

    def start(feed):
        feed.start(sink)
        feeds.append(feed)
        return feed

    yield start
    for feed in feeds:
        feed.stop()


@pytest.fixture(scope="session")
def jaeger():
    search_path = os.pathsep.join([str(PROJECT / ".tools" / "jaeger" / "bin"), os.environ.get("PATH", "")])
    program = os.environ.get("JAEGER_ALL_IN_ONE") or shutil.which("jaeger-all-in-one", path=search_path)
    if not program:
        pytest.skip("jaeger-all-in-one is not installed: run .ci/run once, put it on PATH, or set JAEGER_ALL_IN_ONE")
    ports = free_ports(len(_TCP_FLAGS))
    flags = [f"--{flag}.host-port=127.0.0.1:{port}" for flag, port in zip(_TCP_FLAGS, ports, strict=True)]
    udp_ports = free_ports(len(_UDP_FLAGS), socket.SOCK_DGRAM)
    flags += [
        f"--processor.{flag}.server-host-port=127.0.0.1:{port}"
        for flag, port in zip(_UDP_FLAGS, udp_ports, strict=True)
    ]
    server = RealJaeger(*(f"http://127.0.0.1:{port}" for port in ports[:2]))
    # By default Jaeger traces itself. These send those spans to its own agent, which is not on the usual port here.
    own_agent = {"JAEGER_AGENT_HOST": "127.0.0.1", "JAEGER_AGENT_PORT": str(udp_ports[0])}
    process = subprocess.Popen([program, *flags], env=own_agent, stderr=subprocess.DEVNULL)

    def is_ready():
        assert process.poll() is None, f"{program} exited with {process.returncode}"
        with suppress(httpx.TransportError):
            return httpx.get(f"{server.url}/api/v3/services", trust_env=False).is_success

    try:
        eventually(is_ready)
        yield server
    finally:
        process.kill()
        process.wait()
