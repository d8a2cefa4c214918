"""Times for spans that lack a start or an end. Readers leave a missing time as 0."""

from msgspec.structs import replace

from agenttop.model.forest import Forest
from agenttop.model.text import one_line
from agenttop.model.trace import NO_PARENT
from agenttop.model.units import plural

# 1973. Hand-made traces count from 0, and in those a start of 0 is a real time.
_CALENDAR_NS = 10**17


def fill_missing_times(forest: Forest) -> None:
    """Gives each such span the least that its children and events prove. The spans must be in start order."""
    spans = forest.spans
    no_start = _forget_undated_starts(forest)
    no_end = {index for index, span in enumerate(spans) if span.end_ns < span.start_ns}
    if not no_start and spans[-1].start_ns == spans[0].end_ns == 0:
        no_end = set(range(len(spans)))  # Not one time is known.
    if not no_start and not no_end:
        return

    backwards = {index for index in no_end if spans[index].end_ns > 0}
    impossible = {index for index in no_start if forest.recorded[index].start_ns}
    for damaged, problem, result in (
        (no_end - backwards, "No end time", "how long that took is not known"),
        (backwards, "An end before the start", "how long that took is not known"),
        (no_start - impossible, "No start time", "the times shown are a guess"),
        (impossible, "An impossibly early start", "the times shown are a guess"),
    ):
        if damaged:
            example = ("such as " if len(damaged) > 1 else "") + one_line(spans[min(damaged)].name, 60)
            forest.warnings.append(f"{problem} on {plural(len(damaged), 'span')} ({example}): {result}.")
    forest.unfinished = no_end | {index for index in no_start if spans[index].end_ns == 0}

    order = forest.top_down()
    unplaced = _cover_contents(forest, order, no_start, no_end)
    earliest = min(span.start_ns for index, span in enumerate(spans) if index not in unplaced)
    for index in order:
        if index in unplaced:
            span, parent = spans[index], forest.parents[index]
            start = earliest if parent == NO_PARENT else spans[parent].start_ns
            forest.repair(index, replace(span, start_ns=start, end_ns=start + span.end_ns))


def _forget_undated_starts(forest: Forest) -> set[int]:
    """In a trace with real dates, a start near 1970 is none. Leaves those spans as a reader would, and returns them."""
    spans = forest.spans
    if spans[0].start_ns > _CALENDAR_NS or all(max(span.start_ns, span.end_ns) <= _CALENDAR_NS for span in spans):
        return set()
    undated = {index for index, span in enumerate(spans) if span.start_ns <= _CALENDAR_NS}
    for index in undated:
        span = spans[index]
        end = span.end_ns if span.end_ns > _CALENDAR_NS else max(span.duration_ns, 0)
        events = tuple(event if event.time_ns > _CALENDAR_NS else replace(event, time_ns=0) for event in span.events)
        forest.repair(index, replace(span, start_ns=0, end_ns=end, events=events))
    return undated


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
