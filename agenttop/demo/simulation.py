"""Simulates the runs of an agent service as spans. What each run is like is up to the caller."""

import json
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from msgspec import Struct

from agenttop.model.assembly import assemble
from agenttop.model.span import NS_PER_MS, Origin, Span, SpanKind, Status
from agenttop.model.trace import Trace

_CACHE_BLOCK = 128
_MOST_ATTEMPTS = 3
_USUAL_ERRORS = 0.005


class ToolBehaviour(Struct, frozen=True):
    ms: float
    result_tokens: int = 60
    # Repeated to make up the result.
    text: str = "row "
    error_rate: float = _USUAL_ERRORS
    # The share of calls that take twenty times as long.
    stall_rate: float = 0.01
    requests: int = 0
    # How many times the agent asks again for the same thing.
    repeats: int = 0


class Behaviour(Struct, frozen=True):
    """All that decides how one run goes, but for chance."""

    agent: str
    tools: Mapping[str, ToolBehaviour]
    most_turns: int = 3
    extra_turns: int = 0
    parallel_tools: bool = True
    # Between steps, in no span.
    pause_ms: float = 15
    # The share of runs that fail at the end, with no failed call.
    rejection_rate: float = 0.002

    model: str = "gpt-4.1"
    system_prompt: str = "You are a helpful assistant."
    prompt_tokens: int = 3000
    answer_tokens: int = 120
    cache_hit_rate: float = 0.95
    first_token_ms: float = 300
    token_ms: float = 12
    rate_limit_rate: float = _USUAL_ERRORS
    records_first_token: bool = True

    # What the user asks and the agent answers. Without them, the spans hold no messages.
    dialogue: tuple[str, str] | None = None

    resource: Mapping[str, str] = {}
    attributes: Mapping[str, str] = {}
    arguments: Mapping[str, str] = {}


def simulate_run(behaviour: Behaviour, start_ns: int, chance: Random) -> Trace:
    return _Run(behaviour, start_ns, chance).play()


