"""What the Jaeger and Tempo clients share."""

import re
import secrets
from contextlib import suppress
from typing import TypeVar

import msgspec

from agenttop.config.limits import Limits
from agenttop.config.sources import SourceSettings
from agenttop.formats.decoder import decode
from agenttop.model.errors import InputError, LimitError, SourceError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.sources.backends.backend import Fetched, name_services
from agenttop.sources.backends.http import Server
from agenttop.sources.backends.links import link_to
from agenttop.sources.backends.reply import Reply

Answer = TypeVar("Answer", bound=msgspec.Struct)

# A path that only this product serves, and a key in its answer.
_SIGNS = (
    ("Jaeger", "/api/services", b'"data"'),
    ("Jaeger", "/api/v3/services", b'"services"'),
    ("Tempo", "/api/status/buildinfo", b'"goVersion"'),
)


def _unsampled_context() -> dict[str, str]:
    """Tells a backend that traces its own work not to record our requests. Older Jaegers read only their own header."""
    trace_id, span_id = secrets.token_hex(16), secrets.token_hex(8)
    return {"traceparent": f"00-{trace_id}-{span_id}-00", "uber-trace-id": f"{trace_id}:{span_id}:0:0"}


class BackendClient:
    def __init__(
        self, product: str, tenant_header: str, source: SourceSettings, limits: Limits, label: str | None
    ) -> None:
        self.name = one_line(f"{product} at {source.address}" + (f" (source {label})" if label else ""))
        self._product = product
        self._tenant = source.tenant
        self._limits = limits
        self._source = source
        tenant = {tenant_header: str(self._tenant)} if self._tenant else {}
        self._server = Server(self.name, source.url, source, _unsampled_context() | tenant)

    def trace_url(self, trace_id: str) -> str:
        return link_to(self._source, trace_id)

    def _hex(self, trace_id: str) -> str:
        if not re.fullmatch("[0-9a-f]{32}", trace_id):
            raise InputError(f"{one_line(trace_id)} is not a trace id that {self.name} can have: those are hex")
        return trace_id

    def _parse(self, reply: Reply, shape: type[Answer]) -> Answer:
        if reply.status != 200:
            raise self._failure(reply)
        try:
            return msgspec.json.decode(reply.body, type=shape, strict=False)
        except (ValueError, RecursionError):
            raise self._failure(reply) from None

    def _parse_list(self, reply: Reply, shape: type[Answer]) -> Answer:
        """For an answer whose every field may be absent: only `{}` may lack them all."""
        answer = self._parse(reply, shape)
        if answer == shape() and reply.body.strip() != b"{}":
            raise self._failure(reply)
        return answer

    def _failure(self, reply: Reply) -> SourceError:
        """An answer that makes no sense may come from the other product."""
        for product, path, key in _SIGNS if reply.status in (200, 404) else ():
            with suppress(SourceError):
                sign = self._server.get(path) if product != self._product else None
                if sign and sign.status == 200 and sign.is_json and key in sign.body:
                    option = product.lower()
                    return SourceError(f"{self.name} answers like {product}; use --{option}, or `{option}` in a source")
        return self._server.failure(reply)

    def _trace_in(self, reply: Reply, trace_id: str) -> Fetched:
        fetched = self._spans_in(reply)
        if not fetched.spans:
            raise self._not_found(trace_id)
        if spans := [span for span in fetched.spans if span.trace_id == trace_id]:
            return Fetched(spans, fetched.warnings, url=self.trace_url(trace_id))
        raise TraceNotFoundError(
            f"trace {trace_id} not found in {self.name}, which sent trace {one_line(fetched.spans[0].trace_id, 40)} "
            "instead; check the address, and any cache or proxy on the way"
        )

    def _spans_in(self, reply: Reply) -> Fetched:
        if reply.status != 200 or not reply.is_json:
            raise self._failure(reply)
        try:
            decoded = decode(reply.body, self._limits)
        except LimitError as error:
            raise LimitError(f"{self.name}: {error}") from None
        except InputError:
            raise self._failure(reply) from None
        return Fetched(decoded.spans, decoded.problems)

    def _not_found(self, trace_id: str) -> TraceNotFoundError:
        if self._tenant:
            advice = f"check the id and the tenant {self._tenant}; it may also have expired or not been sampled"
        else:
            advice = "check the id and the source; it may also have expired or not been sampled"
        if trace_id.startswith("00"):
            advice = f"give the whole id, since a prefix works only with files. If it is whole, {advice}"
        return TraceNotFoundError(f"trace {trace_id} not found in {self.name}; {advice}")

    def _describe_services(self, services: list[str], period: str) -> str:
        if services:
            return f"Services {period}: {name_services(services)}."
        tenant = f", and that the tenant {self._tenant} is right" if self._tenant else ""
        return f"It has no services {period}: check that spans are exported to it{tenant}."
