"""How numbers are written for people. Unknown is "?", a lower bound starts with "≥", and nothing to count is "–"."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from agenttop.model.span import NS_PER_MS, NS_PER_S
from agenttop.model.total import Total

UNKNOWN = "?"
NOTHING = "–"


def duration(ns: float | None) -> str:
    if ns is None:
        return UNKNOWN
    if ns < 0:
        return "-" + duration(-ns)
    if ns == 0:
        return "0 ms"
    if ns < 99_500:
        return f"{ns / 1000:.0f} µs" if ns >= 500 else "<1 µs"
    if ns < 9.95 * NS_PER_MS:
        return f"{ns / NS_PER_MS:.1f} ms"
    if ns < 999.5 * NS_PER_MS:
        return f"{ns / NS_PER_MS:.0f} ms"
    if ns < 99.95 * NS_PER_S:
        return f"{ns / NS_PER_S:.1f} s"
    minutes, seconds = divmod(round(ns / NS_PER_S), 60)
    if minutes < 60:
        return f"{minutes}m {seconds:02}s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours < 100 else f"{hours // 24}d {hours % 24:02}h"


def dollars(usd: float | Total | None) -> str:
    return _quantity(usd, _dollars)


def count(number: float | Total | None) -> str:
    """Tokens and other large counts: 950, 1,250, 48.2k, 3.1M."""
    return _quantity(number, _count)


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def size(byte_count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.1f} {unit}"
    return f"{byte_count:.0f} B"


def plural(number: int, noun: str, nouns: str = "") -> str:
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"


def moment(ns: int) -> datetime:
    """An epoch time in UTC, clamped to what a calendar can show."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(max(ns / NS_PER_S, 0), 2e11))


def timestamp(ns: int) -> str:
    return f"{moment(ns):%Y-%m-%d %H:%M:%S} UTC"


def _quantity(value: float | Total | None, write: Callable[[float], str]) -> str:
    if not isinstance(value, Total):
        return UNKNOWN if value is None else write(value)
    if value.empty:
        return NOTHING
    return ("≥" if value.partial else "") + _quantity(value.value, write)


def _dollars(usd: float) -> str:
    if usd < 0:
        return "-" + _dollars(-usd)
    if usd == 0:
        return "$0"
    if usd < 0.00005:
        return "<$0.0001"
    if usd < 0.9995:
        return f"${usd:.4f}" if usd < 0.09995 else f"${usd:.3f}"
    return f"${usd:,.2f}" if usd < 1000 else f"${usd:,.0f}"


def _count(number: float) -> str:
    for suffix, scale, threshold in (("B", 1e9, 999.95e6), ("M", 1e6, 999.95e3), ("k", 1e3, 1e4)):
        if abs(number) >= threshold:
            return f"{number / scale:.1f}{suffix}"
    return f"{number:,.0f}"
