from functools import partial
from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, has_screen, notice
from agenttop.model.errors import InputError

_Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SESSION|TRACE_ID [FILE]...",
        show_default=False,
        help="A session id, or the id of any of its traces; and the files or folders to look in (- is stdin).",
    ),
]
_Redact = Annotated[bool, typer.Option("--redact", help="Hide what was said, and replace user and session ids.")]


@with_option_groups
def command(
    *,
    words: _Words = None,
    since: options.Since = None,
    until: options.Until = None,
    service: options.Service = None,
    redact: _Redact = False,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Read a conversation turn by turn: what the user said, each tool call, and the answer.

    Files that hold only one session need no id. With no terminal, or with a format, it prints the conversation.
    """
    from agenttop.analysis.conversation import read_conversation
    from agenttop.cli.conversations import find_session, id_and_paths
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.progress import progress_bar
    from agenttop.render.conversation.as_json import conversation_json
    from agenttop.render.conversation.blocks import conversation_blocks
    from agenttop.render.core.json_text import encode
    from agenttop.runs.filters import Filters

    output = formats.chosen()
    wanted, paths = id_and_paths(words or [])
    inputs, window = Inputs.of(paths, sources), Filters.parse(since, until, service)
    if wanted is None and not inputs.paths:
        raise InputError("name a session or a trace id; `agenttop list` finds both")
    if has_screen() and not formats.any_given:
        from agenttop.cli.screens import open_app
        from agenttop.tui.conversation.opening import open_session

        open_app(
            inputs,
            window,
            lambda context: open_session(context, partial(find_session, context.repository, wanted, window), redact),
        )
        return
    with progress_bar("Finding the turns") as progress:
        found = find_session(inputs.repository(keep_spans=True), wanted, window, progress)
    conversation = read_conversation(found.traces, inputs.settings, redacted=redact, notices=found.notices)
    if output is OutputFormat.JSON:
        print(encode(conversation_json(conversation)))
    else:
        print_blocks(conversation_blocks(conversation), output)
    for message in found.notices:
        notice(message)
