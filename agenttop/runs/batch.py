"""The summaries of some runs, encoded to pass between processes and into tables."""

from collections.abc import Iterable, Mapping, Sequence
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
from agenttop.semantics.interpret import interpret

_LINES = msgspec.json.Encoder().encode_lines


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
    for trace in traces:
        reading = interpret(trace, settings.rules)
        if detail is Detail.FULL:
            run = summarise(analyse_reading(reading, settings, {}))
        else:
            run = summarise_for_listing(reading, settings, detail is Detail.ATTRIBUTES)
        if filters is not None and not filters.matches(run, reading):
            continue
        parts: tuple[Sequence[object], ...] = ([replace(run, calls=(), attributes=())], run.calls, run.attributes)
        for table, rows in zip(lines, parts, strict=True):
            lines[table].append(encoded(_LINES, rows))
            owners[table] += [len(trace_ids)] * len(rows)
        trace_ids.append(run.trace_id)
        if keep_spans:
            spans.append(pack(trace))
    return Batch(trace_ids, {table: Rows(b"".join(lines[table]), owners[table]) for table in lines}, spans)
