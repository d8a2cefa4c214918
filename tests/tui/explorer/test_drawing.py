import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from agenttop.model.vocabulary import Phase
from agenttop.tui.explorer.chart.folding import Folding
from agenttop.tui.explorer.chart.outline import Outline, Scope
from agenttop.tui.explorer.chart.track import Track
from agenttop.tui.explorer.chart.viewport import Viewport
from agenttop.tui.widgets.cells import Cell, fit_line, width_of, wrap
from agenttop.tui.widgets.palette import DARK
from tests.support import EPOCH_NS, MS, analysed, span

TEXT = st.text("ab 日本\n\x1b[", max_size=60)


def inked_eighths(track):
    """For each cell, the eighths that a terminal would colour."""
    cells = [(glyph, piece.style.reverse) for piece in track.segments() for glyph in piece.text]
    right_leaning = {"▐": range(4, 8), "▕": range(7, 8)}
    inked = []
    for column, (glyph, reverse) in enumerate(cells):
        own = right_leaning.get(glyph) or range(" ▏▎▍▌▋▊▉█".index(glyph))
        inked += [8 * column + eighth for eighth in range(8) if (eighth in own) != bool(reverse)]
    return inked


@given(st.integers(0, 79), st.integers(0, 80))
def test_a_bar_covers_its_own_eighths_of_a_cell(start, length):
    end = min(start + length, 80)
    track = Track(Viewport(EPOCH_NS, 80, (EPOCH_NS, EPOCH_NS + 80)), 10, DARK)
    track.bar(EPOCH_NS + start, EPOCH_NS + end, "█", Phase.DECODE)
    inked = inked_eighths(track)
    assert len(inked) == max(end - start, 1)
    # No glyph floats in the middle of a cell, so a bar within one leans on its nearer side.
    assert inked[0] == start or (inked[0] // 8 == inked[-1] // 8 == start // 8)


@pytest.mark.parametrize(
    ("start_ms", "length_ms", "labels"),
    [
        (0, 10_000, ["0", "2s", "4s", "6s", "8s"]),
        (0, 100, ["0", "20ms", "40ms", "60ms", "80ms"]),
        (3_725_000, 1, ["1h2m5.0000s", "1h2m5.0005s"]),
    ],
)
def test_the_axis_has_round_labels_that_differ(start_ms, length_ms, labels):
    viewport = Viewport(EPOCH_NS + start_ms * MS, length_ms * MS, (EPOCH_NS, 2 * EPOCH_NS))
    assert [label for _, label in viewport.ticks(EPOCH_NS, 60)] == labels


@given(st.lists(st.tuples(st.sampled_from([0.5, 2, 1000]), st.integers(-(10**9), 10**10), st.floats(-2, 2))))
def test_the_view_never_leaves_the_trace(moves):
    viewport = Viewport(EPOCH_NS, 10**9, (EPOCH_NS, EPOCH_NS + 10**9))
    for factor, around, screens in moves:
        viewport = viewport.zoomed(factor, EPOCH_NS + around).panned(screens)
        assert EPOCH_NS <= viewport.start < viewport.end <= EPOCH_NS + 10**9


@given(st.lists(st.integers(0, 99), max_size=15), st.lists(st.integers(0, 99), max_size=20))
def test_the_rows_in_sight_are_those_with_no_folded_ancestor(parents, toggles):
    spans = [span("root", 0, 100)]
    for parent in parents:
        spans.append(span("child", 0, 100, spans[parent % len(spans)]))
    outline = Outline(analysed(*spans), Scope(plumbing=True))
    folding, folded = Folding(outline), set()
    for toggle in toggles:
        row = folding.lines[toggle % len(folding.lines)]
        (folding.unfold if row in folded else folding.fold)(row)
        folded ^= {row}
        in_sight = [0]
        for row, parent in list(enumerate(outline.parents))[1:]:
            in_sight += [row] if parent in in_sight and parent not in folded else []
        assert list(folding.lines) == in_sight


@given(st.lists(TEXT, max_size=4), st.integers(0, 50))
def test_a_fitted_line_is_exactly_as_wide_as_asked(texts, width):
    assert width_of(fit_line([Cell(text) for text in texts], width)) == width


@given(TEXT, st.integers(2, 30))
def test_wrapping_loses_only_spaces_and_never_overflows(text, width):
    lines = list(wrap(text, width))
    assert max(map(cell_len, lines)) <= width
    assert "".join("".join(lines).split()) == "".join(text.replace("\x1b", "\ufffd").split())


def test_a_long_word_moves_down_only_if_that_keeps_it_whole():
    assert list(wrap("set A_VERY_LONG_SETTING=1 and more", 22)) == ["set", "A_VERY_LONG_SETTING=1", "and more"]
    assert list(wrap("a " + "x" * 18, 10)) == ["a xxxxxxxx", "x" * 10]
