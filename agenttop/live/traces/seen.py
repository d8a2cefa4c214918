"""Tells a span that is sent again from a new one, long after the first was dropped."""

from collections.abc import Iterable
from itertools import islice

from agenttop.model.span import Span

_MOST_REMEMBERED = 100_000


class SeenSpans:
    """The spans of one run. Past a bound the older half is forgotten, and whatever ended that early counts as seen."""

    __slots__ = ("_forgotten_before_ns", "_ids", "_keys", "_parents")

    def __init__(self) -> None:
        self._keys: set[tuple[int, int, str, str, int, int]] = set()
        self._ids: set[str] = set()
        self._parents: set[str | None] = set()
        self._forgotten_before_ns = 0

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def lacks_parent(self) -> bool:
        """Some span's parent has never arrived."""
        return bool(self._parents)

    def new_among(self, spans: Iterable[Span]) -> list[Span]:
        """A record that differs from an earlier one of its span is new: assembly merges the two."""
        new = []
        for span in spans:
            key = (span.end_ns, span.start_ns, span.span_id, span.name, len(span.attributes), span.status)
            if key not in self._keys and not 0 < span.end_ns < self._forgotten_before_ns:
                self._keys.add(key)
                new.append(span)
        self._ids.update([span.span_id for span in new])
        self._parents = (self._parents | {span.parent_id for span in new}) - self._ids - {None}
        return new

    def trim(self) -> None:
        if len(self._keys) > _MOST_REMEMBERED:
            recent = sorted(self._keys)[-_MOST_REMEMBERED // 2 :]
            self._keys, self._forgotten_before_ns = set(recent), recent[0][0]
            self._ids = {key[2] for key in recent}
            self._parents = set(islice(self._parents, _MOST_REMEMBERED))
