"""Which traces belong together, and how they are read as one."""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from agenttop.config.analysis import SpanRule
from agenttop.model.assembly import in_start_order, rearranged
from agenttop.model.ids import SPAN_DIGITS, derived_id
from agenttop.model.span import NS_PER_S, Attributes, Span, Status
from agenttop.model.trace import NO_PARENT, Trace
from agenttop.model.units import plural
from agenttop.semantics.calls.call_ids import CallRecord, call_record, same_call
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.dialects.events import PROMPT_FIELDS
from agenttop.semantics.dialects.kinds import PHASE_KEY
from agenttop.semantics.identity import sessions_of
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading

# What apps write when there is no session.
_NO_SESSION = frozenset({"none", "null", "unknown", "undefined", "default"})
# A shorter pause between two turns is the program's, and not a person's.
_SHORTEST_PAUSE_NS = NS_PER_S
# No stack of libraries records one call more often. The bound keeps a flood of one id linear.
_MOST_RECORDS = 8


def session_keys(reading: Reading) -> list[str]:
    return [session for session in sessions_of(reading) if session.lower() not in _NO_SESSION]


def is_fragment(reading: Reading) -> bool:
    """The trace is only one step of a run: one model call, or one batch of tool calls, or one of each."""
    steps = [step for agent in reading.agents[:1] for step in agent.steps]
    calls = [step for step in steps if isinstance(step, ModelCall) and step.error is None]
    if len(calls) > 1 or not steps:
        return False
    return isinstance(steps[-1], ToolCall) or reading.agents[0].span is None


def fragment_key(reading: Reading) -> str | None:
    """The session under which a fragment is filed with the others of its run. None for any other trace."""
    return next(iter(session_keys(reading)), None) if is_fragment(reading) else None


def join_related(traces: Sequence[Trace], rules: Sequence[SpanRule] = ()) -> list[Trace]:
    """One trace for each group that shares a session or a call, or is tied by links. In start order."""
    if len(traces) < 2:
        return list(traces)
    groups = group_related([interpret(trace, rules) for trace in in_start_order(traces)])
    return [group[0].trace if len(group) == 1 else join_traces(group) for group in groups]


def group_related(readings: Sequence[Reading]) -> list[list[Reading]]:
    """A trace with no calls joins only by a link: a coding agent's housekeeping shares its session, but is no work."""
    leaders = list(range(len(readings)))

    def leader_of(position: int) -> int:
        while leaders[position] != position:
            leaders[position] = leaders[leaders[position]]
            position = leaders[position]
        return position

    for one, other in (*_by_shared_keys(readings), *_by_shared_calls(readings)):
        first, second = sorted((leader_of(one), leader_of(other)))
        leaders[second] = first
    groups: dict[int, list[Reading]] = {}
    for position, reading in enumerate(readings):
        groups.setdefault(leader_of(position), []).append(reading)
    return list(groups.values())


def _by_shared_keys(readings: Sequence[Reading]) -> Iterator[tuple[int, int]]:
    first_with: dict[Hashable, int] = {reading.trace.trace_id: position for position, reading in enumerate(readings)}
    for position, reading in enumerate(readings):
        for span in reading.trace.spans:
            yield from ((first_with[link.trace_id], position) for link in span.links if link.trace_id in first_with)
        for session in session_keys(reading) if reading.agents else ():
            yield first_with.setdefault(("session", session), position), position


def _by_shared_calls(readings: Sequence[Reading]) -> Iterator[tuple[int, int]]:
    seen: dict[str, list[tuple[int, CallRecord]]] = {}
    for position, reading in enumerate(readings):
        calls: list[ModelCall | ToolCall] = [*reading.model_calls, *reading.tool_calls]
        for record in filter(None, (call_record(reading, call) for call in calls)):
            earlier = seen.setdefault(record.id, [])
            yield from ((other, position) for other, twin in earlier[-_MOST_RECORDS:] if same_call(twin, record))
            earlier.append((position, record))


def join_traces(readings: Sequence[Reading]) -> Trace:
    """One trace, with the id of the first. `readings` are in start order.

    A span is added for the whole, for each turn that no agent span stands for, and for each pause between turns.
    """
    joined = _Joined(readings)
    turns = _turns([reading for reading in readings if not joined.nest_under_link(reading)])
    spans = [joined.add_turn(turn) for turn in turns]
    if len(spans) > 1 or len(spans[0]) > 1:
        joined.add_whole(spans, next((key for reading in readings for key in session_keys(reading)), None))
    return joined.trace()


def _turns(readings: list[Reading]) -> list[list[Reading]]:
    """Fragments make one turn until a new prompt. A trace that runs during another goes with it."""
    turns: list[list[Reading]] = []
    busy_until, is_open = 0, False
    for reading in readings:
        is_during = 2 * busy_until > reading.starts[0] + max(reading.ends)
        is_step = is_fragment(reading) or not reading.agents
        prompted = any(key in reading.trace.spans[0].attributes for key in PROMPT_FIELDS)
        if turns and ((is_during and is_step) or (is_open and not prompted and (is_step or _awaits_model(turns[-1])))):
            turns[-1].append(reading)
            is_open = is_open and is_step
        else:
            turns.append([reading])
            is_open = is_step
        busy_until = max(busy_until, *reading.ends)
    return turns


