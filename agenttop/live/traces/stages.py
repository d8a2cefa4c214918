"""Work on a run that pauses between its stages, so that several runs can go through each stage together.

The analysis is much code that each run passes through once. Taking a group of runs stage by stage keeps the code of
one stage in the processor's cache, which saves about a fifth of the time.
"""

from collections.abc import Generator, Iterable
from itertools import zip_longest
from typing import TypeAlias, TypeVar, cast

_Result = TypeVar("_Result")
Stages: TypeAlias = Generator[None, None, _Result]


def run_together(works: Iterable[Stages[None]]) -> None:
    """None begins a stage until all have been through the one before."""
    for _ in zip_longest(*works):
        pass


def run_alone(work: Stages[_Result]) -> _Result:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return cast(_Result, end.value)
