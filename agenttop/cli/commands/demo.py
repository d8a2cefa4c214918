from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agenttop.cli.output import OutputFormat, has_screen, write_output
from agenttop.model.errors import InputError
from agenttop.model.trace import Trace


def command(
    live: Annotated[bool, typer.Option("--live", help="Watch a simulated fleet of agents in `top` instead.")] = False,
    fleet: Annotated[bool, typer.Option("--fleet", help="Ask `why` about a simulated day of runs instead.")] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Write the incident here as OTLP JSON, to try other commands on."),
    ] = None,
) -> None:
    """Explore a bundled incident. Needs no backend and no key.

    With no terminal, it prints the report.
    """
    if live and save:
        raise InputError("--save writes the bundled incident; it does not go with --live")
    if live and fleet:
        raise InputError("choose one of --live and --fleet")
    if fleet:
        _show_fleet(save)
        return
    if live:
        from agenttop.cli.live.demo import run_live_demo

        run_live_demo()
        return

    from agenttop.analysis.analyse import analyse
    from agenttop.cli.printing import print_reports
    from agenttop.config.settings import Settings
    from agenttop.demo.incident import incident_trace
    from agenttop.formats.otlp.encoding import encode_otlp_json

    if save:
        write_output([encode_otlp_json(incident_trace().spans).decode(), "\n"], save)
        return
    if not has_screen():
        print_reports([analyse(incident_trace(), Settings())], OutputFormat.TEXT)
        return

    from agenttop.cli.screens import build_app, run_app
    from agenttop.runs.filters import Filters
    from agenttop.runs.repository import TraceRepository
    from agenttop.tui.runs.named import open_named

    def load(*_: object) -> list[Trace]:
        return [incident_trace()]

    repository = TraceRepository(Settings(), load, "the demo")
    run_app(build_app(repository, Filters(), partial(open_named, load, repository), command=["demo"]))


def _show_fleet(save: Path | None) -> None:
    from agenttop.cli.explaining import print_explanation
    from agenttop.config.settings import Settings
    from agenttop.demo.fleet import fleet_repository, fleet_traces
    from agenttop.fleet.why.result import Metric
    from agenttop.formats.otlp.encoding import encode_otlp_json
    from agenttop.runs.filters import Filters

    if save:
        write_output((f"{encode_otlp_json(trace.spans).decode()}\n" for trace in fleet_traces()), save)
        return
    repository = fleet_repository(Settings())
    if has_screen():
        from agenttop.cli.screens import build_app, run_app
        from agenttop.tui.shell.views import View

        repository.words = []
        run_app(build_app(repository, Filters(), View.OVERVIEW, command=["demo", "--fleet"]))
    else:
        print_explanation(repository.runs(Filters()), tuple(Metric), OutputFormat.TEXT)
