"""The question that one agent was asked, and the answer that it gave."""

from typing import NamedTuple

from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.messages import output_messages
from agenttop.semantics.reading import Reading
from agenttop.semantics.transcript.history import History
from agenttop.semantics.transcript.recorded import answer_in, messages_of, prompt_of


class Exchange(NamedTuple):
    """None is not recorded."""

    question: str | None
    answer: str | None


def outer_calls(reading: Reading, span: int) -> list[ModelCall]:
    """The first and the last model call below the span, without those of the sub-agents inside its tools."""
    below, pending = set[int](), [span]
    while pending:
        below.add(current := pending.pop())
        pending += (child for child in reading.children.get(current, ()) if reading.labels[child].kind is not Kind.TOOL)
    calls = [call for call in reading.model_calls if call.span in below]
    return calls[:1] + calls[-1:]


def exchange_of(reading: Reading, span: int, calls: list[ModelCall]) -> Exchange:
    """From the span's `outer_calls`, or where they record no messages, from the span itself."""
    first, last = (calls[0].spans, calls[-1].spans) if calls else ((), ())
    prompt = prompt_of(reading, (*first, span))
    question = "\n".join(History().read(prompt, opens_run=False).user).strip()
    answers = (answer_in(messages_of(reading, spans, output_messages)) for spans in (last, (span,)))
    failed = bool(calls) and calls[-1].error is not None
    return Exchange(question or None, None if failed else next(filter(None, answers), None))
