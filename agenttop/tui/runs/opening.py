"""Opens one run of a view in the explorer."""

from functools import partial

from agenttop.fleet.lookups import weightiest_span
from agenttop.fleet.why.result import Cause, Mechanism
from agenttop.runs.run_set import RunSet
from agenttop.tui.explorer.opening import open_run
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.loading import LoadingScreen
from agenttop.tui.shell.views import Culprit


def culprit_of(cause: Cause) -> Culprit | None:
    return Culprit(cause.operation, cause.mechanism is Mechanism.ERRORS) if cause.operation else None


def open_at_culprit(context: Context, runs: RunSet, trace_id: str, culprit: Culprit | None) -> LoadingScreen:
    if culprit is None:
        return open_run(context, trace_id)
    if culprit.example is not None and culprit.example[0] == trace_id:
        return open_run(context, trace_id, culprit.example[1])
    return open_run(context, trace_id, partial(weightiest_span, runs, trace_id, culprit.operation, culprit.failed))
