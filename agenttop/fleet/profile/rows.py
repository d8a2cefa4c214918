"""The finished figures of each operation: by name alone, and by its place in the hierarchy."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from math import isnan

from msgspec import Struct

from agenttop.fleet.profile.distribution import Spread, spread_of
from agenttop.fleet.profile.tree import Field, Node, OperationTree
from agenttop.model.total import Total, sum_totals
from agenttop.model.vocabulary import Kind, Phase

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


def nodes_by_operation(tree: OperationTree) -> dict[tuple[str, Kind], list[Node]]:
    grouped: dict[tuple[str, Kind], list[Node]] = {}
    for node in tree.nodes:
        grouped.setdefault((node.name, node.kind), []).append(node)
    return grouped


def column_of(nodes: list[Node], field: Field) -> list[float]:
    return list(chain.from_iterable(node.column(field) for node in nodes))


def operation_rows(tree: OperationTree) -> list[Row]:
    """By critical time. They have no children, so their shares add up."""
    rows = _ranked(_row(nodes, []) for nodes in nodes_by_operation(tree).values())
    _mark_vital(rows)
    return rows


def hierarchy_rows(tree: OperationTree) -> list[Row]:
    rows: dict[Node, Row] = {}
    for node in reversed(tree.nodes):
        rows[node] = _row([node], _ranked(rows[child] for child in node.children.values()))
    _mark_vital(list(rows.values()))
    return _ranked(rows[node] for node in tree.top.children.values())


def walk(rows: list[Row], depth: int = 0) -> Iterator[tuple[int, Row]]:
    """Each row before its children, with its depth. The tree is never more than a few levels deep."""
    for row in rows:
        yield depth, row
        yield from walk(row.children, depth + 1)


def _row(nodes: list[Node], children: list[Row]) -> Row:
    durations = column_of(nodes, Field.DURATION)
    known = [duration for duration in durations if not isnan(duration)]
    slowest = durations.index(max(known)) if known else 0
    phases: Counter[Phase] = Counter()
    for node in nodes:
        phases.update(node.phases)
    payload = sum_totals([node.payload.total for node in nodes])
    return Row(
        nodes[0].name,
        nodes[0].kind,
        count=len(durations),
        errors=sum(node.errors for node in nodes),
        durations=spread_of(known) if known else None,
        total_ns=sum(known),
        phases={phase: ns for phase, ns in phases.most_common() if ns},
        critical_ns=phases.total() + sum(child.critical_ns for child in children),
        tokens=sum_totals([node.tokens.total for node in nodes] + [child.tokens for child in children]),
        usd=sum_totals([node.usd.total for node in nodes] + [child.usd for child in children]),
        payload=payload.known / payload.counted if payload.counted else None,
        example=Example(*(int(column_of(nodes, field)[slowest]) for field in (Field.RUN, Field.SPAN))),
        children=children,
    )


def _ranked(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row.critical_ns, -row.total_ns, row.name, row.kind))


def _mark_vital(rows: list[Row]) -> None:
    left = _VITAL_SHARE * sum(row.own_ns for row in rows)
    for row in sorted(rows, key=lambda row: (-row.own_ns, row.name)):
        row.vital = left > 0
        left -= row.own_ns
