"""How long would the runs take if an operation or a phase were faster or slower?"""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from agenttop.analysis.analyse import analyse_reading
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.retiming import Retiming
from agenttop.analysis.timing.speeds import Speeds
from agenttop.fleet.profile.distribution import Spread, spread_of
from agenttop.fleet.profile.rows import Row
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.model.vocabulary import MODEL_PHASES, Kind, Phase, Split
from agenttop.runs.names import did_you_mean, general_name
from agenttop.runs.operations import Position, place_spans
from agenttop.runs.run_set import RunSet
from agenttop.semantics.interpret import interpret
from agenttop.sources.files.load import Progress

_FACTOR = re.compile(r"(?P<sign>[-+]?)(?P<number>\d{1,6}(?:\.\d*)?|\.\d+) ?(?P<unit>[%x]?)")
_PHASES: dict[str, frozenset[Phase]] = {
    **{spelling: frozenset({phase}) for phase in Phase for spelling in (phase.value, phase.label)},
    "inference": MODEL_PHASES,
}
_SPLIT_PHASES = MODEL_PHASES - {Phase.LLM_UNSPLIT}
# Less unsplit model time than this hardly bears on a what-if.
_NEGLIGIBLE = 0.01
_KINDS = {kind.value: kind for kind in Kind} | {"model": Kind.LLM}


class Change(Struct, frozen=True):
    """`name` is a phase or an operation. `kind:name` means an operation, also one that is named like a phase."""

    name: str
    factor: float

    @classmethod
    def parse(cls, text: str) -> "Change":
        name, _, written = text.rpartition("=")
        match = _FACTOR.fullmatch(written.strip())
        if match and name.strip() and (match["unit"] == "%" or not match["sign"]):
            factor = float(match["sign"] + match["number"]) / (100 if match["unit"] == "%" else 1) + bool(match["sign"])
            if factor >= 0:
                return cls(name.strip(), factor)
        raise InputError(
            f"--what-if {one_line(text)!r}: write NAME=FACTOR, such as web_search=0.5 for half the time, "
            "decode=0 for none, or gpt-4o=+20%"
        )

    @property
    def phases(self) -> frozenset[Phase]:
        return _PHASES.get(self.name.lower(), frozenset())

    def matches(self, operation: Position | Row, span_name: str) -> bool:
        prefix, _, rest = self.name.partition(":")
        wanted = rest if _KINDS.get(prefix) is operation.kind and operation.name != self.name else self.name
        if operation.kind is Kind.LLM and general_name(wanted, operation.kind).lower() == operation.name.lower():
            return True
        return wanted.lower() in (
            operation.name.lower(),
            span_name.lower(),
            general_name(span_name, operation.kind).lower(),
        )

    @property
    def needs_split(self) -> bool:
        """It is about a part of a model call, and so misses the calls that cannot be split."""
        return bool(self.phases) and self.phases <= _SPLIT_PHASES

    def unknown_name(self, operations: list[str]) -> InputError:
        hint = did_you_mean(self.name, [*operations, *(phase.value for phase in Phase), "inference"])
        return InputError(f"what-if {one_line(self.name)!r}: no operation or phase has this name; {hint}")


class Scenario(Struct, frozen=True):
    changes: list[Change]
    # None when it is all about parts of model calls, and none could be split.
    wall: Spread | None
    # The runs whose wall time it changes.
    changed_runs: int
    # It re-times parts of model calls whose split is estimated.
    estimated: bool
    # The share of the model time that it could not re-time, being unsplit. The true effect is then larger.
    unsplit_share: float


def what_if(
    runs: RunSet, changes: Sequence[Change], speeds: Speeds, operations: list[Row], progress: Progress | None
) -> list[Scenario]:
    """This reads the spans again: a summary does not say what each call waited for."""
    retimer, settings = _WhatIf(changes), runs.settings
    for done, trace in enumerate(runs.traces(), 1):
        retimer.add(analyse_reading(interpret(trace, settings.rules), settings, speeds if retimer.needs_splits else {}))
        if progress:
            progress(done, len(runs))
    retimer.check([row.name for row in operations])
    return retimer.scenarios()


class _WhatIf:
    """Re-times each trace once for each change, and once for all of them together."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self._changes = list(changes)
        self._scenarios = [[change] for change in changes] + ([self._changes] if len(changes) > 1 else [])
        self._walls: list[list[float]] = [[] for _ in self._scenarios]
        self._real_walls: list[int] = []
        self._unmatched = {change for change in changes if not change.phases}
        self._estimated = False
        self._critical_ns: Counter[Phase] = Counter()
        self.needs_splits = any(map(_is_part_of_a_call, changes))

    def add(self, analysis: Analysis) -> None:
        positions = place_spans(analysis).positions
        self._real_walls.append(analysis.wall_ns)
        if self.needs_splits:
            self._estimated |= any(call.split is Split.ESTIMATED for call in analysis.model_calls)
            for segment in analysis.path:
                self._critical_ns[segment.phase] += segment.end_ns - segment.start_ns
        targets = {change: self._spans(change, analysis, positions) for change in self._changes}
        for changes, walls in zip(self._scenarios, self._walls, strict=True):
            retiming = analysis.retiming()
            for change in changes:
                _apply(retiming, change, targets[change], analysis)
            walls.append(retiming.wall_ns())

    def check(self, operations: list[str]) -> None:
        for change in self._changes:
            if change in self._unmatched:
                raise change.unknown_name(operations)

    def scenarios(self) -> list[Scenario]:
        model_ns = sum(self._critical_ns[phase] for phase in MODEL_PHASES)
        unsplit = self._critical_ns[Phase.LLM_UNSPLIT] / (model_ns or 1)
        return [
            Scenario(
                changes,
                None if unsplit == 1 and all(change.needs_split for change in changes) else spread_of(walls),
                sum(abs(wall - real) >= 1 for wall, real in zip(walls, self._real_walls, strict=True)),
                self._estimated and any(map(_is_part_of_a_call, changes)),
                unsplit if unsplit > _NEGLIGIBLE and any(change.needs_split for change in changes) else 0,
            )
            for changes, walls in zip(self._scenarios, self._walls, strict=True)
        ]

    def _spans(self, change: Change, analysis: Analysis, positions: list[Position]) -> list[int]:
        if change.phases:
            return []
        spans = [span for span, position in enumerate(positions) if change.matches(position, analysis.span_name(span))]
        if spans or any(tool.name.lower() == change.name.lower() for tool in analysis.tool_calls):
            self._unmatched.discard(change)
        return spans


def _is_part_of_a_call(change: Change) -> bool:
    return bool(change.phases) and change.phases < MODEL_PHASES


def _apply(retiming: Retiming, change: Change, spans: list[int], analysis: Analysis) -> None:
    """A faster model does not speed up the tools that some frameworks record below its span."""
    calls = [span for span in spans if analysis.phase_map.subjects[span] in analysis.model_call_at]
    for phase in change.phases or (MODEL_PHASES if calls else ()):
        retiming.scale_phase(phase, change.factor, calls or None)
    retiming.scale_spans(set(spans).difference(calls), change.factor)
