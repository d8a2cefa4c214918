"""What the simulated agents do. Nothing is called: each step sleeps for as long as it would take."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from random import Random

import httpx
from opentelemetry.trace import Span, StatusCode, Tracer

from agenttop.semantics.calls import resources


@dataclass(frozen=True)
class Role:
    name: str
    model: str
    tools: tuple[str, ...]
    # After its tools, it makes this call for ever.
    obsession: tuple[str, str] | None = None


CAST = (
    Role("refunds", "gpt-4o", ("search_docs",), ("get_order", "order 48213 refund status")),
    Role("research", "claude-sonnet-4-5", ("search_docs", "get_order"), ("web_search", "EU warranty law for laptops")),
    Role("billing", "gpt-4o", ("fetch_invoice", "fetch_invoice", "update_ticket", "fetch_invoice")),
    Role("disputes", "gpt-4o", ("get_order", "fetch_invoice", "fetch_invoice", "update_ticket")),
    Role("triage", "gpt-4o-mini", ("update_ticket", "search_docs", "update_ticket")),
    Role("escalations", "claude-sonnet-4-5", ("update_ticket", "get_order", "update_ticket", "search_docs")),
    Role("shipping", "gpt-4o-mini", ("get_order", "update_ticket", "get_order", "update_ticket")),
    Role("onboarding", "gpt-4o-mini", ("update_ticket", "web_search", "search_docs")),
    Role("audit", "gpt-4o", ("fetch_invoice", "get_order") * 6),
)
_FLAKY_TOOL, _CONTENDED_TOOL = "fetch_invoice", "update_ticket"
_CONNECTIONS = 2


class _RunEnded(Exception):
    """The demo is over."""


@dataclass
class World:
    tracer: Tracer
    verdicts: httpx.Client
    stopping: threading.Event
    speed: float
    pool: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(_CONNECTIONS))
    queued: set[str] = field(default_factory=set)
    invoice_calls: Iterator[int] = field(default_factory=count)

    def sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds / self.speed):
            raise _RunEnded


class SimulatedAgent:
    def __init__(self, role: Role, world: World, random: Random) -> None:
        self._role, self._world, self._random = role, world, random
        self._context_tokens = 0

    def work(self) -> None:
        with suppress(_RunEnded, httpx.HTTPError):
            while True:
                self._run()
                self._world.sleep(30 if self._role.obsession else self._random.uniform(0.5, 2))

    def _run(self) -> None:
        self._context_tokens = self._random.randint(2000, 6000)
        with self._span("invoke_agent", self._role.name) as run:
            for tool, query in self._plan():
                verdict = self._world.verdicts.get(f"{run.get_span_context().trace_id:032x}").json()
                if verdict["verdict"] != "continue":
                    run.set_status(StatusCode.ERROR, verdict["reason"])
                    return
                self._think()
                if not self._call(tool, query):
                    self._think()
                    self._call(tool, query)
            self._think()

    def _plan(self) -> Iterator[tuple[str, str]]:
        for tool in self._role.tools:
            yield tool, f"case {self._random.randrange(10_000, 100_000)}"
        while self._role.obsession:
            yield self._role.obsession

    def _think(self) -> None:
        model, random = self._role.model, self._random
        if model == "gpt-4o-mini" and random.random() < 0.05:
            with self._span("chat", model) as refused:
                refused.set_attribute("gen_ai.request.model", model)
                refused.set_status(StatusCode.ERROR, "429 rate limit reached")
            self._world.sleep(1)
        self._context_tokens = min(self._context_tokens + random.randint(500, 1500), 60_000)
        first_token_s = random.uniform(0.2, 0.5)
        with self._span("chat", model) as span:
            self._world.sleep(first_token_s + random.uniform(0.2, 0.7))
            span.set_attributes(
                {
                    "gen_ai.request.model": model,
                    "gen_ai.usage.input_tokens": self._context_tokens,
                    "gen_ai.usage.output_tokens": random.randint(40, 200),
                    "gen_ai.response.time_to_first_chunk": first_token_s / self._world.speed,
                }
            )

    def _call(self, tool: str, query: str) -> bool:
        with self._span("execute_tool", tool) as span:
            span.set_attributes({"gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": json.dumps({"query": query})})
            if tool == _CONTENDED_TOOL:
                self._write_ticket(span)
            else:
                self._world.sleep(self._random.uniform(0.1, 0.6))
            if tool == _FLAKY_TOOL:
                span.set_attribute("mcp.server.name", "billing-mcp")
                if next(self._world.invoice_calls) % 3 == 0:
                    span.set_status(StatusCode.ERROR, "billing service unavailable (503)")
                    return False
            stuck = (tool, query) == self._role.obsession
            span.set_attribute("gen_ai.tool.call.result", "no results" if stuck else f"1 record for {query}")
            return True

    def _write_ticket(self, span: Span) -> None:
        world, asked = self._world, time.monotonic()
        span.set_attribute(resources.QUEUE_DEPTH, len(world.queued))
        world.queued.add(self._role.name)
        with world.pool:
            world.queued.discard(self._role.name)
            span.set_attributes(
                {
                    resources.NAME: "tickets-db",
                    resources.QUEUE_WAIT: (time.monotonic() - asked) * 1000,
                    resources.KEY: f"ticket/{self._random.choice((7714, 7715))}",
                    resources.ACCESS: "write",
                }
            )
            world.sleep(self._random.uniform(1.2, 2))

    @contextmanager
    def _span(self, operation: str, subject: str) -> Iterator[Span]:
        attributes = {"gen_ai.operation.name": operation, "gen_ai.agent.name": self._role.name}
        with self._world.tracer.start_as_current_span(f"{operation} {subject}", attributes=attributes) as span:
            yield span
