"""Which series of like requests get one row in the waterfall."""

from statistics import median

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.series import Series

# A series of hidden spans that takes less of the wall time than this stays hidden.
_NOTABLE_SHARE = 0.03
_OUTLIER_RATIO = 5


def series_rows(analysis: Analysis) -> tuple[dict[int, Series], dict[int, int]]:
    """Each such series by the member that stands for it, and that member for each of the others.

    A member that failed alone, or took far longer than the rest, also keeps a row of its own.
    """
    rows: dict[int, Series] = {}
    shown_by: dict[int, int] = {}
    inside: set[int] = set()
    # Outer ones first: the requests inside each member of a series get no rows.
    for series in sorted(analysis.series, key=lambda series: -series.total_ns):
        is_slight = series.total_ns < analysis.wall_ns * _NOTABLE_SHARE and analysis.plumbing.issuperset(series.spans)
        if not is_slight and inside.isdisjoint(analysis.reading.ancestors_of([series.spans[0]])):
            first, *others = _ordinary_members(analysis, series)
            rows[first] = series
            shown_by.update(dict.fromkeys(others, first))
            inside.update(series.spans)
    return rows, shown_by


def _ordinary_members(analysis: Analysis, series: Series) -> list[int]:
    timeline, errors = analysis.timeline, analysis.reading.errors
    mostly_failed = 2 * sum(span in errors for span in series.spans) > len(series.spans)
    alike = [span for span in series.spans if (span in errors) == mostly_failed]
    longest = _OUTLIER_RATIO * median(timeline.ends[span] - timeline.starts[span] for span in alike)
    return [span for span in alike if timeline.ends[span] - timeline.starts[span] <= longest]
