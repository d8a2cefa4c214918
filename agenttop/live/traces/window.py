"""The runs that a shard holds, bounded by age and by size."""

from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence

from msgspec import Struct

from agenttop.config.limits import MB
from agenttop.live.messages import RunEvicted, ShardPlan, StepsEvicted
from agenttop.live.traces.run import LiveRun
from agenttop.model.span import NS_PER_S, Span
from agenttop.sources.feeds.batch import EncodedSpans, TracePart

# What CPython needs for a run, for a span with its facts, and for each attribute, beside the text.
_RUN_BYTES, _SPAN_BYTES, _ATTRIBUTE_BYTES = 6000, 900, 80
_SPAN_ID_BYTES = 300
# Evicted runs are remembered by their totals and span ids, in this share of `live.max_mb`.
_REMEMBERED_SHARE = 0.25
_NUMBERS = frozenset({int, float})


def size_of(spans: Sequence[Span]) -> int:
    """About how many bytes these spans hold."""
    values = [value for span in spans for value in span.attributes.values()]
    values += [value for span in spans if span.events for event in span.events for value in event.attributes.values()]
    values += [value for span in spans if span.links for link in span.links for value in link.attributes.values()]
    values += [
        value
        for origin in {id(span.origin): span.origin for span in spans}.values()
        for value in origin.resource.values()
    ]
    lengths = [len(value if type(value) is str else repr(value)) for value in values if type(value) not in _NUMBERS]
    lengths += [len(span.name) + len(span.status_message) for span in spans]
    return len(spans) * _SPAN_BYTES + len(values) * _ATTRIBUTE_BYTES + sum(lengths)


def size_of_part(part: TracePart) -> int:
    """Once it is decoded."""
    content = part.content
    return part.span_count * _SPAN_BYTES + len(content.body) if isinstance(content, EncodedSpans) else size_of(content)


class _OldSpans(Struct, frozen=True, eq=False):
    """The spans of a long run's settled steps. They can be evicted while the run goes on."""

    trace_id: str
    settled_ns: int
    spans: list[Span]
    size: int


class _Held(Struct):
    run: LiveRun
    old: deque[_OldSpans]
    # Of the recent spans.
    span_count: int = 0
    size: int = 0


