"""The attribute keys that hold each field, best first. Dialects mix, even on one span, so each field stands alone."""

from msgspec import Struct

from agenttop.model.patterns import lazy_pattern
from agenttop.semantics.dialects.kinds import BY_ATTRIBUTE

Names = tuple[str, ...]


def _keys(names: str) -> Names:
    """`~` stands for `gen_ai.`."""
    return tuple(names.replace("~", "gen_ai.").split())


# Seconds in one unit of each first-token key. None: emitters disagree, see MILLISECOND_EMITTERS.
FIRST_TOKEN_UNITS: dict[str, float | None] = {
    "gen_ai.response.time_to_first_chunk": 1,
    "gen_ai.client.operation.time_to_first_chunk": 1,
    "ai.response.msToFirstChunk": 1e-3,
    "ai.stream.msToFirstChunk": 1e-3,
    "time_to_first_token_ms": 1e-3,
    "ttft_ms": 1e-3,
    "copilot_chat.time_to_first_token": 1e-3,
    "lk.response.ttft": 1,
    "metrics.ttfb": 1,
    "gen_ai.latency.time_to_first_token": 1,
    "gen_ai.response.time_to_first_token": None,
    "gen_ai.server.time_to_first_token": None,
}
UNIT_OF_UNLISTED_KEYS = 1e-3
# Claude Code counts this one from the start of the last attempt.
FROM_LAST_ATTEMPT = "ttft_ms"
MILLISECOND_EMITTERS = ("strands", "langwatch")
SECOND_EMITTERS = ("openlit",)
FIRST_TOKEN_EVENTS = frozenset(
    {
        "First Token Stream Event",
        "ai.stream.firstChunk",
        "llm.content.completion.chunk",
        "gen_ai.content.completion.chunk",
        "mlflow.chunk.item.0",
        "new_token",
    }
)
# SGLang records the stages of a call as child spans.
FIRST_DECODE_SPANS = frozenset({"decode_forward", "decode_loop"})

_FAILED = ("error", "failed", "failure", "fail", "denied", "rejected", "blocked", "timeout")
# An attribute with one of these values, in lower case, says that the span failed.
FAILURE_FLAGS: dict[str, tuple[str, ...]] = {
    "error": ("true",),
    "otel.status_code": ("error",),
    "langfuse.observation.level": ("error",),
    "gen_ai.task.status": ("failure",),
    "success": ("false",),
    "genkit:state": ("error",),
    "request_status": ("failed",),
    "logfire.level_num": tuple(str(level) for level in range(17, 25)),
}
# The same for keys with these endings, whatever the framework puts before them.
FAILURE_FLAG_ENDINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((".is_error", ".isError"), ("true",)),
    **dict.fromkeys((".tool.success", ".tool.call.success", ".tool.execution.success"), ("false",)),
    **dict.fromkeys((".tool.status", ".tool.call.status", ".tool.result.status", ".tool.outcome"), _FAILED),
}
INVALID_ARGUMENT_FLAGS = {
    "pydantic_ai.tool.failure_stage": "validation",
    "rpc.response.status_code": "-32602",
    "rpc.jsonrpc.error_code": "-32602",
}

# Messages that are spread over numbered keys, and those recorded as events.
FLAT_INPUT_PREFIXES = ("llm.input_messages.", "gen_ai.prompt.")
FLAT_OUTPUT_PREFIXES = ("llm.output_messages.", "gen_ai.completion.")
INPUT_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
OUTPUT_EVENT = "gen_ai.choice"
# (event name, attribute) pairs that hold a tool's arguments and result.
ARGUMENT_EVENTS = (("gen_ai.tool.message", "content"), ("data.input", "input"))
RESULT_EVENTS = (
    *(("gen_ai.choice", "message"), ("data.output", "response")),
    *(("tool.output", "output"), ("tool.output", "content"), ("tool.output", "diff")),
)
# LlamaIndex's own tracing keeps a call's model and prompt in this event.
START_EVENT, START_EVENT_MODEL, START_EVENT_PROMPT = "LLMChatStartEvent", "model_dict.model_name", "messages"

