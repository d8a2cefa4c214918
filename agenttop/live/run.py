"""One trace, as far as it has arrived."""

from collections.abc import Hashable, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.config.settings import Settings
from agenttop.live.facts import Facts, Totals
from agenttop.live.seen import Seen
from agenttop.live.tail import LoopSeen, Tail, Update
from agenttop.model.lazy_batch import LazyBatch
from agenttop.model.span import Span
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.trace import NO_PARENT
from agenttop.model.units import dollars, duration, plural
from agenttop.semantics.calls.agents import UNNAMED
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.identity import agent_of

# What CPython needs for a span with its facts, and for each attribute, beside the text.
_SPAN_BYTES, _ATTRIBUTE_BYTES = 700, 80
_USUAL_ATTRIBUTES = 6
_NUMBERS = frozenset({int, float})


class State(StrEnum):
    """The worst first."""

    LOOPING = "looping"
    STALLED = "stalled"
    RUNNING = "running"
    FAILED = "failed"
    DONE = "done"


class Repetition(Struct, frozen=True):
    agent: str
    tools: tuple[str, ...]
    arguments: str
    evidence: str

    @classmethod
    def of(cls, seen: LoopSeen) -> "Repetition":
        return cls(seen.loop.agent, seen.loop.tools, seen.loop.arguments, seen.evidence)

    def describe(self, calls: int, wasted_ns: int, wasted_usd: Total) -> str:
        """The waste comes first, where a narrow screen does not cut it off."""
        what = f"wasted on {one_line(' → '.join(self.tools), 80)}: {self.evidence}; {plural(calls, 'call')}"
        time = duration(wasted_ns)
        return f"{dollars(wasted_usd)} {what}, {time}" if wasted_usd.known else f"{time} {what}"


class LoopScore:
    """Worked out on first use: it costs a fifth of a reading, and most runs' scores are never looked at."""

    def __init__(self, trajectory: Trajectory | None = None) -> None:
        # Without its steps and loops, it holds only the few calls that are scored.
        self._trajectory = trajectory and replace(
            trajectory, agents=[replace(agent, steps=[], loops=[]) for agent in trajectory.agents], loops=[]
        )

    @cached_property
    def value(self) -> float | None:
        trajectory, self._trajectory = self._trajectory, None
        return trajectory.loop_score if trajectory else None


class Chapter(Struct, frozen=True, eq=False):
    """A settled part of a long run. It can be evicted while the run goes on."""

    run: "Run"
    settled_ns: int
    spans: list[Span]
    size: int
    facts: Facts


def size_of(spans: Sequence[Span]) -> int:
    """About how many bytes these spans hold."""
    values = [value for span in spans for value in span.attributes.values()]
    values += [value for span in spans if span.events for event in span.events for value in event.attributes.values()]
    lengths = [len(value if type(value) is str else repr(value)) for value in values if type(value) not in _NUMBERS]
    return len(spans) * _SPAN_BYTES + len(values) * _ATTRIBUTE_BYTES + sum(lengths)


def packed_size(batch: LazyBatch) -> int:
    """About how many bytes the spans of its ended runs will hold."""
    packed = batch.span_count - len(batch.running)
    return packed and packed * (_SPAN_BYTES + _USUAL_ATTRIBUTES * _ATTRIBUTE_BYTES) + batch.encoded_size


