"""What the rules cannot see. A kill switch that is silently blind is worse than none."""

from collections.abc import Iterator

from agenttop.config.settings import Settings
from agenttop.live.rows import RunRow
from agenttop.live.traces.evidence import RunEvidence
from agenttop.model.text import one_line

# Log records are sent apart from their spans, and may be this many loops behind.
_LOOPS_OF_PATIENCE = 3


def blind_spots(row: RunRow, evidence: RunEvidence, settings: Settings, gets_logs: bool) -> Iterator[str]:
    if settings.alerts.loop.enabled and _hides_loops(row, settings.loop.repeats, gets_logs):
        yield (
            f"loops in {one_line(row.summary.service or row.agent, 60)} cannot be seen: tool arguments are not "
            "recorded, or are cut short; `agenttop doctor` says how to turn capture on"
        )
    budget = settings.alerts.budget
    in_usd = budget.run_usd is not None or budget.fleet_usd is not None
    in_tokens = budget.run_tokens is not None or budget.fleet_tokens is not None
    for _, call in evidence.models if budget.enabled and (in_usd or in_tokens) else ():
        if call.error is not None or not call.billed:
            continue
        if call.tokens is None and (in_tokens or call.usd is None):
            yield f"calls to {one_line(call.name, 60)} record no tokens, so the budget does not count them"
        elif in_usd and call.usd is None:
            yield (
                f"{one_line(call.name, 60)} has no known price, so the budget does not count it; "
                "add it to [prices] in the config file, or set a token budget"
            )


def _hides_loops(row: RunRow, repeats: int, gets_logs: bool) -> bool:
    """Arguments may come after their call: in the model's span, in the next prompt, or in a log record."""
    if row.summary.looping is not None:
        return False
    if row.finished:
        return not gets_logs or row.summary.tool_calls >= repeats
    return row.summary.tool_calls >= repeats * (_LOOPS_OF_PATIENCE if gets_logs else 1)
