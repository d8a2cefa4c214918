"""The traces that `--join` reads as one: those that were asked for, and the others that belong with them."""

from copy import copy
from itertools import islice
from typing import TYPE_CHECKING

from agenttop.cli.inputs import Inputs, Notify
from agenttop.cli.output import notice
from agenttop.cli.targets import is_link, pick
from agenttop.model.span import NS_PER_S
from agenttop.model.trace import Trace
from agenttop.semantics.interpret import interpret
from agenttop.semantics.related import fragmented_runs, join_related, session_keys

if TYPE_CHECKING:
    from agenttop.runs.filters import Filters
    from agenttop.sources.files.load import Progress

# How far before and after a trace a backend is searched for the rest of its session.
_SESSION_REACH_NS = 12 * 3600 * NS_PER_S
_MOST_SPANS_OF_A_STEP, _MOST_TRACES_TRIED = 30, 40


def load_joined(
    inputs: Inputs, filters: "Filters | None", progress: "Progress | None" = None, notify: Notify = notice
) -> list[Trace]:
    unnamed = copy(inputs)
    unnamed.trace_ids = []
    if inputs.paths_to_load and not any(map(is_link, inputs.trace_ids)):
        pool = unnamed.load(progress, notify)
        wanted = _matching([pick(pool, typed) for typed in inputs.trace_ids] or pool, filters, inputs, notify)
    else:
        wanted = inputs.load(progress, notify, filters)
        pool = wanted + _rest_of_sessions(wanted, unnamed, notify)
    ids = {trace.trace_id for trace in wanted}
    joined = join_related(list({trace.trace_id: trace for trace in reversed(pool)}.values()), inputs.settings.rules)
    return [trace for trace in joined if not ids.isdisjoint(trace.joined_ids or (trace.trace_id,))]


def suggest_join(traces: list[Trace], inputs: Inputs, notify: Notify) -> None:
    """For traces that are not analysed yet. Only a few small ones are read, so that a large file opens no later."""
    small = islice((trace for trace in traces if len(trace.spans) <= _MOST_SPANS_OF_A_STEP), _MOST_TRACES_TRIED)
    if len(traces) > 1 and fragmented_runs(interpret(trace, inputs.settings.rules) for trace in small):
        notify("some traces are each one step of a run; add --join to see whole runs and their loops")


def _matching(traces: list[Trace], filters: "Filters | None", inputs: Inputs, notify: Notify) -> list[Trace]:
    if filters is None:
        return traces
    from agenttop.model.errors import TraceNotFoundError
    from agenttop.runs.search import search_traces

    if found := list(search_traces(traces, filters, inputs.settings, notify)):
        return found
    raise TraceNotFoundError(inputs.why_nothing(filters))


def _rest_of_sessions(traces: list[Trace], source: Inputs, notify: Notify) -> list[Trace]:
    """A backend or a store can be searched by session, but not by a link or a call."""
    from agenttop.runs.filters import Filters

    if not (source.has_backend or source.reads_store):
        notify("only the linked traces are joined; to search for the rest of their session, add --jaeger or --tempo")
        return []
    began = {key: trace.spans[0].start_ns for trace in traces for key in session_keys(interpret(trace))[:1]}
    return [
        trace
        for session, at in began.items()
        for trace in source.stream(
            Filters(at - _SESSION_REACH_NS, at + _SESSION_REACH_NS, session=session), None, notify
        )
    ]
