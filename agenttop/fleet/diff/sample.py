"""One side of a comparison: a few numbers for each run. A baseline file stores it, so its fields are a promise."""

from collections.abc import Sized
from typing import Annotated

from msgspec import Meta, Struct

from agenttop.analysis.timing.speeds import Speed
from agenttop.model.vocabulary import Kind, Phase

# The bounds keep a damaged file from reaching the arithmetic.
Whole = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Amount = Annotated[float, Meta(ge=0, le=1e30)]


class OperationSample(Struct, frozen=True):
    """`runs` holds the numbers of the runs that used it, and the other lists run parallel to that. None is unknown."""

    name: str
    kind: Kind
    runs: list[Whole]
    calls: list[Whole]
    critical_ns: list[Whole]
    # The geometric mean of the run's calls. None also for an operation that holds others.
    call_ns: list[Whole | None]
    tokens: list[Whole | None]
    usd: list[Amount | None]

    def __post_init__(self) -> None:
        columns: list[Sized] = [self.calls, self.critical_ns, self.call_ns, self.tokens, self.usd]
        if any(len(column) != len(self.runs) for column in columns):
            raise ValueError("an operation's lists differ in length")
        if not self.runs or len(set(self.runs)) < len(self.runs):
            raise ValueError("an operation must name each of its runs once")

    @property
    def known_call_ns(self) -> list[int]:
        return [ns for ns in self.call_ns if ns]

    @property
    def off_path_ns(self) -> int:
        """The time of its calls that nothing waited for, in all the runs."""
        runs = zip(self.call_ns, self.calls, self.critical_ns, strict=True)
        return sum(max((ns or 0) * calls - critical, 0) for ns, calls, critical in runs)


class Sample(Struct, frozen=True, omit_defaults=True):
    """Each list has an entry for each run. None is unknown, wholly or in part."""

    trace_ids: list[str]
    wall_ns: list[Whole]
    phases_ns: dict[Phase, list[Whole]]
    model_calls: list[Whole]
    tool_calls: list[Whole]
    input_tokens: list[Whole | None]
    output_tokens: list[Whole | None]
    usd: list[Amount | None]
    # What is known of each run's cost: a lower bound where `usd` is None.
    known_usd: list[Amount]
    successful: list[bool | None]
    operations: list[OperationSample]
    # The phases whose time rests partly on an estimated split.
    estimated: list[Phase]
    incomplete_traces: Whole
    start_ns: Whole
    end_ns: Whole
    speeds: dict[str, Speed]
    # Of very many runs, `operations` holds only these. None stands for all.
    detailed_runs: list[Whole] | None = None

    def __post_init__(self) -> None:
        columns: list[Sized] = [self.wall_ns, self.usd, self.known_usd, self.successful, *self.phases_ns.values()]
        columns += [self.model_calls, self.tool_calls, self.input_tokens, self.output_tokens]
        if not self.trace_ids or any(len(column) != self.size for column in columns):
            raise ValueError("its lists are empty or differ in length")
        if any(max(operation.runs) >= self.size for operation in self.operations):
            raise ValueError("an operation names a run that is not there")
        if self.detailed_runs is not None and not 0 <= max(self.detailed_runs, default=-1) < self.size:
            raise ValueError("its sample is empty or names a run that is not there")

    @property
    def size(self) -> int:
        return len(self.trace_ids)

    @property
    def detailed_size(self) -> int:
        return self.size if self.detailed_runs is None else len(self.detailed_runs)
