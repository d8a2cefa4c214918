"""In the refund session, turn 2 has a failed `issue_refund` and an answer that says it worked."""

from agenttop.analysis.conversation import read_conversation
from agenttop.config.settings import Settings
from agenttop.fleet.sessions import SessionTraces
from agenttop.model.span import Origin
from agenttop.runs.repository import TraceRepository
from agenttop.tui.conversation.layout import ConversationLayout
from agenttop.tui.conversation.opening import open_conversation, open_session
from agenttop.tui.explorer.opening import open_run
from agenttop.tui.shell.context import Context
from tests.support import DATA, HOSTILE, chat, group_traces, tool
from tests.talking import assistant, exchange, refund_session, turn, turn_root, user
from tests.tui.driving import launched, running

FIRST, SECOND = "00000001" * 4, "00000002" * 4


def context_of(spans):
    return Context(Settings(), TraceRepository(Settings(), lambda *_: group_traces(spans), "test"))


def reading(spans, trace_id=FIRST, size=(80, 24)):
    context = context_of(spans)
    return running(lambda: open_conversation(context, trace_id), size, context)


def line_with(terminal, text):
    return next(line for line in terminal.lines if text in line)


def long_session(turns):
    return [span for at in range(turns) for span in turn(at, [user(f"question {at}.")], f"answer {at}.")]


async def test_the_wrong_refund_is_plain_with_no_key_pressed():
    async with reading(refund_session(), SECOND) as terminal:
        await terminal.shows("Session s-1 · user u-7 · 2 turns")
        assert "Turn 2" in terminal.selected and "✗ issue_refund failed" in terminal.selected
        assert line_with(terminal, '{"amount":49}').split() == [
            "✗",
            "tool",
            "issue_refund",
            '{"amount":49}',
            "4.0",
            "s",
            "$0.0035",
        ]
        assert "Said after issue_refund failed." in terminal.text
        assert terminal.text.count("Where is order 7?") == 1


async def test_one_key_leads_from_a_run_to_its_conversation_and_from_there_to_a_span_and_back():
    spans = refund_session()
    context = context_of(spans)
    async with running(lambda: open_run(context, SECOND, spans[-2].span_id), context=context) as terminal:
        await terminal.shows("4.0 s at +100 ms")
        await terminal.press("t")
        await terminal.shows("Where is order 7?")
        assert "issue_refund" in terminal.selected
        await terminal.press("down down enter")
        await terminal.shows("100 ms at +4.1 s")
        await terminal.press("escape")
        assert "Done!" in terminal.selected
        await terminal.press("enter")
        await terminal.shows("100 ms at +4.1 s")
        await terminal.press("up t")
        assert "issue_refund" in terminal.selected and "Session s-1" in terminal.text
        await terminal.press("escape")
        assert "4.0 s at +100 ms" in terminal.text


async def test_the_command_opens_on_the_recorded_refund():
    async with launched("session", "f1d64614", DATA / "incidents" / "night.jsonl.gz") as terminal:
        await terminal.shows("Said after issue_refund failed.")
        assert all(text in terminal.text for text in ('"total":490.0', '"amount":49.0', "I have refunded $49.00"))
        await terminal.press("e enter")
        await terminal.shows("usually")
        await terminal.press("m")
        assert "1 issue_refund took 19.0 s, usually" in terminal.text
        await terminal.press("escape")
        assert "✗ tool" in terminal.selected


async def test_keys_move_between_turns_and_to_failures():
    async with reading([*long_session(30), *turn(30, [user("last")], None, error="429")]) as terminal:
        await terminal.shows("Turn 1 ")
        await terminal.press("right_square_bracket " * 9)
        assert "Turn 10 " in terminal.selected and "answer 9." in terminal.text
        await terminal.press("down left_square_bracket left_square_bracket")
        assert "Turn 9 " in terminal.selected
        await terminal.press("e")
        assert "✗ model   429" in terminal.selected and "failure 1 of 1" in terminal.text


