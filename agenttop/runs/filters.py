"""Which runs are wanted, and whether one run is among them."""

import time
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.timing.timeline import build_timeline
from agenttop.model import units
from agenttop.model.errors import InputError
from agenttop.model.span import NS_PER_MS, NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.runs.attributes import attribute_values, is_secret
from agenttop.runs.conditions import ANY, COMPARISONS, NAMED_KEYS, TEXT, Condition, Operator
from agenttop.runs.names import did_you_mean
from agenttop.runs.summary import RunSummary
from agenttop.runs.times import parse_duration, parse_moment
from agenttop.semantics.reading import Reading

_HOUR_NS = 3600 * NS_PER_S
_CLOCK_AHEAD_NS = 60 * NS_PER_S

# The fields of a summary that hold the values of each named key.
KEY_FIELDS: dict[str, tuple[str, ...]] = {
    "agent": ("agents",),
    "service": ("service",),
    "session": ("session",),
    "user": ("user",),
    "version": ("version",),
    "workflow": ("workflow",),
    "model": ("models", "model_aliases"),
    "operation": ("operations",),
    "tool": ("tools",),
    "outcome": ("outcome",),
    "error": ("errors",),
    "looping": ("looping_word",),
    ANY: ("trace_id", "name", "agents", "services", "sessions", "user", "version", "tools", "errors", "marks"),
}
_MEASURES: dict[str, Callable[[RunSummary], Total]] = {
    "wall": lambda run: Total(run.wall_ns, 1, run.open_ended),
    "cost": lambda run: run.usd,
    "tokens": lambda run: run.tokens,
}


class Filters(Struct, frozen=True):
    """All must hold. A run is in the window when any part of it is."""

    since_ns: int | None = None
    until_ns: int | None = None
    # Any service that the run touches, any of its agents, and any of its session ids.
    service: str | None = None
    agent: str | None = None
    session: str | None = None
    slower_than_ns: int | None = None
    errors: bool = False
    traceql: str | None = None
    # The newest so many. 0 is all. None is all of a file or a store, and a backend's default.
    limit: int | None = None
    where: tuple[Condition, ...] = ()
    # Leaves out a run that began before the window, so that two adjoining windows share none.
    began_in_window: bool = False

    @classmethod
    def parse(
        cls,
        since: str | None = None,
        until: str | None = None,
        service: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        slower_than: str | None = None,
        errors: bool = False,
        traceql: str | None = None,
        limit: int | None = None,
        where: Sequence[str] | None = None,
    ) -> "Filters":
        """From what a person typed. Empty text is no filter."""
        now_ns = time.time_ns()
        since_ns = parse_moment(since, "--since", now_ns) if since else None
        until_ns = parse_moment(until, "--until", now_ns) if until else None
        if since_ns is not None and until_ns is not None and since_ns >= until_ns:
            raise InputError(
                f"--since ({units.timestamp(since_ns)}) is not before --until ({units.timestamp(until_ns)})"
            )
        slower_ns = parse_duration(slower_than, "--slower-than") if slower_than else None
        names = (service or None, agent or None, session or None)
        conditions = tuple(map(Condition.parse, where or ()))
        return cls(since_ns, until_ns, *names, slower_ns, errors, traceql or None, limit, conditions)

    def narrowed(self, *conditions: Condition) -> "Filters":
        return replace(self, where=tuple(dict.fromkeys((*self.where, *conditions))))

    @property
    def session_asked(self) -> str | None:
        """The one session that is wanted, if there is one."""
        named = (each.literal for each in self.where if each.key == "session" and not each.negated)
        return self.session or next(filter(None, named), None)

    def words(self) -> list[str]:
        """The flags that give these filters."""
        since, until = (None if ns is None else _iso(ns) for ns in (self.since_ns, self.until_ns))
        slower = None if self.slower_than_ns is None else f"{self.slower_than_ns / NS_PER_MS:.15g}ms"
        flags = [
            *(("--since", since), ("--until", until), ("--service", self.service), ("--agent", self.agent)),
            *(("--session", self.session), ("--slower-than", slower), ("--traceql", self.traceql)),
            ("--limit", self.limit),
            *(("--where", condition) for condition in self.where),
        ]
        given = [word for flag, value in flags if value is not None for word in (flag, str(value))]
        return given + ["--errors"] * self.errors

    def window(self) -> tuple[int, int]:
        """What a backend is asked for. A session is usually looked up days after the complaint."""
        now_ns = time.time_ns()
        end_ns = now_ns + _CLOCK_AHEAD_NS if self.until_ns is None else self.until_ns
        if self.since_ns is None:
            return max(min(end_ns, now_ns) - (7 * 24 if self.session_asked else 1) * _HOUR_NS, 0), end_ns
        if self.since_ns >= end_ns:
            raise InputError(
                f"the window starts in the future ({units.timestamp(self.since_ns)}); times with no zone are UTC"
            )
        return self.since_ns, end_ns

    def matches(self, run: RunSummary, reading: Reading | None = None) -> bool:
        """Everything but the limit, and TraceQL, which only Tempo can judge. For `reading`, see `holds`."""
        return (
            (self.until_ns is None or run.start_ns <= self.until_ns)
            and (self.since_ns is None or (run.start_ns if self.began_in_window else run.end_ns) >= self.since_ns)
            and (not self.service or self.service in run.services)
            and (not self.agent or self.agent in run.agents)
            and (not self.session or self.session in run.sessions)
            and (self.slower_than_ns is None or run.wall_ns > self.slower_than_ns)
            and (not self.errors or run.error_count > 0)
            and all(holds(condition, run, reading) for condition in self.where)
        )


