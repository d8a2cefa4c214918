"""What the receiver does with a request, whichever protocol brought it."""

import hmac
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

from agenttop.config.limits import MB, Limits
from agenttop.formats.decoding import Decoded, over_limit
from agenttop.formats.framing.compression import decompress
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.formats.otlp.protobuf_reader import decode_otlp_lazily, decode_otlp_protobuf
from agenttop.model.errors import InputError, LimitError
from agenttop.model.ids import normal_trace_id
from agenttop.model.lazy_batch import LazyBatch
from agenttop.model.span import NS_PER_S, Span
from agenttop.model.text import one_line
from agenttop.sources.feeds.feed import Sink

# From a trace id to the JSON object that answers for it.
VerdictOf: TypeAlias = Callable[[str], Mapping[str, object]]

RETRY_AFTER_S = 1
_ENCODINGS = ("identity", "gzip", "deflate", "zstd")
_PROBLEM_SHOWN_S = 15


class Refusal(Exception):
    def __init__(self, http_status: int, message: str) -> None:
        super().__init__(message)
        self.http_status = http_status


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
        self._problem, self._problem_until = "", 0.0

    @property
    def problem(self) -> str | None:
        return self._problem if time.monotonic() < self._problem_until else None

    def authorize(self, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if self._token and not (hmac.compare_digest(_raw(token), self._token) and scheme.lower() == "bearer"):
            raise self.rejected(401, "the bearer token is missing or wrong")

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise self.rejected(413, str(over_limit("the request", self._limits.request_mb, "limits.request_mb")))

    def take(self, body: bytes, is_json: bool = False, encoding: str = "identity") -> ExportTraceServiceResponse:
        """Returns only once the sink has every span that the answer does not call rejected."""
        content = self._decode(body, is_json, encoding)
        if isinstance(content, LazyBatch):
            self._hand_over(content, content.latest_end_ns)
            return ExportTraceServiceResponse()
        self._hand_over(content.spans, max((span.end_ns for span in content.spans), default=0))
        if not content.skipped:
            return ExportTraceServiceResponse()
        self.skipped += content.skipped
        message = one_line(" ".join(content.problems), 500)
        self._show(message)
        return _partial_success(content.skipped, message)

    def verdict(self, trace_id: str) -> Mapping[str, object]:
        if self._verdict_of is None:
            raise Refusal(404, "this receiver gives no verdicts")
        return self._verdict_of(normal_trace_id(trace_id))

    def rejected(self, http_status: int, message: str) -> Refusal:
        """A request that its sender will not repeat."""
        self.skipped += 1
        self._show(f"rejected a request: {message}")
        return Refusal(http_status, message)

    def busy(self) -> Refusal:
        self._show("spans are coming faster than they can be analysed or recorded; exporters are told to retry")
        return Refusal(503, "spans cannot be taken just now; retry")

    def _hand_over(self, spans: Sequence[Span], latest_end_ns: int) -> None:
        if not spans:
            return
        try:
            taken = self.sink(spans)
        except Exception as error:  # The servers' logs are silenced, so this is the only sign of it.
            raise self.rejected(500, one_line(f"agenttop failed on its spans: {error!r}")) from error
        if not taken:
            raise self.busy()
        self.lag_seconds = max(time.time_ns() - latest_end_ns, 0) / NS_PER_S

    def _decode(self, body: bytes, is_json: bool, encoding: str) -> LazyBatch | Decoded:
        if encoding not in _ENCODINGS:
            raise self.rejected(415, f"the content encoding must be one of {', '.join(_ENCODINGS)}")
        try:
            body = body if encoding == "identity" else decompress(body, encoding, self.max_bytes)
            if is_json and body:
                return decode_otlp_json(body, self._limits)
            return decode_otlp_lazily(body, self._limits) or decode_otlp_protobuf(body, self._limits)
        except InputError as error:
            raise self.rejected(413 if isinstance(error, LimitError) else 400, one_line(str(error))) from None

    def _show(self, problem: str) -> None:
        self._problem, self._problem_until = problem, time.monotonic() + _PROBLEM_SHOWN_S


def only_traces() -> ExportTraceServiceResponse:
    """The answer to logs and metrics, whose responses have the same fields. An error would fill the sender's log."""
    return _partial_success(0, "agenttop keeps only traces; logs and metrics are discarded")


def _partial_success(rejected: int, message: str) -> ExportTraceServiceResponse:
    outcome = ExportTracePartialSuccess(rejected_spans=rejected, error_message=message)
    return ExportTraceServiceResponse(partial_success=outcome)


def _raw(token: str) -> bytes:
    return token.strip().encode(errors="surrogatepass")
