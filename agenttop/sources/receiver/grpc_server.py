"""OTLP over gRPC."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import unquote

# Read when gRPC loads. Its C core would write over the screen, at each fork too.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc
from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from agenttop.sources.receiver.intake import (
    OFFER_EVERY_S,
    RETRY_AFTER_S,
    Intake,
    OtlpSignal,
    Refusal,
    metrics_discarded,
)
from agenttop.sources.receiver.listening import HostPort, listen, port_in_use

PROTOCOL = "OTLP/gRPC"
_SERVICES = "opentelemetry.proto.collector"
# A sender that has to wait holds a thread, and the others must still find one.
_WORKERS = 64
_GRACE_S = 1.0
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    500: grpc.StatusCode.INTERNAL,
    503: grpc.StatusCode.UNAVAILABLE,
}


class GrpcServer:
    def __init__(self, where: HostPort, intake: Intake) -> None:
        self._intake = intake
        # gRPC does not say why a port cannot be bound; a plain socket does.
        listen(where, PROTOCOL).close()
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._server = grpc.server(
            self._workers,
            handlers=[
                grpc.method_handlers_generic_handler(
                    f"{_SERVICES}.{service}", {"Export": grpc.unary_unary_rpc_method_handler(export)}
                )
                for service, export in (
                    ("trace.v1.TraceService", partial(self._export, OtlpSignal.TRACES)),
                    ("logs.v1.LogsService", partial(self._export, OtlpSignal.LOGS)),
                    ("metrics.v1.MetricsService", _export_metrics),
                )
            ],
            options=[
                # By default a second server shares the port, and each gets some of the spans.
                ("grpc.so_reuseport", 0),
                ("grpc.max_receive_message_length", min(intake.max_bytes, 2**31 - 1)),
            ],
        )
        try:
            self.address = where._replace(port=self._server.add_insecure_port(str(where)))
        except RuntimeError:
            raise port_in_use(where, PROTOCOL) from None
        self._server.start()

    def stop(self) -> None:
        self._server.stop(_GRACE_S).wait()
        self._workers.shutdown(wait=False, cancel_futures=True)

    def _export(self, signal: OtlpSignal, request: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            self._intake.authorize(str(dict(context.invocation_metadata()).get("authorization", "")))
            # A peer is written as ipv4:127.0.0.1:54321.
            host = unquote(context.peer()).partition(":")[2].rpartition(":")[0]
            export = self._intake.check(signal, request, host)
            while not self._intake.offer(export):
                time.sleep(OFFER_EVERY_S)
            return export.response.SerializeToString()
        except Refusal as refusal:
            code = _CODES[refusal.http_status]
            if code is grpc.StatusCode.UNAVAILABLE:
                context.set_trailing_metadata(_retry_metadata(str(refusal)))
            context.abort(code, str(refusal))


def _export_metrics(request: bytes, context: grpc.ServicerContext) -> bytes:
    return metrics_discarded().SerializeToString()


def _retry_metadata(message: str) -> tuple[tuple[str, bytes], ...]:
    """The standard place for RetryInfo, and the one where the Python SDK looks."""
    retry = RetryInfo(retry_delay=Duration(seconds=RETRY_AFTER_S))
    status = Status(code=grpc.StatusCode.UNAVAILABLE.value[0], message=message)
    status.details.add().Pack(retry)
    return (
        ("grpc-status-details-bin", status.SerializeToString()),
        ("google.rpc.retryinfo-bin", retry.SerializeToString()),
    )