def _iso(epoch_ns: int) -> str:
    return units.moment(epoch_ns).isoformat().replace("+00:00", "Z")


def holds(condition: Condition, run: RunSummary, reading: Reading | None = None) -> bool:
    """A condition that `reads_spans` needs the `reading`. Without it, only the summary's attributes are known."""
    if condition.key not in _MEASURES:
        return condition.holds_for(values_of(condition.key, run, reading))
    total = _MEASURES[condition.key](run)
    # A lower bound can show that a run is above a limit, but not that it is below one.
    value = total.figure if condition.operator in (Operator.ABOVE, Operator.AT_LEAST) else total.exact
    return value is not None and COMPARISONS[condition.operator](float(value), condition.number)


def reads_spans(key: str) -> bool:
    """It is `text` or an attribute, of which a summary holds at most some values."""
    return key not in KEY_FIELDS and key not in _MEASURES


def expects_values(key: str) -> bool:
    """Whether it is worth a notice that no run has a value for it."""
    return key not in (ANY, TEXT, "error", *_MEASURES)


def values_of(key: str, run: RunSummary, reading: Reading | None = None) -> Iterable[str]:
    """A run's values for any key but a measure."""
    if key in KEY_FIELDS:
        fields = (getattr(run, field) for field in KEY_FIELDS[key])
        return [value for field in fields for value in (field if isinstance(field, tuple) else (field,)) if value]
    if reading is not None:
        return values_in_spans(key, reading)
    return [row.value for row in run.attributes if row.key == key and row.value is not None]


def values_in_spans(key: str, reading: Reading) -> Iterable[str]:
    if key == TEXT:
        from agenttop.semantics.transcript.recorded import texts_of

        return texts_of(reading)
    return [row.value for row in attribute_values(reading, build_timeline(reading), key) if row.value is not None]


def cut_off_notice(limit: int) -> str:
    return f"the result is incomplete: more than these newest {limit:,} match; raise --limit (0 is all) or add a filter"


def unknown_key_notice(key: str, attribute_keys: list[str]) -> str:
    others = [name for name in (*NAMED_KEYS, *attribute_keys) if name != key and not is_secret(name)]
    return f"no run has the key {one_line(key)!r}; {did_you_mean(key, others)}"
