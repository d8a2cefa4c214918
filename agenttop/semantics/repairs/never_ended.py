"""A call with no end time did not take no time: it is likely what the run hung on."""

from bisect import bisect_right

from agenttop.model.vocabulary import Kind
from agenttop.semantics.reading import Reading, Repair


def extend_calls_with_no_end(reading: Reading) -> None:
    """Until the next model call began, or else until the nearest ancestor that has an end."""
    unfinished = reading.trace.unfinished
    if not unfinished:
        return
    model_starts = [call.start_ns for call in reading.model_calls]
    call_at = {call.span: call for call in reading.model_calls}
    closes: dict[int, int | None] = {}
    for span in reading.order:
        closes[span] = closes.get(reading.parents[span]) if span in unfinished else reading.ends[span]
        limit, end = closes[span], reading.ends[span]
        if span not in unfinished or limit is None or reading.labels[span].kind not in (Kind.TOOL, Kind.LLM):
            continue
        following = bisect_right(model_starts, end)
        inferred = min([limit, *model_starts[following : following + 1]])
        if inferred > end:
            reading.ends[span] = inferred
            if span in call_at:
                call_at[span].end_ns = inferred
            reading.note(Repair.NEVER_ENDED, span)
