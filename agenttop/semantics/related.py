"""Which traces belong together, and how they are read as one."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from agenttop.config.analysis import SpanRule
from agenttop.model.assembly import in_start_order
from agenttop.model.trace import Trace
from agenttop.semantics.calls.call_ids import CallRecord, call_records, same_call
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.dialects.events import PROMPT_FIELDS
from agenttop.semantics.dialects.kinds import VERCEL_KEY
from agenttop.semantics.identity import sessions_of
from agenttop.semantics.interpret import interpret
from agenttop.semantics.joined import JoinedTraces
from agenttop.semantics.reading import Reading

# What apps write when there is no session.
NO_SESSION = frozenset({"none", "null", "unknown", "undefined", "default"})
# No stack of libraries records one call more often. The bound keeps a flood of one id linear.
_MOST_RECORDS = 8


def session_keys(reading: Reading) -> list[str]:
    return [session for session in sessions_of(reading) if session.lower() not in NO_SESSION]


def is_fragment(reading: Reading) -> bool:
    """The trace is only one step of a run: one model call, or one batch of tool calls, or one of each."""
    steps = [step for agent in reading.agents[:1] for step in agent.steps]
    calls = [step for step in steps if isinstance(step, ModelCall) and step.error is None]
    if len(calls) > 1 or not steps:
        return False
    if (agent := reading.agents[0].span) is None:
        return True
    # An agent's span holds a whole run, unless it is only the Vercel AI SDK's span around one request.
    return isinstance(steps[-1], ToolCall) and VERCEL_KEY in reading.trace.spans[agent].attributes


def fragment_key(reading: Reading) -> str | None:
    """The session under which a fragment is filed with the others of its run. None for any other trace."""
    return next(iter(session_keys(reading)), None) if is_fragment(reading) else None


def join_related(traces: Sequence[Trace], rules: Sequence[SpanRule] = ()) -> list[Trace]:
    """One trace for each group that shares a session or a call, or is tied by links. In start order."""
    if len(traces) < 2:
        return list(traces)
    groups = group_related([interpret(trace, rules) for trace in in_start_order(traces)])
    return [group[0].trace if len(group) == 1 else join_traces(group) for group in groups]


def join_fragments(traces: Sequence[Trace], rules: Sequence[SpanRule] = ()) -> list[Trace]:
    """Like `join_related`, but only for runs that were recorded as a trace for each step."""
    if len(traces) < 2:
        return list(traces)
    runs = fragmented_runs(interpret(trace, rules) for trace in in_start_order(traces))
    parts = {reading.trace.trace_id for run in runs for reading in run}
    return in_start_order([*map(join_traces, runs), *(trace for trace in traces if trace.trace_id not in parts)])


def fragmented_runs(readings: Iterable[Reading]) -> list[list[Reading]]:
    """The fragments of each session that has several, and among them a tool call that no model answers in its trace."""
    sessions: dict[str | None, list[Reading]] = {}
    for reading in readings:
        if key := fragment_key(reading):
            sessions.setdefault(key, []).append(reading)
    return [run for run in sessions.values() if len(run) > 1 and any(reading.tool_calls for reading in run)]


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
        for record in call_records(reading).values():
            earlier = seen.setdefault(record.id, [])
            yield from ((other, position) for other, twin in earlier[-_MOST_RECORDS:] if same_call(twin, record))
            earlier.append((position, record))


def join_traces(readings: Sequence[Reading]) -> Trace:
    """One trace, with the id of the first. `readings` are in start order.

    A span is added for the whole, for each turn that no agent span stands for, and for each pause between turns.
    """
    joined = JoinedTraces(readings)
    turns = turns_of([reading for reading in readings if not joined.nest_under_link(reading)])
    spans = [joined.add_turn(turn) for turn in turns]
    if len(spans) > 1 or len(spans[0]) > 1:
        joined.add_whole(spans, next((key for reading in readings for key in session_keys(reading)), None))
    return joined.trace()


def turns_of(readings: Sequence[Reading]) -> list[list[Reading]]:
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
