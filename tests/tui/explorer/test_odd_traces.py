import pytest
from rich.cells import cell_len

from agenttop.analysis.analyse import analyse
from agenttop.config.settings import Settings
from agenttop.sources.files.load import load_traces
from agenttop.tui.explorer.chart.bars import draw_bar
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.outline import Scope
from agenttop.tui.explorer.detail.content import SpanDetail
from agenttop.tui.explorer.detail.messages import read_messages
from agenttop.tui.explorer.detail.values import BRIEF
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.widgets.palette import DARK
from tests.support import CASES, RECORDED, agent, analysed, chat, event, span, tool
from tests.tui.driving import exploring

HOSTILE = "[/x][@click=app.quit]\x1b[2J\x1b]0;t\x07\u202eשלום日本語👩‍👩‍👧\r\n\ud800"
TOUR = ("tab enter", "enter", "e", "f", "f s", "escape w", "escape r", "escape y question_mark")


async def test_hostile_text_stays_text_and_keeps_the_layout_on_every_screen():
    root = agent(HOSTILE, 0, 4000)
    facts = {"arguments": HOSTILE, "result": HOSTILE * 40, "error": HOSTILE, "events": (event(HOSTILE, 1500),)}
    spans = [root, chat(0, 1000, root, model=HOSTILE), tool(HOSTILE, 1000, 3500, root, {HOSTILE: HOSTILE}, **facts)]
    async with exploring(analysed(*spans), (160, 45)) as terminal:
        assert "[/x][@click" in terminal.lines[0]
        assert len({cell_len(row.partition("┃")[0]) for row in terminal.waterfall}) == 1
        for keys in TOUR:
            await terminal.press(keys)
            assert not set(terminal.text) & set("\x1b\x07\u202e\r\ud800")
            assert {cell_len(line) for line in terminal.lines} == {160}


@pytest.mark.parametrize("size", [(1, 1), (12, 4), (40, 13)])
async def test_a_tiny_terminal_takes_keys_and_recovers_when_it_grows(size):
    async with exploring(size=size) as terminal:
        await terminal.press("tab enter enter plus f down f s escape question_mark escape e")
        await terminal.pilot.resize_terminal(100, 30)
        await terminal.pilot.pause(0.2)
        await terminal.shows("convert_currency")
        assert "convert_currency" in terminal.selected


async def test_a_trace_that_takes_no_time_opens():
    async with exploring(analysed(span("instant", 5, 5))) as terminal:
        await terminal.press("enter down enter z plus L u f left f s n enter escape")
        assert "0 ms" in terminal.row("instant")


async def test_a_list_with_no_findings_can_be_clicked():
    async with exploring(analysed(span("instant", 5, 5))) as terminal:
        await terminal.click("Nothing stands out")
        await terminal.click("Nothing looks wrong")
        assert terminal.row("instant")


async def test_a_very_deep_trace_keeps_its_names_in_sight():
    spans = [span("level 0", 0, 10_000)]
    for depth in range(1, 3000):
        spans.append(span(f"level {depth}", depth, 10_000 - depth, spans[-1]))
    async with exploring(analysed(*spans)) as terminal:
        await terminal.press("slash")
        await terminal.type("level 2999")
        assert "level 2999" in terminal.selected
        await terminal.press("f up f")
        assert "level 2998" in terminal.selected


@pytest.mark.parametrize(
    "path",
    sorted([*RECORDED.glob("*/*.otlp.json"), *CASES.glob("*.otlp.json")]),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_every_span_and_gap_of_real_traces_has_a_row_a_bar_and_a_detail(path):
    analysis = analyse(load_traces([path], Settings()).traces[0], Settings())
    navigator = Navigator(prepare(analysis))
    navigator.set_scope(Scope(plumbing=True))
    nodes = navigator.outline.nodes
    assert sorted(nodes) == list(range(-len(analysis.gaps), len(analysis.timeline.parents)))
    for node in nodes:
        bar = "".join(piece.text for piece in draw_bar(navigator, node, 50, DARK).segments())
        assert cell_len(bar) == 50 and bar.strip()
        messages = read_messages(analysis, node)
        lines = SpanDetail(navigator.prepared, 60, BRIEF).lines(navigator.outline, node, messages)
        assert any(line and line[0].text.strip() == "time" for line in lines)
