"""An agent's span may close after its first step, while the later steps still name it as their parent."""

from agenttop.model.span import NS_PER_MS, NS_PER_S
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.labels import is_grouping
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# A step that starts after a longer silence is no longer the same run.
_LONGEST_PAUSE_NS = NS_PER_S
# The spans that wrap the run close with it, and there are never many of them.
_CLOSING_NS = 50 * NS_PER_MS
_MOST_WRAPPERS = 16


def extend_runs_that_ran_on(reading: Reading) -> None:
    """It must have asked for a tool, and called the model again. Work after a final answer stays background work."""
    starts, ends = reading.starts, reading.ends
    outlived = {span for span, children in reading.children.items() if span >= 0 and starts[children[-1]] > ends[span]}
    if not outlived:
        return
    last_call = _last_calls(reading)
    for span in reversed(reading.order):
        if span not in outlived or span in reading.errors or not is_grouping(reading.labels[span], True):
            continue
        in_time = [child for child in reading.children[span] if starts[child] <= ends[span] and child in last_call]
        if not in_time or (call := last_call[in_time[-1]]).end_ns > ends[span] + ROUNDING_NS:
            continue
        end = _end_of_unbroken_steps(reading, span)
        if ends[span] < last_call[span].start_ns < end and requests_of(reading, call):
            _extend(reading, span, end)


def _last_calls(reading: Reading) -> dict[int, ModelCall]:
    """For each span, the model call at or below it that starts last."""
    last: dict[int, ModelCall] = {}
    for call in reversed(reading.model_calls):
        span = call.span
        while span >= 0 and span not in last:
            last[span] = call
            span = reading.parents[span]
    return last


def _end_of_unbroken_steps(reading: Reading, span: int) -> int:
    end = reading.ends[span]
    for child in reading.children[span]:
        if reading.ends[span] < reading.starts[child] <= end + _LONGEST_PAUSE_NS:
            end = max(end, reading.ends[child])
    return end


def _extend(reading: Reading, span: int, end: int) -> None:
    closed = reading.ends[span]
    reading.note(Repair.RAN_ON, span)
    for _ in range(_MOST_WRAPPERS):
        reading.ends[span] = max(reading.ends[span], end)
        span = reading.parents[span]
        if span < 0 or abs(reading.ends[span] - closed) > _CLOSING_NS:
            return
