"""The summaries of some runs, encoded to pass between processes and into tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.analyse import analyse_each
from agenttop.config.settings import Settings
from agenttop.model.trace import Trace
from agenttop.runs.filters import Filters
from agenttop.runs.packing import encoded, pack
from agenttop.runs.summarise import summarise_each, summarise_for_listing
from agenttop.runs.summary import RunSummary
from agenttop.semantics.interpret import interpret_each
from agenttop.semantics.reading import Reading

_LINES = msgspec.json.Encoder().encode_lines
# Small traces go through each stage together, but no more than the processor's cache holds.
_SPANS_A_STAGE = 400


class Detail(Enum):
    """How much of each summary is made. A list of runs needs less than half of the work."""

    BRIEF = auto()
    ATTRIBUTES = auto()
    FULL = auto()

    @classmethod
    def to_list(cls, filters: Filters) -> "Detail":
        keys = [condition.key for condition in filters.where]
        return cls.FULL if "operation" in keys else cls.ATTRIBUTES if keys else cls.BRIEF


class Batch(Struct, frozen=True):
    """The lists have an entry for each run."""

    trace_ids: list[str]
    # By table, a run's rows as JSON lines.
    rows: Mapping[str, list[bytes]]
    # Empty when the spans are not kept.
    spans: list[bytes]

    @property
    def digests(self) -> list[int]:
        """Equal for copies of a run with the same spans."""
        return [len(data) << 32 | crc32(data) for data in self.spans] or [0] * len(self.trace_ids)


def make_batch(
    traces: Iterable[Trace],
    settings: Settings,
    keep_spans: bool,
    wanted: Callable[[RunSummary, Reading], bool] | None = None,
    detail: Detail = Detail.FULL,
) -> Batch:
    """Prefill and decode are not estimated here: that takes a fit over all the runs that a question is about."""
    trace_ids: list[str] = []
    spans: list[bytes] = []
    runs, calls, attributes = [], [], []
    for reading, run in _summaries(traces, settings, detail):
        if wanted and not wanted(run, reading):
            continue
        trace_ids.append(run.trace_id)
        runs.append(encoded(_LINES, [replace(run, calls=(), attributes=())]))
        calls.append(encoded(_LINES, run.calls))
        attributes.append(encoded(_LINES, run.attributes))
        if keep_spans:
            spans.append(pack(reading.trace))
    return Batch(trace_ids, {"runs": runs, "calls": calls, "attributes": attributes}, spans)


def _summaries(traces: Iterable[Trace], settings: Settings, detail: Detail) -> Iterator[tuple[Reading, RunSummary]]:
    for group in in_groups(traces, _SPANS_A_STAGE):
        readings = interpret_each(group, settings.rules)
        if detail is Detail.FULL:
            runs = summarise_each(analyse_each(readings, settings, {}))
        else:
            runs = summarise_for_listing(readings, settings, detail is Detail.ATTRIBUTES)
        yield from zip(readings, runs, strict=True)


def in_groups(traces: Iterable[Trace], spans: int) -> Iterator[list[Trace]]:
    """Each group but the last has at least this many spans."""
    group: list[Trace] = []
    held = 0
    for trace in traces:
        group.append(trace)
        held += len(trace.spans)
        if held >= spans:
            yield group
            group, held = [], 0
    if group:
        yield group
