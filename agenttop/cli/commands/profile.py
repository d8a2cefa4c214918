from pathlib import Path
from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, has_screen, notice

GroupBy = Annotated[
    list[str] | None,
    typer.Option(
        "--group-by",
        "--by",
        metavar="KEY",
        help="Group runs by a key of --where, such as user, version, tenant.id or arg.NAME. Can be repeated.",
    ),
]
Sort = Annotated[
    str,
    typer.Option(
        "--sort", metavar="FIGURE", help="Order the groups by runs, cost, share, cache, failures, p50 or p95."
    ),
]
WhatIf = Annotated[
    list[str] | None,
    typer.Option(
        "--what-if",
        metavar="NAME=FACTOR",
        help="Re-time every trace with an operation's or a phase's time multiplied: web_search=0.5. Can be repeated.",
    ),
]
Scale = Annotated[
    str | None,
    typer.Option("--scale", metavar="N", help="Forecast tokens, dollars and concurrency at N times the traffic."),
]
SaveBaseline = Annotated[
    Path | None,
    typer.Option("--save-baseline", "--save", metavar="FILE", help="Save a baseline for `agenttop diff FILE NEW`."),
]


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    group_by: GroupBy = None,
    sort: Sort = "runs",
    what_if: WhatIf = None,
    scale: Scale = None,
    save_to: SaveBaseline = None,
    baseline: options.Baseline = None,
    wanted: options.FilterOptions,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Find what holds up p95 across many runs, and who spends the money.

    Opens a screen in a terminal. Prints text with --format text, with --save-baseline, or into a pipe.
    A backend gives the newest 1,000 traces of the last hour, unless told otherwise.
    """
    from agenttop.cli.analyses import lent_speeds
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.profiling import read_fleet, refuse_baselines
    from agenttop.cli.progress import progress_bar
    from agenttop.fleet.baseline import check_destination, save_baseline
    from agenttop.fleet.diff.sampling import sample_of
    from agenttop.fleet.profile.forecast import parse_scale
    from agenttop.fleet.profile.groups import parse_group_order
    from agenttop.fleet.profile.result import Question, build_profile
    from agenttop.fleet.profile.what_if import Change
    from agenttop.model.units import plural
    from agenttop.render.profile.as_json import profile_json
    from agenttop.render.profile.blocks import profile_blocks

    output = formats.chosen()
    changes = tuple(map(Change.parse, what_if or ()))
    times = None if scale is None else parse_scale(scale)
    question = Question(tuple(group_by or ()), changes, times, parse_group_order(sort))
    filters, inputs, lent = wanted.parsed(), Inputs.of(targets, sources), lent_speeds(baseline)
    if has_screen() and not (formats.any_given or save_to):
        from agenttop.cli.screens import open_app
        from agenttop.tui.shell.views import View

        refuse_baselines(inputs)
        open_app(inputs, filters, View.PROFILE, question, lent)
        return
    if save_to:
        check_destination(save_to)
    runs = read_fleet(inputs, filters, "Reading")
    with progress_bar("Profiling") as progress:
        profile = build_profile(runs, question, lent, progress)
    if save_to:
        save_baseline(sample_of(profile), save_to)
        notice(f"saved a baseline of {plural(len(runs), 'trace')} to {save_to}")
    if output is OutputFormat.JSON:
        print(profile_json(profile, runs.notices))
    else:
        print_blocks(profile_blocks(profile, runs.notices), output)
