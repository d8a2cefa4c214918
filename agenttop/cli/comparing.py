"""From the arguments of `diff` to its two sides."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from agenttop.cli.inputs import Inputs
from agenttop.cli.options import SourceOptions
from agenttop.cli.profiling import refuse_baselines
from agenttop.cli.targets import is_link, is_path
from agenttop.fleet.baseline import is_baseline
from agenttop.fleet.diff.sides import Side
from agenttop.model.errors import InputError
from agenttop.runs.conditions import Condition, format_line
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.runs.times import parse_window
from agenttop.sources.files.paths import STDIN

# Either end may be left open. A path such as ../runs or a/../b is none.
_WINDOW = re.compile(r"[^/\\]*\.\.[^/\\]*")

Cohort = Sequence[Condition]


def parse_sides(
    written: Sequence[str],
    cohorts: tuple[Cohort, Cohort],
    sources: SourceOptions,
    filters: Filters,
    keep_spans: bool = False,
) -> tuple[Side, Side]:
    """With cohorts, one argument or none serves both sides. Sides with one source share it, so it is read once."""
    if len(written) < 2 and not any(cohorts):
        raise InputError("name BASE and NEW, or two cohorts of one source with --base-where and --new-where")
    repositories: dict[tuple[str, ...], Repository] = {}

    def side(argument: str | None, cohort: Cohort, other_cohort: Cohort) -> Side:
        name, inputs, own_filters = _named(argument, sources, filters)
        label = " ".join(filter(None, [name if len(written) == 2 else "", format_line(cohort)])) or "all runs"
        if not cohort and len(written) < 2 and len(other_cohort) == 1:
            cohort = [other_cohort[0].opposite]
            label = format_line(cohort)
        if argument is not None and is_baseline(argument):
            return Side(label, Path(argument), own_filters.narrowed(*cohort))
        refuse_baselines(inputs)
        key = (*inputs.paths, *inputs.trace_ids)
        if STDIN in key and any(STDIN in other and (other != key or not any(cohorts)) for other in repositories):
            raise InputError("standard input can serve only one side; name a file with --file, or a backend")
        if key not in repositories:
            repositories[key] = inputs.repository(keep_spans=keep_spans)
        return Side(label, repositories[key], own_filters.narrowed(*cohort))

    base, new = (written[0], written[-1]) if written else (None, None)
    return side(base, *cohorts), side(new, *reversed(cohorts))


def _named(argument: str | None, sources: SourceOptions, filters: Filters) -> tuple[str, Inputs, Filters]:
    """Ids and time windows are looked up in `sources`."""
    if argument is None:
        return "", Inputs.of([], sources), filters
    if not (is_link(argument) or os.path.lexists(argument)) and (window := _window(argument)):
        return argument, Inputs.of([], sources), replace(filters, since_ns=window[0], until_ns=window[1])
    # A link may hold a password.
    name = "a link" if is_link(argument) else "standard input" if argument == STDIN else argument
    return name, Inputs.of([argument], replace(sources, files=None) if is_path(argument) else sources), filters


def _window(written: str) -> tuple[int | None, int | None] | None:
    if not _WINDOW.fullmatch(written):
        return None
    try:
        return parse_window(written, time.time_ns())
    except InputError as error:
        raise InputError(f"in {written!r}, {error}") from None
