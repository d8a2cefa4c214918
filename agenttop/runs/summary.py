"""The one account of a run, with no prompts or results. These fields are the store's columns, so they are a promise.

None is unknown, or does not apply. Times are nanoseconds, and a `span` is an index into the spans of the trace.
"""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from agenttop.model.total import Total
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.names import PATH_SEPARATOR

# Raise it when a change to the analysis changes what a summary says, so that `ingest` rebuilds those in a store.
ANALYSIS_VERSION = 2


class CallType(StrEnum):
    MODEL = "model"
    TOOL = "tool"


class Call(Struct, gc=False, omit_defaults=True):
    """One execution of an operation: a model or tool call, an agent, a step of a workflow, or the run itself.

    Spans that only group or carry out another's work count for that one. So the `critical_ns` of a run's calls add up
    to its wall time, and their `usd` to its cost.
    """

    span: int
    # Without ids, step numbers and release dates, so that it is the same from run to run.
    name: str
    kind: Kind
    # The path of the operation that holds it. Empty for the run itself.
    parent: str
    # After the start of the run.
    offset_ns: int | None
    duration_ns: int | None
    # Its own time on the critical path, in all and by phase.
    critical_ns: int
    phases: dict[Phase, int]
    error: str | None = None
    # What is known of its own bill, and how many parts of that are unknown.
    tokens: int | None = None
    unknown_tokens: int | None = None
    usd: float | None = None
    unknown_usd: int | None = None
    # None for what is no model or tool call.
    type: CallType | None = None
    # The characters of its prompt and answer, or of its arguments and result.
    payload_size: int | None = None
    # The innermost spans that count for it, such as a tool's HTTP requests and queries.
    requests: int | None = None

    # Checksums of the call's id, if another trace may record the same call under it, and of who recorded it here.
    shared_id: int | None = None
    emitter: int | None = None

    # Of a tool call. A repeat has the arguments and the result of an earlier call.
    result_size: int | None = None
    repeat: bool | None = None

    # Of a model call.
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    input_usd: float | None = None
    # What a token of input costs uncached and from the cache, in dollars a million.
    input_rate: float | None = None
    cached_rate: float | None = None
    # Its duration without queueing, failed attempts and backoff, and the part of that before the first token.
    working_ns: int | None = None
    prefill_ns: int | None = None
    # `prefill_ns` is inferred, not measured.
    estimated: bool | None = None
    after_tool: bool | None = None
    # With no first-token time: each stretch on the critical path, as how long before the call's end it began and ended.
    unsplit: tuple[tuple[int, int], ...] | None = None
    # Why each attempt inside the call failed, and the time until its last attempt began.
    failed_attempts: tuple[str, ...] | None = None
    backoff_ns: int | None = None
    # Checksums of the system prompt and of the tools on offer, on each agent's first call.
    prompt_hash: int | None = None
    tools_hash: int | None = None

    @property
    def path(self) -> str:
        return operation_path(self.parent, self.kind, self.name)


def operation_path(parent: str, kind: Kind, name: str) -> str:
    """Names an operation by its place in the tree of workflows, agents, tools and models."""
    return f"{parent}{PATH_SEPARATOR}{kind}:{name}"


class Place(StrEnum):
    """Where an attribute was found. The earlier a place, the more it says about the run as a whole."""

    ROOT = "root"
    SPAN = "span"
    RESOURCE = "resource"
    # The resource of a service other than the root's.
    DOWNSTREAM = "downstream"
    ARGUMENT = "argument"


class Attribute(Struct, frozen=True, gc=False):
    """One value of one key. A `value` of None says that the key has more values, which only the spans hold."""

    key: str
    value: str | None
    place: Place


class WasteKind(StrEnum):
    REPEATED_CALL = "repeated_call"
    UNCACHED_CONTEXT = "uncached_context"
    LARGE_RESULT = "large_result"


class RunWaste(Struct, frozen=True, gc=False):
    """One kind of waste by one tool or model. `span` is its worst case, and `weight` compares that across runs."""

    kind: WasteKind
    name: str
    span: int | None
    weight: float
    calls: int
    time_ns: int
    tokens: Total
    usd: Total


class ToolBatches(Struct, frozen=True, gc=False):
    """A batch is two or more tool calls of one agent with no model call between them."""

    count: int
    serialised: int
    # Summed over the batches: their calls laid end to end, as they ran, and if each took only its longest call.
    work_ns: int
    elapsed_ns: int
    ideal_ns: int
    # The batch that would gain most from running at once, and how much.
    span: int | None
    gain_ns: int


class RunSummary(Struct, frozen=True, gc=False, kw_only=True):
    trace_id: str
    # The root's name, as recorded and as an operation.
    name: str
    workflow: str

    agent: str | None
    service: str | None
    session: str | None
    user: str | None
    version: str | None
    # All that appear in the run.
    agents: tuple[str, ...]
    services: tuple[str, ...]
    sessions: tuple[str, ...]
    tools: tuple[str, ...]
    # As they were asked for, and the other names of those: in the answers, and without a release date.
    models: tuple[str, ...]
    model_aliases: tuple[str, ...]

    # From the first span to the last. The wall time leaves out background work after the request ended.
    start_ns: int
    end_ns: int
    wall_ns: int
    # The run has no recorded end, so `wall_ns` is a lower bound.
    open_ended: bool
    # No span's parent is missing.
    complete: bool
    # The first thing that was wrong with the trace.
    warning: str | None

    # None until the run's outermost span has ended.
    successful: bool | None
    looping: bool | None
    span_count: int
    # Failed spans, and failed calls: a tool may fail by its result alone, and one failure may mark several spans.
    error_count: int
    failed_calls: int
    # Why the outermost span failed, and the first few different messages of all failures.
    error: str | None
    errors: tuple[str, ...]
    model_calls: int
    tool_calls: int
    # It has an agent's span, a model or tool call, or a bill. A health check's trace has none.
    agent_work: bool

    input_tokens: Total
    output_tokens: Total
    # None when no call records its use of the cache.
    cached_tokens: int | None
    usd: Total

    # The share of steps that were of use, and what the others took.
    efficiency: float | None
    wasted_ns: int
    wasted_tokens: Total
    wasted_usd: Total

    # The rest needs the critical path or a pass over all attributes. A brief summary leaves it empty.
    phases: Mapping[Phase, int] = {}
    waste: tuple[RunWaste, ...] = ()
    batches: ToolBatches | None = None
    calls: tuple[Call, ...] = ()
    attributes: tuple[Attribute, ...] = ()

    @property
    def tokens(self) -> Total:
        return self.input_tokens + self.output_tokens

    @property
    def outcome(self) -> str:
        return "unknown" if self.successful is None else "ok" if self.successful else "failed"

    @property
    def looping_word(self) -> str:
        return "unknown" if self.looping is None else str(self.looping).lower()

    @property
    def marks(self) -> tuple[str, ...]:
        """What stands out about the run, a word each."""
        marks = {"loop": self.looping, "failed": self.failed_calls, "incomplete": not self.complete}
        return tuple(word for word, applies in marks.items() if applies)

    @property
    def operations(self) -> tuple[str, ...]:
        return tuple(call.name for call in self.calls) or (self.workflow, *self.tools, *self.models)


def retried_error(failure: str) -> str:
    """How `errors` lists an attempt that failed inside a call. The status is there so that `error~429` finds it."""
    return {"rate_limit": "429 rate limit", "server_error": "5xx server error"}.get(failure, failure) + ", retried"
