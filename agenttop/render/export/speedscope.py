"""speedscope's evented format: the critical path of each trace as a flame graph, with phases as the leaves."""

from collections.abc import Iterable, Iterator
from typing import Any

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.path import Segment
from agenttop.analysis.timing.wiring import is_end, span_of
from agenttop.render.core.json_text import encode, ms
from agenttop.render.export.facts import caption


def speedscope(analyses: Iterable[Analysis]) -> Iterator[str]:
    frames: dict[str, int] = {}
    profiles = [_profile(analysis, frames) for analysis in analyses]
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "agenttop",
        "shared": {"frames": [{"name": name} for name in frames]},
        "profiles": profiles,
    }
    yield encode(document) + "\n"


def _profile(analysis: Analysis, frames: dict[str, int]) -> dict[str, Any]:
    dag, events = analysis.dag, []
    origin = analysis.timeline.starts[analysis.timeline.root]

    def add(closes: bool, name: str, time_ns: int) -> None:
        frame = frames.setdefault(name, len(frames))
        events.append({"type": "C" if closes else "O", "frame": frame, "at": ms(time_ns - origin)})

    leading_to: dict[int, list[Segment]] = {}
    for segment in analysis.path:
        leading_to.setdefault(segment.node, []).append(segment)
    for node in dag.nodes:
        if dag.on_path[span_of(node)]:
            for segment in leading_to.get(node, ()):
                add(False, f"[{segment.phase.label}]", segment.start_ns)
                add(True, f"[{segment.phase.label}]", segment.end_ns)
            add(is_end(node), analysis.span_name(span_of(node)), dag.times[node])
    name = caption(analysis)
    return {
        "type": "evented",
        "name": name,
        "unit": "milliseconds",
        "startValue": 0,
        "endValue": ms(analysis.wall_ns),
        "events": events,
    }
