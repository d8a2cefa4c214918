"""A span without prompts, arguments and results.

Frameworks copy content into keys of their own, so only what is known to be safe stays.
"""

import re
from typing import Any

from msgspec.structs import asdict, replace

from agenttop.model.span import Attributes, Span
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import keys_of
from agenttop.semantics.calls.usage import model_in_response, read_usage
from agenttop.semantics.dialects.keys import Keys
from agenttop.semantics.labels import label_span

_CONTENT_FIELDS = {
    *("system_prompt", "input_messages", "output_messages", "output_parts", "raw_response"),
    *("tool_arguments", "tool_result", "tool_schema", "failure_text", "failure_detail"),
    *("conversation", "tool_definitions", "step_summary", "metadata"),
}
_SAFE_KEYS = frozenset(
    key for field, keys in asdict(Keys()).items() if field not in _CONTENT_FIELDS for key in keys
) - {"usage"} | {
    *("error.type", "exception.type", "exception.escaped", "event.name", "gen_ai.response.id", "service.name")
}
_CONTENT_KEY = re.compile(
    r"input|output|prompt|completion|mess|msg|content|arg|param|result|response|answer|question|quer|text|body|document"
    r"|statement|url|target|instruction|payload|value|vector|command|chunk|token$|header|summary|data|error|exception",
    re.IGNORECASE,
)
_COUNT_KEY = re.compile(r"tokens|token_count|usage|duration|time|_ms$|\.ms[A-Z]|size|length|status_code", re.IGNORECASE)
_TASK_KEY = re.compile(r"description|input|prompt|query")
_TASK_AFFIX = re.compile(r"^(execute_task|invoke_agent|invoke_workflow) |\.(task|_execute_core)$|\.{3}$")
# ASCII only: in some languages a whole sentence has no spaces.
_LABEL = re.compile(r"[\w.:/-]{0,64}", re.ASCII)
_SECRET_KEY = re.compile(r"passw|secret|credential|api.?key|auth|cookie|private", re.IGNORECASE)


def redact(span: Span) -> Span:
    """Error messages and stack traces go too, since they quote arguments."""
    attributes = _without_content(span.attributes) | _facts_in_content(span)
    if task := _task_in_name(span):
        attributes = {key: value for key, value in attributes.items() if task not in str(value)}
    return replace(
        span,
        name=redacted_name(span),
        attributes=attributes,
        status_message="",
        events=tuple(replace(event, attributes=_without_content(event.attributes)) for event in span.events),
        links=tuple(replace(link, attributes=_without_content(link.attributes)) for link in span.links),
        origin=replace(span.origin, resource=_without_content(span.origin.resource)),
    )


def redacted_name(span: Span) -> str:
    task = _task_in_name(span)
    return span.name.replace(task, "(redacted)") if task else span.name


def _task_in_name(span: Span) -> str | None:
    """CrewAI names a span after its task's description, which is a prompt."""
    text = _TASK_AFFIX.sub("", span.name)
    if " " not in text:
        return None
    tasks = (value for key, value in span.attributes.items() if isinstance(value, str) and _TASK_KEY.search(key))
    return text if span.name.endswith(".task") or any(task.startswith(text) for task in tasks) else None


def _facts_in_content(span: Span) -> dict[str, Any]:
    """Some libraries keep token counts and the model only in the answer, and the cost must outlive it."""
    keys = keys_of(span.attributes)
    if not (keys.raw_response or keys.usage_object) or label_span(span, keys, ()).kind is not Kind.LLM:
        return {}
    usage = read_usage(span, keys)
    facts = {
        "gen_ai.usage.input_tokens": usage.input,
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cache_read.input_tokens": usage.cached,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
        "gen_ai.response.model": None if keys.model else model_in_response(span, keys),
    }
    return {key: value for key, value in facts.items() if value is not None}


def _without_content(attributes: Attributes) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if _is_safe(key, value)}


def _is_safe(key: str, value: Any) -> bool:
    if key in _SAFE_KEYS or (value is True and key.endswith("error")):
        return True
    if _SECRET_KEY.search(key):
        return False
    if _CONTENT_KEY.search(key):
        return isinstance(value, int | float) and bool(_COUNT_KEY.search(key)) and "arg" not in key
    return isinstance(value, int | float) or (isinstance(value, str) and bool(_LABEL.fullmatch(value)))
