import time
from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import has_screen
from agenttop.fleet.why.result import Metric
from agenttop.model.errors import InputError

Metrics = Annotated[
    list[Metric] | None,
    typer.Option("--metric", case_sensitive=False, help="Look at this alone, in place of all three. Can be repeated."),
]
During = Annotated[
    str | None,
    typer.Option(
        "--during",
        metavar="START..END",
        help="Say what is different in this stretch of time, such as 14:00..14:30, against the rest of the window.",
    ),
]
_LAST_NS = 2**63 - 1


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    metric: Metrics = None,
    during: During = None,
    wanted: options.FilterOptions,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Say why latency, cost or failures rose: since when, for which runs, where and how.

    It needs about 100 runs, with some from before the trouble began.
    Opens the Overview in a terminal. Prints text with --format text, or into a pipe.
    A backend gives the newest 1,000 traces of the last hour, unless told otherwise.
    """
    from agenttop.cli.explaining import print_explanation
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.profiling import read_fleet, refuse_baselines

    output, metrics = formats.chosen(), tuple(dict.fromkeys(metric or Metric))
    inputs, filters, stretch_ns = Inputs.of(targets, sources), wanted.parsed(), _stretch(during) if during else None
    if has_screen() and not formats.any_given:
        from agenttop.cli.screens import open_app
        from agenttop.tui.overview.screen import OverviewOptions
        from agenttop.tui.shell.views import View

        refuse_baselines(inputs)
        open_app(inputs, filters, View.OVERVIEW, OverviewOptions(metrics, stretch_ns))
    else:
        print_explanation(read_fleet(inputs, filters, "Reading runs"), metrics, output, stretch_ns)


def _stretch(written: str) -> tuple[int, int]:
    from agenttop.runs.times import parse_window

    try:
        since_ns, until_ns = parse_window(written, time.time_ns())
    except InputError as error:
        raise InputError(f"--during: {error}") from None
    return since_ns or 0, _LAST_NS if until_ns is None else min(until_ns + 1, _LAST_NS)
