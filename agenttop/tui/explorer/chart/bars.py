"""A span's or a gap's bar."""

from agenttop.model.vocabulary import Phase
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.chart.outline import Node
from agenttop.tui.explorer.chart.track import Track
from agenttop.tui.explorer.prepared import Prepared
from agenttop.tui.widgets.cells import Cell
from agenttop.tui.widgets.palette import Ink, Palette

_MOST_PIECES = 200
_ALTERNATE_FADE = 0.3


def draw_bar(navigator: Navigator, node: Node, width: int, palette: Palette) -> Track:
    track, outline = Track(navigator.viewport, width, palette), navigator.outline
    start, end = outline.extent(node)
    if node < 0:
        if (end - start) * width >= navigator.viewport.length:
            track.stroke(start, end, symbols.HATCH, palette[Phase.UNACCOUNTED])
        else:
            track.bar(start, end, symbols.HATCH, Phase.UNACCOUNTED)
        # Among the plumbing every other row is a sliver of a gap, and the guess would drown the rest.
        crowded = outline.scope.plumbing and track.first == track.last
        note = Cell("" if crowded else wording.gap_guess(outline.gaps_of(node)), "quiet")
    elif node in outline.series:
        _draw_series(track, navigator.prepared, outline.spans_of(node), palette)
        note = Cell(f"{len(outline.spans_of(node)):,} in turn", "warning")
    else:
        _draw_span(track, navigator.prepared, node, palette)
        note = wording.bar_note(navigator.prepared, node)
    if track.last >= 0:
        track.annotate(note.text, palette[note.ink])
    elif end <= navigator.viewport.start:
        track.write(0, "◂", palette["quiet"])
    else:
        track.write(width - 1, "▸", palette["quiet"])
    return track


def is_group(prepared: Prepared, span: int) -> bool:
    """Its time is that of the spans below it."""
    phase = prepared.analysis.phase_map.phase_of(span)
    return phase is Phase.UNACCOUNTED or (phase is not None and span in prepared.above_models)


def _draw_series(track: Track, prepared: Prepared, spans: tuple[int, ...], palette: Palette) -> None:
    """Every second member is lighter, so that they can be counted. Too many to tell apart are drawn in batches."""
    analysis, timeline = prepared.analysis, prepared.analysis.timeline
    batch = len(spans) // _MOST_PIECES + 1
    for position, first in enumerate(spans[::batch]):
        last = spans[min((position + 1) * batch, len(spans)) - 1]
        phase, on_path = analysis.phase_map.phase_of(first) or Phase.OTHER, analysis.dag.on_path[first]
        fade = (0 if on_path else symbols.OFF_PATH_FADE) + _ALTERNATE_FADE * (position % 2)
        ink: Ink = "alarm" if first in analysis.reading.errors else phase
        track.bar(timeline.starts[first], timeline.ends[last], symbols.fill(phase, on_path, palette), ink, fade)


def _draw_span(track: Track, prepared: Prepared, span: int, palette: Palette) -> None:
    analysis = prepared.analysis
    start, end, on_path = analysis.timeline.starts[span], analysis.timeline.ends[span], analysis.dag.on_path[span]
    failed = span in analysis.reading.errors
    if span in analysis.timeline.background:
        track.stroke(start, end, symbols.BACKGROUND, palette["alarm" if failed else "quiet"])
    elif is_group(prepared, span):
        glyph = symbols.GROUP_ON_PATH if on_path else symbols.GROUP_OFF_PATH
        track.stroke(start, end, glyph, palette["alarm" if failed else "quiet" if on_path else "faint"])
    else:
        fade = 0 if on_path else symbols.OFF_PATH_FADE
        for phase, since, until in analysis.phase_map.pieces(span, start, end) or [(Phase.LLM_UNSPLIT, start, end)]:
            track.bar(since, until, symbols.fill(phase, bool(on_path), palette), "alarm" if failed else phase, fade)
    if not on_path and (slack := analysis.dag.slack_ns(span)):
        track.stroke(end, end + slack, symbols.SLACK, palette["quiet"], cap=symbols.SLACK_END)
