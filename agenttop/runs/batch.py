"""The summaries of some runs, encoded to pass between processes and into tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.analyse import analyse_reading
from agenttop.config.settings import Settings
from agenttop.model.trace import Trace
from agenttop.runs.filters import Filters
from agenttop.runs.packing import encoded, pack
from agenttop.runs.summarise import summarise, summarise_for_listing
from agenttop.runs.summary import RunSummary
from agenttop.semantics.interpret import interpret

_LINES = msgspec.json.Encoder().encode_lines
# Each stage runs on many small traces before the next begins. Its code stays in the processor's cache, which saves 15%.
_SPANS_A_STAGE = 1000


class Detail(Enum):
    """How much of each summary is made. A list of runs needs less than half of the work."""

    BRIEF = auto()
    ATTRIBUTES = auto()
    FULL = auto()

    @classmethod
    def to_list(cls, filters: Filters) -> "Detail":
        keys = [condition.key for condition in filters.where]
        return cls.FULL if "operation" in keys else cls.ATTRIBUTES if keys else cls.BRIEF


class Rows(Struct, frozen=True):
    """Rows of one table as JSON lines, and the number within the batch of the run that each belongs to."""

    lines: bytes
    runs: list[int]


class Batch(Struct, frozen=True):
    """The lists have an entry for each run."""

    trace_ids: list[str]
    rows: Mapping[str, Rows]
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
    filters: Filters | None = None,
    detail: Detail = Detail.FULL,
) -> Batch:
    """Prefill and decode are not estimated here: that takes a fit over all the runs that a question is about."""
    trace_ids: list[str] = []
    spans: list[bytes] = []
    lines: dict[str, list[bytes]] = {"runs": [], "calls": [], "attributes": []}
    owners: dict[str, list[int]] = {table: [] for table in lines}
    for trace, run in _summaries(traces, settings, filters, detail):
        parts: tuple[Sequence[object], ...] = ([replace(run, calls=(), attributes=())], run.calls, run.attributes)
        for table, rows in zip(lines, parts, strict=True):
            lines[table].append(encoded(_LINES, rows))
            owners[table] += [len(trace_ids)] * len(rows)
        trace_ids.append(run.trace_id)
        if keep_spans:
            spans.append(pack(trace))
    return Batch(trace_ids, {table: Rows(b"".join(lines[table]), owners[table]) for table in lines}, spans)


def _summaries(
    traces: Iterable[Trace], settings: Settings, filters: Filters | None, detail: Detail
) -> Iterator[tuple[Trace, RunSummary]]:
    for group in in_groups(traces, _SPANS_A_STAGE):
        readings = [interpret(trace, settings.rules) for trace in group]
        if detail is Detail.FULL:
            analyses = [analyse_reading(reading, settings, {}) for reading in readings]
            _ = [analysis.trajectory for analysis in analyses]
            runs = list(map(summarise, analyses))
        else:
            runs = [summarise_for_listing(reading, settings, detail is Detail.ATTRIBUTES) for reading in readings]
        for reading, run in zip(readings, runs, strict=True):
            if filters is None or filters.matches(run, reading):
                yield reading.trace, run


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
