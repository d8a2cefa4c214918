"""A sum that remembers whether parts of it were unknown."""

from collections.abc import Iterable, Sequence

from msgspec import Struct


class Total(Struct, frozen=True, gc=False):
    known: float = 0
    counted: int = 0
    missing: int = 0

    @classmethod
    def of(cls, parts: Iterable[float | None]) -> "Total":
        known: float = 0
        counted = missing = 0
        for part in parts:
            if part is None:
                missing += 1
            else:
                known += part
                counted += 1
        return cls(known, counted, missing)

    def __add__(self, other: "Total") -> "Total":
        return Total(self.known + other.known, self.counted + other.counted, self.missing + other.missing)

    def plus(self, other: "Total", sign: int) -> "Total":
        """With a `sign` of -1, takes back parts that were added."""
        counted = self.counted + sign * other.counted
        # Taking back a sum of floats can leave a speck.
        known = self.known + sign * other.known if counted else 0
        return Total(known, counted, self.missing + sign * other.missing)

    @property
    def value(self) -> float | None:
        """None when every part is unknown; a lower bound when `partial`; 0 when there are no parts."""
        return None if self.missing and not self.counted else self.known

    @property
    def figure(self) -> float | None:
        """As `value`, but None with no parts too: a run with no model span may have made calls that nobody recorded."""
        return self.known if self.counted else None

    @property
    def exact(self) -> float | None:
        """None unless there are parts and all are known."""
        return None if self.missing else self.figure

    @property
    def partial(self) -> bool:
        return bool(self.missing and self.counted)

    @property
    def empty(self) -> bool:
        return not (self.missing or self.counted)


def sum_totals(totals: Sequence[Total]) -> Total:
    known = sum([total.known for total in totals])
    return Total(known, sum([total.counted for total in totals]), sum([total.missing for total in totals]))


def divided(total: Total, divisor: float) -> Total:
    return Total(total.known / divisor, total.counted, total.missing)
