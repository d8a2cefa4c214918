from collections.abc import Sequence
from math import floor


def percentile(ordered: Sequence[float], share: float) -> float:
    """Interpolates between the two nearest ranks."""
    position = (len(ordered) - 1) * share
    below = floor(position)
    return ordered[below] + (ordered[min(below + 1, len(ordered) - 1)] - ordered[below]) * (position - below)


def percentile_ns(ordered: Sequence[int], share: float) -> int | None:
    return round(percentile(ordered, share)) if ordered else None
