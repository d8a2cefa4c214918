from pathlib import Path
from typing import Annotated

import typer

from agenttop.cli.output import OutputFormat, has_screen, write_output
from agenttop.model.errors import InputError


def command(
    live: Annotated[bool, typer.Option("--live", help="Watch a simulated fleet of agents in `top` instead.")] = False,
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

    from agenttop.tui.runs.named import open_named
    from agenttop.tui.shell.app import BaseApp

    BaseApp(lambda: open_named("the demo", lambda progress: [incident_trace()], Settings())).run_in_terminal()
