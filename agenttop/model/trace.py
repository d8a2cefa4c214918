"""The spans of one trace, made into a sound forest."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from agenttop.model.span import Span

NO_PARENT = -1


class Trace(Struct, frozen=True):
    """Built by `model.assembly`. Every later layer names a span by its index in `spans`, since ids can repeat."""

    trace_id: str
    # Never empty, and no span ends before it starts. Ordered by start, then longest first, then id.
    spans: Sequence[Span]
    # The index of each span's parent, or NO_PARENT for a root or an orphan. Free of cycles.
    parents: Sequence[int]
    # False when the root or some span's parent is missing.
    complete: bool = True
    # One sentence for each kind of damage, however many spans it touched.
    warnings: tuple[str, ...] = ()
    # What the source said, for each span whose times or parent had to be repaired.
    recorded: Mapping[int, Span] = {}
    # Spans with no usable end time. They are given the shortest plausible one, which is no measurement.
    unfinished: frozenset[int] = frozenset()
    # When several traces are read as one, the ids of them all. Each span keeps the id of its own.
    joined_ids: tuple[str, ...] = ()
    # The backend's page for it, when it was fetched from one.
    url: str | None = None

    def as_recorded(self) -> list[Span]:
        """The spans as their source gave them, in the same order."""
        return [self.recorded.get(index, span) for index, span in enumerate(self.spans)]
