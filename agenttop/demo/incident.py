"""A made-up incident that has one of everything: a slow parallel tool, a loop, a failure, a gap and a sub-agent."""

import json
from typing import Any

from agenttop.model.assembly import assemble
from agenttop.model.span import NS_PER_MS, NS_PER_S, Event, Origin, Span, Status
from agenttop.model.trace import Trace

_TRACE_ID = "5f2c8a91d3e04b77a6c1f09b8e7d4a23"
_START_NS = 1_795_057_920 * NS_PER_S
_ORIGIN = Origin("travel-desk", {"service.name": "travel-desk", "deployment.environment.name": "demo"}, "agenttop.demo")
_QUESTION = "Plan three days in Lisbon from Berlin, 12 to 15 March, under 900 euros. Do I need a visa?"
_ANSWER = (
    "Fly TP 533 on 12 March (189 euros) and stay at Casa do Rio (96 euros a night). I could not confirm the visa rules."
)
_ROUTE = {"origin": "BER", "destination": "LIS", "date": "2027-03-12"}
_VISA_QUERY = {"query": "Portugal entry rules for residents of Germany"}
_STACK = """Traceback (most recent call last):
  File "travel_desk/tools.py", line 88, in convert_currency
    rate = rates.latest(currency)
  File "travel_desk/rates.py", line 31, in latest
    response.raise_for_status()
httpx.HTTPStatusError: 503 Service Unavailable"""


class _Script:
    """Times are milliseconds from the start of the request."""

    def __init__(self) -> None:
        self.spans: list[Span] = []

    def span(
        self, name: str, start: int, end: int, parent: Span | None, attributes: dict[str, Any], **more: Any
    ) -> Span:
        span_id = f"{(len(self.spans) + 1) * 0x9E3779B97F4A7C15 % 2**64:016x}"
        times = _START_NS + start * NS_PER_MS, _START_NS + end * NS_PER_MS
        parent_id = parent.span_id if parent else None
        self.spans.append(Span(_TRACE_ID, span_id, parent_id, name, *times, attributes, _ORIGIN, **more))
        return self.spans[-1]

    def operation(self, kind: str, name: str, start: int, end: int, parent: Span | None, **facts: Any) -> Span:
        attributes = {f"gen_ai.{key.replace('__', '.')}": value for key, value in facts.items()}
        return self.span(f"{kind} {name}", start, end, parent, {"gen_ai.operation.name": kind, **attributes})

    def chat(
        self, parent: Span, model: str, times: tuple[int, int, int], tokens: tuple[int, int, int], *says: Any
    ) -> None:
        """`times` is start, first token and end; `tokens` is input, cached and output; `says` is text or tool calls."""
        start, first_token, end = times
        parts = [
            {"type": "text", "content": said}
            if isinstance(said, str)
            else {"type": "tool_call", "name": said[0], "arguments": said[1]}
            for said in says
        ]
        call = self.operation(
            *("chat", model, start, end, parent),
            provider__name="openai",
            request__model=model,
            response__time_to_first_chunk=(first_token - start) / 1000,
            usage__input_tokens=tokens[0],
            usage__cache_read__input_tokens=tokens[1],
            usage__output_tokens=tokens[2],
            input__messages=json.dumps([{"role": "user", "parts": [{"type": "text", "content": _QUESTION}]}]),
            output__messages=json.dumps([{"role": "assistant", "parts": parts}]),
        )
        self.span(
            "POST", start + 4, first_token - 2, call, {"http.request.method": "POST", "http.response.status_code": 200}
        )

    def tool(self, parent: Span, name: str, times: tuple[int, int], arguments: Any, result: Any, **more: Any) -> Span:
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        for key, value in (("arguments", arguments), ("result", result)):
            if value is not None:
                attributes[f"gen_ai.tool.call.{key}"] = json.dumps(value)
        return self.span(f"execute_tool {name}", *times, parent, attributes, **more)


def incident_trace() -> Trace:
    script = _Script()
    root = script.operation(
        "invoke_agent", "trip-planner", 0, 31400, None, agent__name="trip-planner", conversation__id="demo"
    )
    script.span("render prompt", 0, 180, root, {"agent.phase": "input_assembly"})
    search = script.operation("retrieval", "travel-policy", 180, 1000, root)
    script.operation(
        "embeddings", "query", 190, 420, search, request__model="text-embedding-3-small", usage__input_tokens=28
    )
    _search_in_parallel(script, root)
    _ask_about_visas(script, root)
    script.chat(root, "gpt-4.1", (25300, 26100, 31400), (25900, 24576, 410), _ANSWER)
    script.span("store memory", 31350, 34000, root, {"db.system.name": "postgresql"})
    return assemble(script.spans)


def _search_in_parallel(script: _Script, root: Span) -> None:
    stay, money = {"city": "Lisbon", "nights": 3}, {"amount": 900, "currency": "USD"}
    asks = (("search_flights", _ROUTE), ("search_hotels", stay), ("convert_currency", money))
    script.chat(root, "gpt-4.1", (1000, 1650, 2900), (2400, 0, 96), *asks)
    step = script.operation("execute_task", "tools", 2900, 12000, root)
    script.span("validate tool calls", 2900, 3000, step, {"agent.phase": "tool_dispatch"})
    fares = [
        {"flight": f"TP {533 + n}", "euros": 189 + 7 * n, "fare_rules": "Changes cost 60 euros. " * 14}
        for n in range(220)
    ]
    flights = script.tool(step, "search_flights", (3000, 12000), _ROUTE, fares)
    script.span(
        "GET /v2/fares", 3040, 11920, flights, {"http.request.method": "GET", "server.address": "fares.example"}
    )
    script.tool(step, "search_hotels", (3000, 10000), stay, [{"hotel": "Casa do Rio", "euros": 96}])
    details = {
        "exception.type": "HTTPStatusError",
        "exception.message": "503 Service Unavailable",
        "exception.stacktrace": _STACK,
    }
    failure = {"status": Status.ERROR, "status_message": "503 Service Unavailable"}
    events = (Event("exception", _START_NS + 4200 * NS_PER_MS, details),)
    script.tool(step, "convert_currency", (3000, 4200), money, None, events=events, **failure)


def _ask_about_visas(script: _Script, root: Span) -> None:
    question = {"question": "Does a resident of Germany need a visa for Portugal?"}
    script.chat(root, "gpt-4.1", (13400, 16100, 16700), (24800, 2304, 42), ("ask_visa_expert", question))
    asked = script.tool(root, "ask_visa_expert", (16720, 25280), question, "I could not find the rules.")
    expert = script.operation("invoke_agent", "visa-expert", 16730, 25270, asked, agent__name="visa-expert")
    for turn in range(4):
        start, tokens = 16740 + turn * 1950, (900 + 70 * turn, 0, 28)
        script.chat(expert, "gpt-4.1-mini", (start, start + 300, start + 640), tokens, ("web_search", _VISA_QUERY))
        script.tool(expert, "web_search", (start + 650, start + 1940), _VISA_QUERY, "No results.")
    script.chat(expert, "gpt-4.1-mini", (24540, 24860, 25260), (1180, 0, 30), "I could not find the rules.")
