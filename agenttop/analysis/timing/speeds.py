"""Prefill and decode for calls with no first-token time, from how a model's duration grows with its tokens."""

import random
from collections.abc import Iterable, Mapping
from itertools import combinations
from statistics import median
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import ModelCall

FEWEST_CALLS = 15
_MOST_SAMPLES = 1000
_ROUNDS = 6
# The fit must leave at most this share of the durations' spread unexplained, and miss a call by at most this share.
_LARGEST_UNEXPLAINED = 0.5
_LARGEST_MISS = 0.2
# Output lengths must vary, apart from the prompts', by this share of their mean: otherwise any split fits as well.
_LEAST_VARIATION = 0.1

# Uncached input tokens, output tokens and milliseconds.
_Sample: TypeAlias = tuple[float, float, float]


class Speed(Struct, frozen=True):
    """duration = base + input tokens * ms_per_input + output tokens * ms_per_output. The base counts as prefill."""

    base_ms: float
    ms_per_input_token: float
    ms_per_output_token: float
    calls: int


Speeds: TypeAlias = Mapping[str, Speed]


class SpeedSamples:
    """A bounded, seeded sample of each model's calls, so that any number of traces can stream through."""

    def __init__(self) -> None:
        self._samples: dict[str, list[_Sample]] = {}
        self._seen: dict[str, int] = {}
        self._unsplit: set[str] = set()
        self._random = random.Random(0)

    def add(self, calls: Iterable[ModelCall]) -> None:
        for call in calls:
            if call.model is None or (sample := _sample(call)) is None:
                continue
            if call.split is Split.NONE:
                self._unsplit.add(call.model)
            seen = self._seen[call.model] = self._seen.get(call.model, 0) + 1
            if seen <= _MOST_SAMPLES:
                self._samples.setdefault(call.model, []).append(sample)
            elif (slot := int(self._random.random() * seen)) < _MOST_SAMPLES:
                self._samples[call.model][slot] = sample

    def fit(self, only_needed: bool = True) -> dict[str, Speed]:
        """A model is left out when its calls are few or fit poorly, and by default when all are split already."""
        models = sorted(self._unsplit if only_needed else self._samples)
        return {model: speed for model in models if (speed := _fit(self._samples[model])) is not None}


def with_estimated_splits(calls: list[ModelCall], speeds: Speeds) -> list[ModelCall]:
    return [_estimate(call, speeds) if call.split is Split.NONE else call for call in calls] if speeds else calls


def _estimate(call: ModelCall, speeds: Speeds) -> ModelCall:
    speed, sample = speeds.get(call.model or ""), _sample(call)
    if speed is None or sample is None:
        return call
    predicted = speed.base_ms + sample[0] * speed.ms_per_input_token + sample[1] * speed.ms_per_output_token
    # The first token ends the prefill, and hidden reasoning comes before it.
    decode = max(sample[1] - (call.usage.reasoning or 0) - 1, 0) * speed.ms_per_output_token
    if predicted <= 0:
        return call
    decode_ns = round(decode / predicted * sample[2] * NS_PER_MS)
    return replace(call, first_token_ns=call.end_ns - decode_ns, split=Split.ESTIMATED)


def _sample(call: ModelCall) -> _Sample | None:
    uncached, output = call.usage.uncached, call.usage.output
    if uncached is None or not output or call.error is not None or call.end_ns <= call.start_ns:
        return None
    return uncached, output, call.working_ns(call.start_ns, call.end_ns) / NS_PER_MS


def _fit(samples: list[_Sample]) -> Speed | None:
    """Non-negative least squares, reweighted so that a few stalled calls do not bend it."""
    if len(samples) < FEWEST_CALLS or not _outputs_vary(samples):
        return None
    rows, durations = [(1.0, tokens_in, out) for tokens_in, out, _ in samples], [sample[2] for sample in samples]
    typical = median(durations)
    weights = [1.0 if duration <= 2 * typical else (2 * typical / duration) ** 2 for duration in durations]
    for _ in range(_ROUNDS):
        terms = _non_negative_fit(rows, durations, weights)
        misses = [abs(duration - _dot(row, terms)) for row, duration in zip(rows, durations, strict=True)]
        scale = max(3 * median(misses), typical * 1e-6, 1e-9)
        weights = [1 / (1 + (miss / scale) ** 2) for miss in misses]
    spread = median(abs(duration - typical) for duration in durations)
    if terms[2] <= 0 or median(misses) > min(_LARGEST_UNEXPLAINED * spread, _LARGEST_MISS * typical):
        return None
    return Speed(terms[0], terms[1], terms[2], len(samples))


def _outputs_vary(samples: list[_Sample]) -> bool:
    rows, outputs = [(1.0, sample[0]) for sample in samples], [sample[1] for sample in samples]
    mean = sum(outputs) / len(outputs)
    trend = _solve(*_normal_equations(rows, outputs, [1.0] * len(rows))) or [mean, 0.0]
    apart = sum(abs(output - _dot(row, trend)) for row, output in zip(rows, outputs, strict=True)) / len(rows)
    return apart >= _LEAST_VARIATION * mean


def _non_negative_fit(
    rows: list[tuple[float, float, float]], targets: list[float], weights: list[float]
) -> list[float]:
    """With three terms, trying every choice of those that stay free is exact."""
    matrix, vector = _normal_equations(rows, targets, weights)
    best, best_gain = [0.0] * 3, 0.0
    for free in (free for size in (3, 2, 1) for free in combinations(range(3), size)):
        solved = _solve([[matrix[i][j] for j in free] for i in free], [vector[i] for i in free])
        if solved is not None and min(solved) >= 0:
            terms = [solved[free.index(i)] if i in free else 0.0 for i in range(3)]
            if (gain := _dot(terms, vector)) > best_gain:
                best, best_gain = terms, gain
    return best


def _normal_equations(
    rows: Iterable[Iterable[float]], targets: list[float], weights: list[float]
) -> tuple[list[list[float]], list[float]]:
    columns = list(zip(*rows, strict=True))
    weighted = [[value * weight for value, weight in zip(column, weights, strict=True)] for column in columns]
    return [[_dot(left, right) for right in columns] for left in weighted], [_dot(left, targets) for left in weighted]


def _solve(matrix: list[list[float]], vector: list[float]) -> list[float] | None:
    """Gauss-Jordan for a symmetric matrix of at most three rows: not worth importing numpy. None if singular."""
    rows = [[*row, value] for row, value in zip(matrix, vector, strict=True)]
    for i in range(len(rows)):
        if rows[i][i] <= 1e-10 * matrix[i][i]:
            return None
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [
            pivot if k == i else [a - row[i] * b for a, b in zip(row, pivot, strict=True)] for k, row in enumerate(rows)
        ]
    return [row[-1] for row in rows]


def _dot(left: Iterable[float], right: Iterable[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))