# Frameworks put their own prefix before these endings, or none. Such keys rank after the listed ones.
SUFFIXES: dict[str, Names] = {
    "tool_name": (".tool.name", "function_tool.name", ".tool.call.name", ".tool_name", ".toolName"),
    "tool_call_id": (".tool.call_id", ".tool.call.id", "function_tool.id"),
    "decision": (".permission.result", ".permission.decision", ".approval.decision", ".tool.decision"),
    "exit_code": (".exit_code", ".exit.code", ".exitCode"),
    "first_token": (".ttft_ms", ".time_to_first_token_ms"),
    "failure_flag": tuple(FAILURE_FLAG_ENDINGS),
    "tool_arguments": (
        ".tool.input",
        ".tool.arguments",
        ".tool.args",
        ".tool.call.arguments",
        "function_tool.arguments",
    ),
    "tool_result": (".tool.output", ".tool.result", ".tool.call.result", "function_tool.output"),
    "failure_text": (".tool.error", ".tool.error.type", ".tool.call.error", ".toolCall.error"),
    "input_messages": (".llm.input", ".agent.input", ".agent_run.input"),
    "output_messages": (".llm.output", ".agent.output", ".agent_run.output"),
    "raw_response": (".llm.output",),
}
# A library with no listed keys may count tokens under a prefix of its own. That is believed if the span names a model.
OWN_TOKEN_KEYS = {
    field: lazy_pattern(
        r"(?!.*(?:session|total|cumulative|context|estimate|budget|max|limit|remaining|request\.))"
        rf"(?:[\w.]+\.)?(?:(?:usage|tokens|token_usage|token_count)\.(?:{side})|(?:{side})(?:_t|T)okens(?:\.used)?)"
    )
    for field, side in (("input_tokens", "input|prompt"), ("output_tokens", "output|completion"))
}

# Programs that record the name of one of their functions where an agent's name goes.
AGENT_BY_FUNCTION = {"session.llm": "opencode"}

# Facts inside the text of other attributes: LangChain's metadata, and the repr of a LlamaIndex event.
AGENT_IN_METADATA = lazy_pattern(r'"lc_agent_name": ?"([^"\\]{1,200})"')
AGENT_IN_STEP = lazy_pattern(r"current_agent_name='([^'\\]{1,200})'")
TOOL_CALL_IN_STEP = lazy_pattern(
    r"ToolCall\(tool_name='(?P<name>[^']+)'(, tool_kwargs=(?P<arguments>\{.*\}), tool_id='(?P<id>[^']*)'\)$)?"
)


