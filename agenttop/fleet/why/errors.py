"""Failed calls, grouped by status or by the pattern of their message."""

import re

import numpy as np

from agenttop.fleet.why.arrays import Mask
from agenttop.fleet.why.result import ErrorGroup
from agenttop.fleet.why.table import RunTable
from agenttop.model.text import one_line
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import Failure

STATUS_PATTERNS = {Failure.RATE_LIMIT: "429", Failure.SERVER_ERROR: "5xx", Failure.TIMEOUT: "time-out"}
# Quoted text, and any word with a digit in it but a status of 4xx.
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\b(?!4\d\d\b)\w*\d[\w.-]*""")
NO_MESSAGE = "no message"
_LONGEST_PATTERN = 80
_MOST_GROUPS = 8


def error_pattern(message: str) -> str:
    return STATUS_PATTERNS.get(classify_failure(message)) or one_line(_PARTICULARS.sub("*", message), _LONGEST_PATTERN)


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
        example_id = table.trace_ids[example]
        groups.append(ErrorGroup(errors.operation, errors.pattern, attempts, count, failures, backoff_ns, example_id))
    return sorted(groups, key=lambda group: (-group.failed_attempts, group.pattern))[:_MOST_GROUPS]
