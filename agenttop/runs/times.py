"""Reads the durations and moments that people type. A moment with no zone is UTC, as every output is."""

import re
from datetime import UTC, date, datetime, time, timedelta

from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_MS, NS_PER_S
from agenttop.model.units import moment, timestamp

_UNITS_NS = {
    spelling: ns
    for spellings, ns in (
        ("us µs", 1000),
        ("ms", NS_PER_MS),
        ("s sec secs second seconds", NS_PER_S),
        ("m min mins minute minutes", 60 * NS_PER_S),
        ("h hr hrs hour hours", 3600 * NS_PER_S),
        ("d day days", 86_400 * NS_PER_S),
        ("w week weeks", 7 * 86_400 * NS_PER_S),
    )
    for spelling in spellings.split()
}
_PART = r"([0-9]{1,15}(?:\.[0-9]+)?|\.[0-9]+) ?([a-zµ]+) ?"
_CLOCK = r"\d\d?(?::\d\d)+"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_AND_TIME = re.compile(r"(?P<day>[a-z]{3,})? ?(?:(?P<hour>\d{1,2})(?P<rest>:\d\d.*))?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(text: str, option: str) -> int:
    """Nanoseconds in 500ms, 2.5s or 1h30m. `option` names the culprit in an error."""
    ns = _duration_ns(text.strip().lower())
    if ns is None:
        raise InputError(f"{option} {text!r}: give a duration with its unit, such as 500ms, 2s or 1h30m")
    return ns


def parse_moment(text: str, option: str, now_ns: int) -> int:
    """Epoch nanoseconds of a duration ago, an ISO 8601 time, an epoch number, or a recent day and time."""
    written = " ".join(text.lower().split()).removesuffix(" utc")
    if written == "now":
        return now_ns
    ago_ns = _duration_ns(written.removeprefix("now").removeprefix("-").removesuffix(" ago"))
    if ago_ns is not None:
        return max(now_ns - ago_ns, 0)
    # Seconds, or a thousandth, millionth or billionth of one.
    if re.fullmatch(r"[0-9]{10}(?:[0-9]{3}){0,3}", written):
        return int(written.ljust(19, "0"))
    try:
        instant = _recent(written, moment(now_ns)) or datetime.fromisoformat(written.upper())
    except ValueError:
        raise InputError(
            f"{option} {text!r}: give a time such as 90m, 2d, 14:30, 'tuesday 14:00' or 2026-03-17T14:00+01:00"
        ) from None
    return max((instant.replace(tzinfo=instant.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000, 0)


def parse_window(text: str, now_ns: int) -> tuple[int | None, int | None]:
    """`START..END` with either left out, or a start alone. The end itself is not part of the window."""
    start, dots, end = (part.strip() for part in text.partition(".."))
    if not dots and (hyphened := re.fullmatch(f"((?:[a-zA-Z]+ )?{_CLOCK}) ?- ?({_CLOCK})", start)):
        # Python would take the second time for a zone.
        raise InputError(f"write a stretch of time with two dots, as in {hyphened[1]}..{hyphened[2]}")
    since_ns = parse_moment(start, "the start", now_ns) if start and start.lower() != "all" else None
    until_ns = parse_moment(end, "the end", now_ns) if end else None
    if since_ns is not None and until_ns is not None:
        if ":" in start and re.fullmatch(_CLOCK, end):
            # A time of day is the first one after the start, whichever day that is on.
            until_ns = parse_moment(end, "the end", since_ns + _UNITS_NS["d"])
        if until_ns <= since_ns:
            raise InputError(
                f"the start ({timestamp(since_ns)}) is not before the end ({timestamp(until_ns)}); "
                "write the earlier time first, as in 2h..1h"
            )
    return since_ns, None if until_ns is None else until_ns - 1


def _duration_ns(text: str) -> int | None:
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    if not parts or any(unit not in _UNITS_NS for _, unit in parts):
        return None
    return sum(round(float(number) * _UNITS_NS[unit]) for number, unit in parts)


def _recent(text: str, now: datetime) -> datetime | None:
    """The latest such day; for a time alone, the last time that the clock showed it."""
    match = _DAY_AND_TIME.fullmatch(text)
    if not (text and match):
        return None
    clock = time.fromisoformat(f"{match['hour']:0>2}{match['rest'].upper()}") if match["hour"] else time()
    zone = clock.tzinfo or UTC
    today = now.astimezone(zone).date()
    if match["day"]:
        return datetime.combine(_day(match["day"], today), clock, zone)
    instant = datetime.combine(today, clock, zone)
    return instant if instant <= now else instant - timedelta(days=1)


def _day(name: str, today: date) -> date:
    days_back = {weekday: (today.weekday() - number) % 7 for number, weekday in enumerate(_WEEKDAYS)}
    for spelled, back in (days_back | {"today": 0, "yesterday": 1}).items():
        if spelled.startswith(name):
            return today - timedelta(days=back)
    raise ValueError(name)
