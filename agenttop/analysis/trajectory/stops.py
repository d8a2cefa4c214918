"""Runs that were stopped from outside. A cancellation is no `Exception` in Python, so their roots are seldom marked."""

from operator import attrgetter

from agenttop.model.trace import NO_PARENT
from agenttop.semantics.calls.records import Ending, ModelCall, ToolCall
from agenttop.semantics.dialects import phrases
from agenttop.semantics.reading import Reading


def was_cancelled(call: ModelCall | ToolCall) -> bool:
    return call.error is not None and phrases.STOPPED.match(call.error) is not None


def stopped_during(reading: Reading) -> ModelCall | ToolCall | None:
    """The run's last call, if it was cancelled and no answer came in its place."""
    if not reading.errors:
        return None
    calls: list[ModelCall | ToolCall] = [*reading.model_calls, *reading.tool_calls]
    last = max(calls, key=attrgetter("end_ns"), default=None)
    if last is None or not was_cancelled(last):
        return None
    # A run that fails for its own reasons cancels the calls that it still has going.
    own_errors = (reading.errors[top] for top in reading.children[NO_PARENT] if top in reading.errors)
    if not all(map(phrases.STOPPED.match, own_errors)):
        return None
    # So does one that has its answer, as from the quicker of two requests. A tool can begin while it is asked for.
    answers = (call for call in reading.model_calls if call.error is None and call.agent in (0, last.agent))
    is_tool = isinstance(last, ToolCall)
    return None if any((call.start_ns if is_tool else call.end_ns) > last.start_ns for call in answers) else last


def ran_to_its_end(reading: Reading) -> bool | None:
    """None when the last model call was cut short, but may not have been the run's answer or may only look so."""
    stopped = stopped_during(reading)
    if isinstance(stopped, ToolCall):
        return False
    if stopped is not None:
        earlier = [call for call in reading.model_calls if call.error is None]
        may_have_answered = earlier and all(tool.end_ns < earlier[-1].end_ns for tool in reading.tool_calls)
        return None if may_have_answered else False
    is_dropped = bool(reading.model_calls) and reading.model_calls[-1].ended_early is Ending.CANCELLED
    return None if is_dropped or ends_unanswered(reading) else True


def ends_unanswered(reading: Reading) -> bool:
    """A cancelled model span often just ends, with no error and none of what the call before recorded of its answer."""
    if len(reading.model_calls) < 2 or not reading.tool_calls:
        return False
    before, last = reading.model_calls[-2:]
    if last.usage.known or last.error is not None or last.ended_early or last.span in reading.trace.unfinished:
        return False
    if last.agent != before.agent or reading.tool_calls[-1].start_ns > last.start_ns:
        return False
    return before.usage.known and _records_answer(reading, before) and not _records_answer(reading, last)


def _records_answer(reading: Reading, call: ModelCall) -> bool:
    return any(reading.keys[span].finish_reason or reading.keys[span].output_messages for span in call.spans)