class Run:
    def __init__(self, trace_id: str) -> None:
        self.trace_id = trace_id
        self.seen = Seen()
        self.tail = Tail()
        self.chapters: list[Chapter] = []
        self.open = Facts()
        # By the monitor's clock, which need not agree with the spans'.
        self.heard_ns = 0
        # Of the tail: what has been read, and what has come since.
        self.held_spans = self.held_size = self.unread_size = 0
        # The alerts that have fired for it and are not over.
        self.episodes: set[Hashable] = set()

        self.totals = self._settled = Totals()
        self.span_count = self._dropped_spans = 0
        self.start_ns = self.end_ns = 0
        self.agent = self.service = self.last_step = ""
        self.error: str | None = None
        self.tool_depth = 0
        self.looping: bool | None = False
        self.loop_score = LoopScore()
        self.repetition: Repetition | None = None
        self.stuck = self.stalled = False
        # None until its outermost span has arrived.
        self.successful: bool | None = None
        self._root_end_ns: int | None = None
        self._ended = False

    @property
    def state(self) -> State:
        if self.stuck and not self._ended:
            return State.LOOPING
        if self.successful is None:
            return State.STALLED if self.stalled else State.RUNNING
        return State.DONE if self.successful else State.FAILED

    @property
    def finished(self) -> bool:
        return self.state in (State.DONE, State.FAILED)

    @property
    def spans(self) -> list[Span]:
        """Those that have not been evicted."""
        return [span for chapter in self.chapters for span in chapter.spans] + self.tail.spans

    def read(self, settings: Settings) -> Update:
        update = self.tail.read(settings)
        self.seen.trim()
        if update.settled is not None:
            self._settled += update.settled.totals
        self._dropped_spans += len(update.dropped)
        self.open, self.totals = update.open, self._settled + update.open.totals
        self.span_count = self._dropped_spans + len(self.tail.spans)
        self._note_times(update)
        self._note_loops(update)
        self._note_ending(update, settings)
        self._note_names(update)
        return update

    def shed_tail(self) -> None:
        """Keeps only totals, and what is needed to go on from them."""
        self._settled, self._dropped_spans, self.open = self.totals, self.span_count, Facts()
        self.loop_score = LoopScore()
        self.tail.clear(billed=bool(self.totals.tokens.counted))

    def _note_times(self, update: Update) -> None:
        reading = update.evidence.reading
        self.start_ns = min(self.start_ns or reading.starts[0], reading.starts[0])
        self.end_ns = max(self.end_ns, *reading.ends)

    def _note_loops(self, update: Update) -> None:
        trajectory = update.evidence.trajectory
        self.tool_depth = max(self.tool_depth, trajectory.tool_depth)
        self.loop_score = LoopScore(trajectory)
        self.stuck = any(seen.loop.ongoing for seen in update.loops)
        for seen in update.loops:
            if seen.new or seen.newly_stuck:
                self.repetition = Repetition.of(seen)
        self.looping = True if self.totals.loop_calls else None if trajectory.looping is None else False

    def _note_ending(self, update: Update, settings: Settings) -> None:
        reading, trajectory = update.evidence.reading, update.evidence.trajectory
        trace, tops = reading.trace, reading.children[NO_PARENT]
        for top in tops:
            if trace.spans[top].parent_id is None and top not in trace.unfinished:
                self._root_end_ns = max(self._root_end_ns or 0, reading.ends[top])
        self._ended = self._root_end_ns is not None and (trace.complete or self._root_end_ns >= self.end_ns)
        if self._root_end_ns is not None and not self._ended:
            self.successful = None  # The root only launched work, which goes on.
        elif trajectory.finished:
            declared = any(settings.outcome.attribute in span.attributes for span in trace.spans)
            self.successful = trajectory.successful and (declared or not self.totals.stuck_calls)
            self.error = next((one_line(reading.errors[top]) for top in tops if top in reading.errors), None)
        elif not self._ended:
            self.successful = None

    def _note_names(self, update: Update) -> None:
        reading = update.evidence.reading
        self.service = reading.trace.spans[0].origin.service
        outermost = next(iter(reading.agent_names.values()), None)
        first = reading.agents[0].name if reading.agents else None
        if self.successful is not None and (named := agent_of(reading.trace)):
            self.agent = named
        elif not self.agent or not self._dropped_spans:
            self.agent = first or outermost or self.service or UNNAMED
        if last_steps := [agent.steps[-1] for agent in reading.agents if agent.steps]:
            last = max(last_steps, key=lambda call: call.end_ns)
            name = (last.model or "model") if isinstance(last, ModelCall) else last.name
            self.last_step = name if last.error is None else f"{name} failed: {one_line(last.error)}"
