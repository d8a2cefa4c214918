"""Tells a span that is sent again from a new one, long after the first was dropped."""

from collections.abc import Iterable

from agenttop.model.span import Span

_MOST_REMEMBERED = 100_000


class Seen:
    """The spans of one run. Past a bound the older half is forgotten, and whatever ended that early counts as seen."""

    __slots__ = ("_ends", "_forgotten_before_ns")

    def __init__(self) -> None:
        self._ends: dict[int, int] = {}
        self._forgotten_before_ns = 0

    def __len__(self) -> int:
        return len(self._ends)

    def new_among(self, spans: Iterable[Span]) -> list[Span]:
        """A record that differs from an earlier one of its span is new: assembly merges the two."""
        new = []
        for span in spans:
            key = hash((span.span_id, span.name, span.start_ns, span.end_ns, len(span.attributes), span.status))
            if key not in self._ends and not 0 < span.end_ns < self._forgotten_before_ns:
                self._ends[key] = span.end_ns
                new.append(span)
        return new

    def trim(self) -> None:
        if len(self._ends) > _MOST_REMEMBERED:
            self._forgotten_before_ns = sorted(self._ends.values())[-_MOST_REMEMBERED // 2]
            recent = [(key, end) for key, end in self._ends.items() if end >= self._forgotten_before_ns]
            self._ends = dict(recent[-_MOST_REMEMBERED * 3 // 4 :])
