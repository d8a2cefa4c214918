"""Runs grouped by any attribute, with the baseline figures of each group."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from agenttop.analysis.result import Analysis
from agenttop.fleet.profile.distribution import Spread, spread_of
from agenttop.fleet.profile.runs import Run
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.model.total import Total, divided, sum_totals
from agenttop.runs.names import did_you_mean, operation_name
from agenttop.semantics.attributes import as_text

_NO_VALUE = "(none)"
_MOST_JOINED = 3
_MOST_KEYS = 2000
_LONGEST_VALUE = 200


def _attribute(analysis: Analysis, key: str) -> list[str]:
    """The root's value, or else every value that the spans, or else their resources, hold."""
    spans, root = analysis.trace.spans, analysis.timeline.root
    roots = () if analysis.timeline.virtual else (spans[root].attributes,)
    for holders in (roots, (span.attributes for span in spans), (span.origin.resource for span in spans)):
        if values := [as_text(holder[key]) for holder in holders if holder.get(key) not in (None, "")]:
            return values
    return []


# Names that work whatever the dialect. An attribute of the same name comes first.
_SHORTHANDS: dict[str, Callable[[Analysis], Iterable[str | None]]] = {
    "workflow": lambda analysis: [operation_name(analysis, analysis.timeline.root)],
    "agent": lambda analysis: [
        next(iter(analysis.reading.agent_names.values()), None)
        or next((agent.name for agent in analysis.reading.agents), None)
    ],
    "model": lambda analysis: (call.request_model or call.model for call in analysis.model_calls),
    "service": lambda analysis: [analysis.trace.spans[0].origin.service],
    "session": lambda analysis: [analysis.session],
    "version": lambda analysis: _attribute(analysis, "gen_ai.agent.version") or _attribute(analysis, "service.version"),
}


class Grouping:
    """With no keys, runs are grouped by workflow."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._asked = bool(keys)
        self.keys = list(dict.fromkeys(keys)) or ["workflow"]
        self._unseen = set(keys)
        self._offered: set[str] = set()

    def group_of(self, analysis: Analysis, workflow: str) -> str:
        if not self._asked:
            return workflow
        group = " / ".join([self._value(analysis, key) for key in self.keys])
        if self._unseen and len(self._offered) < _MOST_KEYS:
            for span in analysis.trace.spans:
                self._offered.update(span.attributes, span.origin.resource)
        return group

    def check(self) -> None:
        for key in self.keys:
            if key in self._unseen:
                known = [name for name in (*_SHORTHANDS, *sorted(self._offered)) if name != key]
                raise InputError(f"--group-by {one_line(key)!r}: no trace has it; {did_you_mean(key, known)}")

    def _value(self, analysis: Analysis, key: str) -> str:
        found: Iterable[str | None] = _attribute(analysis, key)
        if not found and key in _SHORTHANDS:
            found = _SHORTHANDS[key](analysis)
        if not (values := sorted({value[:_LONGEST_VALUE] for value in found if value})):
            return _NO_VALUE
        self._unseen.discard(key)
        return " + ".join(values[:_MOST_JOINED]) + (" + …" if values[_MOST_JOINED:] else "")


class Group(Struct, frozen=True):
    """Steps, tokens and dollars are means for a run. `example` is the number of the median run."""

    name: str
    size: int
    wall: Spread
    steps: float
    tokens: Total
    tool_calls_per_turn: float | None
    efficiency: float | None
    success_rate: float | None
    usd: Total
    # What all its finished runs cost, over those that succeeded. None when none did.
    usd_per_success: Total | None
    example: int


def group_runs(runs: list[Run]) -> list[Group]:
    """The largest first."""
    members: dict[str, list[int]] = {}
    for number, run in enumerate(runs):
        members.setdefault(run.group, []).append(number)
    groups = (describe_group(name, runs, numbers) for name, numbers in members.items())
    return sorted(groups, key=lambda group: (-group.size, group.name))


def describe_group(name: str, every_run: list[Run], numbers: Iterable[int]) -> Group:
    ordered = sorted(numbers, key=lambda number: every_run[number].wall_ns)
    runs = [every_run[number] for number in ordered]
    turns, tool_calls = sum(run.model_calls for run in runs), sum(run.tool_calls for run in runs)
    efficiencies = [run.efficiency for run in runs if run.efficiency is not None]
    judged = [run for run in runs if run.successful is not None]
    successes = sum(run.successful is True for run in judged)
    tokens = sum_totals([total for run in runs for total in (run.input_tokens, run.output_tokens)])
    return Group(
        name,
        len(runs),
        spread_of(run.wall_ns for run in runs),
        steps=(turns + tool_calls) / len(runs),
        tokens=divided(tokens, len(runs)),
        tool_calls_per_turn=tool_calls / turns if turns else None,
        efficiency=sum(efficiencies) / len(efficiencies) if efficiencies else None,
        success_rate=successes / len(judged) if judged else None,
        usd=divided(sum_totals([run.usd for run in runs]), len(runs)),
        usd_per_success=divided(sum_totals([run.usd for run in judged]), successes) if successes else None,
        example=ordered[len(ordered) // 2],
    )
