"""Markup and escape codes in every name and value stay text, in each view and each prompt."""

import unicodedata

from tests.fleet.traffic import write
from tests.support import HOSTILE, agent, chat, tool
from tests.tui.driving import launched

RUNS = 120


def run_spans(number):
    """From half-way, a release makes the tool slow. Some runs fail, and the first loops."""
    is_late, start = number > RUNS // 2, number * 60_000
    named = dict.fromkeys(("user.id", "session.id", HOSTILE), f"{HOSTILE}{number % 3}")
    named["service.version"] = f"{HOSTILE}{is_late}"
    length, error = (9000 if is_late else 500) + number, None if number % 20 else HOSTILE
    root = agent(HOSTILE, start, start + length + 900, None, named, trace_id=f"{number:032x}", error=error)
    repeats = range(4 if number == 1 else 1)
    calls = [
        tool(HOSTILE, start + at * 100, start + at * 100 + length // len(repeats) // 2, root, arguments={HOSTILE: 1})
        for at in repeats
    ]
    failing = [tool(HOSTILE, start + length, start + length + 10, root, error=error)] if error else []
    return [root, *calls, *failing, chat(start + length + 100, start + length + 900, root, model=HOSTILE)]


def control_characters(text):
    return {each for each in text if each != "\n" and unicodedata.category(each) in ("Cc", "Cf")}


async def test_hostile_text_stays_text(tmp_path):
    path = write(tmp_path / "[bold]\x1b[2J.jsonl", [span for run in range(1, RUNS + 1) for span in run_spans(run)])
    async with launched("why", path, size=(120, 24)) as terminal:

        async def visit(keys, text):
            await terminal.go(keys, text)
            assert "[bold]" in terminal.text and not control_characters(terminal.text), keys

        await visit("", "▌1.")
        await visit("Y enter", "[Runs]")
        await visit("enter", "Waterfall")
        await visit("d", "Dependencies")
        await visit("t", "Session")
        await visit("R", "[Runs]")
        await visit("u", "user=")
        await visit("slash ctrl+u u s e r equals_sign", "40 runs")
        await visit("tab enter", "[Runs]")
        assert " 40 runs" in terminal.lines[0]
        await visit("plus left_square_bracket", "arg.[bold]")
        await visit("escape P", "Profile of")
        await visit("b", "choices")
        await visit("u s e r enter", "By user")
        await visit("C", " vs ")
        await visit("B", "The base runs")
        await visit("escape L", "Tools")
        await visit("at", "Source")
        await terminal.press("escape dollar_sign")
        assert terminal.app.clipboard.startswith("agenttop top") and not control_characters(terminal.app.clipboard)
