"""Spans, in any order and any state of repair, to traces. Each repair is skipped quickly when it has nothing to do."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap
from operator import eq

from msgspec.structs import replace

from agenttop.model.duplicates import find_parents_among_shared_ids, merge_copies
from agenttop.model.forest import Forest
from agenttop.model.losses import describe_losses
from agenttop.model.missing_times import fill_missing_times
from agenttop.model.skew import correct_clock_skew
from agenttop.model.span import GAP_MARKER, Span
from agenttop.model.trace import NO_PARENT, Trace
from agenttop.model.units import plural


def spans_by_trace(spans: Iterable[Span]) -> dict[str, list[Span]]:
    groups: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        groups[span.trace_id].append(span)
    return dict(groups)


def in_start_order(traces: Iterable[Trace]) -> list[Trace]:
    return sorted(traces, key=lambda trace: (trace.spans[0].start_ns, trace.trace_id))


def assemble(spans: Iterable[Span], *, correct_skew: bool = True, warnings: Sequence[str] = ()) -> Trace:
    """One trace from its spans, of which there must be at least one. Their order makes no difference."""
    # Spans lie in memory in the order given, so looking inside them is quicker before they are sorted.
    given = list(spans)
    kept = [span for span in given if GAP_MARKER not in span.attributes] or given
    forest = Forest(_in_order(kept), list(warnings))
    _find_parents(forest)
    complete = _check_for_orphans(forest)
    _break_cycles(forest)
    fill_missing_times(forest)
    if correct_skew:
        correct_clock_skew(forest)
    forest.warnings += describe_losses(kept if len(kept) == len(forest.spans) else forest.spans)
    if forest.recorded:
        _restore_order(forest)
    return Trace(
        forest.spans[0].trace_id,
        forest.spans,
        forest.parents,
        complete,
        tuple(forest.warnings),
        forest.recorded,
        frozenset(forest.unfinished),
    )


def rearranged(trace: Trace) -> Trace:
    """The trace with its spans back in order, after some were added at its end."""
    forest = Forest(list(trace.spans), [], list(trace.parents), dict(trace.recorded), set(trace.unfinished))
    _restore_order(forest)
    return replace(
        trace,
        spans=forest.spans,
        parents=forest.parents,
        recorded=forest.recorded,
        unfinished=frozenset(forest.unfinished),
    )


def _order(span: Span) -> tuple[int, int, str]:
    return span.start_ns, -span.end_ns, span.span_id


def _in_order(spans: list[Span]) -> list[Span]:
    """By `_order`. Both times in one integer sort four times as fast as its tuples, which are left to break ties."""
    times = [(span.start_ns << 64) - span.end_ns for span in spans]
    positions = sorted(range(len(spans)), key=times.__getitem__)
    ordered = [spans[position] for position in positions]
    if any(starmap(eq, pairwise(map(times.__getitem__, positions)))):
        ordered.sort(key=_order)
    return ordered


def _find_parents(forest: Forest) -> None:
    index: dict[str | None, int] = {span.span_id: position for position, span in enumerate(forest.spans)}
    if len(index) == len(forest.spans):
        forest.parents = [index.get(span.parent_id, NO_PARENT) for span in forest.spans]
        return
    merge_copies(forest)
    forest.spans.sort(key=_order)
    find_parents_among_shared_ids(forest)


def _check_for_orphans(forest: Forest) -> bool:
    """Whether the trace is complete."""
    tops = [forest.spans[index] for index, parent in enumerate(forest.parents) if parent == NO_PARENT]
    missing = [span.parent_id for span in tops if span.parent_id is not None]
    if missing:
        cause = "the root has not arrived" if len(missing) == len(tops) else "part of the trace is missing"
        forest.warnings.append(f"The parent of {plural(len(missing), 'span')} is not in the trace: {cause}.")
    return not missing


def _break_cycles(forest: Forest) -> None:
    """Makes the earliest span of each cycle a root."""
    parents = forest.parents
    # Every cycle holds a span whose parent comes no earlier than itself.
    suspects = [index for index, parent in enumerate(parents) if parent >= index]
    reached_from: dict[int, int] = {}
    cycles = 0
    for suspect in suspects:
        path, index = [], suspect
        while index != NO_PARENT and index not in reached_from:
            reached_from[index] = suspect
            path.append(index)
            index = parents[index]
        if path and reached_from.get(index) == suspect:
            first = min(path[path.index(index) :])
            parents[first] = NO_PARENT
            forest.repair(first, replace(forest.spans[first], parent_id=None))
            cycles += 1
    if cycles:
        forest.warnings.append(f"Parent ids form {plural(cycles, 'cycle')}; the earliest span in a cycle is a root.")


def _restore_order(forest: Forest) -> None:
    order = sorted(range(len(forest.spans)), key=lambda index: _order(forest.spans[index]))
    moved_to = {old: new for new, old in enumerate(order)} | {NO_PARENT: NO_PARENT}
    forest.spans = [forest.spans[old] for old in order]
    forest.parents = [moved_to[forest.parents[old]] for old in order]
    forest.recorded = {moved_to[old]: span for old, span in forest.recorded.items()}
    forest.unfinished = {moved_to[old] for old in forest.unfinished}
