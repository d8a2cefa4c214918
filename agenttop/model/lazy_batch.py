"""A request whose spans have all been checked, but not all turned into objects, which is most of decoding."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import overload

from agenttop.model.span import Span


@dataclass(eq=False)
class LazyBatch(Sequence[Span]):
    """Take `running` now and `unpack_ended()` later, or use it as the list of all its spans, in the order sent."""

    # The spans of the traces whose root is not here, and the ids of those whose root is.
    running: list[Span]
    ended: list[str]
    unpack_ended: Callable[[], list[Span]]
    unpack_all: Callable[[], list[Span]]
    span_count: int
    encoded_size: int
    latest_end_ns: int

    @property
    def is_unpacked(self) -> bool:
        return "_spans" in vars(self)

    @cached_property
    def _spans(self) -> list[Span]:
        return self.unpack_all()

    def __len__(self) -> int:
        return self.span_count

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    @overload
    def __getitem__(self, index: int) -> Span: ...
    @overload
    def __getitem__(self, index: slice) -> list[Span]: ...
    def __getitem__(self, index: int | slice) -> Span | list[Span]:
        return self._spans[index]
