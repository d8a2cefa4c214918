"""The alert rules. A new one is a class here, a row in `build_rules`, and its name and settings in `config.live`."""

from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from agenttop.analysis.health.models import ModelUse
from agenttop.analysis.health.tools import ToolUse
from agenttop.config.live import (
    AlertSettings,
    BudgetRuleSettings,
    ErrorRuleSettings,
    RuleName,
    RuleSettings,
    StallRuleSettings,
    ToolRuleSettings,
    Verdict,
)
from agenttop.live.run import Repetition, Run
from agenttop.live.tail import Update
from agenttop.live.window import Window
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import count, dollars, duration, percent

_NAMES_WATCHED = 10_000
_EPISODES_PER_RUN = 100


class Trigger(Struct, frozen=True):
    run: Run
    message: str
    agent: str | None = None
    subject: str | None = None
    fleet_wide: bool = False
    # False when the episode has been announced, and this only gives one more run its verdict.
    announce: bool = True
    # In place of the rule's own.
    verdict: Verdict | None = None
    # The verdict also holds for runs that have yet to send a span.
    binds_later_runs: bool = False


class Rule:
    def __init__(self, name: RuleName, settings: RuleSettings) -> None:
        self.name, self.enabled, self.verdict = name, settings.enabled, settings.verdict

    def on_reading(self, run: Run, update: Update) -> Iterator[Trigger]:
        return iter(())

    def on_stall(self, run: Run) -> Iterator[Trigger]:
        return iter(())

    def _begins(self, run: Run, episode: Hashable) -> bool:
        """True once for each episode of a run, which is why a halt that was lifted stays lifted."""
        known = (self.name, episode) in run.episodes
        run.episodes.add((self.name, episode))
        return not known


class LoopRule(Rule):
    """Gives its verdict each time that an agent gets stuck. A loop in which it is not stuck only warns."""

    def on_reading(self, run: Run, update: Update) -> Iterator[Trigger]:
        for seen in update.loops:
            loop = seen.loop
            message = Repetition.of(seen).describe(len(loop.calls), loop.wasted_ns, loop.wasted_usd)
            if seen.newly_stuck:
                yield Trigger(run, message, loop.agent, loop.tools[0])
            elif seen.new:
                excuse = "makes progress in between" if loop.harmless else "has moved on"
                yield Trigger(
                    run, f"{message}; the agent {excuse}", loop.agent, loop.tools[0], verdict=Verdict.CONTINUE
                )


class BudgetRule(Rule):
    """A total that lacks a part is a lower bound, so one that is over its ceiling is over it for certain."""

    def __init__(self, settings: BudgetRuleSettings, window: Window) -> None:
        super().__init__(RuleName.BUDGET, settings)
        self._settings, self._window = settings, window
        self._fleet_over = False

    def on_reading(self, run: Run, update: Update) -> Iterator[Trigger]:
        settings, window = self._settings, self._window
        excess = _excess(run.totals.usd, settings.run_usd, run.totals.tokens, settings.run_tokens)
        if excess and self._begins(run, "run"):
            yield Trigger(run, f"the run {excess}")
        if excess := _excess(window.usd, settings.fleet_usd, window.tokens, settings.fleet_tokens):
            crossing, self._fleet_over = not self._fleet_over, True
            for each in (run, *(window.unfinished.values() if crossing else ())):
                if self._begins(each, "fleet"):
                    first = crossing and each is run
                    yield Trigger(each, f"the fleet {excess}", fleet_wide=True, announce=first, binds_later_runs=first)


def _excess(usd: Total, most_usd: float | None, tokens: Total, most_tokens: int | None) -> str | None:
    if most_usd is not None and usd.known > most_usd:
        spent = "just" if dollars(usd.known) == dollars(most_usd) else f"{dollars(usd)},"
        return f"has spent {spent} over its budget of {dollars(most_usd)}"
    if most_tokens is not None and tokens.known > most_tokens:
        used = "just" if count(tokens.known) == count(most_tokens) else f"{count(tokens)},"
        return f"has used {used} over its budget of {count(most_tokens)} tokens"
    return None


