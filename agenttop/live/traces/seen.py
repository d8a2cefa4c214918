"""Tells a span that is sent again from a new one, long after the first was dropped."""

from collections.abc import Iterable

from agenttop.model.span import Span

_MOST_REMEMBERED = 100_000


class SeenSpans:
    """The spans of one run. Past a bound the older half is forgotten, and whatever ended that early counts as seen."""

    __slots__ = ("_forgotten_before_ns", "_keys")

    def __init__(self) -> None:
        self._keys: set[tuple[int, int, str, str, int, int]] = set()
        self._forgotten_before_ns = 0

    def __len__(self) -> int:
        return len(self._keys)

    def new_among(self, spans: Iterable[Span]) -> list[Span]:
        """A record that differs from an earlier one of its span is new: assembly merges the two."""
        new = []
        for span in spans:
            key = (span.end_ns, span.start_ns, span.span_id, span.name, len(span.attributes), span.status)
            if key not in self._keys and not 0 < span.end_ns < self._forgotten_before_ns:
                self._keys.add(key)
                new.append(span)
        return new

    def trim(self) -> None:
        if len(self._keys) > _MOST_REMEMBERED:
            recent = sorted(self._keys)[-_MOST_REMEMBERED // 2 :]
            self._keys, self._forgotten_before_ns = set(recent), recent[0][0]
