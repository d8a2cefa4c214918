"""The live window as a source of runs, for the views that work on any source."""

from collections.abc import Sequence
from functools import partial

from agenttop.live.requests import GetSnapshot, GetSpans
from agenttop.live.service import LiveService
from agenttop.model.assembly import assemble
from agenttop.model.trace import Trace
from agenttop.model.units import plural
from agenttop.runs.repository import TraceRepository


def window_repository(service: LiveService, words: Sequence[str] = ()) -> TraceRepository:
    """It holds what the window held when it was first asked, until it is refreshed."""
    repository = TraceRepository(service.plan.settings, partial(_held_traces, service), "the live window", words)
    repository.where = service.plan.filters.where
    return repository


def held_trace(service: LiveService, trace_id: str) -> Trace | None:
    """None once its spans have been evicted."""
    held = service.ask(GetSpans(trace_id))
    if not held.spans:
        return None
    evicted = f"{plural(held.evicted, 'older span')} left the window; top's totals include them."
    return assemble(
        held.spans, correct_skew=service.plan.settings.correct_skew, warnings=[evicted] * bool(held.evicted)
    )


def _held_traces(service: LiveService, *_: object) -> list[Trace]:
    runs = service.ask(GetSnapshot()).roster.runs
    return [trace for run in runs if (trace := held_trace(service, run.trace_id))]
