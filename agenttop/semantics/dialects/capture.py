"""How each library is told to record arguments and results, by a word in its instrumentation scope."""

from collections.abc import Iterable

_SWITCHES = (
    ("pydantic-ai", "In Pydantic AI, pass InstrumentationSettings(include_content=True)."),
    ("openinference", "In OpenInference, unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS."),
    ("openlit", "In OpenLIT, call openlit.init(capture_message_content=True)."),
    ("traceloop", "In OpenLLMetry, set TRACELOOP_TRACE_CONTENT=true."),
    ("instrumentation.langchain", "In OpenLLMetry, set TRACELOOP_TRACE_CONTENT=true."),
    (
        "gcp.vertex.agent",
        "In Google ADK, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
        "(in version 1, ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true).",
    ),
    ("haystack", "In Haystack, set HAYSTACK_CONTENT_TRACING_ENABLED=true."),
    (
        "semantic_kernel",
        "In Semantic Kernel, set SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true.",
    ),
    ("autogen", "AutoGen records neither: instrument its model client, whose messages hold both."),
    ("agent_framework", "In Microsoft Agent Framework, set ENABLE_SENSITIVE_DATA=true."),
    ("claude_code", "In Claude Code, set OTEL_LOG_TOOL_DETAILS=1 and OTEL_LOG_TOOL_CONTENT=1."),
)
_VERCEL_SCOPES = ("ai", "gen_ai")
_VERCEL = "In the Vercel AI SDK, leave recordInputs and recordOutputs on."
_STANDARD = (
    "OpenTelemetry's own instrumentations need OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental "
    "and OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
)


def capture_advice(scopes: Iterable[str]) -> str:
    names = [scope.lower() for scope in scopes]
    if any(name in _VERCEL_SCOPES for name in names):
        return _VERCEL
    return next((advice for word, advice in _SWITCHES if any(word in name for name in names)), _STANDARD)
