"""The slow work that the explorer needs, which is done in a thread before it opens."""

from collections.abc import Mapping

from agenttop.analysis.analyse import analyse
from agenttop.analysis.findings.ranking import rank_findings
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.steps import Step
from agenttop.fleet.profile.calls import fit_speeds
from agenttop.fleet.usual import Usual, usual_durations
from agenttop.model.memory import collector_paused
from agenttop.model.span import NS_PER_S
from agenttop.model.trace import Trace
from agenttop.runs.filters import Filters
from agenttop.runs.run_set import RunSet
from agenttop.tui.explorer.chart.outline import Outline, Scope
from agenttop.tui.explorer.chart.viewport import Viewport
from agenttop.tui.explorer.summary.unusual import unusual_first
from agenttop.tui.shell.context import Context

# The first view shows background work up to this share of the wall time past the end. Panning shows the rest.
_BACKGROUND_SHOWN = 0.25
_MANY_SPANS = 300
_DAY_NS = 86_400 * NS_PER_S
_FEWEST_EARLIER_RUNS = 10


class Prepared:
    def __init__(self, analysis: Analysis, usual: Mapping[int, Usual]) -> None:
        self.analysis, self.usual = analysis, usual
        self.findings = unusual_first(rank_findings(analysis), analysis, usual)
        self._outlines: dict[Scope, Outline] = {}
        self._last_search: tuple[str, set[int]] = "", set()
        timeline = analysis.timeline
        start, end = timeline.starts[timeline.root], timeline.ends[timeline.root]
        low, high = min(timeline.starts), max(timeline.ends)
        overhang = int((end - start) * _BACKGROUND_SHOWN) or high - low
        start, end = max(low, start - overhang), min(high, end + overhang)
        self.home = Viewport(start, max(end - start, 1), (low, high))
        self.step_at: dict[int | None, Step] = {
            step.call.span: step for agent in analysis.trajectory.agents for step in agent.steps
        }
        self.above_models = analysis.reading.ancestors_of(list(analysis.model_call_at))

    def outline(self, scope: Scope) -> Outline:
        if scope not in self._outlines:
            self._outlines[scope] = Outline(self.analysis, scope)
        return self._outlines[scope]

    def matches(self, query: str) -> set[int]:
        """The last answer is kept, so that a thread can work it out ahead."""
        search = self._last_search
        if search[0] != query:
            search = self._last_search = query, matching_spans(self.analysis, query)
        return search[1]

    @property
    def is_large(self) -> bool:
        """With this many spans, most bars are too thin to see and a search takes a noticeable time."""
        return len(self.analysis.trace.spans) > _MANY_SPANS


def prepare(analysis: Analysis, usual: Mapping[int, Usual] | None = None) -> Prepared:
    """Call it off the thread that draws."""
    prepared = Prepared(analysis, usual or {})
    prepared.outline(Scope())
    for name in ("name", "phases", "likely_ns", "warnings", "contributions", "bills", "repairs"):
        getattr(analysis, name)
    analysis.dag.slack_ns(analysis.timeline.root)
    analysis.dag.saving_ns(analysis.timeline.root)
    return prepared


def prepare_in(context: Context, trace: Trace) -> Prepared:
    """With what the other runs of its source say: the models' speeds, and what is usual. It may read that source."""
    runs = _peers(context)
    speeds = {**(fit_speeds(runs) if runs else {}), **context.speeds}
    with collector_paused():
        analysis = analyse(trace, context.settings, speeds)
        return prepare(analysis, usual_durations(analysis, runs) if runs else None)


def _peers(context: Context) -> RunSet | None:
    """All runs in the time window. Those that a filter picked for being slow would make slowness look usual.

    So would a window that begins with a fault. After a drill-down to a stretch of time, the day before it serves.
    """
    if context.peers is not None:
        return context.peers
    filters = context.filters
    if filters.began_in_window and filters.since_ns is not None:
        earlier = _runs_in(context, Filters(max(filters.since_ns - _DAY_NS, 0), filters.since_ns - 1))
        if earlier is not None and len(earlier) >= _FEWEST_EARLIER_RUNS:
            return earlier
    return _runs_in(context, Filters(filters.since_ns, filters.until_ns))


def _runs_in(context: Context, window: Filters) -> RunSet | None:
    filters, runs = context.filters, context.runs
    if runs is not None and runs.filters == window:
        return runs
    if not context.repository.is_remote:
        return context.repository.runs(window)
    # A backend is not searched again for this.
    is_biased = filters.slower_than_ns is not None or filters.errors or filters.traceql
    return None if runs is None or is_biased else runs.where(window)


def matching_spans(analysis: Analysis, query: str) -> set[int]:
    """Those with the text in their name, error or id, in any case. If there are none, in an attribute or event."""
    wanted, spans, errors = query.strip().casefold(), analysis.trace.spans, analysis.reading.errors
    if not wanted:
        return set()
    # A few hex digits occur in too many ids by chance.
    by_id = len(wanted) >= 6
    named = {
        index
        for index, span in enumerate(spans)
        if wanted in f"{span.name}\n{analysis.label(index)}\n{errors.get(index, '')}".casefold()
        or (by_id and wanted in span.span_id.casefold())
    }
    return named or {
        index
        for index, span in enumerate(spans)
        for attributes in (span.attributes, *(event.attributes for event in span.events))
        if any(wanted in f"{key}={value}".casefold() for key, value in attributes.items())
    }
