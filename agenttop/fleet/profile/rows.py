"""The finished figures of each operation: by name alone, and by its place in the hierarchy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from agenttop.fleet.profile.distribution import Spread
from agenttop.fleet.profile.sums import PHASE_SUMS, bill_sql, spread_from, spread_sql, total_of
from agenttop.model.total import Total, sum_totals
from agenttop.model.vocabulary import Kind, Phase
from agenttop.runs.run_set import RunSet
from agenttop.runs.summary import operation_path

_FIGURES = f"""
    name, kind, count(*), count(error), {spread_sql("duration_ns")}, sum(duration_ns), {PHASE_SUMS},
    {bill_sql("tokens")}, {bill_sql("usd")}, avg(payload_size), max((coalesce(duration_ns, -1), -run, -span))
"""
_VITAL_SHARE = 0.8


class Example(Struct, frozen=True):
    """A run's number, and perhaps the span to look at in it."""

    run: int
    span: int | None = None


class Row(Struct):
    """`critical_ns`, `tokens` and `usd` include those of `children`; `phases` is the row's own critical time."""

    name: str
    kind: Kind
    count: int
    errors: int
    # Of the calls whose duration is known.
    durations: Spread | None
    total_ns: float
    phases: dict[Phase, int]
    critical_ns: int
    tokens: Total
    usd: Total
    # The mean over the calls that recorded one.
    payload: float | None
    # Its slowest call.
    example: Example
    children: list["Row"] = []
    # One of the few rows whose own time makes up 80% of the whole.
    vital: bool = False

    @property
    def own_ns(self) -> int:
        return sum(self.phases.values())


def operation_rows(runs: RunSet, calls: str) -> list[Row]:
    """By critical time. They have no children, so their shares add up."""
    rows = _ranked(_row(figures, []) for figures in runs.rows(f"SELECT {_FIGURES} FROM {calls} GROUP BY name, kind"))
    _mark_vital(rows)
    return rows


def hierarchy_rows(runs: RunSet, calls: str) -> list[Row]:
    deepest_first = f"SELECT parent, {_FIGURES} FROM {calls} GROUP BY parent, name, kind ORDER BY length(parent) DESC"
    below: dict[str, list[Row]] = {}
    for parent, *figures in runs.rows(deepest_first):
        children = below.pop(operation_path(parent, figures[1], figures[0]), [])
        below.setdefault(parent, []).append(_row(figures, _ranked(children)))
    top = _ranked(row for rows in below.values() for row in rows)
    _mark_vital([row for _, row in walk(top)])
    return top


def walk(rows: list[Row], depth: int = 0) -> Iterator[tuple[int, Row]]:
    """Each row before its children, with its depth. The tree is never more than a few levels deep."""
    for row in rows:
        yield depth, row
        yield from walk(row.children, depth + 1)


def _row(figures: Sequence[Any], children: list[Row]) -> Row:
    name, kind, count, errors, durations, total_ns, own, tokens, usd, payload, (_, run, span) = figures
    phases = sorted(zip(Phase, own, strict=True), key=lambda phase: -phase[1])
    return Row(
        name,
        Kind(kind),
        count,
        errors,
        durations=None if total_ns is None else spread_from(durations),
        total_ns=total_ns or 0,
        phases={phase: ns for phase, ns in phases if ns},
        critical_ns=sum(own) + sum(child.critical_ns for child in children),
        tokens=sum_totals([total_of(tokens), *(child.tokens for child in children)]),
        usd=sum_totals([total_of(usd), *(child.usd for child in children)]),
        payload=payload,
        example=Example(-run, -span),
        children=children,
    )


def _ranked(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row.critical_ns, -row.total_ns, row.name, row.kind))


def _mark_vital(rows: list[Row]) -> None:
    left = _VITAL_SHARE * sum(row.own_ns for row in rows)
    for row in sorted(rows, key=lambda row: (-row.own_ns, row.name)):
        row.vital = left > 0
        left -= row.own_ns
