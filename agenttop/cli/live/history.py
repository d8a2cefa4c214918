"""What the live commands read from a store."""

from agenttop.cli.inputs import Inputs
from agenttop.live.fleet.usual import RUNS_REMEMBERED
from agenttop.live.requests import FinishedRun
from agenttop.runs.filters import Filters
from agenttop.runs.store.folder import StoreFolder

_LATEST_OF_EACH_AGENT = f"""
    SELECT service, agent, model_calls + tool_calls, CASE WHEN usd.counted > 0 AND usd.missing = 0 THEN usd.known END
    FROM runs WHERE successful IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY service, agent ORDER BY start_ns DESC) <= {RUNS_REMEMBERED}
    ORDER BY start_ns
"""
_MOST_RUNS = 20_000


def stored_runs(inputs: Inputs) -> list[FinishedRun]:
    """Each agent's latest finished runs, the oldest first. Makes the store if there is none, or says why it cannot."""
    folder = StoreFolder(inputs.required_store())
    folder.create()
    return [FinishedRun(*row) for row in inputs.history.runs(Filters(limit=_MOST_RUNS)).rows(_LATEST_OF_EACH_AGENT)]
