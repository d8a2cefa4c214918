"""What to say when no run matches: which filter is to blame, and what the runs have instead."""

import re

from agenttop.model.text import one_line
from agenttop.model.units import timestamp
from agenttop.runs.conditions import TEXT, Condition, Operator
from agenttop.runs.filters import Filters
from agenttop.runs.names import did_you_mean
from agenttop.runs.run_set import RunSet

NO_MATCH = "no traces match the filters"
_VALUES_COMPARED = 500


def explain_no_match(everything: RunSet, filters: Filters) -> str:
    if (period := everything.period) is None:
        return NO_MATCH
    if not everything.where(Filters(filters.since_ns, filters.until_ns, began_in_window=filters.began_in_window)):
        return f"{NO_MATCH}: the runs are from {timestamp(period[0])} to {timestamp(period[1])}"
    flags = {"service": filters.service, "agent": filters.agent, "session": filters.session}
    for condition in (*(Condition.equal(key, value) for key, value in flags.items() if value), *filters.where):
        if condition.key != TEXT and not everything.where(Filters(where=(condition,))):
            return f"{NO_MATCH}: no run has {one_line(str(condition), 80)}{_hint(everything, condition)}"
    return NO_MATCH


def _hint(everything: RunSet, condition: Condition) -> str:
    if condition.operator is not Operator.IS:
        return ""
    if re.search(r" \S+[=~<>]", condition.value):
        return "; give each condition its own --where"
    values = [value for value, _ in everything.values(condition.key, most=_VALUES_COMPARED)]
    if len(listed := re.split(", ?", condition.value)) > 1 and not set(listed).isdisjoint(values):
        return f"; for any of them, write {one_line('|'.join(listed), 80)}"
    return f"; {did_you_mean(condition.value, values)}" if values else ""
