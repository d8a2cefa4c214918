"""Opens a conversation, from which each message leads to its span in the explorer."""

from collections.abc import Callable
from functools import partial

from agenttop.fleet.sessions import SessionTraces, session_around
from agenttop.tui.conversation.loading import load_conversation
from agenttop.tui.explorer.screen import explore
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.loading import LoadingScreen, Progress


def open_conversation(context: Context, trace_id: str) -> LoadingScreen:
    """The whole session of a run, with the cursor on that run."""
    repository = context.repository
    return open_session(
        context, lambda progress: session_around(repository, repository.trace(trace_id), None, progress)
    )


def open_session(context: Context, find: Callable[[Progress], SessionTraces], redacted: bool = False) -> LoadingScreen:
    return load_conversation(context, find, partial(explore, context), redacted=redacted)
