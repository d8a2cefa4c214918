"""What an agent does after a failure: it tries the call again, or it backtracks to another tool."""

from copy import copy

from msgspec.structs import replace

from agenttop.analysis.trajectory.fingerprint import digest_of_arguments
from agenttop.analysis.trajectory.steps import Step
from agenttop.model.vocabulary import Outcome
from agenttop.semantics.calls.records import ModelCall, ToolCall


class StepCounter:
    """Numbers one agent's steps, and marks its retries and backtracks. A step is useful unless it failed."""

    def __init__(self, window: int) -> None:
        self._window = window
        self.steps = self.tool_calls = 0
        self._failed_model: str | None = None
        # By tool: its last call if that failed, without payloads, with its number and the digest of its arguments.
        self._failed: dict[str, tuple[ToolCall, int, int | None]] = {}
        self._last_failed: ToolCall | None = None

    def copy(self) -> "StepCounter":
        twin = copy(self)
        twin._failed = self._failed.copy()
        return twin

    def count(self, call: ModelCall | ToolCall) -> Step:
        self.steps += 1
        step = Step(self.steps, call, call.error is None)
        if type(call) is ModelCall:
            step.retry = self._failed_model is not None and self._failed_model == call.model
            self._failed_model = None if call.error is None else call.model
        else:
            self.tool_calls += 1
            if self._last_failed or call.error is not None or call.name in self._failed:
                self._follow_failures(step, call)
        return step

    def _follow_failures(self, step: Step, call: ToolCall) -> None:
        if earlier := self._failed.pop(call.name, None):
            failed, number, arguments = earlier
            recent = self.tool_calls - number < self._window
            step.retry = recent and _is_retry(call, digest_of_arguments(call), failed, arguments)
        step.backtrack = self._last_failed is not None and _abandons(self._last_failed, call)
        self._last_failed = None
        if call.error is not None:
            self._last_failed = replace(call, arguments=None, result=None)
            self._failed[call.name] = self._last_failed, self.tool_calls, digest_of_arguments(call)
            if len(self._failed) > self._window:
                del self._failed[next(iter(self._failed))]


def _is_retry(call: ToolCall, arguments: int | None, failed: ToolCall, failed_arguments: int | None) -> bool:
    if call.start_ns < (failed.start_ns + failed.end_ns) // 2:
        return False
    if arguments is None or failed_arguments is None:
        return failed.outcome is Outcome.ERROR  # After invalid arguments, the next call has other ones.
    return arguments == failed_arguments


def _abandons(failed: ToolCall, call: ToolCall) -> bool:
    decided_later = call.start_ns >= failed.end_ns and (call.asked_by is None or call.asked_by != failed.asked_by)
    return call.name != failed.name and decided_later
