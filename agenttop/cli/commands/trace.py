from typing import TYPE_CHECKING

from agenttop.cli import options
from agenttop.cli.output import OutputFormat, has_screen, notice
from agenttop.model.errors import InputError

if TYPE_CHECKING:
    from agenttop.analysis.speeds import Speeds
    from agenttop.cli.inputs import Inputs

_NOTHING_NAMED = """which trace? Try one of:
  agenttop demo                      a bundled incident
  agenttop trace FILE                a file or folder; - is stdin
  agenttop trace ID --jaeger URL     a trace id or a pasted link; or --tempo URL
  agenttop trace --jaeger URL        search for one"""


def command(
    targets: options.Targets = None,
    files: options.Files = None,
    jaeger: options.Jaeger = None,
    tempo: options.Tempo = None,
    source: options.Source = None,
    config: options.Config = None,
    no_skew: options.NoSkew = False,
    baseline: options.Baseline = None,
) -> None:
    """Explore one trace: what to fix first, the waterfall, and each span. Press ? for the keys.

    Several traces open a picker. With no trace named, it searches the backend. With no terminal, it prints the report.
    """
    from agenttop.cli.analyses import lent_speeds, load_analyses
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_reports

    inputs = Inputs(targets, files, jaeger, tempo, source, config, no_skew)
    if inputs.is_query and not (inputs.has_backend or inputs.settings.sources):
        raise InputError(_NOTHING_NAMED)
    if not has_screen():
        print_reports(load_analyses(inputs, baseline), OutputFormat.TEXT)
    elif inputs.is_query:
        _search(inputs, lent_speeds(baseline))
    else:
        _explore(inputs, lent_speeds(baseline))


def _search(inputs: "Inputs", speeds: "Speeds | None") -> None:
    from agenttop.tui.app import BaseApp
    from agenttop.tui.finder.search import SearchScreen

    backend = inputs.backend()
    BaseApp(lambda: SearchScreen(backend, inputs.settings, speeds)).run_in_terminal()


def _explore(inputs: "Inputs", speeds: "Speeds | None") -> None:
    from pathlib import Path

    from agenttop.sources.input_files import STDIN
    from agenttop.tui.app import BaseApp
    from agenttop.tui.finder.named import open_named

    notices: list[str] = []

    def notify(message: str) -> None:
        notices.append(message)
        app.call_later(app.tell, message, alarm=True)

    # A link may hold a password, so it is never shown.
    names = ", ".join("stdin" if path == STDIN else Path(path).name or path for path in inputs.paths) or "the backend"
    app = BaseApp(lambda: open_named(names, lambda progress: inputs.load(progress, notify), inputs.settings, speeds))
    try:
        app.run_in_terminal()
    finally:
        for message in notices:
            notice(message)
