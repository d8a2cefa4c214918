"""Failed calls, grouped by status or by the pattern of their message."""

import re
from collections.abc import Collection

import numpy as np

from agenttop.fleet.why.arrays import Mask
from agenttop.fleet.why.result import ErrorGroup
from agenttop.fleet.why.table import RunTable
from agenttop.model.text import one_line
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import Failure
from agenttop.semantics.dialects import phrases

STATUS_PATTERNS = {Failure.RATE_LIMIT: "429", Failure.SERVER_ERROR: "5xx", Failure.TIMEOUT: "timeout"}
_STATUS_PHRASES = {"429": phrases.RATE_LIMIT, "5xx": phrases.SERVER_ERROR, "timeout": phrases.TIMEOUT}
# Quoted text, and any word with a digit in it but a status of 4xx.
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\b(?!4\d\d\b)\w*\d[\w.-]*""")
# For an attempt that failed with no known status. A run's errors have this word for it.
RETRIED = "retried"
_LONGEST_PATTERN = 80
_MOST_GROUPS = 8


def error_pattern(message: str) -> str:
    return STATUS_PATTERNS.get(classify_failure(message)) or one_line(_PARTICULARS.sub("*", message), _LONGEST_PATTERN)


def telling_words(pattern: str, messages: Collection[str]) -> tuple[str, ...]:
    """What a filter must look for to find these messages: a timeout may read "timed out" or "deadline exceeded"."""
    if pattern not in _STATUS_PHRASES:
        return (max(pattern.rstrip("…").split("*"), key=len).strip(),)
    if all(pattern in message.lower() for message in messages):
        return (pattern,)
    found = ((_STATUS_PHRASES[pattern].search(message), message) for message in messages)
    return tuple(sorted({one_line(match[0] if match else message) for match, message in found}))


def group_errors(table: RunTable, runs: Mask) -> list[ErrorGroup]:
    """The largest groups among these runs."""
    groups = []
    for errors in table.errors:
        if not (weight := (runs * table.stands_for)[errors.runs]).any():
            continue
        failed = table.failed[errors.runs] == 1
        example = errors.runs[np.argmax((weight > 0) * (errors.attempts + failed * errors.attempts.max()))]
        attempts, count, failures, backoff_ns = (
            round(float(np.sum(weight * each))) for each in (errors.attempts, 1, failed, errors.backoff_ns)
        )
        figures = (attempts, count, failures, backoff_ns)
        groups.append(ErrorGroup(errors.operation, errors.pattern, *figures, table.trace_ids[example], errors.words))
    return sorted(groups, key=lambda group: (-group.failed_attempts, group.pattern))[:_MOST_GROUPS]
