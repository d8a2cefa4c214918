"""What `analyse` returns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.wiring import is_end, span_of
from agenttop.model.units import duration
from agenttop.render.core.json_text import ms
from agenttop.render.core.markdown import markdown
from agenttop.render.core.terminal import plain_text
from agenttop.render.report.as_json import trace_json
from agenttop.render.report.blocks import report
from agenttop.render.report.summary import cost_text

if TYPE_CHECKING:
    import networkx as nx


class Result:
    """The analysis of one trace. Each field of `report --json` is an attribute: `wall_ms`, `phases`, `spans`…"""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"a result has no field {name!r}")
        return self._fields[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        analysis = self._analysis
        return f"<Result {analysis.trace.trace_id}: {duration(analysis.wall_ns)}, {cost_text(analysis)}>"

    def to_dict(self) -> dict[str, Any]:
        """The trace's object in `report --json`."""
        fields: dict[str, Any] = msgspec.to_builtins(trace_json(self._analysis))
        return fields

    def to_text(self) -> str:
        return plain_text(report(self._analysis))

    def to_markdown(self) -> str:
        return markdown(report(self._analysis))

    # Notebooks call this to display a value.
    _repr_markdown_ = to_markdown

    @property
    def graph(self) -> "nx.DiGraph[tuple[str | None, str]]":
        """A node is a span's id (None for a virtual root) with "start" or "end". An edge has a `lag_ms`."""
        import networkx as nx

        def named(node: int) -> tuple[str | None, str]:
            return self._analysis.span_id(span_of(node)), "end" if is_end(node) else "start"

        edges = self._analysis.dag.graph.edges(data=True)
        return nx.DiGraph((named(source), named(target), {"lag_ms": ms(edge["lag"])}) for source, target, edge in edges)

    def saving_ms(self, span_id: str) -> float:
        """How much sooner the trace would end if this span were instant. KeyError if there is no such span."""
        return ms(self._analysis.dag.saving_ns(self._index_of[span_id]))

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {span.span_id: index for index, span in enumerate(self._analysis.trace.spans)}
