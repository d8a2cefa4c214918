"""The rules that need only one run. A new one is a class here, a row in `run_rules`, and settings in `config.live`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from agenttop.analysis.trajectory.steps import LoopPattern
from agenttop.config.live import AlertSettings, RuleName, Verdict
from agenttop.live.messages import Trigger
from agenttop.live.rows import RunRow
from agenttop.live.rule import Rule, describe_excess
from agenttop.live.traces.alarms import NewAlarm
from agenttop.live.traces.recent import RunUpdate
from agenttop.live.traces.run import LiveRun
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import duration

_EPISODES_PER_RUN = 100


class RunRule(Rule):
    def __init__(self, settings: AlertSettings) -> None:
        self._settings = settings

    def on_reading(self, run: LiveRun, row: RunRow, update: RunUpdate) -> Iterator[Trigger]:
        return iter(())

    def on_stall(self, row: RunRow) -> Iterator[Trigger]:
        return iter(())


class LoopRule(RunRule):
    """Gives its verdict each time that an agent gets stuck. A loop in which it is not stuck only warns."""

    name = RuleName.LOOP

    def on_reading(self, run: LiveRun, row: RunRow, update: RunUpdate) -> Iterator[Trigger]:
        for new in update.alarms:
            loop, verdict = new.loop, None
            message = new.repetition.describe(max(new.alarm.calls, len(loop.calls)), loop.wasted_ns, loop.wasted_usd)
            if not new.halts:
                message, verdict = f"{message}; the agent {_excuse(new)}", Verdict.CONTINUE
            yield Trigger(self.name, row.trace_id, message, loop.agent, loop.tools[0], verdict=verdict)


def _excuse(new: NewAlarm) -> str:
    if new.moved_on:
        return "has moved on"
    if new.alarm.pattern is LoopPattern.WAITING:
        return "is polling or backing off"
    return "made good progress before" if new.loop.ongoing else "makes progress in between"


class RunBudgetRule(RunRule):
    name = RuleName.BUDGET

    def on_reading(self, run: LiveRun, row: RunRow, update: RunUpdate) -> Iterator[Trigger]:
        budget = self._settings.budget
        excess = describe_excess(row.summary.usd, budget.run_usd, row.summary.tokens, budget.run_tokens)
        if excess and self.begins(run.episodes, None):
            yield Trigger(self.name, row.trace_id, f"the run {excess}")


class StallRule(RunRule):
    name = RuleName.STALLED

    def on_stall(self, row: RunRow) -> Iterator[Trigger]:
        after = duration(self._settings.stalled.after_seconds * NS_PER_S)
        message = f"the run has not ended, and has been silent for over {after}"
        if row.pending_tools:
            yield Trigger(self.name, row.trace_id, f"{row.describe_wait()}; {message}", subject=row.pending_tools[0])
        else:
            last = row.last_step and f"; the last step that ended was {row.last_step}"
            yield Trigger(self.name, row.trace_id, message + last)


class ToolListRule(RunRule):
    name = RuleName.UNAPPROVED_TOOL

    def on_reading(self, run: LiveRun, row: RunRow, update: RunUpdate) -> Iterator[Trigger]:
        if (allowed := self._settings.unapproved_tool.allow) is None:
            return
        for name, agent in {tool.name: tool.agent for _, tool in update.evidence.tools}.items():
            approved = name in allowed or any(fnmatchcase(name, pattern) for pattern in allowed)
            # A run that makes up endless names shares one last episode between them.
            if not approved and self.begins(run.episodes, name if len(run.episodes) < _EPISODES_PER_RUN else None):
                message = f"called {one_line(name, 80)}, which is not an approved tool"
                yield Trigger(self.name, row.trace_id, message, agent, name)


def run_rules(settings: AlertSettings) -> list[RunRule]:
    kinds = (LoopRule, RunBudgetRule, StallRule, ToolListRule)
    return [kind(settings) for kind in kinds if settings.of(kind.name).enabled]