class _Record:
    """The outcomes of the latest calls of one tool or model."""

    def __init__(self, calls: int) -> None:
        self.failed: deque[bool] = deque(maxlen=calls)
        self.failures = self.episode = 0
        self.firing = False

    def add(self, failed: bool) -> None:
        self.failures += failed - (len(self.failed) == self.failed.maxlen and self.failed[0])
        self.failed.append(failed)

    @property
    def rate(self) -> float:
        return self.failures / len(self.failed)


class ErrorRateRule(Rule):
    """An episode is over when the rate falls to half the threshold, so a rate that hovers fires once."""

    def __init__(
        self, name: RuleName, settings: ErrorRuleSettings, calls: Callable[[Update], Sequence[ToolUse | ModelUse]]
    ) -> None:
        super().__init__(name, settings)
        self._settings, self._calls = settings, calls
        self._records: OrderedDict[str, _Record] = OrderedDict()

    def on_reading(self, run: Run, update: Update) -> Iterator[Trigger]:
        settings = self._settings
        for call in self._calls(update):
            record = self._record_of(call.name)
            record.add(call.error is not None)
            if call.error is None:
                record.firing = record.firing and record.rate > settings.rate / 2
            elif record.firing or (record.failures >= settings.min_failures and record.rate >= settings.rate):
                announce, record.firing = not record.firing, True
                record.episode += announce
                if self._begins(run, (call.name, record.episode)):
                    share = f"{record.failures} of its last {len(record.failed)} calls ({percent(record.rate)})"
                    message = f"{one_line(call.name, 80)} failed {share}: {call.error}"
                    yield Trigger(run, message, subject=call.name, fleet_wide=True, announce=announce)

    def _record_of(self, name: str) -> _Record:
        if name not in self._records:
            self._records[name] = _Record(self._settings.recent_calls)
            if len(self._records) > _NAMES_WATCHED:
                self._records.popitem(last=False)
        self._records.move_to_end(name)
        return self._records[name]


class StallRule(Rule):
    def __init__(self, settings: StallRuleSettings) -> None:
        super().__init__(RuleName.STALLED, settings)
        self._after_ns = settings.after_seconds * NS_PER_S

    def on_stall(self, run: Run) -> Iterator[Trigger]:
        last = f"; its last step was {one_line(run.last_step)}" if run.last_step else ""
        yield Trigger(run, f"the run has not ended, and has been silent for over {duration(self._after_ns)}{last}")


class ToolListRule(Rule):
    def __init__(self, settings: ToolRuleSettings) -> None:
        super().__init__(RuleName.UNAPPROVED_TOOL, settings)
        self.enabled &= settings.allow is not None
        self._allowed = settings.allow or ()

    def on_reading(self, run: Run, update: Update) -> Iterator[Trigger]:
        for name, agent in {tool.name: tool.agent for tool in update.new_tools}.items():
            approved = name in self._allowed or any(fnmatchcase(name, pattern) for pattern in self._allowed)
            # A run that makes up endless names shares one last episode between them.
            if not approved and self._begins(run, name if len(run.episodes) < _EPISODES_PER_RUN else None):
                yield Trigger(run, f"called {one_line(name, 80)}, which is not an approved tool", agent, name)


def build_rules(settings: AlertSettings, window: Window) -> list[Rule]:
    rules = (
        LoopRule(RuleName.LOOP, settings.loop),
        BudgetRule(settings.budget, window),
        ErrorRateRule(RuleName.TOOL_ERRORS, settings.tool_errors, lambda update: update.new_tools),
        ErrorRateRule(RuleName.MODEL_ERRORS, settings.model_errors, lambda update: update.new_models),
        StallRule(settings.stalled),
        ToolListRule(settings.unapproved_tool),
    )
    return [rule for rule in rules if rule.enabled]