def _messages(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


class _Run:
    """Times are milliseconds from the start of the run."""

    def __init__(self, behaviour: Behaviour, start_ns: int, chance: Random) -> None:
        self._behaviour, self._start_ns, self._chance = behaviour, start_ns, chance
        self._trace_id, self._root_id = f"{chance.getrandbits(128):032x}", self._new_id()
        self._origin = Origin(behaviour.resource.get("service.name", ""), behaviour.resource, "agenttop.demo")
        self._spans: list[Span] = []
        self._now, self._error = 0.0, ""
        self._context, self._cached = behaviour.prompt_tokens + chance.randint(30, 300), behaviour.prompt_tokens

    def play(self) -> Trace:
        behaviour, chance = self._behaviour, self._chance
        for _ in range(chance.randint(1, behaviour.most_turns) + behaviour.extra_turns):
            names = chance.sample(list(behaviour.tools), min(chance.choice((1, 2, 2, 3)), len(behaviour.tools)))
            number = chance.getrandbits(24)
            for turn in (names, *([name] for name in names for _ in range(behaviour.tools[name].repeats))):
                self._chat(chance.randint(20, 60))
                self._call_tools(turn, number)
        self._chat(round(behaviour.answer_tokens * chance.lognormvariate(0, 0.4)), is_last=True)
        if not self._error and chance.random() < behaviour.rejection_rate:
            self._error = "the answer failed validation"
        named = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": behaviour.agent, **behaviour.attributes}
        self._add(f"invoke_agent {behaviour.agent}", (0, self._now), named, self._error, self._root_id, None)
        return assemble(self._spans)

    def _chat(self, output: int, is_last: bool = False) -> None:
        behaviour, chance = self._behaviour, self._chance
        if self._error:
            return
        start = self._now = self._now + behaviour.pause_ms * chance.lognormvariate(0, 0.4)
        span_id, name = self._new_id(), f"chat {behaviour.model}"
        facts: dict[str, Any] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": behaviour.model,
            "gen_ai.system_instructions": behaviour.system_prompt,
        }
        if behaviour.dialogue:
            facts["gen_ai.input.messages"] = _messages("user", behaviour.dialogue[0])
        if (refusals := self._refusals(span_id)) < _MOST_ATTEMPTS:
            cached = self._cached // _CACHE_BLOCK * _CACHE_BLOCK * (chance.random() < behaviour.cache_hit_rate)
            first = (behaviour.first_token_ms + 0.05 * (self._context - cached)) * chance.lognormvariate(0, 0.3)
            end = self._now + first + output * behaviour.token_ms * chance.lognormvariate(0, 0.15)
            facts |= {"gen_ai.usage.input_tokens": self._context, "gen_ai.usage.output_tokens": output}
            if behaviour.dialogue and is_last:
                facts["gen_ai.output.messages"] = _messages("assistant", behaviour.dialogue[1])
            if cached:
                facts["gen_ai.usage.cache_read.input_tokens"] = cached
            if behaviour.records_first_token:
                facts["gen_ai.response.time_to_first_chunk"] = round((self._now - start + first) / 1000, 4)
            if refusals:
                self._request("POST", (self._now, end), 200, span_id)
            self._now, self._cached, self._context = end, self._context, self._context + output
        else:
            self._error = "429 Too Many Requests"
        self._add(name, (start, self._now), facts, self._error, span_id, self._root_id)

    def _refusals(self, span_id: str) -> int:
        """The attempts that the provider turns down, each but the last followed by a wait."""
        for refused in range(_MOST_ATTEMPTS):
            if self._chance.random() >= self._behaviour.rate_limit_rate:
                return refused
            self._request("POST", (self._now, self._now + 80), 429, span_id)
            self._now += 80 + (refused < _MOST_ATTEMPTS - 1) * self._chance.uniform(1000, 2000) * 2**refused
        return _MOST_ATTEMPTS

    def _call_tools(self, names: Sequence[str], number: int) -> None:
        asked = self._now
        for name in () if self._error else names:
            start = asked if self._behaviour.parallel_tools else self._now
            self._now = max(self._now, self._call_tool(name, start, number))

    def _call_tool(self, name: str, start: float, number: int) -> float:
        tool, chance, span_id = self._behaviour.tools[name], self._chance, self._new_id()
        each = tool.ms * chance.lognormvariate(0, 0.4) * (20 if chance.random() < tool.stall_rate else 1)
        end = start + each * max(tool.requests, 1)
        for request in range(tool.requests):
            self._request("GET", (start + request * each, start + (request + 1) * each), 200, span_id)
        facts = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": json.dumps({"id": number, **self._behaviour.arguments}),
        }
        error = "503 Service Unavailable" if chance.random() < tool.error_rate else ""
        if not error:
            # The same question gets the same answer.
            tokens = round(tool.result_tokens * (0.5 + number % 100 / 100))
            facts["gen_ai.tool.call.result"] = f"{name} {number}: " + (tool.text * tokens)[: 4 * tokens]
            self._context += tokens
        self._error = self._error or error
        self._add(f"execute_tool {name}", (start, end), facts, error, span_id, self._root_id)
        return end

    def _request(self, method: str, times: tuple[float, float], status: int, parent_id: str) -> None:
        facts = {"http.request.method": method, "http.response.status_code": status}
        self._add(method, times, facts, "" if status == 200 else f"HTTP {status}", self._new_id(), parent_id)

    def _add(
        self,
        name: str,
        times: tuple[float, float],
        facts: dict[str, Any],
        error: str,
        span_id: str,
        parent_id: str | None,
    ) -> None:
        start_ns, end_ns = (self._start_ns + round(ms * NS_PER_MS) for ms in times)
        kind = SpanKind.CLIENT if "http.request.method" in facts else SpanKind.INTERNAL
        status = Status.ERROR if error else Status.UNSET
        self._spans.append(
            Span(self._trace_id, span_id, parent_id, name, start_ns, end_ns, facts, self._origin, kind, status, error)
        )

    def _new_id(self) -> str:
        return f"{self._chance.getrandbits(64):016x}"
