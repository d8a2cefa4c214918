"""The formats of `export`, by name."""

from collections.abc import Callable, Iterable, Iterator

from agenttop.analysis.result import Analysis
from agenttop.render.export.dot import dot
from agenttop.render.export.otlp import otlp_lines
from agenttop.render.export.perfetto import perfetto
from agenttop.render.export.speedscope import speedscope
from agenttop.render.export.table import table

WRITERS: dict[str, Callable[[Iterable[Analysis]], Iterator[str]]] = {
    "otlp": otlp_lines,
    "perfetto": perfetto,
    "speedscope": speedscope,
    "dot": dot,
    "csv": table,
}
