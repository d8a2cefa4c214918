from typing import Annotated

import typer

from agenttop.cli.live.options import RuleOptions
from agenttop.cli.option_groups import with_option_groups


@with_option_groups
def command(
    *,
    arguments: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", show_default=False, help="The agent, and its arguments.")
    ],
    grace: Annotated[
        str, typer.Option(metavar="DURATION", help="On a halt, wait this long after each signal before the next.")
    ] = "5s",
    no_content: Annotated[
        bool, typer.Option("--no-content", help="Do not turn on the capture of prompts, arguments and results.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each alert as JSON, on stderr.")] = False,
    rules: RuleOptions,
) -> None:
    """Run an agent under the alert rules, and stop it on a halt.

    The command's OpenTelemetry is pointed at a receiver on a free loopback port. It keeps its terminal and its
    exit code, unless a rule halts it: then the exit code is 1. --budget limits each of its runs, and
    --fleet-budget all of them together.
    """
    from agenttop.cli.run.supervise import run_under_rules

    raise typer.Exit(run_under_rules(arguments, rules, grace, content=not no_content, as_json=as_json))
