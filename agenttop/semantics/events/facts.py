"""A trace in which the facts of its events are ordinary attributes, so that no later step has to know of events."""

from agenttop.model.span import Event
from agenttop.model.trace import Trace
from agenttop.model.vocabulary import Kind
from agenttop.semantics.dialects.events import PROMPT_FIELDS, Topic, name_of, topic_of
from agenttop.semantics.events.additions import Additions, renamed
from agenttop.semantics.events.model_events import read_model_events
from agenttop.semantics.events.tool_events import read_tool_events
from agenttop.semantics.reading import Reading


def with_event_facts(reading: Reading, hosts: list[int]) -> Trace | None:
    """`hosts` are the spans that have events. None if those add nothing."""
    spans = reading.trace.spans
    told = [
        (host, event, topic) for host in hosts for event in spans[host].events if (topic := topic_of(name_of(event)))
    ]
    if not told:
        return None
    told.sort(key=lambda one: one[1].time_ns)

    def about(*topics: Topic) -> list[tuple[int, Event]]:
        return [(host, event) for host, event, topic in told if topic in topics]

    additions = Additions(reading.trace)
    _read_prompts(reading, about(Topic.PROMPT), additions)
    read_model_events(reading, about(Topic.MODEL), additions)
    read_tool_events(reading, about(Topic.TOOL, Topic.DECISION), additions)
    return additions.trace()


def _read_prompts(reading: Reading, events: list[tuple[int, Event]], additions: Additions) -> None:
    """A user's prompt belongs on the span of the turn that it began."""
    above = reading.nearest_above(Kind.AGENT) if events else []
    for host, event in events:
        is_turn = reading.labels[host].kind is Kind.AGENT or above[host] < 0
        additions.fill(host if is_turn else above[host], renamed(event.attributes, PROMPT_FIELDS))
