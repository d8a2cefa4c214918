"""The agent and session that a trace belongs to, found without interpreting it."""

from collections.abc import Iterable
from itertools import filterfalse

from agenttop.model.span import Attributes
from agenttop.model.trace import Trace
from agenttop.semantics.attributes import first_text, keys_of
from agenttop.semantics.dialects.keys import AGENT_IN_METADATA, Keys

AGENT_NAME_KEYS = Keys().agent_name
SESSION_KEYS = Keys().session


def agent_of(trace: Trace) -> str | None:
    """The outermost agent that a span names."""
    return _first(agent_named_by(attributes, keys_of(attributes)) for attributes in _attributes(trace))


def agent_named_by(attributes: Attributes, keys: Keys) -> str | None:
    """The agent that one span says it works for."""
    if keys.agent_name or not keys.metadata:
        return first_text(attributes, keys.agent_name)
    found = AGENT_IN_METADATA.search(first_text(attributes, keys.metadata) or "")
    return found[1] if found else None


def session_of(trace: Trace) -> str | None:
    naming = filterfalse(frozenset(SESSION_KEYS).isdisjoint, _attributes(trace))
    return _first(first_text(attributes, keys_of(attributes).session) for attributes in naming)


def _attributes(trace: Trace) -> Iterable[Attributes]:
    yield from (span.attributes for span in trace.spans)
    yield trace.spans[0].origin.resource


def _first(names: Iterable[str | None]) -> str | None:
    return next(filter(None, names), None)
