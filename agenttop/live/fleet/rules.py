"""The rules that need many runs. A new one is a class here, a row in `fleet_rules`, and settings in `config.live`."""

from collections import OrderedDict, deque
from collections.abc import Iterator

from agenttop.config.live import AlertSettings, BudgetRuleSettings, ErrorRuleSettings, RuleName, RunawayRuleSettings
from agenttop.live.fleet.totals import FleetTotals, TrackedRun
from agenttop.live.fleet.usual import UsualRuns
from agenttop.live.messages import RunRead, Trigger
from agenttop.live.requests import FinishedRun
from agenttop.live.rule import Rule, describe_excess
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, percent

_NAMES_WATCHED = 10_000


class FleetRule(Rule):
    def on_reading(self, run: TrackedRun, read: RunRead) -> Iterator[Trigger]:
        raise NotImplementedError


class FleetBudgetRule(FleetRule):
    name = RuleName.BUDGET

    def __init__(self, settings: BudgetRuleSettings, totals: FleetTotals) -> None:
        self._settings, self._totals = settings, totals
        self._over = False

    def on_reading(self, run: TrackedRun, read: RunRead) -> Iterator[Trigger]:
        budget, spent = self._settings, self._totals.spending
        if not (excess := describe_excess(spent.usd, budget.fleet_usd, spent.tokens, budget.fleet_tokens)):
            return
        crossing, self._over = not self._over, True
        going = [each for each in self._totals.shown_runs() if not each.row.finished] if crossing else []
        for each in (run, *going):
            if self.begins(each.episodes, None):
                first, message = crossing and each is run, f"the fleet {excess}"
                yield Trigger(
                    self.name, each.row.trace_id, message, fleet_wide=True, announce=first, binds_later_runs=first
                )


class _RecentOutcomes:
    """Of one tool or model."""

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


class ErrorRateRule(FleetRule):
    """An episode is over when the rate falls to half the threshold, so a rate that hovers fires once."""

    def __init__(self, name: RuleName, settings: ErrorRuleSettings, counted: str) -> None:
        self.name, self._settings, self._counted = name, settings, counted
        self._recent: OrderedDict[str, _RecentOutcomes] = OrderedDict()

    def on_reading(self, run: TrackedRun, read: RunRead) -> Iterator[Trigger]:
        settings = self._settings
        for call in [outcome for outcome in read.outcomes if outcome.rule is self.name]:
            recent = self._recent_of(call.name)
            recent.add(call.error is not None)
            if call.error is None:
                recent.firing = recent.firing and recent.rate > settings.rate / 2
            elif recent.firing or (recent.failures >= settings.min_failures and recent.rate >= settings.rate):
                announce, recent.firing = not recent.firing, True
                recent.episode += announce
                if self.begins(run.episodes, (call.name, recent.episode)):
                    share = f"{recent.failures} of its last {len(recent.failed)} {self._counted}"
                    message = f"{one_line(call.name, 80)} failed {share} ({percent(recent.rate)}): {call.error}"
                    yield Trigger(self.name, run.row.trace_id, message, None, call.name, True, announce)

    def _recent_of(self, name: str) -> _RecentOutcomes:
        if name not in self._recent:
            self._recent[name] = _RecentOutcomes(self._settings.recent_calls)
            if len(self._recent) > _NAMES_WATCHED:
                self._recent.popitem(last=False)
        self._recent.move_to_end(name)
        return self._recent[name]


class RunawayRule(FleetRule):
    """Most runs that go on too long are busy, not looping. They show only beside their agent's other runs."""

    name = RuleName.RUNAWAY

    def __init__(self, settings: RunawayRuleSettings, usual: UsualRuns) -> None:
        self._settings, self._usual = settings, usual

    def on_reading(self, run: TrackedRun, read: RunRead) -> Iterator[Trigger]:
        summary, steps, settings = run.row.summary, run.row.totals.steps, self._settings
        if (usual := self._usual.of(summary.service, summary.agent)) and usual.runs >= settings.min_runs:
            others = f"of {usual.runs:,} recent runs of {one_line(usual.name, 60)}, 95%"
            message = None
            if steps > max(settings.factor * usual.steps, settings.min_steps):
                message = f"has taken {steps:,} steps; {others} took at most {count(round(usual.steps))}"
            elif usual.usd and summary.usd.known > max(settings.factor * usual.usd, settings.min_usd):
                message = f"has spent {dollars(summary.usd)}; {others} spent at most {dollars(usual.usd)}"
            if message and self.begins(run.episodes, "fired"):
                yield Trigger(self.name, summary.trace_id, f"the run {message}")
        if run.row.finished and self.begins(run.episodes, "finished"):
            self._usual.add(FinishedRun(summary.service, summary.agent, steps, summary.usd.exact))


def fleet_rules(settings: AlertSettings, totals: FleetTotals, usual: UsualRuns) -> list[FleetRule]:
    rules = (
        FleetBudgetRule(settings.budget, totals),
        ErrorRateRule(RuleName.TOOL_ERRORS, settings.tool_errors, "calls"),
        ErrorRateRule(RuleName.MODEL_ERRORS, settings.model_errors, "attempts"),
        RunawayRule(settings.runaway, usual),
    )
    return [rule for rule in rules if settings.of(rule.name).enabled]
