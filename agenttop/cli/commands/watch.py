from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.cli.option_groups import with_option_groups


@with_option_groups
def command(
    *,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep reading the file as it grows.")] = False,
    as_json: options.Json = False,
    feed: FeedOptions,
    rules: RuleOptions,
) -> None:
    """Run the alert rules with no screen, and print a line for each alert.

    Over a finished file it exits 1 if a rule fired. With no file or backend it receives OTLP on 127.0.0.1:4318
    (HTTP) and :4317 (gRPC), and answers GET /v1/verdict/<trace id>.
    """
    from agenttop.cli.live.watch import watch

    if watch(feed, rules, follow, as_json):
        raise typer.Exit(1)
