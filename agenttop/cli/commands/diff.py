import sys
from functools import partial
from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, discard_stdout, has_screen, notice

_SIDE = "a file or folder, a trace id or link, a saved baseline, or a time window such as 2h..1h"
Base = Annotated[str, typer.Argument(metavar="BASE", show_default=False, help=f"Before: {_SIDE}.")]
New = Annotated[str, typer.Argument(metavar="NEW", show_default=False, help="After: any of the same.")]
FailOver = Annotated[
    str | None,
    typer.Option(
        "--fail-over",
        metavar="PERCENT",
        help="Exit 1 if latency or cost rose by more than this, such as 10%, and by more than noise.",
    ),
]


@with_option_groups
def command(
    *,
    base: Base,
    new: New,
    fail_over: FailOver = None,
    service: options.Service = None,
    agent: options.Agent = None,
    session: options.Session = None,
    traceql: options.TraceQL = None,
    limit: options.Limit = None,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Compare two traces, two sets of traces or two time windows, and name what moved.

    Ids and windows are looked up in --file, or on the backend. `profile --save-baseline` saves a baseline.
    Opens a screen in a terminal. Prints text with --format text, with --fail-over, or into a pipe.
    """
    from agenttop.cli.comparing import Side, check_sides, read_comparison
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.progress import progress_bar
    from agenttop.fleet.diff.gate import apply_gate, parse_threshold
    from agenttop.fleet.search import Filters
    from agenttop.render.diff.as_json import diff_json
    from agenttop.render.diff.blocks import diff_blocks, gate_notices

    output = formats.chosen()
    threshold = None if fail_over is None else parse_threshold(fail_over)
    filters = Filters.parse(service=service, agent=agent, session=session, traceql=traceql, limit=limit)
    before, after = (Side.parse(written, sources, filters) for written in (base, new))
    check_sides(before, after)
    read, labels = partial(read_comparison, before, after), (before.label, after.label)
    if has_screen() and not formats.any_given and threshold is None:
        from agenttop.tui.diff.opening import run_diff

        run_diff(read, labels, before.inputs.settings)
        return
    notices: list[str] = []
    with progress_bar("Comparing") as progress:
        comparison = read(progress, notices.append)
    gate = None if threshold is None else apply_gate(comparison, threshold)
    for message in notices:
        notice(message)
    try:
        if output is OutputFormat.JSON:
            print(diff_json(comparison, labels, gate, notices))
        else:
            print_blocks(diff_blocks(comparison, labels, gate, notices), output)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader that has gone must not turn a failed gate into a pass.
        if gate is None or gate.passed:
            raise
        discard_stdout()
    if gate is not None:
        for message in gate_notices(comparison, gate):
            notice(message)
        raise typer.Exit(0 if gate.passed else 1)
