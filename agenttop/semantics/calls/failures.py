"""Whether a span failed, and why."""

from functools import lru_cache

from agenttop.model.span import NS_PER_MS, Event, Span, Status
from agenttop.semantics.attributes import dig, first_count, first_text, structured
from agenttop.semantics.calls.records import Failure
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import FAILURE_FLAG_ENDINGS, FAILURE_FLAGS, Keys

LONGEST_ERROR = 2000
# The error of a span that says only that it failed.
NO_REASON = "failed"
_LAST_MOMENT_NS = 2 * NS_PER_MS
_NO_ERROR = ("false", "none", "null", "0")
_BARE_KINDS = ("true", "error", "exception")
_FAILED = Status.ERROR


def error_of(span: Span, keys: Keys) -> str | None:
    """None also for an exception that only pauses the run or hands it on."""
    if not _failed(span, keys):
        return None
    attributes = span.attributes
    exception = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    kind = first_text(attributes, keys.failure_text) or str(exception.get("exception.type") or "").rpartition(".")[2]
    message = (
        span.status_message
        or first_text(attributes, keys.failure_detail)
        or str(exception.get("exception.message") or "")
    )
    if not (kind or message) and (status := first_count(attributes, keys.http_status)):
        return f"HTTP {status}"
    return _worded(kind[:LONGEST_ERROR], message[:LONGEST_ERROR], str(exception.get("exception.type"))[:LONGEST_ERROR])


@lru_cache(maxsize=256)
def _worded(kind: str, message: str, exception_type: str) -> str | None:
    kind, message = phrases.CLASS_REPR.sub(r"\1", kind), _readable(message)
    if any(map(phrases.CONTROL_FLOW.match, (kind, message, exception_type))):
        return None
    if kind.startswith("{"):
        kind = _readable(kind) if not message else ""
    says_nothing = kind in message or kind.lower() in _BARE_KINDS
    return ": ".join(filter(None, (message,) if says_nothing else (kind, message)))[:LONGEST_ERROR] or NO_REASON


def _readable(message: str) -> str:
    """The OpenAI Agents SDK reports an error as an object."""
    if isinstance(facts := structured(message), dict):
        message = str(dig(facts, "data.error") or facts.get("message") or message)
    return phrases.ERROR_CLUTTER.sub("", message)


def _failed(span: Span, keys: Keys) -> bool:
    attributes = span.attributes
    if span.status is _FAILED:
        return True
    if any(str(attributes[key]).lower() in _failing_values(key) for key in keys.failure_flag):
        return True
    if (first_text(attributes, keys.failure_text) or "false").lower() not in _NO_ERROR:
        return True
    return any(event.name == "exception" and _ended_by(span, keys, event) for event in span.events)


def _failing_values(key: str) -> tuple[str, ...]:
    by_ending = (values for ending, values in FAILURE_FLAG_ENDINGS.items() if f".{key}".endswith(ending))
    return FAILURE_FLAGS.get(key) or next(by_ending)


def _ended_by(span: Span, keys: Keys, exception: Event) -> bool:
    """An exception that was handled is no failure. After one that was not, the span does no more and has no result."""
    if span.status is not Status.OK and str(exception.attributes.get("exception.escaped")).lower() == "true":
        return True
    if exception.time_ns > span.end_ns + _LAST_MOMENT_NS:
        return True  # LangSmith adds it at export, and may leave the status at OK.
    return (
        is_last_act(span, exception) and span.status is not Status.OK and bool(keys.tool_name) and not keys.tool_result
    )


def is_last_act(span: Span, event: Event) -> bool:
    return span.end_ns - event.time_ns <= min(_LAST_MOMENT_NS, span.duration_ns // 20)


def classify_failure(error: str, http_status: int | None = None) -> Failure:
    text = f"{http_status} {error}"
    if phrases.RATE_LIMIT.search(text):
        return Failure.RATE_LIMIT
    if phrases.TIMEOUT.search(text):
        return Failure.TIMEOUT
    return Failure.SERVER_ERROR if phrases.SERVER_ERROR.search(text) else Failure.OTHER
