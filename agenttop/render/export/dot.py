"""The DAG in Graphviz's DOT. The critical path is red, and edges inferred from times are dashed."""

from collections.abc import Iterable, Iterator

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.wiring import is_end, span_of
from agenttop.model.text import one_line
from agenttop.model.units import duration
from agenttop.render.export.facts import caption

_CRITICAL = ", color=red, penwidth=2"


def dot(analyses: Iterable[Analysis]) -> Iterator[str]:
    yield "digraph agenttop {\n  rankdir=LR;\n  node [shape=box];\n"
    for number, analysis in enumerate(analyses):
        label = _quoted(caption(analysis), "dashed edges are inferred from times")
        yield f"  subgraph cluster_{number} {{\n    label={label};\n"
        yield from (f"    {statement};\n" for statement in _statements(analysis, f"t{number}"))
        yield "  }\n"
    yield "}\n"


def _statements(analysis: Analysis, prefix: str) -> Iterator[str]:
    """A span with children is a start and an end node around them. A leaf is one node."""
    dag, timeline = analysis.dag, analysis.timeline

    def name(node: int) -> str:
        span = span_of(node)
        return f"{prefix}_{span}" + ("_end" if is_end(node) and span in timeline.children else "")

    for node in dag.graph:
        span, colour = span_of(node), _CRITICAL if dag.on_path[span_of(node)] else ""
        if not is_end(node):
            slack, unfinished = dag.slack_ns(span), span in analysis.trace.unfinished
            length = "no end" if unfinished else duration(timeline.ends[span] - timeline.starts[span])
            facts = length + ("" if slack == 0 else ", not awaited" if slack is None else f", slack {duration(slack)}")
            yield f"{name(node)} [label={_quoted(analysis.span_name(span), facts)}{colour}]"
        elif span in timeline.children:
            yield f"{name(node)} [label={_quoted('end of', analysis.span_name(span))}, shape=oval{colour}]"
    for source, target, edge in dag.graph.edges(data=True):
        lag = edge["lag"]
        siblings = not is_end(target) and timeline.parents[span_of(target)] != span_of(source)
        if name(source) != name(target) and not (siblings and not is_end(source)):
            critical = dag.on_path[span_of(source)] and dag.on_path[span_of(target)]
            style = (", style=dashed" if siblings else "") + (_CRITICAL if critical else "")
            yield f"{name(source)} -> {name(target)} [label={_quoted(duration(lag) if lag else '')}{style}]"


def _quoted(*lines: str) -> str:
    escaped = (one_line(line, 80).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'
