from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, has_screen
from agenttop.model.errors import InputError
from agenttop.model.text import one_line

if TYPE_CHECKING:
    from agenttop.analysis.timing.speeds import Speeds
    from agenttop.cli.inputs import Inputs, Notify
    from agenttop.model.trace import Trace
    from agenttop.runs.filters import Filters
    from agenttop.sources.files.load import Progress
    from agenttop.tui.shell.navigation import ShellApp

_NOTHING_NAMED = """which trace? Try one of:
  agenttop demo                      a bundled incident
  agenttop trace FILE                a file or folder; - is stdin
  agenttop trace ID --jaeger URL     a trace id or a pasted link; or --tempo URL
  agenttop trace --jaeger URL        search for one"""


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    where: options.Where = None,
    join: options.Join = False,
    sources: options.SourceOptions,
    baseline: options.Baseline = None,
) -> None:
    """Explore one trace: what to fix first, the waterfall, and each span. Press ? for the keys.

    Several traces open as a list. With no trace named, it lists those of the backend or the store.
    With no terminal, it prints the report.
    """
    from agenttop.cli.analyses import lent_speeds, load_analyses, suggesting_join
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_reports

    inputs = Inputs.of(targets, sources)
    if inputs.is_query and not (inputs.has_backend or inputs.settings.sources or inputs.reads_store):
        raise InputError(_NOTHING_NAMED)
    if not has_screen():
        analyses = load_analyses(inputs, baseline, where, join=join)
        print_reports(analyses if join else suggesting_join(analyses), OutputFormat.TEXT)
        return

    from agenttop.cli.screens import run_app
    from agenttop.runs.filters import Filters

    run_app(trace_app(inputs, Filters.parse(where=where), lent_speeds(baseline), join=join))


def trace_app(inputs: "Inputs", filters: "Filters", speeds: "Speeds", *, join: bool = False) -> "ShellApp":
    from agenttop.cli.joining import load_joined, suggest_join
    from agenttop.cli.screens import build_app, whole_source
    from agenttop.runs.filters import Filters
    from agenttop.runs.repository import TraceRepository
    from agenttop.sources.files.paths import STDIN
    from agenttop.tui.runs.named import open_named
    from agenttop.tui.shell.views import View

    paths = inputs.paths = inputs.paths_to_load
    if not join and (filters.where or not (paths or inputs.trace_ids)):
        return build_app(inputs.repository(keep_spans=True), filters, View.RUNS, None, speeds, config=inputs.config)
    # What was loaded to see whether it is one trace. The list of several takes it over.
    held: list[list[Trace]] = []

    # With --join the filters choose traces before they are joined, as they do for the report.
    chosen, filters = filters if filters.where else None, Filters() if join else filters

    def read(progress: "Progress | None", notify: "Notify") -> "list[Trace]":
        return load_joined(inputs, chosen, progress, notify) if join else inputs.load(progress, notify)

    def load(progress: "Progress | None", notify: "Notify") -> "list[Trace]":
        held[:] = [read(progress, notify)]
        return held[0]

    def give(progress: "Progress | None", notify: "Notify") -> "list[Trace]":
        traces = held[0] if STDIN in paths else held.pop() if held else read(progress, notify)
        if not join:
            suggest_join(traces, inputs, notify)
        return traces

    # A link may hold a password, so it is never shown.
    label = ", ".join("stdin" if path == STDIN else Path(path).name or path for path in paths) or "the named traces"
    named = TraceRepository(inputs.settings, give, one_line(label), inputs.words)
    whole = whole_source(inputs) if inputs.trace_ids else inputs
    repository = named if whole is inputs else whole.repository(keep_spans=True)
    return build_app(repository, filters, partial(open_named, load, named), None, speeds, config=inputs.config)