class RunWindow:
    """Runs are listed in the order in which they were last read. Age goes by arrival, not by the spans' clocks."""

    def __init__(self, plan: ShardPlan) -> None:
        live, stall = plan.settings.live, plan.settings.alerts.stalled
        self._window_ns = round(live.window_seconds * NS_PER_S)
        # A window shorter than the stall time must not hide the stall.
        self._patience_ns = max(self._window_ns, (stall.after_seconds + 1) * NS_PER_S if stall.enabled else 0)
        shards = max(plan.workers, 1)
        self._most_spans, self.most_bytes = live.max_spans / shards, live.max_mb * MB / shards
        self._unfinished: OrderedDict[str, _Held] = OrderedDict()
        self._finished: OrderedDict[str, _Held] = OrderedDict()
        self._old: OrderedDict[_OldSpans, None] = OrderedDict()
        self.span_count = self._size = self._remembered_size = 0
        self._evicted_unfinished: OrderedDict[str, LiveRun] = OrderedDict()
        self._evicted_finished: OrderedDict[str, LiveRun] = OrderedDict()

    @property
    def is_full(self) -> bool:
        return self.span_count > self._most_spans or self._size > self.most_bytes

    def get(self, trace_id: str) -> LiveRun | None:
        return held.run if (held := self._held(trace_id)) else None

    def get_even_evicted(self, trace_id: str) -> LiveRun | None:
        return self.get(trace_id) or self._evicted_unfinished.get(trace_id) or self._evicted_finished.get(trace_id)

    def recent_size_of(self, trace_id: str) -> int:
        return held.size if (held := self._held(trace_id)) else 0

    def unfinished_runs(self) -> Iterator[LiveRun]:
        return (held.run for held in self._unfinished.values())

    def spans_of(self, trace_id: str) -> list[Span]:
        held = self._held(trace_id)
        return [span for old in held.old for span in old.spans] + held.run.recent.spans if held else []

    def hold(self, run: LiveRun, added: Sequence[Span], settled: list[Span] | None = None) -> None:
        """Call it after each reading, with the spans that the run has gained and those that it has settled."""
        held = self._unlist(run.trace_id) or _Held(run, deque())
        self._forget(run.trace_id)
        (self._finished if run.finished else self._unfinished)[run.trace_id] = held
        size = (held.size or _RUN_BYTES) + size_of(added)
        if settled is not None:
            kept = _RUN_BYTES + size_of(run.recent.spans)
            old, size = _OldSpans(run.trace_id, run.heard.steady_ns, settled, max(size - kept, 0)), kept
            held.old.append(old)
            self._old[old] = None
            self._count(len(old.spans), old.size)
        self._count(len(run.recent.spans) - held.span_count, size - held.size)
        held.span_count, held.size = len(run.recent.spans), size

    def evict(self, now_ns: int) -> Iterator[RunEvicted | StepsEvicted]:
        """Under the caps, what is finished or settled goes first, the oldest first."""
        while True:
            full = self.is_full
            horizon_ns = float("inf") if full else now_ns - self._window_ns
            old, finished, unfinished = next(iter(self._old), None), _oldest(self._finished), _oldest(self._unfinished)
            if finished and finished.heard.steady_ns < min(horizon_ns, old.settled_ns if old else horizon_ns):
                yield self.evict_run(finished)
            elif old and old.settled_ns < horizon_ns:
                yield StepsEvicted(old.trace_id, self._evict_old(old.trace_id))
            elif unfinished and (full or now_ns - unfinished.heard.steady_ns > self._patience_ns):
                yield self.evict_run(unfinished)
            else:
                break
        self._forget_oldest(now_ns - 2 * self._window_ns)

    def evict_run(self, run: LiveRun) -> RunEvicted:
        spans = 0
        if held := self._held(run.trace_id):
            spans = held.span_count + sum(self._evict_old(run.trace_id) for _ in list(held.old))
            self._count(-held.span_count, -held.size)
            self._unlist(run.trace_id)
        self._forget(run.trace_id)
        run.drop_spans()
        (self._evicted_finished if run.finished else self._evicted_unfinished)[run.trace_id] = run
        run.remembered_size = _RUN_BYTES + len(run.seen) * _SPAN_ID_BYTES
        self._remembered_size += run.remembered_size
        return RunEvicted(run.trace_id, spans)

    def _held(self, trace_id: str) -> _Held | None:
        return self._unfinished.get(trace_id) or self._finished.get(trace_id)

    def _unlist(self, trace_id: str) -> _Held | None:
        return self._unfinished.pop(trace_id, None) or self._finished.pop(trace_id, None)

    def _count(self, spans: int, size: int) -> None:
        self.span_count += spans
        self._size += size

    def _evict_old(self, trace_id: str) -> int:
        old = (self._unfinished.get(trace_id) or self._finished[trace_id]).old.popleft()
        del self._old[old]
        self._count(-len(old.spans), -old.size)
        return len(old.spans)

    def _forget(self, trace_id: str) -> None:
        if run := self._evicted_unfinished.pop(trace_id, None) or self._evicted_finished.pop(trace_id, None):
            self._remembered_size -= run.remembered_size

    def _forget_oldest(self, finished_before_ns: int) -> None:
        """Finished runs go first, and after one more window in any case. The run that is evicted last always stays."""
        most_bytes = self.most_bytes * _REMEMBERED_SHARE
        for runs, before_ns in ((self._evicted_finished, finished_before_ns), (self._evicted_unfinished, 0)):
            while (oldest := next(iter(runs.values()), None)) and (
                oldest.heard.steady_ns < before_ns or (self._remembered_size > most_bytes and len(runs) > 1)
            ):
                self._forget(oldest.trace_id)


def _oldest(runs: OrderedDict[str, _Held]) -> LiveRun | None:
    return next((held.run for held in runs.values()), None)
