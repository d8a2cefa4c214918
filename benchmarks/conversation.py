"""Time from a key press to the conversation's finished frame, in a short conversation and a long one.

python -m benchmarks conversation
"""

import asyncio
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from agenttop.analysis.conversation import Conversation, read_conversation
from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble
from agenttop.model.span import NS_PER_S, Span
from agenttop.model.trace import Trace
from agenttop.tui.conversation.message_list import MessageList
from agenttop.tui.conversation.screen import ConversationScreen
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.app import BaseApp
from benchmarks.frames import TERMINAL, FrameClock
from benchmarks.rows import Row, at_most

# The keys that are pressed in a cycle. Every one changes the screen.
ACTIONS = {
    "move": ["up"],
    "page": ["pageup", "pagedown"],
    "jump": ["home", "end"],
    "fold": ["space"],
}
_EPOCH_NS = 1_790_000_000 * NS_PER_S
# Long enough for ten messages to overflow the screen, so that both sizes scroll.
_WORDS = "the order has shipped and should arrive on Monday " * 40
_PRESSES, _ROUNDS = 60, 3


def conversation(folder: Path) -> Iterator[Row]:
    sizes = [_conversation_of(messages) for messages in (10, 10_000)]
    rounds = [[asyncio.run(_measure(shown)) for shown in sizes] for _ in range(_ROUNDS)]
    for action in ACTIONS:
        few, many = (min(medians[action] for medians in tries) for tries in zip(*rounds, strict=True))
        name = f"Key to frame, best median of three, at 10,000 messages against 10: {action}"
        yield at_most(name, 1.5, many * 1000, few * 1000, "ms")


def _conversation_of(messages: int) -> Conversation:
    return read_conversation(map(_turn, range(messages // 2)), Settings())


def _turn(number: int) -> Trace:
    """Its prompt repeats the turn before it."""

    def said(role: str, turn: int) -> dict[str, str]:
        return {"role": role, "content": f"{role} {turn}: {_WORDS}"}

    past = [said("user", number - 1), said("assistant", number - 1)] if number else []
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([*past, said("user", number)]),
        "gen_ai.output.messages": json.dumps([said("assistant", number)]),
    }
    start = _EPOCH_NS + number * NS_PER_S
    return assemble(
        [Span(f"{number + 1:032x}", f"{number + 1:016x}", None, "chat", start, start + NS_PER_S, attributes)]
    )


async def _measure(shown: Conversation) -> dict[str, float]:
    app = BaseApp(lambda: ConversationScreen(shown, lambda run, span: ExplorerScreen(prepare(run), span)))
    clock, medians = FrameClock(app), {}
    async with app.run_test(size=TERMINAL) as pilot:
        while not app.screen.query_one(MessageList).count:
            await pilot.pause(0.1)
        for action, cycle in ACTIONS.items():
            await pilot.press("end")
            await pilot.pause(0.1)
            medians[action] = median(await clock.cycle(cycle, _PRESSES))
    return medians
