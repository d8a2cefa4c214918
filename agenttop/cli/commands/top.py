from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import choose_format, has_screen


@with_option_groups
def command(
    *,
    once: Annotated[bool, typer.Option("--once", help="Print one snapshot. The default with no terminal.")] = False,
    no_follow: Annotated[
        bool, typer.Option("--no-follow", help="Show a finished file by its own clock, and evict nothing.")
    ] = False,
    as_json: options.Json = False,
    as_markdown: options.Markdown = False,
    feed: FeedOptions,
    rules: RuleOptions,
) -> None:
    """Show the fleet as it runs: which agent is looping, which tool is failing, and what it all costs.

    With no file or backend it receives OTLP on 127.0.0.1:4318 (HTTP) and :4317 (gRPC), and answers
    GET /v1/verdict/<trace id>. A file is followed as it grows.
    """
    from agenttop.cli.live.screen import show_screen
    from agenttop.cli.live.source import LiveSource
    from agenttop.cli.live.top import print_snapshot

    output, source = choose_format(None, as_json, as_markdown), LiveSource(feed, rules)
    if once or as_json or as_markdown or not has_screen():
        print_snapshot(source, output)
    else:
        show_screen(source, follow=not no_follow)
