"""The line under the chart: the selection in brief, and what the last key did."""

from collections.abc import Iterator

from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration
from agenttop.tui.explorer import symbols
from agenttop.tui.explorer.chart.navigator import Navigator
from agenttop.tui.explorer.wording import gap_guess, gap_place, node_name, node_time, usual_time
from agenttop.tui.widgets.cells import Cell, Line, fit_line, joined, spread, width_of

_MOST_NAMED = 8
_MORE_ROWS = [Cell("m", "heading"), Cell(" more rows", "quiet")]


def status_line(navigator: Navigator, news: str, width: int, cramped: bool) -> Line:
    """If the chart is `cramped` and the line has room, it also names the key that gives the chart more rows."""
    zoom = Cell(f"zoom ×{navigator.zoom:,.0f}, 0 resets" if navigator.is_zoomed_in else "", "quiet")
    selection = [Cell(" "), *_selection(navigator)]
    aside = joined((Cell(news, "warning"), zoom))
    if cramped and not aside and width_of(selection + _MORE_ROWS) + 3 <= width:
        aside = _MORE_ROWS
    return spread(selection, [Cell("  "), *aside, Cell(" ")], width)


def dependency_lines(navigator: Navigator, width: int) -> list[Line]:
    """They name the spans that are marked in the waterfall, which may be out of sight."""
    outline, (awaited, waiting) = navigator.outline, navigator.dependencies
    sides = (symbols.AWAITED, "[", "waited for", awaited), (symbols.WAITING, "]", "awaited by", waiting)
    lines = []
    for mark, key, title, spans in sides:
        names = (f"{one_line(node_name(outline, span), 40)} {node_time(outline, span)}" for span in spans[:_MOST_NAMED])
        counted = f"{len(spans):,} spans: " if len(spans) > 1 else ""
        text = Cell(counted + ", ".join(names)) if spans else Cell("nothing", "quiet")
        lines.append(fit_line([Cell(f" {key} ", "heading"), mark, Cell(f" {title} ", mark.ink), text], width))
    return lines


def _selection(navigator: Navigator) -> Line:
    outline, node, analysis = navigator.outline, navigator.node, navigator.outline.analysis
    name, time = Cell(one_line(node_name(outline, node), 40), "strong"), Cell(node_time(outline, node))
    if node in outline.series:
        return joined((name, time, Cell("one after another; p shows each", "quiet")))
    if (usual := usual_time(navigator.prepared, node, ", usually ")).text:
        time = Cell(time.text + usual.text, "warning" if usual.ink == "warning" else "plain")
    if node >= 0:
        return joined((name, time, *_span_facts(analysis, node)))
    gaps = outline.gaps_of(node)
    return joined((name, time, Cell(gap_place(analysis, gaps[0])), Cell(gap_guess(gaps), "quiet")))


def _span_facts(analysis: Analysis, span: int) -> Iterator[Cell]:
    dag = analysis.dag
    if not dag.on_path[span]:
        slack = dag.slack_ns(span)
        yield Cell("nothing waits for it" if slack is None else f"off the path, {duration(slack)} slack")
    elif span != analysis.timeline.root:
        yield Cell(f"on the path, saves {duration(dag.saving_ns(span))} if instant", "accent")
    if span in analysis.bills:
        tokens, usd = analysis.bills[span]
        yield Cell("cost unknown" if usd.value is None else dollars(usd), "money")
        yield Cell("" if tokens.value is None else f"{count(tokens)} tokens", "quiet")
    yield Cell(one_line(analysis.reading.errors.get(span, "")), "alarm")
