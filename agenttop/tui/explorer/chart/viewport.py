"""The stretch of time that is on screen."""

from collections.abc import Iterator
from dataclasses import dataclass

from agenttop.model.span import NS_PER_MS, NS_PER_S

_SHORTEST_NS = 1000
_CLOCK_STEPS = tuple(seconds * NS_PER_S for seconds in (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600))
_STEPS = (
    *(digit * 10**power for power in range(2, 10) for digit in (1, 2, 5)),
    10 * NS_PER_S,
    *_CLOCK_STEPS,
    *(3600 * NS_PER_S * digit * 10**power for power in range(1, 12) for digit in (1, 2, 5)),
)


@dataclass(frozen=True)
class Viewport:
    """Times are epoch ns, and integers: a float that large cannot hold a microsecond. It stays within `limits`."""

    start: int
    length: int
    limits: tuple[int, int]

    @property
    def end(self) -> int:
        return self.start + self.length

    def moved(self, start: int, length: int) -> "Viewport":
        low, high = self.limits
        length = max(min(length, high - low), min(_SHORTEST_NS, high - low), 1)
        return Viewport(max(min(start, high - length), low), length, self.limits)

    def zoomed(self, factor: float, around: int) -> "Viewport":
        """`around` keeps its place on screen."""
        around, length = max(min(around, self.end), self.start), self.moved(0, int(self.length / factor)).length
        return self.moved(around - (around - self.start) * length // self.length, length)

    def panned(self, screens: float) -> "Viewport":
        return self.moved(self.start + int(self.length * screens), self.length)

    def framing(self, start: int, end: int, margin: float) -> "Viewport":
        length = self.moved(0, int((end - start) * (1 + 2 * margin))).length
        return self.moved((start + end - length) // 2, length)

    def reaching(self, start: int, end: int) -> "Viewport":
        """Panned, if need be, so that some of this stretch shows."""
        if start < self.end and end > self.start:
            return self
        return self.moved(start - max((self.length - (end - start)) // 2, self.length // 10), self.length)

    def place(self, ns: int, parts: int) -> int:
        """In which of `parts` equal parts of the view an instant falls. May lie outside them."""
        return (ns - self.start) * parts // self.length

    def time_at(self, part: int, parts: int) -> int:
        """The first instant of a part."""
        return self.start - (-part * self.length // max(parts, 1))

    def ticks(self, origin: int, width: int) -> Iterator[tuple[int, str]]:
        """The column and label of round offsets from `origin`, far enough apart to be read."""
        for step in _STEPS:
            room = step * width // self.length
            if room >= 9 and room >= len(_offset_text((self.end - origin) // step * step, step)) + 4:
                break
        for offset in range(-((origin - self.start) // step) * step, self.end - origin, step):
            yield self.place(origin + offset, width), _offset_text(offset, step)


def _offset_text(offset: int, step: int) -> str:
    """With just the digits that tell one tick from the next."""
    if offset == 0:
        return "0"
    if offset < NS_PER_S:
        unit, scale = ("ms", NS_PER_MS) if offset >= NS_PER_MS else ("µs", 1000)
        return f"{offset / scale:.{max(len(str(scale)) - len(str(step)), 0)}f}{unit}"
    minutes, rest = divmod(offset, 60 * NS_PER_S)
    hours, minutes = divmod(minutes, 60)
    seconds = f"{rest / NS_PER_S:.{max(len(str(NS_PER_S)) - len(str(step)), 0)}f}s"
    return (f"{hours}h" if hours else "") + (f"{minutes}m" if minutes else "") + (seconds if rest else "")
