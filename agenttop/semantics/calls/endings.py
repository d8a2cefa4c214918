"""Answers that began and did not end as they should."""

from agenttop.model.vocabulary import Split
from agenttop.semantics.attributes import event_value, first_value
from agenttop.semantics.calls.records import Ending, ModelCall
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import OUTPUT_EVENT
from agenttop.semantics.reading import Reading

_REASON_IN_EVENT = ((OUTPUT_EVENT, "finish_reason"),)


def find_early_endings(reading: Reading) -> None:
    silent, any_reason, measured = [], False, Split.MEASURED
    has_answers = bool(reading.with_events) or any(keys.output_messages for keys in reading.shapes)
    for call in reading.model_calls:
        reason = _finish_reason(reading, call) if call.inner_spans or reading.keys[call.span].finish_reason else None
        if phrases.TOKEN_LIMIT.search(reason) if reason else has_answers and _answer_was_cut(reading, call):
            call.ended_early = Ending.TOKEN_LIMIT
        elif call.error is not None:
            if call.split is measured:
                call.ended_early = Ending.CANCELLED if phrases.CANCELLED.search(call.error) else Ending.BROKEN_STREAM
        elif reason is not None:
            any_reason = True
        elif call.split is measured and (call.usage.output or 0) <= phrases.TOKENS_IN_FIRST_EVENT:
            silent.append(call)
    # A stream with no finish reason and no count of its output was dropped, if this emitter records reasons at all.
    for call in silent if any_reason else ():
        if call.span not in reading.trace.unfinished:
            call.ended_early = Ending.CANCELLED


def _answer_was_cut(reading: Reading, call: ModelCall) -> bool:
    """Where no attribute holds the finish reason, the recorded answer may."""
    for index in call.spans:
        span = reading.trace.spans[index]
        if phrases.TOKEN_LIMIT.search(str(event_value(span, _REASON_IN_EVENT)).lower()):
            return True
        answer = first_value(span.attributes, reading.keys[index].output_messages)
        may_say = type(answer) is str and any(map(answer.__contains__, phrases.TOKEN_LIMIT_WORDS))
        if may_say and phrases.TOKEN_LIMIT_IN_ANSWER.search(answer):
            return True
    return False


def _finish_reason(reading: Reading, call: ModelCall) -> str | None:
    for span in call.spans:
        if reason := first_value(reading.trace.spans[span].attributes, reading.keys[span].finish_reason):
            return str(reason).lower()
    return None
