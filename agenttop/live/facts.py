"""What some of a run's spans add up to, in a form that outlives them."""

from operator import add
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import astuple

from agenttop.analysis.health.models import ModelUse
from agenttop.analysis.health.tools import ToolUse
from agenttop.model.total import Total
from agenttop.semantics.calls.call_ids import CallRecord
from agenttop.semantics.calls.resources import ResourceUse


class StepTotals(Struct, frozen=True, gc=False):
    steps: int = 0
    model_calls: int = 0
    failed_calls: int = 0
    retries: int = 0
    backtracks: int = 0
    plans: int = 0
    useful: Total = Total()
    usd: Total = Total()
    input_tokens: Total = Total()
    output_tokens: Total = Total()
    # The tool calls of every loop, and what their repeats wasted.
    loop_calls: int = 0
    loop_ns: int = 0
    loop_usd: Total = Total()
    # Those of the loops in which an agent was stuck at some time.
    stuck_calls: int = 0

    def __add__(self, other: "StepTotals") -> "StepTotals":
        return StepTotals(*map(add, astuple(self), astuple(other)))

    @property
    def useful_steps(self) -> int | None:
        return None if self.useful.missing else int(self.useful.known)


class Bill(Struct, frozen=True, gc=False):
    """What one model call cost. None is unknown."""

    end_ns: int
    # What is known of the dollars, which is only a part of them unless `complete`.
    usd: float | None
    complete: bool
    tokens: int | None


CallPart: TypeAlias = ToolUse | ModelUse | ResourceUse | Bill


class SharedCall(Struct, frozen=True, gc=False):
    """A call that another trace may record too, with the uses and the bill that stand for it here."""

    record: CallRecord
    has_tokens: bool
    parts: tuple[CallPart, ...]


class CallFacts(Struct, frozen=True, eq=False):
    """The calls of a part of a run, as the fleet's tables and totals need them."""

    tools: list[ToolUse] = []
    models: list[ModelUse] = []
    resources: list[ResourceUse] = []
    bills: list[Bill] = []
    shared: list[SharedCall] = []
