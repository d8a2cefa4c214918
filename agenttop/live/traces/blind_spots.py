"""What the rules cannot see. A kill switch that is silently blind is worse than none."""

from collections.abc import Iterator

from agenttop.config.live import AlertSettings
from agenttop.live.rows import RunRow
from agenttop.live.traces.evidence import RunEvidence
from agenttop.model.text import one_line


def blind_spots(row: RunRow, evidence: RunEvidence, settings: AlertSettings, gets_logs: bool) -> Iterator[str]:
    # Arguments may follow their span in a log record, so a run that is still going may yet get them.
    if settings.loop.enabled and row.summary.looping is None and (row.finished or not gets_logs):
        yield (
            f"loops in {one_line(row.summary.service or row.agent, 60)} cannot be seen: tool arguments are not "
            "recorded, or are cut short; `agenttop doctor` says how to turn capture on"
        )
    budget = settings.budget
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
