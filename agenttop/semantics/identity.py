"""The agent and session that a trace belongs to, found without interpreting it."""

from collections.abc import Iterable

from agenttop.model.span import Attributes
from agenttop.model.trace import Trace
from agenttop.semantics.attributes import first_text, keys_of
from agenttop.semantics.dialects.keys import Keys

AGENT_NAME_KEYS = Keys().agent_name
SESSION_KEYS = Keys().session


def agent_of(trace: Trace) -> str | None:
    """The outermost agent that a span names."""
    return _first(first_text(attributes, keys_of(attributes).agent_name) for attributes in _attributes(trace))


def session_of(trace: Trace) -> str | None:
    return _first(first_text(attributes, keys_of(attributes).session) for attributes in _attributes(trace))


def _attributes(trace: Trace) -> Iterable[Attributes]:
    yield from (span.attributes for span in trace.spans)
    yield trace.spans[0].origin.resource


def _first(names: Iterable[str | None]) -> str | None:
    return next(filter(None, names), None)
