"""Sends spans to an OTLP/HTTP endpoint."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice

from google.protobuf.json_format import Parse, ParseError
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from msgspec import Struct
from msgspec.structs import replace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from agenttop.config.sources import Address, Connection
from agenttop.formats.otlp.encoding import encode_otlp_protobuf
from agenttop.model import units
from agenttop.model.errors import InputError, SourceError
from agenttop.model.span import Span
from agenttop.sources.backends.http import Server
from agenttop.sources.backends.reply import Reply

_ROUTE = "/v1/traces"
_BATCH_SPANS = 512
# Under the 4 MiB that a collector's gRPC hop takes by default.
_BATCH_BYTES = 3_000_000
_TOO_LARGE = 413
_GZIP_LEVEL = 6


class Pushed(Struct, frozen=True):
    # Safe to print.
    endpoint: str
    accepted: int
    rejected: int
    # What the server said of the spans that it rejected, or as a warning.
    messages: tuple[str, ...]


def push_spans(
    spans: Iterable[Span], endpoint: str, connection: Connection | None = None, compress: bool = True
) -> Pushed:
    """`endpoint` may leave out /v1/traces."""
    try:
        address = Address.parse(endpoint)
    except ValueError as error:
        raise InputError(f"the endpoint {error}") from None
    path = "" if address.prefix.endswith(_ROUTE) else _ROUTE
    name = f"{address}{path}"
    accepted = rejected = 0
    messages: dict[str, None] = {}
    headers = {"content-type": "application/x-protobuf", "accept": "application/x-protobuf"}
    if compress:
        headers["content-encoding"] = "gzip"
    with closing(Server(name, endpoint, connection or Connection(), headers)) as server:

        def post(body: bytes) -> Reply:
            return server.post(path, gzip.compress(body, _GZIP_LEVEL) if compress else body)

        try:
            for count, reply in _send(iter(spans), post):
                if reply.status == _TOO_LARGE:
                    rejected += count
                    messages["a span is larger than it takes in one request (HTTP 413)"] = None
                    continue
                outcome = _response(server, reply).partial_success
                rejected += outcome.rejected_spans
                accepted += count - outcome.rejected_spans
                if outcome.error_message:
                    messages[server.quote(outcome.error_message)] = None
        except SourceError as error:
            sent = f" ({units.plural(accepted, 'span')} had been accepted)" if accepted else ""
            raise SourceError(f"{error}{sent}") from None
    return Pushed(name, accepted, rejected, tuple(messages))


def _send(spans: Iterator[Span], post: Callable[[bytes], Reply]) -> Iterator[tuple[int, Reply]]:
    """Yields each answer with its number of spans. A batch that is too large is halved, down to a single span."""
    too_many_bytes = _BATCH_BYTES
    while batch := list(islice(spans, _BATCH_SPANS)):
        parts = [batch]
        while parts:
            part = parts.pop()
            body = encode_otlp_protobuf(part)
            if len(body) < too_many_bytes or len(part) == 1:
                reply = post(body)
                if reply.status != _TOO_LARGE or len(part) == 1:
                    yield len(part), reply
                    continue
                too_many_bytes = len(body)
            parts += [part[len(part) // 2 :], part[: len(part) // 2]]


def _response(server: Server, reply: Reply) -> ExportTraceServiceResponse:
    if not 200 <= reply.status < 300:
        with suppress(DecodeError):
            reply = replace(reply, body=Status.FromString(reply.body).message.encode() or reply.body)
    elif reply.is_json:
        with suppress(ParseError, UnicodeDecodeError):
            return Parse(reply.body, ExportTraceServiceResponse(), ignore_unknown_fields=True)
        # Some endpoints acknowledge in a form of their own.
        return ExportTraceServiceResponse()
    elif not reply.is_html:
        with suppress(DecodeError):
            return ExportTraceServiceResponse.FromString(reply.body)
    raise server.failure(reply)
