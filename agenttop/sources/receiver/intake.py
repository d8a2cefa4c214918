"""What the receiver does with a request, whichever protocol brought it."""

import hmac
import logging
import sys
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import TypeAlias
from zlib import crc32

from msgspec import Struct, field
from msgspec.structs import replace
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from agenttop.config.limits import MB, Limits
from agenttop.formats.decoding import Decoded, over_limit
from agenttop.formats.framing.compression import decompress
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.formats.otlp.protobuf_reader import decode_otlp_logs, decode_otlp_protobuf
from agenttop.model.errors import InputError, LimitError
from agenttop.model.ids import normal_trace_id
from agenttop.model.span import NS_PER_S, Origin
from agenttop.model.text import one_line
from agenttop.sources.feeds.batch import FeedBatch, Sender
from agenttop.sources.feeds.feed import Sink
from agenttop.sources.receiver.splitting import split_request

# From a trace id to the answer of the verdict route, which is sent as JSON.
VerdictOf: TypeAlias = Callable[[str], object]
ExportResponse: TypeAlias = ExportTraceServiceResponse | ExportLogsServiceResponse

RETRY_AFTER_S = 1
# While the sink has no room, a request is offered again this often, and after `_PATIENCE_S` it is refused.
OFFER_EVERY_S = 0.02
_PATIENCE_S = 2.0
_SLOWED_S, _LONG_ANSWER_S = 0.1, 2.0
_ENCODINGS = ("identity", "gzip", "deflate", "zstd")
_WARNING_SHOWN_S = 15
_MOST_WARNINGS = 8

_log = logging.getLogger(__name__)


class OtlpSignal(Enum):
    TRACES = auto()
    LOGS = auto()


class Refusal(Exception):
    def __init__(self, http_status: int, message: str) -> None:
        super().__init__(message)
        self.http_status = http_status


class PendingExport(Struct):
    """A request that has been checked. It gets `response` once the sink has taken `batch`."""

    batch: FeedBatch
    response: ExportResponse
    latest_end_ns: int = 0
    checked_at: float = field(default_factory=time.monotonic)


class Intake:
    sink: Sink

    def __init__(self, limits: Limits, token: str | None, verdict_of: VerdictOf | None) -> None:
        if token is not None and not token.strip():
            raise InputError("the receiver's token is empty")
        self.max_bytes = int(min(limits.request_mb * MB, sys.maxsize))
        self.skipped = 0
        self.lag_seconds: float | None = None
        self._limits = limits
        self._token = None if token is None else _raw(token)
        self._verdict_of = verdict_of
        self._shown_until: dict[str, float] = {}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for warning, until in self._shown_until.items() if time.monotonic() < until)

    def authorize(self, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if self._token and not (hmac.compare_digest(_raw(token), self._token) and scheme.lower() == "bearer"):
            raise self.rejected(401, "the bearer token is missing or wrong")

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise self.rejected(413, str(over_limit("the request", self._limits.request_mb, "limits.request_mb")))

    def check(
        self, signal: OtlpSignal, body: bytes, host: str, is_json: bool = False, encoding: str = "identity"
    ) -> PendingExport:
        if encoding not in _ENCODINGS:
            raise self.rejected(415, f"the content encoding must be one of {', '.join(_ENCODINGS)}")
        try:
            body = body if encoding == "identity" else decompress(body, encoding, self.max_bytes)
            if signal is OtlpSignal.TRACES and (split := split_request(body, is_json, self._limits)):
                batch = FeedBatch(split.parts, sender=replace(split.sender, host=host))
                return PendingExport(batch, ExportTraceServiceResponse(), split.latest_end_ns)
            decode = decode_otlp_logs if signal is OtlpSignal.LOGS else decode_otlp_protobuf
            decoded = (decode_otlp_json if is_json and body else decode)(body, self._limits)
        except InputError as error:
            raise self.rejected(413 if isinstance(error, LimitError) else 400, one_line(str(error))) from None
        batch = replace(FeedBatch.of(decoded.spans, decoded.logs), sender=_sender(decoded, host))
        latest_end_ns = max((span.end_ns for span in decoded.spans), default=0)
        return PendingExport(batch, self._response(signal, decoded), latest_end_ns)

    def offer(self, export: PendingExport) -> bool:
        """Whether the sink took it. If not, call again after `OFFER_EVERY_S`, until this raises a Refusal."""
        if not (export.batch.parts or export.batch.logs):
            return True
        try:
            taken = self.sink(export.batch)
        except Exception as error:  # The servers would hide it.
            _log.exception("a request could not be taken")
            raise self.rejected(500, one_line(f"agenttop failed on its spans: {error!r}")) from error
        self._note_wait(export, taken)
        if taken and export.latest_end_ns:
            self.lag_seconds = max(time.time_ns() - export.latest_end_ns, 0) / NS_PER_S
        return taken

    def verdict(self, trace_id: str) -> object:
        if self._verdict_of is None:
            raise Refusal(404, "this receiver gives no verdicts")
        return self._verdict_of(normal_trace_id(trace_id))

    def rejected(self, http_status: int, message: str) -> Refusal:
        """A request that its sender will not repeat."""
        self.skipped += 1
        self._show(f"rejected a request: {message}")
        return Refusal(http_status, message)

    def busy(self, sender: Sender) -> Refusal:
        self._show(f"{_name(sender)} is told to retry, since spans come faster than they can be analysed")
        return Refusal(503, "spans cannot be taken just now; retry")

    def _note_wait(self, export: PendingExport, taken: bool) -> None:
        """A sink that analyses spans as it takes them slows its senders without ever refusing."""
        waited_s = time.monotonic() - export.checked_at
        if waited_s >= (_LONG_ANSWER_S if taken else min(_SLOWED_S, _PATIENCE_S)):
            self._show(f"{_name(export.batch.sender)} is being slowed, and its SDK drops spans if its queue fills")
        if waited_s >= _PATIENCE_S and not taken:
            raise self.busy(export.batch.sender)

    def _response(self, signal: OtlpSignal, decoded: Decoded) -> ExportResponse:
        response = ExportLogsServiceResponse() if signal is OtlpSignal.LOGS else ExportTraceServiceResponse()
        if decoded.skipped:
            self.skipped += decoded.skipped
            response.partial_success.error_message = message = one_line(" ".join(decoded.problems), 500)
            self._show(message)
            if isinstance(response, ExportLogsServiceResponse):
                response.partial_success.rejected_log_records = decoded.skipped
            else:
                response.partial_success.rejected_spans = decoded.skipped
        return response

    def _show(self, warning: str) -> None:
        # Replaced whole, since other threads read it.
        shown = self._shown_until | {warning: time.monotonic() + _WARNING_SHOWN_S}
        self._shown_until = dict(sorted(shown.items(), key=lambda entry: entry[1])[-_MOST_WARNINGS:])


def metrics_discarded() -> ExportMetricsServiceResponse:
    """Metrics are answered with a success, since an error would fill the sender's log."""
    response = ExportMetricsServiceResponse()
    response.partial_success.error_message = "agenttop keeps only traces and logs; metrics are discarded"
    return response


def _sender(decoded: Decoded, host: str) -> Sender:
    origin = decoded.spans[0].origin if decoded.spans else decoded.logs[0].origin if decoded.logs else Origin()
    return Sender(origin.service, host, crc32(ascii(origin.resource).encode()))


def _name(sender: Sender) -> str:
    return f"{one_line(sender.service, 60) or 'a sender'} at {sender.host}"


def _raw(token: str) -> bytes:
    return token.strip().encode(errors="surrogatepass")
