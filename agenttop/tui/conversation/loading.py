"""Reads a session behind a progress bar, then shows it."""

from collections.abc import Callable

from agenttop.analysis.conversation import Conversation, read_conversation
from agenttop.fleet.sessions import SessionTraces
from agenttop.tui.conversation.screen import ConversationScreen, Explore
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.loading import LoadingScreen, Progress


def load_conversation(
    context: Context,
    find: Callable[[Progress], SessionTraces],
    explore: Explore,
    *,
    span_id: str | None = None,
    redacted: bool = False,
) -> LoadingScreen:
    """`find` runs in a thread. The screen opens on the turn that it names, at the message of `span_id`."""

    def work(progress: Progress) -> tuple[Conversation, str | None]:
        traces, notices, trace_id = find(progress)
        progress.stage("Reading the messages")
        return read_conversation(traces, context.settings, context.speeds, redacted, notices), trace_id

    return LoadingScreen("Finding the turns", work, lambda read: ConversationScreen(read[0], explore, read[1], span_id))
