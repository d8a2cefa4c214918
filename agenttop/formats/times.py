"""Instants and durations in all their spellings, to integer nanoseconds. What cannot be read is 0."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import NS_PER_MS, NS_PER_S

NS_PER_US = 1000
LATEST_NS = 2**63 - 1

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = lazy_pattern(r"-?\d{1,30}(\.\d{1,30})?([eE][+-]?\d{1,2})?", re.ASCII)
_CALENDAR = lazy_pattern(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d(?::\d\d)?)(?:[.,](\d+))? ?(Z|[+-]\d\d(?::?\d\d)?)? ?(?:[A-Z]{3,4})?",
    re.ASCII | re.IGNORECASE,
)
_WITH_UNIT = lazy_pattern(r"([\d.]+) ?(ns|us|µs|μs|ms|s)")
_CLOCK = lazy_pattern(r"(?:(\d{1,5})(?:\.| days? ))?(\d{1,4}):(\d\d):(\d\d(?:\.\d{1,9})?)", re.ASCII)
_UNITS = {"ns": 1, "us": NS_PER_US, "µs": NS_PER_US, "μs": NS_PER_US, "ms": NS_PER_MS, "s": NS_PER_S}


def number(value: object) -> int | Decimal | None:
    """Exact, since a float cannot hold an epoch time in nanoseconds."""
    if type(value) is int:
        return value
    if isinstance(value, float | str) and _NUMBER.fullmatch(text := str(value).strip()):
        return int(text) if text.isdigit() else Decimal(text)
    return None


def epoch_unit(amount: int | Decimal) -> int:
    """The only unit in which `amount` is a date between 1973 and 5138."""
    if amount >= 10**14:
        return 1 if amount >= 10**17 else NS_PER_US
    return NS_PER_MS if amount >= 10**11 else NS_PER_S


def instant(value: object, unit: int | None = None) -> int:
    """A number counts `unit` nanoseconds; with no unit, its size decides."""
    if (amount := number(value)) is not None:
        return in_range(int(amount * (unit or epoch_unit(amount))))
    if isinstance(value, str):
        return in_range(_from_calendar(value.strip().strip('"')))
    return in_range(_from_parts(value))


def length(value: object, unit: int) -> int | None:
    """A duration; `unit` applies when the value names none."""
    if (amount := number(value)) is not None:
        return int(amount * unit)
    if not isinstance(value, str):
        return _from_parts(value) or None
    if (match := _WITH_UNIT.fullmatch(value.strip())) and (amount := number(match[1])) is not None:
        return int(amount * _UNITS[match[2]])
    if match := _CLOCK.fullmatch(value.strip()):
        minutes = (int(match[1] or 0) * 24 + int(match[2])) * 60 + int(match[3])
        return int((minutes * 60 + Decimal(match[4])) * NS_PER_S)
    return None


def end_after(start_ns: int, duration_ns: int | None) -> int:
    return 0 if duration_ns is None else in_range(start_ns + duration_ns)


def in_range(ns: int) -> int:
    return ns if 0 <= ns <= LATEST_NS else 0


def _from_calendar(text: str) -> int:
    """ISO 8601 and SQL timestamps; UTC when they name no offset."""
    if not (match := _CALENDAR.fullmatch(text)):
        return 0
    year, month, day, clock, fraction, offset = match.groups("")
    try:
        moment = datetime.fromisoformat(f"{year}-{month}-{day}T{clock}{offset.upper() or 'Z'}")
    except ValueError:
        return 0
    return (moment - _EPOCH) // timedelta(seconds=1) * NS_PER_S + int(fraction[:9].ljust(9, "0"))


def _from_parts(value: object) -> int:
    """JavaScript's [seconds, nanos] and 64-bit {low, high}, and protobuf's {seconds, nanos}."""
    match value:
        case [int(seconds), int(nanos)]:
            return seconds * NS_PER_S + nanos
        case {"low": int(low), "high": int(high)}:
            return (high << 32) + (low & 0xFFFFFFFF)
        case {"seconds": seconds, **rest}:
            return int((number(seconds) or 0) * NS_PER_S + (number(rest.get("nanos")) or 0))
    return 0
