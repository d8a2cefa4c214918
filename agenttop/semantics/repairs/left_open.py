"""A grouping span may be closed only when the whole run ends, long after its work."""

from agenttop.semantics.labels import is_grouping
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair


def end_left_open_groups(reading: Reading) -> None:
    parents, starts, ends = reading.parents, reading.starts, reading.ends
    for parent, end in zip(parents, ends, strict=True):
        if end > ends[parent] and parent >= 0 and end > ends[parent] + ROUNDING_NS:
            break
    else:
        return
    grouping = [is_grouping(label, span in reading.children) for span, label in enumerate(reading.labels)]
    work_ends = [start if group else end for start, end, group in zip(starts, ends, grouping, strict=True)]
    for span in reversed(reading.order):
        if (parent := parents[span]) >= 0 and grouping[parent]:
            work_ends[parent] = max(work_ends[parent], work_ends[span])
    for span in reading.order:
        parent = parents[span]
        if parent < 0 or not grouping[span] or starts[span] >= ends[parent]:
            continue
        if work_ends[span] <= ends[parent] + ROUNDING_NS < ends[span] and not _just_launched(reading, span, parent):
            ends[span] = ends[parent]
            reading.note(Repair.LEFT_OPEN, span)


def _just_launched(reading: Reading, span: int, parent: int) -> bool:
    """With no children to show when its work ended, a span that barely overlaps its parent is taken at its word."""
    if span in reading.children:
        return False
    overlap = reading.ends[parent] - reading.starts[span]
    return overlap * 2 < reading.ends[parent] - reading.starts[parent] or overlap * 100 < (
        reading.ends[span] - reading.starts[span]
    )
