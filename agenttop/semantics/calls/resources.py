"""Which shared resource a span used, how long it waited for it, and what it wrote."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from agenttop.model.span import NS_PER_MS, Attributes
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import number
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.reading import Reading

# No convention covers these, so a team adds them itself.
NAME, KEY, ACCESS = "agent.resource.name", "agent.resource.key", "agent.resource.access"
QUEUE_DEPTH, QUEUE_WAIT, LOCK_WAIT = "agent.queue.depth", "agent.queue.wait_ms", "agent.lock.wait_ms"

_DATA_SOURCE = ("gen_ai.data_source.id",)
_DATABASE = ("db.system.name", "db.system")
_NAMESPACE = ("db.namespace", "db.name")
_OPERATION = (ACCESS, "db.operation.name", "db.operation")
_SERVER = ("server.address",)
_CONTENTION = frozenset((KEY, QUEUE_DEPTH, QUEUE_WAIT, LOCK_WAIT))
_TELLING = _CONTENTION | {NAME, *_DATA_SOURCE, *_DATABASE, *_SERVER}
_WRITES = ("write", "insert", "update", "upsert", "delete", "replace", "merge", "put", "set", "hset", "del", "incr")


class ResourceKind(StrEnum):
    TOOL = "tool"
    DATA_SOURCE = "data_source"
    MODEL_SERVER = "model_server"


class ResourceUse(Struct, gc=False):
    """Waits are taken to come first, so the resource was held from `held_from_ns`. None is not recorded."""

    name: str
    kind: ResourceKind
    agent: str
    # Tells two runs of one agent apart.
    actor: tuple[str, int]
    start_ns: int
    end_ns: int
    queue_ns: int | None = None
    lock_ns: int | None = None
    queue_depth: int | None = None
    key: str | None = None
    writes: bool = False

    @property
    def held_from_ns(self) -> int:
        return min(self.start_ns + (self.queue_ns or 0) + (self.lock_ns or 0), self.end_ns)


def model_name(call: ModelCall) -> str:
    """A failed call has no answer to name its model, so only the name that was asked for is common to all calls."""
    return call.request_model or call.model or "(unnamed model)"


def records_contention(reading: Reading) -> bool:
    """Whether any span tells of a wait, a queue or a key."""
    queued = any(call.queue_ns is not None for call in reading.model_calls)
    return queued or not all(_CONTENTION.isdisjoint(keys.names) for keys in reading.shapes)


def find_resource_uses(reading: Reading) -> list[tuple[int, ResourceUse]]:
    """Each use with its span."""
    spans, trace_id = reading.trace.spans, reading.trace.trace_id
    actors = [(agent.name, (trace_id, index)) for index, agent in enumerate(reading.agents)]
    uses: dict[int, ResourceUse] = {}
    use_at: dict[int, ResourceUse] = {}
    calls: list[ModelCall | ToolCall] = [*reading.model_calls, *reading.retrieval_calls, *reading.tool_calls]
    model_server, tool = ResourceKind.MODEL_SERVER, ResourceKind.TOOL
    for call in calls:
        if call.span is None:
            continue
        if isinstance(call, ModelCall):
            name, kind, queue_ns = model_name(call), model_server, call.queue_ns
        else:
            name, kind, queue_ns = call.name, tool, None
        agent, actor = actors[call.agent]
        uses[call.span] = use = ResourceUse(name, kind, agent, actor, call.start_ns, call.end_ns, queue_ns)
        for inner in call.inner_spans:
            use_at[inner] = use
    use_at |= uses
    telling = [index for index, span in enumerate(spans) if not _TELLING.isdisjoint(span.attributes)]
    callers = _callers(reading, use_at) if any(index not in use_at for index in telling) else {}
    for index in telling:
        span = spans[index]
        if index in use_at:
            _describe(use_at[index], span.attributes)
        elif source := _data_source(span.attributes, reading.labels[index].kind):
            agent, actor = callers.get(index) or (span.origin.service, (trace_id, 0))
            uses[index] = ResourceUse(source, ResourceKind.DATA_SOURCE, agent, actor, span.start_ns, span.end_ns)
            _describe(uses[index], span.attributes)
    for index in reading.trace.unfinished:
        uses.pop(index, None)
    return list(uses.items())


def _callers(reading: Reading, use_at: dict[int, ResourceUse]) -> dict[int, tuple[str, tuple[str, int]]]:
    """For each span, the agent of the nearest call or agent span at or above it."""
    trace_id = reading.trace.trace_id
    position = {agent.span: index for index, agent in enumerate(reading.agents)}
    callers = {}
    for span in reading.order:
        if span in use_at:
            callers[span] = (use_at[span].agent, use_at[span].actor)
        elif span in reading.agent_names:
            callers[span] = (reading.agent_names[span], (trace_id, position.get(span, -1 - span)))
        elif reading.parents[span] in callers:
            callers[span] = callers[reading.parents[span]]
    return callers


def _describe(use: ResourceUse, attributes: Attributes) -> None:
    if use.kind is ResourceKind.MODEL_SERVER:
        use.name = _text(attributes, (NAME, *_SERVER)) or use.name
    elif source := _data_source(attributes, Kind.TOOL):
        use.name, use.kind = source, ResourceKind.DATA_SOURCE
    use.queue_ns = _scaled(attributes.get(QUEUE_WAIT), NS_PER_MS, use.queue_ns)
    use.lock_ns = _scaled(attributes.get(LOCK_WAIT), NS_PER_MS, use.lock_ns)
    use.queue_depth = _scaled(attributes.get(QUEUE_DEPTH), 1, use.queue_depth)
    use.key = _text(attributes, (KEY,)) or use.key
    use.writes |= (_text(attributes, _OPERATION) or "").lower().startswith(_WRITES)


def _data_source(attributes: Attributes, kind: Kind) -> str | None:
    # On an agent's span, a data source is one that it may use, not one that it held all along.
    if named := _text(attributes, (NAME,) if kind is Kind.AGENT else (NAME, *_DATA_SOURCE)):
        return named
    system, namespace = _text(attributes, _DATABASE), _text(attributes, _NAMESPACE)
    return f"{system} {namespace}" if system and namespace else system


def _text(attributes: Attributes, keys: tuple[str, ...]) -> str | None:
    return next((str(attributes[key]) for key in keys if attributes.get(key) not in (None, "")), None)


def _scaled(recorded: Any, scale: int, otherwise: int | None) -> int | None:
    value = number(recorded)
    return otherwise if value is None else round(value * scale)
