"""Whether a trace's outermost spans cover the whole of its run."""

from itertools import chain

from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.reading import Reading

# The kinds of span with which a service takes on work from another.
_ENTRIES = ("SERVER", "CONSUMER")


def is_open_ended(reading: Reading) -> bool:
    """The run's outermost span has no end, or never arrived. Its wall time is then a lower bound."""
    trace = reading.trace
    if any(reading.parents[span] == NO_PARENT for span in trace.unfinished):
        return True
    return not trace.complete and _lacks_own_root(reading)


def _lacks_own_root(reading: Reading) -> bool:
    """A whole run also has a missing parent when its caller is traced elsewhere, or not at all."""
    spans, tops = reading.trace.spans, reading.children[NO_PARENT]
    if any(spans[top].parent_id is None for top in tops) or all(spans[top].kind.name in _ENTRIES for top in tops):
        return False
    if len(tops) > 1 or tops[0] not in reading.children:
        return True
    return reading.labels[tops[0]].kind is not Kind.AGENT and not _ends_with_answer(reading)


def _ends_with_answer(reading: Reading) -> bool:
    last = reading.model_calls[-1] if reading.model_calls else None
    if last is None or last.error is not None or any(tool.end_ns > last.end_ns for tool in reading.tool_calls):
        return False
    return not requests_of(reading, last)


def only_launches(reading: Reading, ends: list[int], root: int) -> bool:
    """All the calls lie mostly after its end, or with no calls, all the agents."""
    calls = chain((call.span for call in reading.model_calls), (tool.span for tool in reading.tool_calls))
    for work in (calls, reading.of_kind(Kind.AGENT)):
        late = (
            reading.starts[span] + ends[span] > 2 * ends[root] for span in work if span is not None and span != root
        )
        if (first := next(late, None)) is not None:
            return first and all(late)
    return False
