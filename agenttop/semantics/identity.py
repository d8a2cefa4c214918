"""Whose run a trace is: the one definition of its agent, service, session, user and version."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress
from operator import attrgetter

from msgspec import Struct

from agenttop.model.span import Attributes, Span
from agenttop.model.trace import NO_PARENT
from agenttop.semantics.attributes import first_text, keys_of
from agenttop.semantics.dialects.keys import AGENT_BY_FUNCTION, AGENT_IN_METADATA, Keys, Names
from agenttop.semantics.reading import Reading

UNNAMED = "(unnamed)"

# Each best first.
AGENT_NAME_KEYS = Keys().agent_name
SESSION_KEYS = Keys().session
USER_KEYS = (
    *("user.id", "enduser.id", "enduser.pseudo.id", "gen_ai.user.id", "langfuse.user.id", "user_id", "userId"),
    *("traceloop.association.properties.user_id", "ai.telemetry.metadata.userId", "langsmith.metadata.user_id"),
    *("user.account_id", "gen_ai.request.user", "llm.user", "user.name", "user.email", "user"),
)
_AGENT_VERSION_KEYS = ("gen_ai.agent.version",)
_VERSION_KEYS = ("service.version", "app.version", "langfuse.release", "version")
_RUNTIME_VERSION_KEY = "process.runtime.version"
_SOUGHT_KEYS = frozenset(SESSION_KEYS + USER_KEYS + _AGENT_VERSION_KEYS + _VERSION_KEYS)


class Identity(Struct, frozen=True):
    """None is not recorded."""

    agent: str | None
    service: str | None
    session: str | None
    user: str | None
    version: str | None


def identify(reading: Reading) -> Identity:
    """Each is the root's. When the root has none, it is that of the nearest span below."""
    spans = _nearest_first(reading)
    service = spans[0].origin.service or next((span.origin.service for span in spans if span.origin.service), None)
    agent = _agent(reading, spans, service)
    present = set[str]().union(*map(_sought_keys, reading.shapes))
    for origin in reading.origins:
        present |= _SOUGHT_KEYS.intersection(origin.resource)
    if not present:
        return Identity(agent, service, None, None, None)
    holders = _holders(spans)
    # An agent's own version says more than its service's, unless that agent is in another service.
    own = (span for span in spans if span.origin.service == spans[0].origin.service)
    agent_version = None if present.isdisjoint(_AGENT_VERSION_KEYS) else _first(_holders(own), _AGENT_VERSION_KEYS)
    return Identity(
        agent,
        service,
        _first(holders, [key for key in SESSION_KEYS if key in present]),
        _first(holders, [key for key in USER_KEYS if key in present]),
        agent_version or _version(holders, [key for key in _AGENT_VERSION_KEYS + _VERSION_KEYS if key in present]),
    )


@lru_cache(maxsize=512)
def _sought_keys(keys: Keys) -> frozenset[str]:
    return _SOUGHT_KEYS.intersection(keys.names)


def agent_named_by(attributes: Attributes, keys: Keys) -> str | None:
    """The agent that one span says it works for."""
    if keys.agent_name or not keys.metadata:
        name = first_text(attributes, keys.agent_name)
        return name and AGENT_BY_FUNCTION.get(name, name)
    found = AGENT_IN_METADATA.search(first_text(attributes, keys.metadata) or "")
    return found[1] if found else None


def services_of(reading: Reading) -> tuple[str, ...]:
    """Every service that the trace touches, in order of appearance."""
    return tuple({origin.service: None for origin in reading.origins if origin.service})


def agents_of(reading: Reading, identity: Identity) -> tuple[str, ...]:
    """Every name that one of the run's agents goes by. With none recorded, an agent is known by its service."""
    recorded = _every(reading, AGENT_NAME_KEYS, attrgetter("agent_name")) or services_of(reading)
    names = (identity.agent, *reading.agent_names.values(), *[agent.name for agent in reading.agents], *recorded)
    return tuple({name: None for name in names if name and name != UNNAMED})


def sessions_of(reading: Reading) -> tuple[str, ...]:
    """Under every key: a trace may hold both a conversation id and a session id."""
    return _every(reading, SESSION_KEYS, attrgetter("session"))


def _every(reading: Reading, wanted: Names, field: Callable[[Keys], Names]) -> tuple[str, ...]:
    texts = []
    for span in compress(range(len(reading.keys)), map(field, reading.keys)):
        for key in field(reading.keys[span]):
            texts.append(first_text(reading.trace.spans[span].attributes, (key,)))
    for origin in reading.origins:
        texts += [first_text(origin.resource, (key,)) for key in wanted if key in origin.resource]
    return tuple(dict.fromkeys(filter(None, texts)))


def _nearest_first(reading: Reading) -> list[Span]:
    """The true roots, then the other spans level by level."""
    spans = reading.trace.spans
    roots = [spans[top] for top in reading.children[NO_PARENT] if spans[top].parent_id is None]
    return roots + [spans[span] for span in reading.order]


def _holders(spans: Iterable[Span]) -> list[Attributes]:
    """Each span's attributes, followed by its resource's the first time that one is met."""
    holders, origin = [], None
    for span in spans:
        holders.append(span.attributes)
        if span.origin is not origin:
            origin = span.origin
            holders.append(origin.resource)
    return holders


def _first(holders: list[Attributes], keys: Sequence[str]) -> str | None:
    texts = (first_text(holder, (key,)) for holder in holders if keys for key in keys if key in holder)
    return next(filter(None, texts), None) if keys else None


def _version(holders: list[Attributes], keys: Sequence[str]) -> str | None:
    """Gemini CLI gives the version of Node as its own."""
    for holder in holders if keys else ():
        for key in keys:
            version = first_text(holder, (key,)) if key in holder else None
            if version and version.removeprefix("v") != str(holder.get(_RUNTIME_VERSION_KEY)).removeprefix("v"):
                return version
    return None


def _agent(reading: Reading, spans: list[Span], service: str | None) -> str | None:
    """The outermost agent that has a name of its own, or else the service that does the work."""
    first, name = min(_named_agents(reading), default=(0, None))
    if name is not None and not _is_delegated(reading, first):
        return name
    # A name on a step that is not its agent's is that of a node in a graph.
    holders = _holders(spans[:1] if reading.agents else spans)
    recorded = (agent_named_by(holder, keys_of(holder)) for holder in holders)
    names = chain(recorded, (agent.name for agent in reading.agents), reading.agent_names.values())
    return next((name for name in names if name and name != UNNAMED), service)


def _named_agents(reading: Reading) -> Iterator[tuple[int, str]]:
    """Each with its first span. A framework's wrapper makes no calls itself, and no attribute names it."""
    spans, working = reading.trace.spans, {agent.span for agent in reading.agents}
    for span, name in reading.agent_names.items():
        if name != UNNAMED and (span in working or agent_named_by(spans[span].attributes, reading.keys[span])):
            yield span, name
    for agent in reading.agents:
        # It has no span of its own, as while it is still running.
        first = agent.steps[0].span if agent.span is None and agent.steps else None
        if first is not None and agent.name not in (UNNAMED, spans[first].origin.service):
            yield first, agent.name


def _is_delegated(reading: Reading, span: int) -> bool:
    """It began during a tool call of an agent with no name."""
    start_ns = reading.trace.spans[span].start_ns
    for tool in reading.tool_calls:
        if tool.start_ns > start_ns:
            break
        if tool.span is not None and tool.span < span and start_ns < tool.end_ns:
            return True
    return False
