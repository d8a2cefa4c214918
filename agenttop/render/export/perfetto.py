"""The Trace Event JSON that Perfetto opens: a process for each trace, with the critical path as its first track."""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import Any

from agenttop.analysis.result import Analysis
from agenttop.render.core.json_text import encode
from agenttop.render.export.facts import caption, span_facts

_PATH_TRACK = 1


def perfetto(analyses: Iterable[Analysis]) -> Iterator[str]:
    yield '{"displayTimeUnit":"ms","traceEvents":['
    separator, origin = "", None
    for process, analysis in enumerate(analyses, 1):
        origin = analysis.start_ns if origin is None else origin
        for event in _events(analysis, origin):
            yield separator + encode({"pid": process, **event})
            separator = ",\n"
    yield "]}\n"


def _events(analysis: Analysis, origin_ns: int) -> Iterator[dict[str, Any]]:
    def stretch(name: str, category: str, track: int, start: int, end: int, details: Any) -> dict[str, Any]:
        times = {"ts": (start - origin_ns) / 1000, "dur": (end - start) / 1000}
        return {"ph": "X", "name": name, "cat": category, "tid": track, **times, "args": details}

    tracks, timeline = _assign_tracks(analysis), analysis.timeline
    yield {"ph": "M", "name": "process_name", "args": {"name": caption(analysis)}}
    for track in range(_PATH_TRACK, max(tracks) + 1):
        name = "critical path" if track == _PATH_TRACK else "spans"
        yield {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}}
    for segment in analysis.path:
        details = {"span": analysis.span_name(segment.subject)}
        yield stretch(segment.phase.label, "critical_path", _PATH_TRACK, segment.start_ns, segment.end_ns, details)
    for facts in span_facts(analysis):
        index, span = facts.index, facts.span
        found = {"span_id": span.span_id, "critical_path_ms": facts.critical_ms, "slack_ms": facts.slack_ms}
        times = timeline.starts[index], timeline.ends[index]
        yield stretch(span.name, analysis.kind(index), tracks[index], *times, {**span.attributes, **found})


def _assign_tracks(analysis: Analysis) -> list[int]:
    """Slices on one track must nest. A span shares its parent's track if it fits there, or else takes a free one."""
    timeline, tracks = analysis.timeline, list[int]()
    busy_until: dict[int, int] = {}
    in_use: list[tuple[int, int]] = []
    for span in range(len(analysis.trace.spans)):
        start, end, parent = timeline.starts[span], timeline.ends[span], timeline.parents[span]
        if 0 <= parent < span and end <= timeline.ends[parent] and start >= busy_until.get(parent, start):
            busy_until[parent] = end
            tracks.append(tracks[parent])
        else:
            tracks.append(heappop(in_use)[1] if in_use and in_use[0][0] <= start else _PATH_TRACK + len(in_use) + 1)
            heappush(in_use, (end, tracks[span]))
    return tracks