class Keys(Struct, frozen=True, eq=False):
    """The defaults are the table. `semantics.attributes.keys_of` narrows them to those that a span has.

    Spans with the same keys share one instance, so it can stand for their shape in a set or a cache.
    """

    # Every key of the span, known or not.
    names: Names = ()
    kind: Names = tuple(BY_ATTRIBUTE)
    # Without a kind, only a model server writes these.
    server_latency: Names = _keys("~latency.e2e ~latency.time_to_first_token ~latency.time_in_queue")

    model: Names = _keys(
        "~response.model llm.response.model_name ai.response.model llm.model_name ~request.model ai.model.id "
        "langfuse.observation.model.name mlflow.llm.model embedding.model_name reranker.model_name model model_name "
        "genkit:name llm.request.model llm.model openclaw.model"
    )
    request_model: Names = _keys("~request.model ai.model.id")
    provider: Names = _keys(
        "~provider.name llm.provider ai.model.provider mlflow.llm.provider ~model.provider ~system llm.system"
    )
    response_id: Names = _keys("~response.id ai.response.id response_id")
    streamed: Names = _keys("~request.stream llm.is_streaming ~is_streaming ~request.is_stream")
    finish_reason: Names = _keys(
        "~response.finish_reasons ai.response.finishReason llm.finish_reason ~completion.0.finish_reason stop_reason "
        "anthropic.message.stop_reason finish_reason ~response.finish_reason ~response.stop_reason "
        "llm.response.finish_reason"
    )

    input_tokens: Names = _keys(
        "~usage.input_tokens ~usage.prompt_tokens llm.token_count.prompt ai.usage.inputTokens ai.usage.promptTokens "
        "ai.usage.tokens llm.usage.prompt_tokens input_tokens ~aggregated_usage.input_tokens "
        "codex.turn.token_usage.input_tokens input_token_count"
    )
    output_tokens: Names = _keys(
        "~usage.output_tokens ~usage.completion_tokens llm.token_count.completion ai.usage.outputTokens "
        "ai.usage.completionTokens llm.usage.completion_tokens output_tokens ~aggregated_usage.output_tokens "
        "codex.turn.token_usage.output_tokens output_token_count"
    )
    usage_object: Names = _keys(
        "langfuse.observation.usage_details mlflow.chat.tokenUsage langsmith.metadata.usage_metadata ~usage.raw "
        "metadata.usage_object usage braintrust.metrics lk.llm_metrics"
    )
    # The provider's whole answer, which may hold counts that the attributes lack.
    raw_response: Names = _keys(
        "output.value gcp.vertex.agent.llm_response response_data output genkit:output langfuse.observation.output "
        "mlflow.spanOutputs traceloop.entity.output lmnr.span.output ~completion ~completion_json"
    )

    first_token: Names = tuple(FIRST_TOKEN_UNITS)
    first_token_instant: Names = _keys("langfuse.observation.completion_start_time mastra.completion_start_time")
    queue_seconds: Names = _keys("~latency.time_in_queue")
    prefill_seconds: Names = _keys("~latency.time_in_model_prefill")
    http_method: Names = _keys("http.request.method http.method")
    http_status: Names = _keys("http.response.status_code http.status_code error_status_code")
    http_path: Names = _keys("url.path http.route http.target url.full http.url")
    resend_count: Names = _keys("http.request.resend_count http.resend_count retry_attempts")

    system_prompt: Names = _keys("~system_instructions")
    input_messages: Names = _keys(
        "~input.messages ai.prompt.messages ai.prompt ~prompt gcp.vertex.agent.llm_request "
        "langfuse.observation.input mlflow.spanInputs input.value traceloop.entity.input input request_data "
        "user_prompt lmnr.span.input langwatch.input genkit:input"
    )
    output_messages: Names = _keys(
        "~output.messages ~completion gcp.vertex.agent.llm_response langfuse.observation.output mlflow.spanOutputs "
        "output.value traceloop.entity.output response_data output final_result lmnr.span.output langwatch.output "
        "genkit:output"
    )
    output_parts: Names = _keys("ai.response.text ai.response.object ai.response.toolCalls")
    # The prompt and then the answer, in one list.
    conversation: Names = _keys("events")
    tool_definitions: Names = _keys("~tool.definitions tools response")
    flat_input: Names = ()
    flat_output: Names = ()

    tool_name: Names = _keys(
        "~tool.name tool.name ai.toolCall.name tool_name mcp.tool.name traceloop.entity.name nat.subspan.name "
        "spring.ai.tool.definition.name"
    )
    tool_call_id: Names = _keys(
        "~tool.call.id ai.toolCall.id tool.id tool_call.id tool_use_id call_id ~tool.call_id tool.call_id "
        "traceloop.association.properties.lc_tool_call_id langfuse.observation.metadata.tool_call_id"
    )
    tool_arguments: Names = _keys(
        "~tool.call.arguments ai.toolCall.args ai.toolCall.input tool_arguments gcp.vertex.agent.tool_call_args "
        "~tool.args ~tool.input input.value traceloop.entity.input langfuse.observation.input mlflow.spanInputs "
        "~prompt input tool_input lmnr.span.input langwatch.input genkit:input"
    )
    tool_result: Names = _keys(
        "~tool.call.result ai.toolCall.result ai.toolCall.output tool_response gcp.vertex.agent.tool_response "
        "~tool.output output.value traceloop.entity.output langfuse.observation.output mlflow.spanOutputs "
        "~completion output lmnr.span.output langwatch.output genkit:output"
    )
    # Claude Code's spans hold only the main argument: a whole command, or the file that a tool read or changed.
    tool_command: Names = _keys("full_command")
    tool_file: Names = _keys("file_path")
    exit_code: Names = _keys("process.exit.code")
    decision: Names = _keys("decision")
    hook: Names = _keys("hook_event hook_name hook.event hook.name")
    tool_schema: Names = _keys("tool.parameters ~tool.json_schema tool.json_schema")
    step_summary: Names = _keys("llamaindex.step.input_summary")
    mcp: Names = _keys("mcp.method.name mcp.session.id mcp.server.name")
    mcp_server: Names = _keys("mcp.server.name peer.service server.address")

    # On any span, these name the agent that it works for; `agent_span_name` only names an agent's own span.
    agent_name: Names = _keys(
        "~agent.name agent.name agent_name traceloop.association.properties.lc_agent_name ai.telemetry.functionId "
        "langfuse.observation.metadata.lc_agent_name langsmith.metadata.lc_agent_name"
    )
    metadata: Names = _keys("metadata")
    agent_span_name: Names = _keys("graph.node.id traceloop.entity.name nat.function.name ~workflow.name")
    session: Names = _keys(
        "~conversation.id session.id ~session.id langfuse.session.id gcp.vertex.agent.session_id nat.conversation.id "
        "traceloop.association.properties.session_id traceloop.association.properties.thread_id "
        "ai.telemetry.metadata.sessionId langsmith.metadata.thread_id langfuse.trace.metadata.thread_id "
        "conversation.id lmnr.association.properties.session_id openclaw.sessionId"
    )

    failure_flag: Names = tuple(FAILURE_FLAGS)
    invalid_argument_flag: Names = tuple(INVALID_ARGUMENT_FLAGS)
    # Having one of these at all means failure.
    failure_text: Names = _keys("~tool.error error.type error")
    failure_detail: Names = _keys("otel.status_description langfuse.observation.status_message error.message")
