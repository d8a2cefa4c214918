"""Some agents start a trace for every call. The loop rule sees them by reading a session's traces as one run.

Those traces belong to different shards. Each reports its own, and the service passes it to the shard of the session.
"""

from agenttop.live.messages import Arrival, Fragment
from agenttop.live.traces.run import LiveRun
from agenttop.model.span import Span
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.dialects.events import PROMPT_FIELDS
from agenttop.semantics.reading import Reading
from agenttop.semantics.related import fragment_key


def session_run_of(run: LiveRun, reading: Reading) -> str | None:
    """The id of the run that this trace is a fragment of. Until a trace has ended, it may still grow into a run."""
    session = fragment_key(reading) if run.finished and run.row and run.row.summary.session else None
    return session and f"session {session}"


def fragment_of(run: LiveRun, session_run: str, reading: Reading, arrival: Arrival) -> Fragment | None:
    """None for a plain answer, which cannot be part of a loop. In a chat with a trace for each turn, most are."""
    starts_turn = any(key in reading.trace.spans[0].attributes for key in PROMPT_FIELDS)
    if starts_turn or reading.tool_calls or any(requests_of(reading, call) for call in reading.model_calls):
        return Fragment(session_run, run.trace_id, tuple(run.recent.spans), starts_turn, arrival)
    return None


def joined_with(run: LiveRun | None, fragment: Fragment) -> tuple[LiveRun, list[Span]]:
    """The session's run, and the spans that it gains. A new prompt starts a new run: asking again is no loop."""
    new = run.seen.new_among(fragment.spans) if run else []
    if run is None or (fragment.starts_turn and len(new) == len(fragment.spans)):
        run = LiveRun(fragment.session_run)
        new = run.seen.new_among(fragment.spans)
    run.amend(fragment.spans)
    run.heard = fragment.arrival.now
    run.recent.spans += new
    return run, new
