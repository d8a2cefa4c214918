"""What changed in one operation, in words."""

from collections.abc import Callable, Iterator
from statistics import median

from agenttop.fleet.diff.compare import Comparison
from agenttop.fleet.diff.intervals import Direction, Movement
from agenttop.fleet.diff.operations import OperationChange
from agenttop.fleet.why.result import Cause, Measure, Mechanism
from agenttop.fleet.why.terms import MODEL_KEY
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration
from agenttop.model.vocabulary import Kind
from agenttop.render.why.phrases import figures_text, where_text
from agenttop.render.why.sentences import one_for_each_fault

_GROUPING_KINDS = (Kind.AGENT, Kind.WORKFLOW)
# Lost overlap is named when it makes up this much of an operation's rise on the path.
_MOSTLY = 0.75
_MOST_PATTERNS = 3
# What the search for causes can find behind an operation's time and tokens.
_UNSEEN_IN_TOTALS = {
    Measure.ERROR_RATE: "it fails more often",
    Measure.REQUESTS: "it sends more requests",
    Measure.RESULT_SIZE: "it returns more",
    Measure.CACHE_MISS_RATE: "it misses the cache",
}


def describe(operation: OperationChange, comparison: Comparison) -> str:
    """Its name, and each thing about it that changed by more than noise."""
    name = one_line(operation.name, 60)
    if operation.status != "both":
        if replaced := comparison.replaced_by(operation):
            return f"{name} appeared in place of {one_line(', '.join(each.name for each in replaced), 80)}"
        calls = operation.calls.new or operation.calls.base or 0
        return f"{name} {operation.status} ({calls:.3g} call{'s' * (calls != 1)} a run)"
    if changes := list(_changes(operation, comparison)):
        return f"{name}: {'; '.join(changes)}"
    return f"time in {name} that no span explains" if operation.kind in _GROUPING_KINDS else name


def _changes(operation: OperationChange, comparison: Comparison) -> Iterator[str]:
    call, slow = operation.call_ns, operation.stragglers
    causes = [each for each in one_for_each_fault(comparison.causes or ()) if _lies_behind(each, operation)]
    yield from dict.fromkeys(map(_mechanism_text, causes))
    if any(each.mechanism is Mechanism.ERRORS for each in causes) and call.direction is Direction.UP:
        yield f"with its retries and backoff, a call takes {_from_to(call, duration)}"
    elif slow and operation.base and operation.new:
        yield (
            f"in {len(slow):,} of {len(operation.new.runs):,} runs a call takes about {duration(median(slow))}, "
            f"against {duration(max(operation.base.known_call_ns))} in the base's worst run"
        )
    elif call.moved:
        way = "longer" if call.direction is Direction.UP else "less time"
        which = "a typical call" if comparison.has_intervals else "a call"
        yield f"{which} takes {abs(call.relative or 0):.0%} {way} ({_from_to(call, duration)})"
    if operation.calls.moved:
        yield f"{_from_to(operation.calls, lambda calls: f'{calls:.3g}')} calls a run"
    if operation.tokens.moved:
        yield f"{_from_to(operation.tokens, count)} tokens a run"
    elif operation.usd.moved:
        yield f"{_from_to(operation.usd, dollars)} a run"
    if lost := _lost_overlap(operation, comparison):
        yield lost if call.moved or operation.calls.moved else f"its calls are as before, but {lost}"
    elif operation.critical_ns.moved and not (slow or call.moved or operation.calls.moved):
        what = "that no span explains" if operation.kind in _GROUPING_KINDS else "on the critical path"
        yield f"{_from_to(operation.critical_ns, duration)} {what}"


def _lies_behind(cause: Cause, operation: OperationChange) -> bool:
    measure = cause.evidence[0].measure
    of_all_models = cause.operation is None and measure is Measure.CACHE_MISS_RATE and operation.kind is Kind.LLM
    return measure in _UNSEEN_IN_TOTALS and (cause.operation == operation.name or of_all_models)


def _mechanism_text(cause: Cause) -> str:
    patterns = f" ({', '.join(each.pattern for each in cause.errors[:_MOST_PATTERNS])})" if cause.errors else ""
    where = f" for {where_text(cause.where)}" if cause.where.keys() - {MODEL_KEY} else ""
    return f"{_UNSEEN_IN_TOTALS[cause.evidence[0].measure]}{where}, {figures_text(cause.evidence[0])}{patterns}"


def _lost_overlap(operation: OperationChange, comparison: Comparison) -> str | None:
    """Says so if its time on the path rose because less of its work is hidden behind other work."""
    base, new, rise = operation.base, operation.new, operation.critical_ns.change or 0
    if not (base and new and new.known_call_ns) or operation.critical_ns.direction is not Direction.UP:
        return None
    before, after = base.off_path_ns / comparison.base.detailed_size, new.off_path_ns / comparison.new.detailed_size
    if before - after < _MOSTLY * rise:
        return None
    if any(each.critical_ns.moved and -(each.critical_ns.change or 0) > rise / 2 for each in comparison.operations):
        return "the critical path now runs through it in place of other work"
    return "it no longer overlaps other work" if after < (1 - _MOSTLY) * before else "it overlaps other work less"


def _from_to(movement: Movement, write: Callable[[float], str]) -> str:
    return f"{write(movement.base or 0)} → {write(movement.new or 0)}"
