"""What moved between two samples: in total, by phase and by operation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from msgspec.structs import replace

from agenttop.fleet.diff.intervals import (
    FEWEST_RUNS,
    Direction,
    Estimate,
    Movement,
    compare_means,
    compare_percentiles,
    mean_of,
    ratio_of,
)
from agenttop.fleet.diff.operations import OperationChange, compare_operation
from agenttop.fleet.diff.sample import Sample
from agenttop.fleet.why.result import Cause
from agenttop.model.vocabulary import MODEL_PHASES, Kind, Phase

# Each total's interval misses the true change this often.
_TOTAL_RISK = 0.01
# The intervals of phases and operations are widened so that any of them at all misses only this often.
_DETAIL_RISK = 0.05
# Each percentile, with the runs that both sides need for it.
PERCENTILES = {"p50": (0.5, 1), "p95": (0.95, 20), "p99": (0.99, 200)}
_SPLIT_PHASES = MODEL_PHASES - {Phase.LLM_UNSPLIT}
_MOST_UNSPLIT = 0.02
# An operation that moves less of a run's time or bill than this is left out of what moved.
_LEAST_WEIGHT = 0.005
# A change in the bill ranks like half as large a change in time.
_BILL_WEIGHT = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    base: Sample
    new: Sample
    # By p50, p95, p99 and mean, as far as the runs suffice.
    wall_ns: dict[str, Movement]
    usd: Movement
    tokens: Movement
    input_tokens: Movement
    output_tokens: Movement
    steps: Movement
    tool_calls_per_turn: Movement
    # Of the runs whose outcome is known.
    success_rate: Movement
    # Means for a run. Both are ordered by the size of the change in time.
    phases: dict[Phase, Movement]
    operations: list[OperationChange]
    # Prefill and decode are compared as one, since some calls could not be split.
    model_phases_merged: bool
    # What makes the new runs worse. None beside a baseline, which holds too little to search.
    causes: Sequence[Cause] | None

    @property
    def is_of_two_traces(self) -> bool:
        return self.base.size == self.new.size == 1

    @property
    def has_intervals(self) -> bool:
        return max(self.base.size, self.new.size) >= FEWEST_RUNS

    @property
    def is_too_small(self) -> bool:
        """Two traces differ as a matter of fact. A few runs stand for more, and cannot show that those differ."""
        return not (self.has_intervals or self.is_of_two_traces)

    @property
    def mean_change_ns(self) -> float:
        return sum(self.new.wall_ns) / self.new.size - sum(self.base.wall_ns) / self.base.size

    def is_estimated(self, phase: Phase) -> bool:
        return phase in (*self.base.estimated, *self.new.estimated)

    def replaced_by(self, operation: OperationChange) -> list[OperationChange]:
        """Those of its kind that vanished, if it is the only one that appeared."""
        if operation.base is not None or not operation.came_or_went:
            return []
        peers = [each for each in self.operations if each.kind is operation.kind and each.came_or_went]
        return [each for each in peers if each.new is None] if sum(each.base is None for each in peers) == 1 else []

    @cached_property
    def moved(self) -> list[OperationChange]:
        """The operations that moved by more than noise and by enough to matter, the weightiest first."""
        replaced = {id(old) for operation in self.operations for old in self.replaced_by(operation)}
        weighed = [(self._weight(each), each) for each in self.operations if id(each) not in replaced]
        return [each for weight, each in sorted(weighed, key=lambda pair: -pair[0]) if weight >= _LEAST_WEIGHT]

    def net_change(self, operation: OperationChange, part: Callable[[OperationChange], Movement]) -> float | None:
        """Less what the operations that it replaced used to take."""
        changes = [part(each).change for each in (operation, *self.replaced_by(operation))]
        return None if None in changes else sum(filter(None, changes))

    def _weight(self, operation: OperationChange) -> float:
        wall_ns = self.wall_ns["p50"].base or 1
        time = abs(self.net_change(operation, lambda each: each.critical_ns) or 0) / wall_ns
        weights = [time] if operation.critical_ns.moved or operation.call_ns.moved or operation.calls.moved else []
        if operation.stragglers and any(wall.direction is Direction.UP for wall in self.wall_ns.values()):
            weights.append(time)
        for part, whole in ((attrgetter("usd"), self.usd.base), (attrgetter("tokens"), self.tokens.base)):
            if whole and part(operation).moved:
                weights.append(_BILL_WEIGHT * abs(self.net_change(operation, part) or 0) / whole)
        if operation.came_or_went and operation.kind in (Kind.TOOL, Kind.LLM):
            weights.append(_LEAST_WEIGHT)
        if operation.call_ns.moved:
            off_path = abs(operation.call_ns.change or 0) * (operation.calls.new or 0) / wall_ns
            weights.append(min(off_path, _LEAST_WEIGHT))
        return max(weights, default=0)


def compare(base: Sample, new: Sample, causes: Sequence[Cause] | None = None) -> Comparison:
    def means(before: list[int | None] | list[int], after: list[int | None] | list[int]) -> Movement:
        return compare_means(mean_of(before), mean_of(after), _TOTAL_RISK)

    before, after = ({(each.name, each.kind): each for each in side.operations} for side in (base, new))
    merged = any(map(_much_is_unsplit, (base, new)))
    base_phases, new_phases = _phases(base, merged), _phases(new, merged)
    phases = [phase for phase in Phase if phase in base_phases or phase in new_phases]
    billed = {(each.name, each.kind) for side in (base, new) for each in side.operations if any(each.tokens)}
    # An interval for each phase, three for each operation, and two more for one that is billed.
    risk = _DETAIL_RISK / max(len(phases) + 3 * len(before | after) + 2 * len(billed), 1)
    operations = [
        compare_operation(*key, before.get(key), after.get(key), base.detailed_size, new.detailed_size, risk)
        for key in before | after
    ]
    phase_changes = {
        phase: compare_means(
            mean_of(base_phases.get(phase, []), base.size), mean_of(new_phases.get(phase, []), new.size), risk
        )
        for phase in phases
    }
    return Comparison(
        base,
        new,
        _wall(base, new),
        _cost(base, new),
        tokens=means(_tokens(base), _tokens(new)),
        input_tokens=means(base.input_tokens, new.input_tokens),
        output_tokens=means(base.output_tokens, new.output_tokens),
        steps=means(_steps(base), _steps(new)),
        tool_calls_per_turn=compare_means(
            ratio_of(base.tool_calls, base.model_calls), ratio_of(new.tool_calls, new.model_calls), _TOTAL_RISK
        ),
        success_rate=compare_means(_success_rate(base), _success_rate(new), _TOTAL_RISK),
        phases=dict(sorted(phase_changes.items(), key=lambda item: -abs(item[1].change or 0))),
        operations=sorted(operations, key=lambda each: (-abs(each.critical_ns.change or 0), each.name, each.kind)),
        model_phases_merged=merged and any(phase in side.phases_ns for side in (base, new) for phase in _SPLIT_PHASES),
        causes=causes,
    )


def _wall(base: Sample, new: Sample) -> dict[str, Movement]:
    before, after, fewest = sorted(base.wall_ns), sorted(new.wall_ns), min(base.size, new.size)
    wall = {
        name: compare_percentiles(before, after, share, _TOTAL_RISK)
        for name, (share, needed) in PERCENTILES.items()
        if fewest >= needed
    }
    if fewest >= FEWEST_RUNS:
        wall["mean"] = compare_means(mean_of(before), mean_of(after), _TOTAL_RISK)
    return wall


def _cost(base: Sample, new: Sample) -> Movement:
    """A cost that is partly unknown can still be seen to rise, when the known part alone is more than before."""
    before = mean_of(base.usd)
    cost = compare_means(before, mean_of(new.usd), _TOTAL_RISK)
    known_part = replace(compare_means(before, mean_of(new.known_usd), _TOTAL_RISK), at_least=True)
    return known_part if cost.new is None and known_part.direction is Direction.UP else cost


def _success_rate(side: Sample) -> Estimate | None:
    judged = [outcome for outcome in side.successful if outcome is not None]
    return mean_of(judged) if judged else None


def _tokens(side: Sample) -> list[int | None]:
    pairs = zip(side.input_tokens, side.output_tokens, strict=True)
    return [None if sent is None or received is None else sent + received for sent, received in pairs]


def _steps(side: Sample) -> list[int]:
    return list(map(sum, zip(side.model_calls, side.tool_calls, strict=True)))


def _much_is_unsplit(side: Sample) -> bool:
    model_ns = sum(sum(side.phases_ns.get(phase, ())) for phase in MODEL_PHASES)
    return sum(side.phases_ns.get(Phase.LLM_UNSPLIT, ())) > _MOST_UNSPLIT * model_ns


def _phases(side: Sample, merged: bool) -> dict[Phase, list[int]]:
    """Otherwise time that is merely split on one side and not on the other would seem to have moved."""
    model = [times for phase, times in side.phases_ns.items() if phase in MODEL_PHASES]
    if not (merged and model):
        return side.phases_ns
    rest = {phase: times for phase, times in side.phases_ns.items() if phase not in MODEL_PHASES}
    return rest | {Phase.LLM_UNSPLIT: list(map(sum, zip(*model, strict=True)))}
