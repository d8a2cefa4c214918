"""A line of the table: a ratio of two figures from one run."""

from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    target: str
    ratio: str
    figures: str

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |"


HEADER = f"{Row('Measure', 'Target', 'Ratio', 'Figures')}\n|---|---|--:|---|"


def at_most(measure: str, limit: float | None, ours: float, reference: float, unit: str) -> Row:
    met = limit is None or ours <= limit * reference
    return _row(measure, "" if limit is None else f"≤ {limit:g}", met, ours, reference, unit)


def at_least(measure: str, limit: float, ours: float, reference: float, unit: str) -> Row:
    return _row(measure, f"≥ {limit:g}", ours >= limit * reference, ours, reference, unit)


def skipped(measure: str, reason: str) -> Row:
    return Row(measure, "", "skipped", reason)


def _row(measure: str, target: str, met: bool, ours: float, reference: float, unit: str) -> Row:
    figures = " / ".join(f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}" for figure in (ours, reference))
    return Row(measure, target, f"{ours / reference:.2f}" + ("" if met else " (missed)"), f"{figures} {unit}")
