"""Several traces while they are being made into one."""

from collections.abc import Sequence

from msgspec.structs import replace

from agenttop.model.assembly import rearranged
from agenttop.model.ids import SPAN_DIGITS, derived_id
from agenttop.model.span import NS_PER_S, Attributes, Span, SpanKind, Status
from agenttop.model.trace import NO_PARENT, Trace
from agenttop.model.units import plural
from agenttop.semantics.dialects.kinds import BETWEEN_TURNS_NAME
from agenttop.semantics.extent import is_open_ended, only_launches
from agenttop.semantics.reading import Reading

# A shorter pause between two turns is not worth a span.
_SHORTEST_PAUSE_NS = NS_PER_S // 10


class JoinedTraces:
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
        # For each outermost span, when its work ended, and whether that is only a lower bound.
        self._ends: dict[int, int] = {}
        self._open_ended: set[int] = set()
        for reading in readings:
            tops, offset = self._tops([reading]), self._offsets[reading.trace.trace_id]
            self._ends |= {top: reading.ends[top - offset] for top in tops}
            last = max(tops, key=self._ends.__getitem__)
            if only_launches(reading, reading.ends, last - offset):
                self._ends[last] = max(reading.ends)
            if is_open_ended(reading):
                self._open_ended.add(last)
        self._unfinished: set[int] = set()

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
        tops, ended = list(turns[0]), max(self._ends[top] for top in turns[0])
        for turn in turns[1:]:
            first = self._spans[turn[0]]
            if first.start_ns - ended >= _SHORTEST_PAUSE_NS:
                tops.append(self._add_pause(first, ended, session))
            tops += turn
            ended = max(ended, *(self._ends[top] for top in turn))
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
            frozenset(index + offset for trace, offset in placed for index in trace.unfinished) | self._unfinished,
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
        """The new span ends as the last of those that it wraps did: with an error, or with no known end."""
        first = min((self._spans[top] for top in tops), key=lambda span: span.start_ns)
        latest = max(tops, key=self._ends.__getitem__)
        wrapper, last = self._add(first, name, first.start_ns, self._ends[latest], attributes), self._spans[latest]
        if latest in self._open_ended:
            self._open_ended.add(wrapper)
            self._unfinished.add(wrapper)
        if last.status is Status.ERROR:
            self._spans[wrapper] = replace(self._spans[wrapper], status=last.status, status_message=last.status_message)
        self._adopt(wrapper, tops)
        return wrapper

    def _add_pause(self, following: Span, start_ns: int, session: str | None) -> int:
        """Work that one trace hands to the next waits in a queue. Any other pause is the user's."""
        if following.kind is SpanKind.CONSUMER or (following.links and session is None):
            return self._add(following, "handover", start_ns, following.start_ns, {"agent.phase": "waiting"})
        return self._add(following, BETWEEN_TURNS_NAME, start_ns, following.start_ns, {})

    def _add(self, like: Span, name: str, start_ns: int, end_ns: int, attributes: Attributes) -> int:
        span_id = derived_id(f"{like.trace_id} {like.span_id} {name}", SPAN_DIGITS)
        self._spans.append(Span(like.trace_id, span_id, None, name, start_ns, end_ns, attributes, like.origin))
        self._parents.append(NO_PARENT)
        self._ends[len(self._spans) - 1] = end_ns
        return len(self._spans) - 1

    def _adopt(self, parent: int, children: list[int]) -> None:
        for child in children:
            self._parents[child] = parent
            self._spans[child] = replace(self._spans[child], parent_id=self._spans[parent].span_id)
