"""The stretches of time in which the scan looks for a rise. They are counted in runs, in order of start."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask

_PARTS = 24
_FEWEST_RUNS = 4
# The chance, before looking, that a fault is still going on.
_ONGOING = 0.75
# About so many periods of different lengths can be told apart, and so many shifts of one within its own length.
_LENGTHS, _PLACES_IN_A_LENGTH = 12, 4


class Period(NamedTuple):
    """The runs from `begin` up to `end`. `end` is the number of runs while it goes on."""

    begin: int
    end: int


class Timing(Enum):
    SEARCHED = auto()
    # The user chose the window, and it is compared with all other runs.
    CHOSEN = auto()
    # The window is the whole period, so a slice is compared with the other slices.
    ALWAYS = auto()


@dataclass(frozen=True, eq=False)
class Windows:
    """Window `w` holds the runs from `edges[first[w]]` up to `edges[last[w]]`."""

    timing: Timing
    edges: Ints
    first: Ints
    last: Ints
    # The evidence, in nats, that it costs to have picked each.
    charges: Floats

    @classmethod
    def searched(cls, size: int) -> "Windows":
        """Evenly spaced starts, and closer ones near the end, where the fault that paged someone usually is."""
        step = max(size / _PARTS, _FEWEST_RUNS)
        recent = step / 2 ** np.arange(1, max(np.log2(step / _FEWEST_RUNS), 1))
        edges = np.unique(np.concatenate((np.arange(0, size - step / 2, step), size - recent, [0, size])).astype(int))
        end = len(edges) - 1
        ended = [
            (first, first + length)
            for length in (1, 2, 3, 4, 6, 8, 12, 16)
            for first in range(1, end - length, max(length // 4, 1))
        ]
        ongoing = [(first, end) for first in range(1, end)]
        first, last = np.array(ongoing + ended, np.int64).reshape(-1, 2).T
        chances = [_ONGOING / len(ongoing) for _ in ongoing] + [(1 - _ONGOING) / len(ended) for _ in ended]
        return cls(Timing.SEARCHED, edges, first, last, -np.log(chances))

    @classmethod
    def chosen(cls, begin: int, end: int, size: int) -> "Windows":
        return cls(Timing.CHOSEN, np.array([0, begin, end, size]), np.array([1]), np.array([2]), np.zeros(1))

    @classmethod
    def always(cls, size: int) -> "Windows":
        return cls(Timing.ALWAYS, np.array([0, size]), np.array([0]), np.array([1]), np.zeros(1))

    @cached_property
    def part_of_run(self) -> Ints:
        """Between which two edges each run lies."""
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))

    def charge(self, members: Mask, period: Period) -> float:
        """For a period that was then moved to fit the runs of a slice. A short one could have lain in more places."""
        if self.timing is not Timing.SEARCHED:
            return 0
        if period.end == self.edges[-1]:
            return float(self.charges.min())
        places = members.sum() / max(members[period.begin : period.end].sum() / _PLACES_IN_A_LENGTH, 1)
        return max(float(self.charges.max()), log(max(places, 1) * _LENGTHS / (1 - _ONGOING)))

    def history(self, begin: int, end: int) -> Mask:
        """The runs that tell what was normal for a window."""
        run = np.arange(self.edges[-1])
        return run < begin if self.timing is Timing.SEARCHED else (run < begin) | (run >= end)
