import sys
from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, discard_stdout, has_screen, notice

_SIDE = "a file or folder, a trace id or link, a saved baseline, or a time window such as 2h..1h"
Base = Annotated[str | None, typer.Argument(metavar="[BASE]", show_default=False, help=f"Before: {_SIDE}.")]
New = Annotated[str | None, typer.Argument(metavar="[NEW]", show_default=False, help="After: any of the same.")]
BaseWhere = Annotated[
    list[str] | None,
    typer.Option("--base-where", metavar="COND", help="The runs before, such as version=2.3.1. Written like --where."),
]
NewWhere = Annotated[
    list[str] | None,
    typer.Option("--new-where", metavar="COND", help="The runs after. With these two, one source serves both sides."),
]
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
    base: Base = None,
    new: New = None,
    base_where: BaseWhere = None,
    new_where: NewWhere = None,
    fail_over: FailOver = None,
    since: options.Since = None,
    until: options.Until = None,
    service: options.Service = None,
    agent: options.Agent = None,
    session: options.Session = None,
    traceql: options.TraceQL = None,
    limit: options.Limit = None,
    where: options.Where = None,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Compare two traces, sets, time windows or cohorts, and name what moved.

    Ids and windows are looked up in --file, or on the backend. `profile --save-baseline` saves a baseline.
    With --store they are looked up in the store.
    Opens a screen in a terminal. Prints text with --format text, with --fail-over, or into a pipe.
    """
    from agenttop.cli.comparing import parse_sides
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.progress import progress_bar
    from agenttop.fleet.diff.gate import apply_gate, parse_threshold
    from agenttop.fleet.diff.sides import read_comparison
    from agenttop.render.diff.as_json import diff_json
    from agenttop.render.diff.blocks import diff_blocks, gate_notices
    from agenttop.runs.conditions import Condition
    from agenttop.runs.filters import Filters

    output = formats.chosen()
    threshold = None if fail_over is None else parse_threshold(fail_over)
    filters = Filters.parse(since, until, service, agent, session, traceql=traceql, limit=limit, where=where)
    cohorts = (
        [Condition.parse(text, "--base-where") for text in base_where or ()],
        [Condition.parse(text, "--new-where") for text in new_where or ()],
    )
    written = [argument for argument in (base, new) if argument is not None]
    if has_screen() and not formats.any_given and threshold is None:
        from agenttop.cli.screens import compare_app, run_app

        sides = parse_sides(written, cohorts, sources, Filters(), keep_spans=True)
        run_app(compare_app(*sides, filters, sources.config))
        return
    before, after = parse_sides(written, cohorts, sources, filters)
    labels = (before.label, after.label)
    notices: list[str] = []
    try:
        with progress_bar("Comparing") as progress:
            comparison = read_comparison(before, after, progress, notices.append).comparison
    finally:
        for message in notices:
            notice(message)
    gate = None if threshold is None else apply_gate(comparison, threshold)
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
