"""The filter and the time window as lines of text: writing them, reading them, and completing them."""

import re
import shlex
from collections.abc import Iterable

from msgspec.structs import replace

from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_S
from agenttop.model.units import moment
from agenttop.runs.conditions import Condition, Operator, format_line, parse_line
from agenttop.runs.filters import Filters

_DAY_NS = 86_400 * NS_PER_S
_QUOTED = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
# The older flags keep their spelling on the line, since none means quite the same as a condition.
_FLAG_OR_WORD = re.compile(
    rf"--(?:(?P<flag>service|agent|session|slower-than|traceql|limit)[ =]+(?P<value>{_QUOTED})|(?P<errors>errors)\b)"
    rf"|--where[ =]+|(?P<word>{_QUOTED})"
)
FLAGS = ("--errors", "--slower-than", "--service", "--agent", "--session", "--limit", "--traceql")


def filter_text(filters: Filters) -> str:
    flags = replace(filters, since_ns=None, until_ns=None, where=()).words()
    return " ".join(filter(None, (shlex.join(flags), format_line(map(typeable, filters.where)))))


def typeable(condition: Condition) -> Condition:
    """A prompt cannot hold a line break or a control code, so in a glob a `?` stands for each."""
    if condition.operator not in (Operator.IS, Operator.IS_NOT):
        return condition
    return replace(condition, value="".join(each if each.isprintable() else "?" for each in condition.value))


def with_filter(filters: Filters, line: str) -> Filters:
    """The same window, with everything else as the line says."""
    flags: dict[str, str] = {}

    def without_flags(found: re.Match[str]) -> str:
        if found["flag"] or found["errors"]:
            flags[found["flag"] or "errors"] = "".join(shlex.split(found["value"] or ""))
        elif (found["word"] or "").startswith("--"):
            raise InputError(f"{found['word']}: the flags here are --errors, and {', '.join(FLAGS[1:])} with a value")
        return found["word"] or ""

    where = parse_line(_FLAG_OR_WORD.sub(without_flags, line))
    if not (limit := flags.get("limit", "0")).isdecimal() or len(limit) > 9:
        raise InputError(f"--limit {limit!r}: give a number of runs, or 0 for all")
    parsed = Filters.parse(
        service=flags.get("service"),
        agent=flags.get("agent"),
        session=flags.get("session"),
        slower_than=flags.get("slower-than"),
        errors="errors" in flags,
        traceql=flags.get("traceql"),
        limit=int(limit) if "limit" in flags else None,
    )
    return replace(
        parsed,
        since_ns=filters.since_ns,
        until_ns=filters.until_ns,
        began_in_window=filters.began_in_window,
        where=where,
    )


def window_text(since_ns: int | None, until_ns: int | None) -> str:
    """As `parse_window` reads it, to the second."""
    if since_ns is None and until_ns is None:
        return ""
    since, until = ("" if ns is None else _short_iso(ns) for ns in (since_ns, _after(until_ns)))
    return f"{since}..{until}"


def window_label(since_ns: int | None, until_ns: int | None, dated: bool = True) -> str:
    """The shortest form that is still plain, for the header."""
    ends = [None if ns is None else moment(ns) for ns in (since_ns, _after(until_ns))]
    clock = "%H:%M:%S" if _is_brief(filter(None, (since_ns, until_ns))) else "%H:%M"
    start, end = ends
    whole, zone = (f"%b %d {clock}", " UTC") if dated else (clock, "")
    if start is None:
        return "" if end is None else f"until {end:{whole}}{zone}"
    if end is None:
        return f"since {start:{whole}}{zone}"
    return f"{start:{whole}}–{end:{clock if start.date() == end.date() else whole}}{zone}"


def clock_span(start_ns: int, end_ns: int) -> str:
    """Without the day, for where that is plain."""
    clock = "%H:%M:%S" if _is_brief((start_ns, end_ns)) else "%H:%M"
    return f"{moment(start_ns):{clock}}–{moment(end_ns):{clock}}"


def starting_in(filters: Filters, start_ns: int | None, end_ns: int | None) -> Filters:
    """Narrowed to the runs that began from `start_ns` and before `end_ns`. None leaves that end as it is."""
    if start_ns is not None:
        filters = replace(filters, since_ns=max(start_ns, filters.since_ns or 0), began_in_window=True)
    if end_ns is not None:
        filters = replace(filters, until_ns=min(end_ns - 1, filters.until_ns or end_ns))
    return filters


def _after(until_ns: int | None) -> int | None:
    return None if until_ns is None else until_ns + 1


def _is_brief(ends: Iterable[int]) -> bool:
    known = list(ends)
    return len(known) == 2 and known[1] - known[0] < 600 * NS_PER_S


def _short_iso(ns: int) -> str:
    return f"{moment(ns):%Y-%m-%dT%H:%M:%S}".removesuffix(":00")
