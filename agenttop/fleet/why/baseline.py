"""What a run would be expected to show from the kind of run that it is, such as its agent or its tenant."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, ratio, ratios, sums
from agenttop.fleet.why.result import Measure
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.terms import MODEL_KEY, Terms

# Groups differ when they are spread this many standard errors more than chance would spread them.
_LEAST_ERRORS = 3
_MOST_KEYS = 2


class GroupSpread(NamedTuple):
    """Variances: of the groups' true means, and of a run of weight 1 about the mean of its group."""

    between: float
    within: float


def group_spread(groups: Ints, value: Floats, weight: Floats) -> GroupSpread:
    """An analysis of variance. `between` is 0 unless the groups differ beyond chance."""
    centred = value - ratio(value @ weight, weight.sum())
    totals, weights = sums(groups, centred * weight), sums(groups, weight)
    freedom, runs = int(np.count_nonzero(weights)) - 1, int(np.count_nonzero(weight))
    between = float(totals @ ratios(totals, weights))
    within = max(ratio(weight @ centred**2 - between, runs - freedom - 1), 1e-6)
    if freedom < 1 or runs - freedom < 4:
        return GroupSpread(0, within)
    error = np.sqrt(2 / freedom + 2 / (runs - freedom - 1))
    differ = between / freedom > within * (1 + _LEAST_ERRORS * error)
    return GroupSpread(float(differ * (between - freedom * within) / weight.sum()), within)


def best_grouping(value: Floats, weight: Floats, groupings: Iterable[Ints]) -> tuple[Ints, GroupSpread] | None:
    """The one that explains most of a value."""
    spreads = [(groups, group_spread(groups, value, weight)) for groups in groupings]
    return max((each for each in spreads if each[1].between), key=lambda each: each[1].between, default=None)


def residuals(signal: Signal, terms: Terms, reference: Mask) -> Floats:
    """Each run's value, less what the `reference` runs of its kind show. No run helps to predict itself."""
    weight, left = signal.weight * reference, signal.value - signal.mean(reference)
    # The model that a run uses is what its price measures.
    measured = MODEL_KEY if signal.measure is Measure.TOKEN_PRICE else None
    groupings = [groups for key, groups in terms.groupings.items() if key != measured]
    for _ in range(_MOST_KEYS):
        if (found := best_grouping(left, weight, groupings)) is None:
            break
        groups, spread = found
        others_total = sums(groups, left * weight)[groups] - left * weight
        others_weight = sums(groups, weight)[groups] - weight
        left = left - others_total / (others_weight + spread.within / spread.between)
    return left
