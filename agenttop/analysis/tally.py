"""Running counts over calls. The live window adds calls as they come, and takes them out again as they leave."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol, TypeVar

_Use_contra = TypeVar("_Use_contra", contravariant=True)
_Summary_co = TypeVar("_Summary_co", covariant=True)
_Key = TypeVar("_Key", bound=Hashable)


class Tally(Protocol[_Use_contra, _Summary_co]):
    """Of one tool, model or resource."""

    calls: int

    def count(self, uses: Sequence[_Use_contra], sign: int) -> None:
        """With a `sign` of -1, takes out uses that were counted. There is at least one."""

    def summary(self) -> _Summary_co:
        """Only while it has calls."""


class SortedTimes:
    """Sorting is left until the times are read, when most are in order already."""

    def __init__(self) -> None:
        self._times: list[int] = []

    def count(self, times: list[int], sign: int) -> None:
        if sign > 0:
            self._times += times
            return
        ordered, kept, start = self.ordered(), [], 0
        for time in sorted(times):
            found = bisect_left(ordered, time, start)
            kept += ordered[start:found]
            start = found + 1
        self._times = kept + ordered[start:]

    def ordered(self) -> list[int]:
        self._times.sort()
        return self._times


def count_keys(counter: Counter[_Key], keys: Iterable[_Key], sign: int) -> None:
    if sign > 0:
        counter.update(keys)
    else:
        counter -= Counter(keys)
