"""Finds the traces of one session, by its id or from one of its turns."""

from typing import NamedTuple

from msgspec.structs import replace

from agenttop.model.errors import SourceError
from agenttop.model.span import NS_PER_S
from agenttop.model.trace import Trace
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.semantics.identity import identify
from agenttop.semantics.interpret import interpret
from agenttop.sources.files.load import Progress

# A backend is searched this far to each side of a turn. Tempo allows a week in all.
_AROUND_NS = 3 * 24 * 3600 * NS_PER_S


class SessionTraces(NamedTuple):
    traces: list[Trace]
    # Why turns may be missing.
    notices: list[str]
    # The turn that was asked for, if one was.
    trace_id: str | None = None


def session_named(repository: Repository, filters: Filters, progress: Progress | None = None) -> SessionTraces:
    """The session of `filters`. It may have no traces."""
    runs = repository.runs(filters, progress)
    return SessionTraces(list(runs.traces()), runs.notices)


def session_around(
    repository: Repository, trace: Trace, window: Filters | None = None, progress: Progress | None = None
) -> SessionTraces:
    """A trace with no session is a conversation by itself. So is one whose other turns cannot be fetched."""
    session = identify(interpret(trace, repository.settings.rules)).session
    if session is None:
        return SessionTraces([trace], [], trace.trace_id)
    filters, began = replace(window or Filters(), session=session), trace.spans[0].start_ns
    if repository.is_remote and filters.since_ns is None and filters.until_ns is None:
        filters = replace(filters, since_ns=max(began - _AROUND_NS, 0), until_ns=began + _AROUND_NS)
    try:
        traces, notices, _ = session_named(repository, filters, progress)
    except SourceError as error:
        traces, notices = [], [f"the other turns are missing: {error}"]
    others = [other for other in traces if other.trace_id != trace.trace_id]
    return SessionTraces([trace, *others], notices, trace.trace_id)