def _awaits_model(turn: list[Reading]) -> bool:
    return any(isinstance(agent.steps[-1], ToolCall) for agent in turn[-1].agents[:1] if agent.steps)


class _Joined:
    """The spans of all the traces in one list. Each keeps its index in its own trace, plus that trace's offset."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._traces = [reading.trace for reading in readings]
        self._spans: list[Span] = []
        self._parents: list[int] = []
        self._offsets: dict[str, int] = {}
        for trace in self._traces:
            offset = self._offsets[trace.trace_id] = len(self._spans)
            self._spans += trace.spans
            self._parents += (parent if parent == NO_PARENT else parent + offset for parent in trace.parents)
        self._index = {(span.trace_id, span.span_id): index for index, span in enumerate(self._spans)}

    def nest_under_link(self, reading: Reading) -> bool:
        """A trace goes under the span of an earlier trace that it links to, if that span was still running."""
        tops = self._tops([reading])
        first = self._spans[tops[0]]
        for link in first.links:
            target = self._index.get((link.trace_id, link.span_id), tops[0])
            is_earlier = target < self._offsets[reading.trace.trace_id]
            if is_earlier and 2 * self._spans[target].end_ns >= first.start_ns + first.end_ns:
                self._adopt(target, tops)
                return True
        return False

    def add_turn(self, turn: list[Reading]) -> list[int]:
        """The outermost spans of the turn."""
        tops, agents = self._tops(turn), [reading.agents[0] for reading in turn if reading.agents]
        if not agents or any(agent.span is not None for agent in agents):
            return tops
        facts = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agents[0].name}
        return [self._wrap(tops, f"invoke_agent {agents[0].name}", facts)]

    def add_whole(self, turns: list[list[int]], session: str | None) -> None:
        tops, ended = list(turns[0]), max(self._spans[top].end_ns for top in turns[0])
        for turn in turns[1:]:
            first = self._spans[turn[0]]
            if first.start_ns - ended >= _SHORTEST_PAUSE_NS:
                tops.append(self._add(first, "between turns", ended, first.start_ns, {PHASE_KEY: "waiting"}))
            tops += turn
            ended = max(ended, *(self._spans[top].end_ns for top in turn))
        name = f"session {session}" if session else self._spans[tops[0]].name
        self._wrap(tops, name, {"gen_ai.operation.name": "invoke_workflow"})

    def trace(self) -> Trace:
        placed = [(trace, self._offsets[trace.trace_id]) for trace in self._traces]
        warnings = dict.fromkeys(warning for trace in self._traces for warning in trace.warnings)
        whole = Trace(
            self._traces[0].trace_id,
            self._spans,
            self._parents,
            all(trace.complete for trace in self._traces),
            (f"Read as one: {plural(len(self._traces), 'trace')} that belong together.", *warnings),
            {index + offset: span for trace, offset in placed for index, span in trace.recorded.items()},
            frozenset(index + offset for trace, offset in placed for index in trace.unfinished),
            tuple(self._offsets),
            self._traces[0].url,
        )
        return rearranged(whole)

    def _tops(self, readings: list[Reading]) -> list[int]:
        return [
            index + self._offsets[reading.trace.trace_id]
            for reading in readings
            for index, parent in enumerate(reading.trace.parents)
            if parent == NO_PARENT
        ]

    def _wrap(self, tops: list[int], name: str, attributes: Attributes) -> int:
        """The new span fails if the last of those that it wraps did."""
        spans = [self._spans[top] for top in tops]
        first, last = min(spans, key=lambda span: span.start_ns), max(spans, key=lambda span: span.end_ns)
        # A nanosecond's lead puts it before the first of them in the trace's order.
        wrapper = self._add(first, name, first.start_ns - 1, last.end_ns, attributes)
        if last.status is Status.ERROR:
            self._spans[wrapper] = replace(self._spans[wrapper], status=last.status, status_message=last.status_message)
        self._adopt(wrapper, tops)
        return wrapper

    def _add(self, like: Span, name: str, start_ns: int, end_ns: int, attributes: Attributes) -> int:
        span_id = derived_id(f"{like.trace_id} {like.span_id} {name}", SPAN_DIGITS)
        self._spans.append(Span(like.trace_id, span_id, None, name, start_ns, end_ns, attributes, like.origin))
        self._parents.append(NO_PARENT)
        return len(self._spans) - 1

    def _adopt(self, parent: int, children: list[int]) -> None:
        for child in children:
            self._parents[child] = parent
            self._spans[child] = replace(self._spans[child], parent_id=self._spans[parent].span_id)
