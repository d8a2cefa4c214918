"""The names of spans and events, which can quote a prompt, a query or a person."""

import re
from collections.abc import Iterable

from agenttop.analysis.redaction.attributes import SECRET
from agenttop.model.logs import UNNAMED_LOG
from agenttop.model.span import Span
from agenttop.semantics.dialects import events, keys

REDACTED = "(redacted)"

# A name with more plain words than this is a sentence.
_MOST_PLAIN_WORDS = 2
_SHORTEST_ID = 4
_CODE_WORD = re.compile(r"[\[(]?(?:[A-Z]+|[\w/:-]*[_./:][\w{][\w./:{}<>*()-]*)[\])]?", re.ASCII)
_PLAIN_WORD = re.compile(r"[\[(]?[\w.:/{}-]{1,60}[\])]?", re.ASCII)
_QUERY_OR_LOGIN = re.compile(r"\?\S*=\S*|\w+://[^/\s]*")
_PART = re.compile(r"[^\s/]+")
_NUMBER_OR_LONG_ID = re.compile(r"\d{4}|^\d+$|[A-Za-z0-9]{40}")
# Logfire names a span by the template of its message, which is a literal in the program.
_TEMPLATE = re.compile(r"[\w :]*\{[\w.\[\]]+(?:![rs]|:[\w.]+)?\}[\w :{}.\[\]!]*", re.ASCII)
_FIXED_NAMES = frozenset({"Received Proxy Server Request"})
_TASK_KEY = re.compile(r"description|input|prompt|query")
_TASK_AFFIX = re.compile(r"^(execute_task|invoke_agent|invoke_workflow) |\.(task|_execute_core)$|\.{3}$")

_EVENT_NAMES = frozenset(
    {"exception", UNNAMED_LOG, events.ATTEMPT_STARTED, events.DETAILS, keys.OUTPUT_EVENT, keys.START_EVENT}
    | {*keys.FIRST_TOKEN_EVENTS, *keys.INPUT_EVENT_ROLES, *(name for name, _ in keys.RESULT_EVENTS)}
)
_DOTTED = re.compile(r"[a-z_.-]{1,64}")


def task_in_name(span: Span) -> str | None:
    """CrewAI names a span after its task's description, which is a prompt."""
    text = _TASK_AFFIX.sub("", span.name)
    if " " not in text:
        return None
    tasks = (value for key, value in span.attributes.items() if isinstance(value, str) and _TASK_KEY.search(key))
    return text if span.name.endswith(".task") or any(task.startswith(text) for task in tasks) else None


def safe_span_name(span: Span, safe: Iterable[object], ids: Iterable[str]) -> str:
    """`safe` are the values that the span keeps, such as its model, and `ids` those of its user and session."""
    name = span.name.replace(task, REDACTED) if (task := task_in_name(span)) else span.name
    for each in ids:
        name = name.replace(each, "{id}") if len(each) >= _SHORTEST_ID else name
    if name in _FIXED_NAMES or (" " in name and "{id}" not in name and _TEMPLATE.fullmatch(name)):
        return name
    known = {part for value in safe if isinstance(value, str) for part in value.strip('"').split()}
    words = [word if word in known else _without_ids(word) for word in name.split()]
    plain = [word for word in words if word not in known and REDACTED not in word and not _CODE_WORD.fullmatch(word)]
    if len(plain) <= _MOST_PLAIN_WORDS and all(map(_PLAIN_WORD.fullmatch, plain)):
        return " ".join(words)
    return f"{words[0]} {REDACTED}" if _CODE_WORD.fullmatch(words[0]) else REDACTED


def _without_ids(word: str) -> str:
    word = _QUERY_OR_LOGIN.sub("", word)
    return _PART.sub(
        lambda part: "{id}" if SECRET.search(part[0]) or _NUMBER_OR_LONG_ID.search(part[0]) else part[0], word
    )


def safe_event_name(name: str) -> str:
    """Only those that agenttop reads: a logging bridge names an event by its whole message."""
    telling = _DOTTED.fullmatch(name) and (events.topic_of(name) or events.ATTEMPT_FAILED.search(name))
    return name if telling or name in _EVENT_NAMES else REDACTED
