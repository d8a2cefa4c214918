"""The ids by which several records are known to be of one call."""

from msgspec import Struct

from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import NS_PER_S
from agenttop.semantics.attributes import first_value
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.reading import Reading

# The clocks of two hosts may differ by this much.
SKEW_NS = NS_PER_S
_SHORTEST_ID = 8
_RANDOM = lazy_pattern(r"[0-9a-f]{8}-[0-9a-f]{4}-|[A-Za-z0-9]{12}")
_PADDED_COUNTER = lazy_pattern(r"0{6}")
# In a provider's answer. OpenAI's Responses API also gives each message inside its answer an id, so `msg_` comes last.
_IDS_IN_ANSWER = tuple(
    lazy_pattern(rf'"(?:id|response_?[iI]d)": ?"((?:{prefixes})[\w-]{{8,80}})"')
    for prefixes in ("chatcmpl-|resp_|gen-", "msg_")
)


def normal_call_id(call_id: str | None) -> str | None:
    """One spelling for a tool call's id.

    Gemini CLI puts the tool's name and `__` before it in some places. LiteLLM adds `__thought__` and a signature after
    it, and some clients of OpenAI's Responses API add `|` and the id of the item.
    """
    if call_id is None or ("__" not in call_id and "|" not in call_id):
        return call_id
    bare = call_id.partition("__thought__")[0].partition("|")[0].rpartition("__")[2]
    return bare if len(bare) >= _SHORTEST_ID else call_id


def shared_id(reading: Reading, call: ModelCall | ToolCall) -> str | None:
    """The call's id, if no other call is likely to have it. Scripted models give every run a `call_1`."""
    found = call.call_id if isinstance(call, ToolCall) else call.response_id or _id_in_answer(reading, call)
    return found if found and looks_random(found) else None


def looks_random(call_id: str) -> bool:
    return bool(_RANDOM.search(call_id)) and not _PADDED_COUNTER.search(call_id)


def _id_in_answer(reading: Reading, call: ModelCall) -> str | None:
    for span in call.spans:
        answer = first_value(reading.trace.spans[span].attributes, reading.keys[span].raw_response)
        for pattern in _IDS_IN_ANSWER if type(answer) is str and 'd":' in answer else ():
            if found := pattern.search(answer):
                return found[1]
    return None


class CallRecord(Struct, frozen=True, gc=False):
    """One library's record of a call, free of its trace."""

    id: str
    # The service and the instrumentation scope.
    emitter: str
    start_ns: int
    end_ns: int


def call_records(reading: Reading) -> dict[int, CallRecord]:
    """By span, for the calls that can be recognised in another trace."""
    keys = reading.keys
    calls: list[ModelCall | ToolCall] = [
        call for call in reading.model_calls if call.response_id or call.inner_spans or keys[call.span].raw_response
    ]
    calls += [tool for tool in reading.tool_calls if tool.call_id]
    records = {}
    for call in calls:
        if call.span is not None and (call_id := shared_id(reading, call)):
            origin = reading.trace.spans[call.span].origin
            records[call.span] = CallRecord(call_id, f"{origin.service} {origin.scope}", call.start_ns, call.end_ns)
    return records


def same_call(one: CallRecord, other: CallRecord) -> bool:
    """An answer that a cache replays keeps its id, but comes later. One library does not record a call twice."""
    overlap = one.start_ns <= other.end_ns + SKEW_NS and other.start_ns <= one.end_ns + SKEW_NS
    return one.id == other.id and one.emitter != other.emitter and overlap
