"""One trace, as far as it has arrived."""

from collections.abc import Hashable, Mapping, Sequence

from msgspec.structs import replace

from agenttop.analysis.timing.timeline import Timeline, build_timeline
from agenttop.live.clock import Now
from agenttop.live.facts import StepTotals
from agenttop.live.messages import Arrival, Details, ShardPlan
from agenttop.live.rows import Repetition, RunRow, RunState
from agenttop.live.traces.evidence import RunEvidence
from agenttop.live.traces.progress import describe_last_step, ends_with_answer, pending_tools
from agenttop.live.traces.recent import RecentSpans, RunUpdate
from agenttop.live.traces.seen import SeenSpans
from agenttop.live.traces.stages import Stages
from agenttop.model.span import NS_PER_S, Span
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.trace import NO_PARENT
from agenttop.runs.attributes import bounded_attributes
from agenttop.runs.summarise import summarise_briefly
from agenttop.runs.summary import RunSummary

# The lists of names in the summary of an endless run are cut at this length.
_MOST_NAMES = 256
_NO_TOTALS = StepTotals()


class LiveRun:
    def __init__(self, trace_id: str) -> None:
        self.trace_id = trace_id
        self.seen = SeenSpans()
        self.recent = RecentSpans()
        # None until it has been read.
        self.row: RunRow | None = None
        self.heard = Now()
        self.stuck = self.matches = False
        # The alerts that have fired for it.
        self.episodes: set[Hashable] = set()
        # What the window charges for it while it is evicted.
        self.remembered_size = 0
        self._settled = _NO_TOTALS
        self._dropped_spans = 0
        self._root_end_ns: int | None = None
        # An outcome that the run declares itself stands, even after a loop.
        self._root_succeeded = self._declared = False

    @classmethod
    def resumed(cls, row: RunRow) -> "LiveRun":
        run = cls(row.trace_id)
        run.row, run.heard, run.matches = (
            replace(row, awaits_details=False),
            Now(row.summary.end_ns, row.quiet_since_ns),
            True,
        )
        run._root_end_ns = row.summary.end_ns if row.finished else None
        run._root_succeeded = row.state is RunState.DONE
        run.drop_spans()
        return run

    @property
    def finished(self) -> bool:
        return self.row is not None and self.row.finished

    @property
    def span_count(self) -> int:
        return self.row.summary.span_count if self.row else 0

    def amend(self, copies: Sequence[Span]) -> bool:
        """Takes new copies of its spans, which log records have joined. False if all of those are settled."""
        by_id = {(span.span_id, span.start_ns): span for span in copies}
        spans = self.recent.spans
        found = [index for index, span in enumerate(spans) if (span.span_id, span.start_ns) in by_id]
        for index in found:
            spans[index] = by_id[spans[index].span_id, spans[index].start_ns]
        return bool(found)

    def read(
        self, plan: ShardPlan, arrivals: Mapping[str, Arrival], hurried: bool = False
    ) -> Stages[tuple[RunRow, RunUpdate]]:
        """When `hurried`, a short run that has ended gets its details only when it is read again."""
        before = self.row if self._dropped_spans else None
        at_once = plan.details is Details.WHEN_IDLE and (not hurried or before is not None)
        update = yield from self.recent.read(plan.settings, arrivals, Details.AT_ONCE if at_once else plan.details)
        yield
        self.seen.trim()
        if update.settled is not None:
            self._settled += update.settled.totals
            self._dropped_spans += len(update.settled.spans)
        totals = update.totals if self._settled is _NO_TOTALS else self._settled + update.totals
        evidence, reading, trajectory = update.evidence, update.evidence.reading, update.evidence.trajectory
        timeline = build_timeline(reading)
        summary = summarise_briefly(reading, timeline, evidence.costs, trajectory)
        yield
        if evidence.detailed:
            summary = replace(summary, attributes=bounded_attributes(reading, timeline))
        if before is not None:
            summary = _whole(summary, before.summary, totals, self._dropped_spans + len(self.recent.spans), timeline)
        self.stuck = trajectory.stuck or (not trajectory.finished and self.recent.has_stuck_agent)
        state = self._state(evidence, summary, totals, plan.settings.outcome.attribute)
        successful = {RunState.DONE: True, RunState.FAILED: False}.get(state)
        if summary.successful is not successful:
            summary = replace(summary, successful=successful)
        # What made a long run match may be among the spans that it has dropped.
        self.matches = (self.matches and before is not None) or plan.filters.matches(summary, reading)
        errors = (reading.errors[top] for top in reading.children[NO_PARENT] if top in reading.errors)
        self.row = RunRow(
            summary=summary,
            state=state,
            totals=totals,
            tool_depth=max(trajectory.tool_depth, before.tool_depth if before else 0),
            loop_score=trajectory.loop_score if evidence.detailed else None,
            awaits_details=plan.details is Details.WHEN_IDLE and not evidence.detailed,
            repetition=self._repetition(update),
            last_step=describe_last_step(reading) or (before.last_step if before else ""),
            answered=ends_with_answer(reading),
            pending_tools=pending_tools(reading) if successful is None else (),
            error=next(map(one_line, errors), None) if trajectory.finished else before.error if before else None,
            quiet_since_ns=self.heard.steady_ns - self._lag_ns(summary, plan.settings.live.window_seconds),
        )
        return self.row, update

    def drop_spans(self) -> None:
        """Keeps only totals, and what is needed to go on from them."""
        if self.row:
            self._settled, self._dropped_spans = self.row.totals, self.span_count
        self.recent.clear(billed=bool(self._settled.input_tokens.counted or self._settled.output_tokens.counted))

    def _repetition(self, update: RunUpdate) -> Repetition | None:
        return update.alarms[-1].repetition if update.alarms else self.row.repetition if self.row else None

    def _lag_ns(self, summary: RunSummary, window_seconds: float) -> int:
        """How old its last span was on arrival. One from the future or the distant past has another clock."""
        lag_ns = self.heard.wall_ns - summary.end_ns
        return lag_ns if 0 < lag_ns < window_seconds * NS_PER_S else 0

    def _state(self, evidence: RunEvidence, summary: RunSummary, totals: StepTotals, outcome_key: str) -> RunState:
        reading, trajectory, trace = evidence.reading, evidence.trajectory, evidence.reading.trace
        for top in reading.children[NO_PARENT]:
            if trace.spans[top].parent_id is None and top not in trace.unfinished:
                self._root_end_ns = max(self._root_end_ns or 0, reading.ends[top])
        if trajectory.finished:  # A long run may drop its root before its last spans come.
            self._root_succeeded = bool(trajectory.successful)
            self._declared = bool(totals.stuck_calls) and any(outcome_key in span.attributes for span in trace.spans)
        # A root that ended before spans whose parents are missing only launched the work, which goes on.
        ended = self._root_end_ns is not None and (not self.seen.lacks_parent or self._root_end_ns >= summary.end_ns)
        if self.stuck and not ended:
            return RunState.LOOPING
        if not ended and (self._root_end_ns is not None or not trajectory.finished):
            return RunState.RUNNING
        return RunState.DONE if self._root_succeeded and (self._declared or not totals.stuck_calls) else RunState.FAILED


