"""Arguments, results, failures and approvals that only events record for a tool call."""

from bisect import bisect_left, insort
from typing import Any

from agenttop.model.logs import logged_duration_ns
from agenttop.model.span import NS_PER_MS, NS_PER_S, Event
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import first_text, keys_of, structured
from agenttop.semantics.calls.call_ids import normal_call_id
from agenttop.semantics.calls.failed_results import exit_code_in, says_failed
from agenttop.semantics.dialects import events as table
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.events.additions import Additions, first_said, renamed
from agenttop.semantics.reading import Reading

_NAME, _ID = "gen_ai.tool.name", "gen_ai.tool.call.id"
_TOLERANCE_NS = 50 * NS_PER_MS
# Nobody reads a request and answers it sooner.
_FASTEST_PERSON_NS = NS_PER_S
_MOST_CANDIDATES = 32
_APPROVAL = "wait_for_approval"


def read_tool_events(reading: Reading, events: list[tuple[int, Event]], additions: Additions) -> None:
    """`events` are in time order, each with the span that holds it. A call that has no span gets one."""
    finder = _CallFinder(reading, additions)
    results = [one for one in events if table.topic_of(table.name_of(one[1])) is table.Topic.TOOL]
    decisions = [one for one in events if table.topic_of(table.name_of(one[1])) is table.Topic.DECISION]
    for host, event in results + decisions:
        facts = renamed(event.attributes, table.TOOL_FIELDS) | _failure(event)
        call = finder.find(host, event, facts)
        if call is None and _tells_of_whole_call(reading, host, event, facts):
            call = finder.add(host, event, facts)
        if call is not None:
            additions.fill(call, facts)
            _add_approval(reading, additions, host, call, event)


class _CallFinder:
    def __init__(self, reading: Reading, additions: Additions) -> None:
        self._reading, self._additions = reading, additions
        self._by_id: dict[str | None, list[int]] = {}
        self._by_name: dict[str | None, list[int]] = {}
        self._names: dict[int, str | None] = {}
        self._taken: set[tuple[int, str]] = set()
        for tool in reading.of_kind(Kind.TOOL):
            if reading.labels[tool].trait is not Trait.TOOL_BODY:
                self._index(tool)

    def find(self, host: int, event: Event, facts: dict[str, Any]) -> int | None:
        call_id, name = _call_id(facts), facts.get(_NAME)
        if call_id and (same_id := self._near(self._by_id.get(call_id, []), event)):
            return min(same_id)
        named = self._near(self._by_name.get(str(name), []), event)
        if not named and self._reading.labels[host].kind is Kind.TOOL and self._name_of(host) in (name, None):
            named = [host]
        if len(batch := self._reading.children.get(host, ())) <= _MOST_CANDIDATES:
            named += (tool for tool in batch if name and self._names.get(tool) == name)
        if name is None and self._reading.labels[host].kind is Kind.TOOL:
            return host
        topic = table.name_of(event)
        free = [tool for tool in named if (tool, topic) not in self._taken and not (call_id and self._id_of(tool))]
        call = min(free, key=lambda tool: self._misfit(tool, event), default=None)
        if call is not None:
            self._taken.add((call, topic))
            insort(self._by_id.setdefault(call_id, []), call, key=self._end_of)
        return call

    def add(self, host: int, event: Event, facts: dict[str, Any]) -> int:
        start = event.time_ns - (logged_duration_ns(event.attributes) or 0)
        attributes = {"gen_ai.operation.name": "execute_tool"} | facts
        call = self._additions.add_span(host, f"execute_tool {facts[_NAME]}", start, event.time_ns, attributes)
        self._index(call)
        self._taken.add((call, table.name_of(event)))
        return call

    def _index(self, tool: int) -> None:
        insort(self._by_id.setdefault(self._id_of(tool), []), tool, key=self._end_of)
        name = self._names[tool] = self._name_of(tool)
        insort(self._by_name.setdefault(name, []), tool, key=self._end_of)

    def _near(self, tools: list[int], event: Event) -> list[int]:
        """Those that ran during the work that the event tells of."""
        began = event.time_ns - (logged_duration_ns(event.attributes) or 0)
        first = bisect_left(tools, began - _TOLERANCE_NS, key=self._end_of)
        spans, latest = self._additions.spans, event.time_ns + _TOLERANCE_NS
        return [tool for tool in tools[first : first + _MOST_CANDIDATES] if spans[tool].start_ns <= latest]

    def _misfit(self, tool: int, event: Event) -> int:
        """Gemini CLI writes the records of a batch together at its end, and then only the durations differ."""
        span, took = self._additions.spans[tool], logged_duration_ns(event.attributes)
        lasted = 0 if took is None else abs(span.duration_ns - took)
        return abs(span.end_ns - event.time_ns) + 2 * lasted

    def _end_of(self, tool: int) -> int:
        return self._additions.spans[tool].end_ns

    def _name_of(self, tool: int) -> str | None:
        attributes = self._additions.spans[tool].attributes
        return first_text(attributes, keys_of(attributes).tool_name)

    def _id_of(self, tool: int) -> str | None:
        return _call_id(self._additions.spans[tool].attributes)


def _call_id(attributes: Any) -> str | None:
    return normal_call_id(first_text(attributes, keys_of(attributes).tool_call_id))


def _failure(event: Event) -> dict[str, Any]:
    attributes = event.attributes
    told = first_said(attributes, table.ERROR_KEYS)
    if table.REFUSAL.match(str(attributes.get("decision"))):
        return {"error.type": "denied", "error.message": told}
    if str(attributes.get("success")).lower() == "false":
        return {"error.type": first_said(attributes, table.ERROR_TYPE_KEYS) or "error", "error.message": told}
    # Gemini CLI calls any command a success that could be started.
    details = structured(attributes.get("metadata"))
    if isinstance(details, dict) and says_failed(details):
        return {"process.exit.code": code} if (code := exit_code_in(details)) else {"error.type": "error"}
    return {}


def _tells_of_whole_call(reading: Reading, host: int, event: Event, facts: dict[str, Any]) -> bool:
    """A model's request for a tool can have such a name too, but says nothing of how the call went."""
    if _NAME not in facts or reading.keys[host].tool_call_id:
        return False
    if table.topic_of(table.name_of(event)) is table.Topic.DECISION:
        return "error.type" in facts
    return "success" in event.attributes or "duration_ms" in event.attributes


def _add_approval(reading: Reading, additions: Additions, host: int, call: int, event: Event) -> None:
    """The wait for a person, where it has no span of its own."""
    attributes, span, parent = event.attributes, additions.spans[call], additions.parents[call]
    if table.BY_A_PERSON.match(str(attributes.get("source"))) and "decision" in attributes:
        parent, start, end = call, span.start_ns, min(event.time_ns, span.end_ns)
    elif (
        attributes.get("decision") in table.ANSWERS and reading.children.get(host, [call]) == [call] and parent == host
    ):
        refused = attributes["decision"] == "reject"
        began = event.time_ns - (logged_duration_ns(attributes) or 0)
        parent, start, end = (call, span.start_ns, span.end_ns) if refused else (host, began, span.start_ns)
    else:
        return
    siblings = reading.children.get(parent, ())
    if end - start >= _FASTEST_PERSON_NS and not any(reading.labels[one].kind is Kind.WAIT for one in siblings):
        additions.add_span(parent, _APPROVAL, start, end, {})
