from pathlib import Path
from typing import TYPE_CHECKING

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, has_screen, notice
from agenttop.model.errors import InputError

if TYPE_CHECKING:
    from agenttop.analysis.timing.speeds import Speeds
    from agenttop.cli.inputs import Inputs

_NOTHING_NAMED = """which trace? Try one of:
  agenttop demo                      a bundled incident
  agenttop trace FILE                a file or folder; - is stdin
  agenttop trace ID --jaeger URL     a trace id or a pasted link; or --tempo URL
  agenttop trace --jaeger URL        search for one"""


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    sources: options.SourceOptions,
    baseline: options.Baseline = None,
) -> None:
    """Explore one trace: what to fix first, the waterfall, and each span. Press ? for the keys.

    Several traces open a picker. With no trace named, it searches the backend. With no terminal, it prints the report.
    """
    from agenttop.cli.analyses import lent_speeds, load_analyses
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_reports

    inputs = Inputs.of(targets, sources)
    if inputs.is_query and not (inputs.has_backend or inputs.settings.sources):
        raise InputError(_NOTHING_NAMED)
    if not has_screen():
        print_reports(load_analyses(inputs, baseline), OutputFormat.TEXT)
    elif not (inputs.paths_to_load or inputs.trace_ids):
        _search(inputs, lent_speeds(baseline))
    else:
        _explore(inputs, lent_speeds(baseline))


def _search(inputs: "Inputs", speeds: "Speeds") -> None:
    from agenttop.tui.runs.search import SearchScreen
    from agenttop.tui.shell.app import BaseApp

    backend = inputs.backend()
    BaseApp(lambda: SearchScreen(backend, inputs.settings, speeds)).run_in_terminal()


def _explore(inputs: "Inputs", speeds: "Speeds") -> None:
    from agenttop.sources.files.paths import STDIN
    from agenttop.tui.runs.named import open_named
    from agenttop.tui.shell.app import BaseApp

    notices: list[str] = []

    def notify(message: str) -> None:
        notices.append(message)
        app.call_later(app.tell, message, alarm=True)

    # A link may hold a password, so it is never shown.
    names = ["stdin" if path == STDIN else Path(path).name or path for path in inputs.paths_to_load]
    source = ", ".join(names) or "the backend"
    app = BaseApp(lambda: open_named(source, lambda progress: inputs.load(progress, notify), inputs.settings, speeds))
    try:
        app.run_in_terminal()
    finally:
        for message in notices:
            notice(message)
