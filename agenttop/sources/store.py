"""What the Jaeger and Tempo clients share."""

import re
from typing import TypeVar

import msgspec

from agenttop.config.limits import Limits
from agenttop.config.sources import SourceSettings
from agenttop.formats.decoder import decode
from agenttop.model.errors import InputError, LimitError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.sources.backend import Fetched, name_services
from agenttop.sources.http import Reply, Server

Answer = TypeVar("Answer")


class Store:
    def __init__(
        self, product: str, tenant_header: str, source: SourceSettings, limits: Limits, label: str | None
    ) -> None:
        self.name = one_line(f"{product} at {source.address}" + (f" (source {label})" if label else ""))
        self._tenant = source.tenant
        self._limits = limits
        self._server = Server(self.name, source.url, source, {tenant_header: str(self._tenant)} if self._tenant else {})

    def _hex(self, trace_id: str) -> str:
        if not re.fullmatch("[0-9a-f]{32}", trace_id):
            raise InputError(f"{one_line(trace_id)} is not a trace id that {self.name} can have: those are hex")
        return trace_id

    def _parse(self, reply: Reply, shape: type[Answer]) -> Answer:
        if reply.status != 200:
            raise self._server.failure(reply)
        try:
            return msgspec.json.decode(reply.body, type=shape, strict=False)
        except (ValueError, RecursionError):
            raise self._server.failure(reply) from None

    def _spans_in(self, reply: Reply) -> Fetched:
        if reply.status != 200 or not reply.is_json:
            raise self._server.failure(reply)
        try:
            decoded = decode(reply.body, self._limits)
        except LimitError as error:
            raise LimitError(f"{self.name}: {error}") from None
        except InputError:
            raise self._server.failure(reply) from None
        return Fetched(decoded.spans, decoded.problems)

    def _not_found(self, trace_id: str) -> TraceNotFoundError:
        if trace_id.startswith("0" * 20):
            advice = "give the whole id: a backend cannot search by the start of one"
        elif self._tenant:
            advice = f"check the id and the tenant {self._tenant}; it may also have expired or not been sampled"
        else:
            advice = "check the id and the source; it may also have expired or not been sampled"
        return TraceNotFoundError(f"trace {trace_id} not found in {self.name}; {advice}")

    def _describe_services(self, services: list[str], period: str) -> str:
        if services:
            return f"Services {period}: {name_services(services)}."
        tenant = f", and that the tenant {self._tenant} is right" if self._tenant else ""
        return f"It has no services {period}: check that spans are exported to it{tenant}."
