"""How each library and coding agent is told to record more, by a word in its instrumentation scope."""

from collections.abc import Iterable

from msgspec import Struct


class Emitter(Struct, frozen=True):
    """Each switch is an instruction to the user, or None where the emitter has none."""

    name: str
    arguments: str | None = None
    results: str | None = None
    messages: str | None = None
    # Its users cannot add spans or attributes to it.
    is_program: bool = False
    logs: str | None = None
    # The names of the checks whose facts only its log records hold, or hold for every call.
    in_logs: tuple[str, ...] = ()


def _library(name: str, switch: str) -> Emitter:
    return Emitter(name, switch, switch, switch)


def _program(name: str, switch: str) -> Emitter:
    return Emitter(name, switch, switch, switch, is_program=True)


_STANDARD_SWITCH = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_STANDARD = _library(
    "OpenTelemetry's own instrumentations",
    f"{_STANDARD_SWITCH}=SPAN_ONLY and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental",
)
_OPENLLMETRY = _library("OpenLLMetry", "set TRACELOOP_TRACE_CONTENT=true")
_VERCEL = _library("the Vercel AI SDK", "leave recordInputs and recordOutputs on")
_VERCEL_SCOPES = ("ai", "gen_ai")
_ADD_LOGS = "send its logs here too, or name their file beside the traces"

# The first word that a scope contains decides.
_EMITTERS = {
    "claude_code": Emitter(
        "Claude Code",
        "set OTEL_LOG_TOOL_DETAILS=1",
        "set OTEL_LOG_TOOL_CONTENT=1",
        "set OTEL_LOG_USER_PROMPTS=1",
        is_program=True,
        logs=f"set OTEL_LOGS_EXPORTER=otlp, and {_ADD_LOGS}",
        in_logs=("tool arguments",),
    ),
    "codex": Emitter(
        "Codex",
        messages="set log_user_prompt = true under [otel], and send its logs too",
        is_program=True,
        logs=f"set `exporter` under [otel] in its config, and {_ADD_LOGS}",
        in_logs=("tool arguments", "tool results", "first-token time"),
    ),
    "gemini-cli": Emitter(
        "Gemini CLI",
        "set GEMINI_TELEMETRY_TRACES_ENABLED=true",
        "set GEMINI_TELEMETRY_TRACES_ENABLED=true",
        "set GEMINI_TELEMETRY_TRACES_ENABLED=true",
        is_program=True,
        logs=_ADD_LOGS,
        in_logs=("tokens", "cached tokens", "tool spans"),
    ),
    "qwen-code": _program("Qwen Code", "set QWEN_TELEMETRY_INCLUDE_SENSITIVE_SPAN_ATTRIBUTES=true"),
    "copilot": _program("GitHub Copilot", f"{_STANDARD_SWITCH}=true"),
    "opencode": Emitter("OpenCode", is_program=True),
    "pydantic-ai": _library("Pydantic AI", "pass InstrumentationSettings(include_content=True)"),
    "openinference": _library("OpenInference", "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS"),
    "openlit": _library("OpenLIT", "call openlit.init(capture_message_content=True)"),
    "traceloop": _OPENLLMETRY,
    "instrumentation.langchain": _OPENLLMETRY,
    "gcp.vertex.agent": _library(
        "Google ADK", f"{_STANDARD_SWITCH}=SPAN_ONLY (in version 1, ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true)"
    ),
    "haystack": _library("Haystack", "set HAYSTACK_CONTENT_TRACING_ENABLED=true"),
    "semantic_kernel": _library(
        "Semantic Kernel", "set SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true"
    ),
    "autogen": _library("AutoGen", "instrument the model client, whose messages hold both"),
    "agent_framework": _library("Microsoft Agent Framework", "set ENABLE_SENSITIVE_DATA=true"),
    "opentelemetry.": _STANDARD,
}


def capture_advice(scopes: Iterable[str]) -> str:
    """How to record what the user and the model said."""
    emitter = emitter_of(sorted(scopes))
    if emitter and emitter.messages:
        return f"In {emitter.name}, {emitter.messages}."
    own = "Set gen_ai.input.messages and gen_ai.output.messages on the model spans."
    return own if emitter else f"{own} If {_STANDARD.name} make them, {_STANDARD.messages}."


def emitter_of(scopes: Iterable[str]) -> Emitter | None:
    """That of the first scope that is known."""
    for scope in dict.fromkeys(scope.lower() for scope in scopes):
        if scope in _VERCEL_SCOPES:
            return _VERCEL
        if found := next((emitter for word, emitter in _EMITTERS.items() if word in scope), None):
            return found
    return None
