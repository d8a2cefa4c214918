"""Names for the NumPy arrays that the search passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
# The product of two vectors is a number, which NumPy declares as an array.
Scalar: TypeAlias = float | np.number[Any] | NDArray[Any]


def sums(groups: Ints, amounts: Floats | Mask, size: int = 0) -> Floats:
    """The total of `amounts` in each group."""
    return np.asarray(np.bincount(groups, amounts, size), np.float64)


def distinct(numbers: Ints) -> Ints:
    """As `np.unique`, whose hashing takes ten times as long on many different numbers."""
    ordered = np.sort(numbers)
    return np.compress(np.diff(ordered, prepend=ordered[:1] - 1), ordered)


def ratios(above: Floats, below: Floats) -> Floats:
    """Zero where `below` is."""
    return above / np.where(below > 0, below, np.inf)


def ratio(above: Scalar, below: Scalar) -> float:
    """Zero if `below` is."""
    return float(above) / float(below) if float(below) > 0 else 0.0
