"""The OTLP receiver: spans and log records pushed over HTTP or gRPC."""

from contextlib import ExitStack

from agenttop.config.limits import Limits
from agenttop.sources.feeds.feed import FeedStatus, Sink
from agenttop.sources.receiver.intake import Intake, VerdictOf
from agenttop.sources.receiver.listening import LOOPBACK, HostPort

DEFAULT_HTTP = f"{LOOPBACK}:4318"
DEFAULT_GRPC = f"{LOOPBACK}:4317"


class Receiver:
    """`http` and `grpc` are HOST:PORT, or None for off. Port 0 takes a free port; read the address after `start`."""

    def __init__(
        self,
        http: str | None = DEFAULT_HTTP,
        grpc: str | None = DEFAULT_GRPC,
        limits: Limits | None = None,
        token: str | None = None,
        verdict: VerdictOf | None = None,
    ) -> None:
        self.http_address = None if http is None else HostPort.parse(http)
        self.grpc_address = None if grpc is None else HostPort.parse(grpc)
        self._intake = Intake(limits or Limits(), token, verdict)
        self._servers = ExitStack()

    def start(self, sink: Sink) -> None:
        self._intake.sink = sink
        # Each library is slow to load, so only the one that is used is.
        with ExitStack() as servers:
            if self.http_address:
                from agenttop.sources.receiver.http_server import HttpServer

                http = HttpServer(self.http_address, self._intake)
                servers.callback(http.stop)
                self.http_address = http.address
            if self.grpc_address:
                from agenttop.sources.receiver.grpc_server import GrpcServer

                grpc = GrpcServer(self.grpc_address, self._intake)
                servers.callback(grpc.stop)
                self.grpc_address = grpc.address
            self._servers = servers.pop_all()

    def stop(self) -> None:
        self._servers.close()

    def status(self) -> FeedStatus:
        addresses = (("http", self.http_address), ("grpc", self.grpc_address))
        name = "OTLP " + ", ".join(f"{protocol} {address}" for protocol, address in addresses if address)
        intake = self._intake
        return FeedStatus(name, None, intake.lag_seconds, skipped=intake.skipped, warnings=intake.warnings)
