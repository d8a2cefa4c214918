"""When a rise began and ended, to the run."""

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask
from agenttop.fleet.why.likelihood import LEAST_SPREAD
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.windows import Period

# The evidence that the runs after a fault are normal again.
_RECOVERY = 7
_MOST_FROM_ONE_RUN = 8
# The evidence that a rise was gradual, and how many starts are tried for it.
_GRADUAL, _RAMP_STARTS = 5, 32


def locate(signal: Signal, members: Mask, period: Period, start_ns: Ints) -> Period:
    """The period that best divides the members of a slice into those with the rise and those without it."""
    runs = np.flatnonzero(members & signal.known)
    inside = (runs >= period.begin) & (runs < period.end)
    if not inside.any():
        return period
    normal = runs[runs < period.begin]
    if len(normal) < 5:
        normal = np.setdiff1d(np.flatnonzero(signal.known), runs[inside])
    if not len(normal):
        return period
    found = best_period(_evidence_by_run(signal, runs, runs[inside], normal), runs, start_ns)
    return found if signal.is_rate else found._replace(begin=_ramp_start(signal, runs[runs < found.end], found.begin))


def best_period(evidence: Floats, runs: Ints, start_ns: Ints) -> Period:
    """`evidence` says of each of `runs` how much better it fits the rise than what was normal."""
    running = np.concatenate(([0], np.cumsum(evidence)))
    gains = running - np.minimum.accumulate(running)
    last = int(gains.argmax())
    if last == 0 or running[last] - running[-1] < _RECOVERY:
        last = len(runs)
    # The median of the chances that it began in each pause between runs, and then the middle of that pause.
    before = np.concatenate(([0], runs[: last - 1]))
    pauses = (start_ns[runs[:last]] - start_ns[before]) + 1.0
    chances = np.cumsum(np.exp(running[:last].min() - running[:last]) * np.minimum(pauses, 5 * pauses.mean()))
    first = int(np.searchsorted(chances, chances[-1] / 2))
    begin = (int(before[first]) + int(runs[first]) + 1) // 2
    return Period(begin, len(start_ns) if last == len(runs) else int(runs[last - 1]) + 1)


def _evidence_by_run(signal: Signal, runs: Ints, risen: Ints, normal: Ints) -> Floats:
    value, weight = signal.value[runs], signal.weight[runs]
    if signal.is_rate:
        low, high = ((signal.total[some].sum() + 0.3) / (signal.weight[some].sum() + 0.6) for some in (normal, risen))
        evidence = weight * (value * np.log(high / low) + (1 - value) * np.log((1 - high) / (1 - low)))
    else:
        low, high = signal.value[normal].mean(), signal.value[risen].mean()
        variance = max((signal.value[normal].var() + signal.value[risen].var()) / 2, LEAST_SPREAD**2)
        evidence = (value - (low + high) / 2) * (high - low) / variance
    return np.asarray(np.clip(evidence, -_MOST_FROM_ONE_RUN, _MOST_FROM_ONE_RUN))


def _ramp_start(signal: Signal, runs: Ints, step: int) -> int:
    """A step is found in the middle of a gradual rise. Where a slope fits clearly better, its foot is the start."""
    value = signal.value[runs] - signal.value[runs].mean()

    def unexplained(shape: Floats) -> float:
        centred = shape - shape.mean()
        return float(value @ value - max(value @ centred, 0) ** 2 / max(centred @ centred, 1e-9)) + 1e-9

    feet = np.unique(np.linspace(runs[0], step, _RAMP_STARTS).astype(int)[1:-1])
    fits = [
        (unexplained(np.clip((runs - foot) / (reach * (step - foot)), 0, 1)), int(foot))
        for foot in feet[feet < step]
        for reach in (2, 4)
    ]
    left, foot = min(fits, default=(np.inf, step))
    return (
        foot
        if len(runs) / 2 * (np.log(unexplained((runs >= step).astype(np.float64))) - np.log(left)) > _GRADUAL
        else step
    )