def _whole(recent: RunSummary, before: RunSummary, totals: StepTotals, spans: int, timeline: Timeline) -> RunSummary:
    """The summary of a long run, from that of its recent spans."""
    start_ns, end_ns = min(recent.start_ns, before.start_ns), max(recent.end_ns, before.end_ns)
    # Until the root comes, the earliest spans know best whose run it is.
    best, other = (before, recent) if timeline.virtual else (recent, before)
    identity = {
        key: getattr(best, key) or getattr(other, key) for key in ("agent", "service", "session", "user", "version")
    }
    lists = {
        key: tuple(dict.fromkeys(getattr(before, key) + getattr(recent, key)))[:_MOST_NAMES]
        for key in ("agents", "services", "sessions", "models", "tools", "errors", "attributes")
    }
    useful, unknown = totals.useful_steps, Total(missing=1)
    return replace(
        recent,
        **identity,
        **lists,
        start_ns=start_ns,
        end_ns=end_ns,
        wall_ns=end_ns - start_ns if timeline.virtual else recent.wall_ns,
        looping=True if totals.loop_calls else recent.looping,
        span_count=spans,
        error_count=max(recent.error_count, before.error_count, totals.failed_calls),
        failed_calls=totals.failed_calls,
        model_calls=totals.model_calls,
        tool_calls=totals.steps - totals.model_calls,
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        cached_tokens=None,
        usd=totals.usd,
        efficiency=useful / totals.steps if totals.steps and useful is not None else None,
        wasted_tokens=recent.wasted_tokens + unknown,
        wasted_usd=recent.wasted_usd + unknown,
    )
