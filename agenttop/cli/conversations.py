"""From the word on the command line of `session` to the traces of a conversation."""

import os
import re
from contextlib import suppress

from msgspec.structs import replace

from agenttop.cli.targets import hex_id, is_link, is_path, pick
from agenttop.fleet.sessions import SessionTraces, session_around, session_named
from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.runs.conditions import Condition
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.sources.backends.links import parse_link
from agenttop.sources.files.load import Progress
from agenttop.sources.files.paths import STDIN

_TRACE_FILE = re.compile(r".*(\*.*|\.(jsonl?|ndjson|pb|csv|txt|log|gz|zst))", re.IGNORECASE)
_SESSIONS_SHOWN = 5


def id_and_paths(words: list[str]) -> tuple[str | None, list[str]]:
    """A session id may have dots and slashes too, so the id is the word that names no file."""
    if not all(word.strip() for word in words):
        raise InputError("an argument is empty; is a shell variable not set?")
    ids = [word for word in words if not (word == STDIN or os.path.lexists(word) or _TRACE_FILE.fullmatch(word))]
    ids = [word for word in ids if not is_path(word)] or ids[:1]
    if len(ids) > 1:
        raise InputError(f"name one session or trace, not both {one_line(ids[0], 60)} and {one_line(ids[1], 60)}")
    return ids[0].strip() if ids else None, [word for word in words if word not in ids]


def find_session(
    repository: Repository, wanted: str | None, window: Filters, progress: Progress | None
) -> SessionTraces:
    """A whole trace id is tried first, since a backend finds it at once. The start of one is tried last."""
    if wanted is None:
        return _only_session(repository, window, progress)
    if is_link(wanted):
        wanted = parse_link(wanted).trace_ids[0]
    if not repository.is_remote:
        repository.database(progress)
    if trace_id := hex_id(wanted):
        with suppress(TraceNotFoundError):
            return session_around(repository, repository.trace(trace_id), window, progress)
    filters = replace(window, session=wanted)
    if (found := session_named(repository, filters, progress)).traces:
        return found
    if not repository.is_remote and (traces := repository.traces_named([wanted])):
        return session_around(repository, pick(traces, wanted), window, progress)
    hint = repository.why_nothing(filters) if repository.is_remote else _sessions_in(repository, window, wanted)
    problem = f"no session or trace {one_line(wanted, 80)} in {repository.label}"
    raise TraceNotFoundError("; ".join((problem, *found.notices, hint)))


def _only_session(repository: Repository, window: Filters, progress: Progress | None) -> SessionTraces:
    runs = repository.runs(window, progress)
    if not runs:
        raise TraceNotFoundError(repository.why_nothing(window))
    if runs.for_fleet.rows("SELECT count(DISTINCT coalesce(session, trace_id)) FROM runs")[0][0] > 1:
        raise InputError(f"name a session or a trace id; {_sessions_in(repository, window)}")
    return SessionTraces(list(runs.for_fleet.traces()), runs.notices)


def _sessions_in(repository: Repository, window: Filters, perhaps_user: str | None = None) -> str:
    own = repository.runs(window.narrowed(Condition.equal("user", perhaps_user))) if perhaps_user else None
    found = (own or repository.runs(window)).values("session", most=_SESSIONS_SHOWN)
    if not (sessions := ", ".join(one_line(name, 60) for name, _ in found)):
        return "`agenttop list` shows the trace ids"
    return f"that is a user, whose longest sessions are {sessions}" if own else f"the longest sessions are {sessions}"
