"""Several traces while they are being made into one."""

from collections.abc import Sequence

from msgspec.structs import replace

from agenttop.model.assembly import rearranged
from agenttop.model.ids import SPAN_DIGITS, derived_id
from agenttop.model.span import NS_PER_S, Attributes, Span, Status
from agenttop.model.trace import NO_PARENT, Trace
from agenttop.model.units import plural
from agenttop.semantics.dialects.kinds import BETWEEN_TURNS_NAME
from agenttop.semantics.reading import Reading

# A shorter pause between two turns is the program's, and not a person's.
_SHORTEST_PAUSE_NS = NS_PER_S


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
                tops.append(self._add(first, BETWEEN_TURNS_NAME, ended, first.start_ns, {}))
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
        wrapper = self._add(first, name, first.start_ns, last.end_ns, attributes)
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
