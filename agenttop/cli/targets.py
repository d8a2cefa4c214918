"""Tells apart the files, ids and links on a command line, and picks traces by id."""

import os
import re
import stat
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.ids import normal_trace_id
from agenttop.model.patterns import lazy_pattern
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.model.units import plural, timestamp
from agenttop.sources.files.paths import STDIN

# W3C's traceparent and Jaeger's uber-trace-id, as they appear in logs.
_HEADER = lazy_pattern(r"(?:traceparent: *)?\w\w-(\w{32})-\w{16}-\w\w|(\w{1,32}):\w{1,16}:\w{1,16}:\w\w?")
_BARE_LINK = lazy_pattern(r"[^/.][^/]*(?::\d+|\.\w+)/(?:.*/)?(?:traces?/[0-9a-fA-F]+(?:[/?#].*)?|explore\?.*)")
_CANDIDATES_SHOWN = 10


def is_link(target: str) -> bool:
    return target.strip().lower().startswith(("http://", "https://"))


def lacks_scheme(target: str) -> bool:
    """A link as some browsers show it. It could be a mistyped path, so no host is contacted for it."""
    return bool(_BARE_LINK.fullmatch(target.strip())) and not os.path.lexists(target)


def is_path(target: str) -> bool:
    """Also one that does not exist, but could be no id: it should get "no such file", not "trace not found"."""
    if target == STDIN or os.path.lexists(target):
        return True
    return not is_link(target) and hex_id(target) is None and bool(re.search(r"[./\\*~]", target))


def hex_id(text: str) -> str | None:
    """Padded, from any spelling."""
    header = _HEADER.fullmatch(text.strip())
    trace_id = normal_trace_id((header[1] or header[2]) if header else text)
    return trace_id if re.fullmatch("[0-9a-f]{32}", trace_id) else None


def stdin_is_piped() -> bool:
    try:
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    except (OSError, ValueError, AttributeError):
        return False


def no_such_target(target: str) -> InputError:
    names = [path.name for path in Path().iterdir()] if os.access(".", os.R_OK) else []
    close = get_close_matches(target, names, n=1)
    hint = f"; did you mean {one_line(close[0])}?" if close else ""
    return InputError(f"{one_line(target)}: no such file, and not a trace id{hint}")


def pick(traces: Sequence[Trace], wanted: str) -> Trace:
    """By its whole id in any spelling, or by the start of it."""
    whole, start = hex_id(wanted) or wanted, wanted.lower().replace("-", "")
    found = [trace for trace in traces if trace.trace_id == whole] or [
        trace
        for trace in traces
        if trace.trace_id.startswith((wanted, start)) or trace.trace_id.lstrip("0").startswith(start)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{plural(len(found), 'trace id')} start with {one_line(wanted)}:{_candidates(found)}")
    if not re.fullmatch("[0-9a-f]+", start) and hex_id(wanted) is None:
        raise no_such_target(wanted)
    raise TraceNotFoundError(f"trace {one_line(wanted)} not found; the input holds:{_candidates(traces)}")


def _candidates(traces: Sequence[Trace]) -> str:
    lines = [
        f"{one_line(trace.trace_id)}  {timestamp(trace.spans[0].start_ns)}  {one_line(trace.spans[0].name, 40)}"
        for trace in traces[:_CANDIDATES_SHOWN]
    ]
    if len(traces) > len(lines):
        lines.append(f"and {len(traces) - len(lines):,} more, which `agenttop list` shows")
    return "".join(f"\n  {line}" for line in lines)
