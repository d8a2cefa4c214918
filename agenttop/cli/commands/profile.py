from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, has_screen, notice

GroupBy = Annotated[
    list[str] | None,
    typer.Option(
        "--group-by",
        "--by",
        metavar="KEY",
        help="Group runs by an attribute, or by workflow, agent, model, service, session or version. Can be repeated.",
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
    what_if: WhatIf = None,
    scale: Scale = None,
    save_to: SaveBaseline = None,
    baseline: options.Baseline = None,
    wanted: options.FilterOptions,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Find what holds up p95 across many traces, from files or a backend.

    Opens a screen in a terminal. Prints text with --format text, with --save-baseline, or into a pipe.
    A backend gives the newest 1,000 traces of the last hour, unless told otherwise.
    """
    from agenttop.cli.analyses import lent_speeds
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.profiling import read_profile
    from agenttop.cli.progress import progress_bar
    from agenttop.fleet.baseline import check_destination, save_baseline
    from agenttop.fleet.diff.sampling import sample_of
    from agenttop.fleet.profile.forecast import parse_scale
    from agenttop.fleet.profile.result import Question
    from agenttop.fleet.profile.what_if import Change
    from agenttop.fleet.search import Filters
    from agenttop.model.units import plural
    from agenttop.render.profile.as_json import profile_json
    from agenttop.render.profile.blocks import profile_blocks

    output = formats.chosen()
    changes = tuple(map(Change.parse, what_if or ()))
    question = Question(tuple(group_by or ()), changes, None if scale is None else parse_scale(scale))
    filters = Filters.parse(**asdict(wanted))
    inputs = Inputs.of(targets, sources)
    read = partial(read_profile, inputs, filters, question, lent_speeds(baseline))
    if has_screen() and not (formats.any_given or save_to):
        from agenttop.tui.profile.opening import run_profile

        run_profile(read, inputs.settings)
        return
    if save_to:
        check_destination(save_to)
    notices: list[str] = []
    with progress_bar("Profiling") as progress:
        profile = read(progress, notices.append)
    for message in notices:
        notice(message)
    if save_to:
        save_baseline(sample_of(profile), save_to)
        notice(f"saved a baseline of {plural(len(profile.runs), 'trace')} to {save_to}")
    if output is OutputFormat.JSON:
        print(profile_json(profile, notices))
    else:
        print_blocks(profile_blocks(profile, notices), output)
