"""The tree in which a trace is timed: one root, and each span under an ancestor that was there to wait for it."""

from msgspec import Struct

from agenttop.model.trace import NO_PARENT
from agenttop.model.tree import children_of, subtree, top_down
from agenttop.model.units import plural
from agenttop.model.vocabulary import Kind
from agenttop.semantics.dialects.kinds import Trait
from agenttop.semantics.extent import only_launches
from agenttop.semantics.reading import Reading, Repair


class Timeline(Struct, frozen=True):
    """Lists run parallel to the trace's spans. A virtual root adds one entry, after the last span."""

    root: int
    virtual: bool
    parents: list[int]
    children: dict[int, list[int]]
    starts: list[int]
    ends: list[int]
    # Drawn but never critical: work after the request ended, with all below it.
    background: frozenset[int]
    # The background, and spans that stand for no work.
    untimed: frozenset[int]
    repairs: dict[Repair, list[int]]
    warning: str | None


def build_timeline(reading: Reading) -> Timeline:
    parents, starts, ends = list(reading.parents), list(reading.starts), list(reading.ends)
    synthetic = {span for span in reading.of_kind(Kind.OTHER) if reading.labels[span].trait is Trait.SYNTHETIC}
    tops = reading.children[NO_PARENT]
    repairs: dict[Repair, list[int]] = {}
    _cut_off_at_failures(reading, ends, repairs)
    root, warning = _choose_root(reading, ends, [top for top in tops if top not in synthetic] or tops)
    if root is None:
        root = len(parents)
        parents.append(NO_PARENT)
        starts.append(min(starts))
        ends.append(max(ends))
    elif len(tops) > 1:
        repairs[Repair.ADOPTED] = [top for top in tops if top != root]
    for top in tops:
        parents[top] = NO_PARENT if top == root else root
    detached = _lift_late_spans(parents, starts, ends, repairs)
    if held_open := set(reading.repairs.get(Repair.HELD_OPEN, ())):  # That note already explains their tools.
        held_open.update(inner for call in reading.model_calls if call.span in held_open for inner in call.inner_spans)
        lifted, call_above = repairs.get(Repair.OUTLIVES_PARENT, []), reading.nearest_above(Kind.LLM)
        lifted[:] = [span for span in lifted if call_above[span] not in held_open]
    children = reading.children if parents == reading.parents else children_of(parents)
    background: set[int] = set()
    for span in top_down(children) if detached else ():
        if span in detached and span not in background:
            repairs.setdefault(Repair.BACKGROUND, []).append(span)
            background.update(subtree(children, span))
    untimed = frozenset((background | synthetic) - {root})
    virtual = root == len(reading.parents)
    return Timeline(root, virtual, parents, children, starts, ends, frozenset(background), untimed, repairs, warning)


def _cut_off_at_failures(reading: Reading, ends: list[int], repairs: dict[Repair, list[int]]) -> None:
    """A span that gave up while its child ran on was waiting for that child, which is then no background work."""
    starts = reading.starts
    gave_up = [span for span in reading.errors if span in reading.children]
    for parent in gave_up:
        for child in reading.children.get(parent, ()):
            waited = ends[parent] - starts[child]
            if starts[child] + ends[child] > 2 * ends[parent] and 4 * waited > ends[parent] - starts[parent]:
                ends[child] = ends[parent]
                repairs.setdefault(Repair.CUT_OFF, []).append(child)
                gave_up.append(child)


def _choose_root(reading: Reading, ends: list[int], tops: list[int]) -> tuple[int | None, str | None]:
    """The root, or the reason why a virtual one has to cover the whole trace."""
    spans, starts = reading.trace.spans, reading.starts
    roots = [top for top in tops if spans[top].parent_id is None]
    covers = "so wall time runs from the first span to the last."
    if not roots:
        return None, f"The root span is missing, {covers}"
    root = roots[0]
    if len(roots) > 1 or any(not 2 * starts[root] <= starts[top] + ends[top] <= 2 * ends[root] for top in tops):
        return None, f"{plural(len(tops), 'span')} have no parent in the trace, {covers}"
    if ends[root] != spans[root].end_ns or root in reading.trace.unfinished:
        return None, f"The root span's end is not the end of the work, {covers}"
    if max(ends) > ends[root] and only_launches(reading, ends, root):
        return None, f"The root span only launches the work, {covers}"
    return root, None


def _lift_late_spans(
    parents: list[int], starts: list[int], ends: list[int], repairs: dict[Repair, list[int]]
) -> set[int]:
    """Moves each span that lies mostly after its parent's end up the tree. Returns those that no ancestor outlasts."""
    late = [
        (starts[span] + ends[span], span)
        for span, parent in enumerate(parents)
        if ends[span] > ends[parent] and parent != NO_PARENT and starts[span] + ends[span] > 2 * ends[parent]
    ]
    # In this order, an ancestor that ended too soon for one span is too soon for all the rest, and can be skipped.
    above, detached = list(parents), set()
    for twice_middle, span in sorted(late):
        passed, ancestor = [], parents[span]
        while ancestor != NO_PARENT and 2 * ends[ancestor] < twice_middle:
            passed.append(ancestor)
            ancestor = above[ancestor]
        for skipped in passed:
            above[skipped] = ancestor
        if ancestor == NO_PARENT:
            detached.add(span)
        else:
            parents[span] = ancestor
            repairs.setdefault(Repair.OUTLIVES_PARENT, []).append(span)
    return detached
