"""The runs in memory, bounded by age and by size."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence

from agenttop.config.limits import MB
from agenttop.config.settings import Settings
from agenttop.live.facts import Totals
from agenttop.live.ledger import Ledger
from agenttop.live.rates import RateHistory
from agenttop.live.run import Chapter, Run, size_of
from agenttop.live.tail import Update
from agenttop.model.assembly import spans_by_trace
from agenttop.model.span import NS_PER_S, Span
from agenttop.model.total import Total

# Evicted runs are remembered by their totals and span ids: finished ones for one more window, others while they fit.
_FINISHED_REMEMBERED, _UNFINISHED_REMEMBERED = 20_000, 2_000
_SPAN_IDS_REMEMBERED = 500_000


class Window:
    """Runs are listed in the order in which they were last heard of. Age goes by arrival, not by the spans' clocks."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.unfinished: OrderedDict[str, Run] = OrderedDict()
        self.finished: OrderedDict[str, Run] = OrderedDict()
        self.ledger, self.pulse = Ledger(), RateHistory()
        # Since the start, evicted or not.
        self.span_count = self.run_count = self.evicted_spans = self.evicted_runs = 0
        self.usd = self.tokens = Total()
        self.unread_size = 0
        self._held_spans = self._held_size = self._remembered_ids = 0
        self._chapters: OrderedDict[Chapter, None] = OrderedDict()
        self._evicted_unfinished: OrderedDict[str, Run] = OrderedDict()
        self._evicted_finished: OrderedDict[str, Run] = OrderedDict()

    def get(self, trace_id: str) -> Run | None:
        return self.unfinished.get(trace_id) or self.finished.get(trace_id)

    def add(self, spans: Sequence[Span], now_ns: int) -> Iterator[Run]:
        """Yields the runs that grew. Nothing is counted until they are read."""
        for trace_id, group in spans_by_trace(spans).items():
            run = self.get(trace_id) or self._recall(trace_id) or self._begin(trace_id)
            new = run.seen.new_among(group)
            if not new:
                if not self.get(trace_id):
                    self._remember(run)
                continue
            size = size_of(new)
            run.tail.spans += new
            run.unread_size += size
            self.unread_size += size
            run.heard_ns, run.stalled = now_ns, False
            self.pulse.count_spans(len(new), now_ns)
            self._list(run)
            yield run

    def read(self, run: Run, now_ns: int) -> Update:
        before, totals, span_count, finished = run.open, run.totals, run.span_count, run.finished
        update = run.read(self._settings)
        self.span_count += run.span_count - span_count
        self._count(totals, run.totals)
        self.ledger.strike(before)
        self.pulse.count_calls(before, -1, run.start_ns)
        for facts in filter(None, (update.open, update.settled)):
            self.ledger.enter(facts)
            self.pulse.count_calls(facts, 1, run.start_ns)
        size = run.held_size + run.unread_size
        if update.settled is not None:
            kept = size_of(run.tail.spans)
            self._shelve(Chapter(run, now_ns, update.dropped, size - kept, update.settled))
            size = kept
        self._hold(run, len(run.tail.spans), size)
        if run.finished != finished:
            self._list(run)
        return update

    def evict(self, now_ns: int) -> None:
        """Under the caps, what is finished or settled goes first, the oldest first."""
        live = self._settings.live
        window_ns = round(live.window_seconds * NS_PER_S)
        while True:
            full = self._held_spans > live.max_spans or self._held_size > live.max_mb * MB
            horizon_ns = now_ns + 1 if full else now_ns - window_ns
            chapter, finished = next(iter(self._chapters), None), _first_read(self.finished)
            if finished and finished.heard_ns < min(horizon_ns, chapter.settled_ns if chapter else horizon_ns):
                self.evict_run(finished)
            elif chapter and chapter.settled_ns < horizon_ns:
                self._evict_chapter(chapter)
            elif (run := _first_read(self.unfinished)) and (full or self._is_given_up(run, horizon_ns, now_ns)):
                self.evict_run(run)
            else:
                break
        self._forget(now_ns - 2 * window_ns)

    def evict_run(self, run: Run) -> None:
        while run.chapters:
            self._evict_chapter(run.chapters[0])
        self.ledger.strike(run.open)
        self.evicted_spans += len(run.tail.spans)
        self.evicted_runs += 1
        self._hold(run, 0, 0)
        run.shed_tail()
        self._unlist(run)
        self._remember(run)

    def _is_given_up(self, run: Run, horizon_ns: int, now_ns: int) -> bool:
        """A window shorter than the stall time must not hide the stall."""
        stall = self._settings.alerts.stalled
        return run.heard_ns < horizon_ns and (
            not stall.enabled or now_ns - run.heard_ns > (stall.after_seconds + 1) * NS_PER_S
        )

    def _begin(self, trace_id: str) -> Run:
        self.run_count += 1
        return Run(trace_id)

    def _list(self, run: Run) -> None:
        self._unlist(run)
        (self.finished if run.finished else self.unfinished)[run.trace_id] = run

    def _unlist(self, run: Run) -> None:
        self.finished.pop(run.trace_id, None)
        self.unfinished.pop(run.trace_id, None)

    def _count(self, before: Totals, after: Totals) -> None:
        self.usd += _change(before.usd, after.usd)
        self.tokens += _change(before.tokens, after.tokens)

    def _hold(self, run: Run, spans: int, size: int) -> None:
        self._held_spans += spans - run.held_spans
        self._held_size += size - run.held_size
        self.unread_size -= run.unread_size
        run.held_spans, run.held_size, run.unread_size = spans, size, 0

    def _shelve(self, chapter: Chapter) -> None:
        chapter.run.chapters.append(chapter)
        self._chapters[chapter] = None
        self._held_spans += len(chapter.spans)
        self._held_size += chapter.size

    def _evict_chapter(self, chapter: Chapter) -> None:
        chapter.run.chapters.remove(chapter)
        del self._chapters[chapter]
        self._held_spans -= len(chapter.spans)
        self._held_size -= chapter.size
        self.evicted_spans += len(chapter.spans)
        self.ledger.strike(chapter.facts)

    def _remember(self, run: Run) -> None:
        (self._evicted_finished if run.finished else self._evicted_unfinished)[run.trace_id] = run
        self._remembered_ids += len(run.seen)

    def _recall(self, trace_id: str) -> Run | None:
        run = self._evicted_unfinished.pop(trace_id, None) or self._evicted_finished.pop(trace_id, None)
        self._remembered_ids -= len(run.seen) if run else 0
        return run

    def _forget(self, finished_before_ns: int) -> None:
        for runs, most, before_ns in (
            (self._evicted_finished, _FINISHED_REMEMBERED, finished_before_ns),
            (self._evicted_unfinished, _UNFINISHED_REMEMBERED, 0),
        ):
            while (oldest := next(iter(runs.values()), None)) and (
                oldest.heard_ns < before_ns or len(runs) > most or self._remembered_ids > _SPAN_IDS_REMEMBERED
            ):
                self._recall(oldest.trace_id)


def _first_read(runs: OrderedDict[str, Run]) -> Run | None:
    """Spans that were acknowledged are never evicted before the rules have seen them."""
    oldest = next(iter(runs.values()), None)
    return None if oldest is None or oldest.unread_size else oldest


def _change(before: Total, after: Total) -> Total:
    return Total(after.known - before.known, after.counted - before.counted, after.missing - before.missing)
