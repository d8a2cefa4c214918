from collections.abc import Sequence
from math import ceil


def percentile(ordered: Sequence[int], percent: int) -> int | None:
    """By nearest rank, so the answer is a value that was measured. None when there are none."""
    return ordered[max(ceil(len(ordered) * percent / 100) - 1, 0)] if ordered else None
