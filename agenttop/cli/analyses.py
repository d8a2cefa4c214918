"""From a command's inputs to their analyses."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from agenttop.analysis.analyse import analyse_all
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.speeds import Speeds
from agenttop.cli.inputs import Inputs
from agenttop.cli.output import notice
from agenttop.model.memory import never_free
from agenttop.model.trace import Trace
from agenttop.semantics.related import fragmented_runs, is_fragment

_SLOW_TO_FREE_SPANS = 5000


def lent_speeds(baseline: Path | None) -> Speeds:
    if baseline is None:
        return {}
    from agenttop.fleet.baseline import load_speeds

    return load_speeds(baseline)


def load_analyses(
    inputs: Inputs, baseline: Path | None, where: list[str] | None = None, *, join: bool = False
) -> Iterator[Analysis]:
    speeds, filters = lent_speeds(baseline), None
    if where:
        from agenttop.runs.filters import Filters

        filters = Filters.parse(where=where)
    if join:
        from agenttop.cli.joining import load_joined

        traces = load_joined(inputs, filters)
    else:
        traces = inputs.load(filters=filters)
    analyses = analyse_all(traces, inputs.settings, speeds)
    is_large = sum(len(trace.spans) for trace in traces) > _SLOW_TO_FREE_SPANS
    return _never_freed(analyses, traces) if is_large else analyses


def suggesting_join(analyses: Iterable[Analysis]) -> Iterator[Analysis]:
    """The same analyses. After the last, says so if some are only steps of one run."""
    fragments = []
    for analysis in analyses:
        if is_fragment(analysis.reading):
            fragments.append(analysis.reading)
        yield analysis
    if runs := fragmented_runs(fragments):
        notice(
            f"{sum(map(len, runs)):,} traces are each one step of a run; add --join to see whole runs and their loops"
        )


def _never_freed(analyses: Iterator[Analysis], traces: list[Trace]) -> Iterator[Analysis]:
    last = None
    for last in analyses:
        yield last
    never_free(traces, last)
