"""The variables and arguments that point a command's OpenTelemetry at our receiver."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from urllib.parse import quote

from msgspec import Struct

from agenttop.sources.receiver.listening import LOOPBACK

_ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
_TRACES_ENDPOINT = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
_PROTOCOL = "OTEL_EXPORTER_OTLP_PROTOCOL"
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_DELAY_MS = "200"

_TELEMETRY = {
    _PROTOCOL: "http/protobuf",
    "OTEL_TRACES_EXPORTER": "otlp",
    "OTEL_LOGS_EXPORTER": "otlp",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_BSP_SCHEDULE_DELAY": _DELAY_MS,
    "OTEL_BLRP_SCHEDULE_DELAY": _DELAY_MS,
    # Claude Code
    "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
    "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
    "OTEL_TRACES_EXPORT_INTERVAL": _DELAY_MS,
    "OTEL_LOGS_EXPORT_INTERVAL": _DELAY_MS,
    "GEMINI_TELEMETRY_ENABLED": "true",
    "GEMINI_TELEMETRY_TARGET": "local",
    "GEMINI_TELEMETRY_OTLP_PROTOCOL": "http",
    "QWEN_TELEMETRY_ENABLED": "true",
    "QWEN_TELEMETRY_TARGET": "local",
    "QWEN_TELEMETRY_OTLP_PROTOCOL": "http",
    "COPILOT_OTEL_ENABLED": "true",
    # Microsoft Agent Framework
    "ENABLE_INSTRUMENTATION": "true",
    "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS": "true",
}
# The loop rule needs the arguments and results of tools.
_CONTENT = {
    _CAPTURE: "SPAN_ONLY",
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
    # Claude Code
    "OTEL_LOG_USER_PROMPTS": "1",
    "OTEL_LOG_TOOL_DETAILS": "1",
    "OTEL_LOG_TOOL_CONTENT": "1",
    "GEMINI_TELEMETRY_TRACES_ENABLED": "true",
    "QWEN_TELEMETRY_INCLUDE_SENSITIVE_SPAN_ATTRIBUTES": "true",
    # Microsoft Agent Framework
    "ENABLE_SENSITIVE_DATA": "true",
    "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE": "true",
    "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS": "true",
    "HAYSTACK_CONTENT_TRACING_ENABLED": "true",
    "TRACELOOP_TRACE_CONTENT": "true",
}
_AGENT_ENDPOINTS = ("GEMINI_TELEMETRY_OTLP_ENDPOINT", "QWEN_TELEMETRY_OTLP_ENDPOINT")
# With any of these set by the user, some of the telemetry goes to a place of theirs.
_DIVERSIONS = (
    *(_ENDPOINT, _TRACES_ENDPOINT, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", *_AGENT_ENDPOINTS),
    *("GEMINI_TELEMETRY_OUTFILE", "QWEN_TELEMETRY_OUTFILE", "COPILOT_OTEL_ENDPOINT", "COPILOT_OTEL_FILE_EXPORTER_PATH"),
)
_OFF = frozenset({"0", "false", "no", "off", "none", "no_content"})
_ON = frozenset({"1", "true"})
_HIDING = ("OPENINFERENCE_HIDE_INPUTS", "OPENINFERENCE_HIDE_OUTPUTS")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy")
_SLOW_EXPORT_MS = 1000


class Launch(Struct, frozen=True):
    arguments: list[str]
    environment: dict[str, str]
    # One for each variable of the user's that hides something from the rules. None shows a value.
    notices: list[str]


def prepare_launch(
    arguments: Sequence[str], user: Mapping[str, str], url: str, content: bool, token: str | None = None
) -> Launch:
    """A variable that the user has set keeps its value. As in OpenTelemetry, an empty one counts as not set."""
    given = {name: value for name, value in user.items() if value}
    diversions = list(_diversions(given))
    # Prompts must not start flowing to a backend that the user chose for less.
    content_wanted, content = content, content and not diversions
    ours = _TELEMETRY | (_CONTENT if content else {})
    if _ENDPOINT not in given:
        ours |= dict.fromkeys((_ENDPOINT, *_AGENT_ENDPOINTS), url)
        # MLflow reads only this one. Some gRPC exporters refuse an address with a path.
        ours |= {} if given.get(_PROTOCOL) == "grpc" else {_TRACES_ENDPOINT: f"{url}/v1/traces"}
    if token and not diversions:
        ours["OTEL_EXPORTER_OTLP_HEADERS"] = f"authorization={quote(f'Bearer {token}')}"
    program = PurePath(arguments[0]).stem
    if content and program == "copilot":
        ours[_CAPTURE] = "true"
    notices = [
        f"{name} sends telemetry elsewhere, and no rule sees what goes only there; unset it" for name in diversions
    ]
    if diversions and content_wanted:
        notices.append("the capture of prompts and results is left as it was, so that none is sent there unasked")
    notices += _other_obstacles(given, content_wanted)
    extra = _codex_arguments(arguments, url, content) if program == "codex" else []
    environment = {**user, **ours, **given, **_proxy_exemption(given)}
    return Launch([arguments[0], *extra, *arguments[1:]], environment, notices)


def _diversions(given: Mapping[str, str]) -> Iterator[str]:
    yield from (name for name in _DIVERSIONS if name in given)
    for name in ("OTEL_TRACES_EXPORTER", "OTEL_LOGS_EXPORTER"):
        if any(not each.strip().startswith(("otlp", "none")) for each in given.get(name, "otlp").lower().split(",")):
            yield name
    yield from (name for name in _TELEMETRY if name.endswith("_TARGET") and given.get(name, "local") != "local")


def _other_obstacles(given: Mapping[str, str], content: bool) -> Iterator[str]:
    value = {name: text.strip().lower() for name, text in given.items()}
    if value.get("OTEL_SDK_DISABLED") == "true":
        yield "OTEL_SDK_DISABLED is true, so the command sends no spans; unset it"
    for name, ours in _TELEMETRY.items():
        if ours not in _OFF and ours != _DELAY_MS and value.get(name) in _OFF:
            yield f"{name} turns telemetry off, so the rules may see nothing; unset it"
        elif ours == _DELAY_MS and value.get(name, "").isdecimal() and float(value[name]) > _SLOW_EXPORT_MS:
            yield f"{name} holds spans back, so a halt comes that much later; unset it"
    if not value.get("OTEL_TRACES_SAMPLER", "always_on").endswith("always_on"):
        yield "OTEL_TRACES_SAMPLER drops some runs, and no rule sees those; unset it"
    if "OTEL_CONFIG_FILE" in given or "OTEL_EXPERIMENTAL_CONFIG_FILE" in given:
        yield "an OpenTelemetry config file is set, and SDKs that read it ignore our variables; unset it"
    hiding = [name for name in _CONTENT if value.get(name) in _OFF and name != "OTEL_LOG_USER_PROMPTS"]
    for name in [*hiding, *(name for name in _HIDING if value.get(name) in _ON)] if content else ():
        yield f"{name} hides the arguments or results of tools, so a loop may go unseen; unset it"


def _proxy_exemption(given: Mapping[str, str]) -> dict[str, str]:
    """A proxy cannot reach our loopback port, and should not see the spans. The user's exemptions stay."""
    if not any(name.lower() in _PROXIES for name in given):
        return {}
    exempt = {name: given.get(name) or given.get(name.swapcase(), "") for name in ("no_proxy", "NO_PROXY")}
    return {name: f"{hosts},{LOOPBACK}".lstrip(",") for name, hosts in exempt.items() if hosts != "*"}


def _codex_arguments(arguments: Sequence[str], url: str, content: bool) -> list[str]:
    """Codex takes its exporters only from its config, which `-c` overrides."""
    settings = {
        f"otel.{key}": f'{{otlp-http={{endpoint="{url}/v1/{signal}",protocol="binary"}}}}'
        for key, signal in (("trace_exporter", "traces"), ("exporter", "logs"))
    }
    settings |= {"otel.log_user_prompt": "true"} if content else {}
    unset = (key for key in settings if not any(argument.startswith(key) for argument in arguments))
    return [part for key in unset for part in ("-c", f"{key}={settings[key]}")]
