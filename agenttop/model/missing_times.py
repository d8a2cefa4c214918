"""Times for spans that lack a start or an end. Readers leave a missing time as 0."""

from msgspec.structs import replace

from agenttop.model.forest import Forest
from agenttop.model.trace import NO_PARENT
from agenttop.model.units import plural

# 1973. Hand-made traces count from 0, and in those a start of 0 is a real time.
_CALENDAR_NS = 10**17


def fill_missing_times(forest: Forest) -> None:
    """Gives each such span the least that its children and events prove. The spans must be in start order."""
    spans = forest.spans
    no_end = {index for index, span in enumerate(spans) if span.end_ns < span.start_ns}
    if spans[-1].start_ns == spans[0].end_ns == 0:
        no_end = set(range(len(spans)))  # Not one time is known.
    no_start: set[int] = set()
    if spans[0].start_ns == 0 and any(span.end_ns > _CALENDAR_NS or span.start_ns > _CALENDAR_NS for span in spans):
        no_start = {index for index, span in enumerate(spans) if span.start_ns == 0}
    if not no_start and not no_end:
        return

    backwards = sum(spans[index].end_ns > 0 for index in no_end)
    for number, problem in ((len(no_end) - backwards, "No end time"), (backwards, "An end before the start")):
        if number:
            forest.warnings.append(
                f"{problem} on {plural(number, 'span')}: the duration shown is only what children and events prove."
            )
    if no_start:
        forest.warnings.append(f"No start time on {plural(len(no_start), 'span')}: the position shown is a guess.")
    forest.unfinished = no_end | {index for index in no_start if spans[index].end_ns == 0}

    order = forest.top_down()
    unplaced = _cover_contents(forest, order, no_start, no_end)
    earliest = min(span.start_ns for index, span in enumerate(spans) if index not in unplaced)
    for index in order:
        if index in unplaced:
            span, parent = spans[index], forest.parents[index]
            start = earliest if parent == NO_PARENT else spans[parent].start_ns
            forest.repair(index, replace(span, start_ns=start, end_ns=start + span.end_ns))


def _cover_contents(forest: Forest, top_down: list[int], no_start: set[int], no_end: set[int]) -> set[int]:
    """Stretches each damaged span over what is known to be inside it. Returns those with no known time at all."""
    inside: dict[int, list[int]] = {index: [] for index in no_start | no_end}
    unplaced = set()
    for index in reversed(top_down):
        span = forest.spans[index]
        if index in inside:
            times = inside[index] + [event.time_ns for event in span.events if event.time_ns]
            if index in no_end:
                start, end = span.start_ns, max([span.start_ns, *times])
            elif span.end_ns > _CALENDAR_NS:
                start, end = min([span.end_ns, *times]), span.end_ns
            elif times:
                # With no start to add it to, a recorded duration is left in the end.
                start, end = min(times), min(times) + span.end_ns if span.end_ns else max(times)
            else:
                unplaced.add(index)
                continue
            span = replace(span, start_ns=start, end_ns=end)
            forest.repair(index, span)
        if forest.parents[index] in inside:
            inside[forest.parents[index]] += span.start_ns, span.end_ns
    return unplaced