async def test_turns_and_long_messages_fold():
    answer = "\n".join(f"line {number}" for number in range(40))
    async with reading(
        [*turn(0, [user("Tell all")], answer), *turn(1, [user("Thanks")], "Welcome")], size=(80, 60)
    ) as terminal:
        await terminal.shows("line 11")
        assert "line 12" not in terminal.text and "309 chars" in terminal.text
        await terminal.press("down down space")
        assert "line 39" in terminal.text
        await terminal.press("left left")
        assert "line 0" not in terminal.text and "▸ Turn 1" in terminal.selected and "Tell all" in terminal.selected
        await terminal.press("x x")
        assert "Welcome" not in terminal.text and "Thanks" in line_with(terminal, "▸ Turn 2")


async def test_search_uncovers_matches_in_folded_turns_and_long_results():
    root = turn_root(1)
    result = "\n".join(f"row {number}" for number in range(200)) + "\nthe Needle [x]"
    spans = [*turn(0, [user("A needle [x]?")], "No"), root, tool("dump", 10_000, 10_100, root, result=result)]
    async with reading(spans) as terminal:
        await terminal.shows("Turn 2")
        await terminal.press("x slash")
        await terminal.type("needle [X]")
        await terminal.shows("match 1 of 2")
        assert "A needle [x]?" in terminal.selected
        await terminal.press("n")
        assert "the Needle [x]" in terminal.selected
        await terminal.press("slash")
        await terminal.type("hay")
        await terminal.shows("no message has")


async def test_a_resize_keeps_the_selected_message():
    spans = [span for at in range(9) for span in turn(at, [user(f"question {at} " + "word " * 30)], f"answer {at}.")]
    async with reading(spans) as terminal:
        await terminal.shows("Turn 1")
        await terminal.press("end")
        await terminal.pilot.resize_terminal(160, 12)
        await terminal.pilot.pause()
        assert "answer 8." in terminal.selected


async def test_a_long_conversation_opens_on_the_turn_that_was_asked_for():
    async with reading(long_session(120), f"{100:08x}" * 4) as terminal:
        await terminal.shows("answer 99.")
        assert "Turn 100 " in terminal.selected and "turn 100 of 120" in terminal.text


async def test_with_no_messages_it_says_how_to_record_them():
    root = turn_root(0)
    async with reading([root, chat(0, 100, root, origin=Origin(scope="pydantic-ai"))]) as terminal:
        await terminal.shows("include_content=True")


async def test_a_redacted_conversation_also_leads_to_redacted_spans():
    spans = refund_session()
    context, found = context_of(spans), SessionTraces(group_traces(spans), [], SECOND)
    async with running(lambda: open_session(context, lambda _: found, redacted=True), (160, 80), context) as terminal:
        await terminal.shows("issue_refund (redacted)")
        await terminal.press("e enter")
        await terminal.shows("4.0 s at +100 ms")
        assert "declined" not in terminal.text and "amount" not in terminal.text


async def test_copying_gives_the_message_and_the_markdown():
    async with reading(refund_session(), SECOND) as terminal:
        await terminal.shows("Turn 2")
        await terminal.press("down y")
        assert terminal.app.clipboard == "Refund it, please."
        await terminal.press("Y")
        await terminal.pilot.pause(0.3)
        assert "> Done! I have refunded $49." in terminal.app.clipboard


async def test_text_from_a_trace_stays_text_on_any_screen():
    root = turn_root(0, HOSTILE)
    spans = [root, exchange(0, root, [user(HOSTILE)], assistant(HOSTILE)), tool(HOSTILE, 100, 200, root, error=HOSTILE)]
    async with reading(spans) as terminal:
        await terminal.shows("[bold]")
        for size in ((80, 24), (20, 5)):
            await terminal.pilot.resize_terminal(*size)
            await terminal.press("end space x x")
            assert "\x1b" not in terminal.text and "\u202e" not in terminal.text


def test_each_line_belongs_to_the_section_that_draws_it():
    layout = ConversationLayout(read_conversation(group_traces(refund_session()), Settings()))
    layout.resize(45, layout.measure(45))
    layout.set_open(0, False)
    shown = [0, *range(layout.headings[1], len(layout.sections))]

    assert [layout.line(at) for at in range(layout.line_count)] == [
        line for at in shown for line in layout.lines_of(at)
    ]
