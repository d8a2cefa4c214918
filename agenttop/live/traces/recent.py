"""The latest spans of a run, which are read again whenever it grows.

A late span can change what earlier ones mean, so a short run is always read whole. In a long one, older steps are
settled: they are added to the run's totals for good, and not read again.
"""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from heapq import nlargest

from msgspec import Struct

from agenttop.analysis.cost.costs import price_calls
from agenttop.analysis.health.models import ModelUse
from agenttop.analysis.trajectory.follow import follow_trajectory
from agenttop.config.live import RuleName
from agenttop.config.settings import Settings
from agenttop.live.facts import CallFacts, StepTotals
from agenttop.live.messages import Arrival, AttemptOutcome, Details
from agenttop.live.traces.alarms import NewAlarm, RaisedAlarms
from agenttop.live.traces.counted import CountedSpans
from agenttop.live.traces.detectors import SettledDetectors
from agenttop.live.traces.evidence import RunEvidence, calls_of, lasting_ids, owner, span_ids
from agenttop.live.traces.stages import Stages
from agenttop.model.assembly import assemble
from agenttop.model.span import Span
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import Agent, ModelCall
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading

_READ_WHOLE_SPANS, _READ_WHOLE_SPANS_OF_FEW_STEPS = 128, 2048
# Each agent's last steps stay open: a model call's worth depends on tools that have yet to end.
_OPEN_STEPS = 12
# Steps stay open for this many of the latest agents. Of the others, only what the loop rule needs is kept.
_RUNNING_AGENTS, _ENDED_AGENTS = 64, 2
# Spans that are no calls, kept for a parent that has not arrived, such as the HTTP requests of a model call.
_WAITING_SPANS = 32
_CALL_KINDS = (Kind.LLM, Kind.TOOL)


class SettledSteps(Struct, frozen=True):
    spans: list[Span]
    totals: StepTotals
    facts: CallFacts


class RunUpdate(Struct, frozen=True):
    evidence: RunEvidence
    # Of the steps that are still open. They stand in for those of the reading before.
    totals: StepTotals
    facts: CallFacts
    settled: SettledSteps | None
    # What no earlier reading had.
    alarms: list[NewAlarm]
    outcomes: list[AttemptOutcome]


class RecentSpans:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._settle_above = _READ_WHOLE_SPANS
        self._counted = CountedSpans()
        self._detectors, self._alarms = SettledDetectors(), RaisedAlarms()
        # A span id for each open tool call, and for each open model attempt, that the fleet has been told of.
        self._told: tuple[list[str], list[str]] = [], []

    @property
    def has_stuck_agent(self) -> bool:
        return self._detectors.has_stuck_agent

    def read(self, settings: Settings, arrivals: Mapping[str, Arrival], details: Details) -> Stages[RunUpdate]:
        """`arrivals` says, by span id, how each span came that has not been read before."""
        trace = assemble(self.spans, correct_skew=settings.correct_skew)
        yield
        reading = interpret(trace, settings.rules)
        yield
        own_ids = span_ids(reading, trace)
        counted, ids = self._counted.among(reading, own_ids), lasting_ids(reading, own_ids)
        for agent in reading.agents if counted else ():
            agent.steps = [call for call in agent.steps if owner(call) not in counted]
        costs, earlier = price_calls(reading, settings.prices), self._detectors.match(reading, ids)
        yield
        trajectory = follow_trajectory(reading, costs, settings, earlier)
        yield
        is_long = self._is_long(trajectory.steps)
        # Details can wait only for a run that will not change, and that keeps all its spans.
        can_wait = details is Details.WHEN_IDLE and trajectory.finished and not is_long
        evidence = RunEvidence(reading, costs, trajectory, detailed=details is not Details.NEVER and not can_wait)
        yield
        alarms = self._alarms.new_alarms(evidence, ids, earlier, arrivals, settings.loop)
        still_open = set(range(len(ids))) - counted
        outcomes, settled = self._new_outcomes(evidence, ids, still_open), None
        self.spans = trace.as_recorded()
        if is_long:
            staying, kept = _spans_to_keep(reading)
            leaving, still_open = still_open - staying, still_open & staying
            kept_ids = {own_ids[span] for span in kept}
            dropped = [span for span in self.spans if span.span_id not in kept_ids]
            settled = SettledSteps(dropped, evidence.totals_of(leaving), evidence.facts_of(leaving))
            self._counted.settle(evidence, own_ids, still_open, kept)
            self._detectors.settle(reading, ids, earlier, still_open, settings.loop)
            self._alarms.keep_only({ids[span] for span in still_open})
            self.spans = [span for span in self.spans if span.span_id in kept_ids]
            self._settle_above = 2 * len(self.spans)
        totals, facts = evidence.totals_of(still_open), evidence.facts_of(still_open)
        return RunUpdate(evidence, totals, facts, settled, alarms, outcomes)

    def clear(self, billed: bool) -> None:
        """Drops every span, once the caller has counted the open steps for good."""
        self._counted.settle_all(self.spans, billed)
        self.spans, self._told, self._detectors, self._alarms = [], ([], []), SettledDetectors(), RaisedAlarms()

    def _is_long(self, steps: int) -> bool:
        """Some agents record hundreds of spans for each step, and those are understood only together."""
        spans = len(self.spans)
        return spans > self._settle_above and (steps > 2 * _OPEN_STEPS or spans > _READ_WHOLE_SPANS_OF_FEW_STEPS)

    def _new_outcomes(self, evidence: RunEvidence, ids: list[str], still_open: set[int]) -> list[AttemptOutcome]:
        tools, models = RuleName.TOOL_ERRORS, RuleName.MODEL_ERRORS
        calls = [
            (ids[span], _outcome(tools, use.name, use.error)) for span, use in evidence.tools if span in still_open
        ]
        attempts = [
            (ids[span], _outcome(models, use.name, error))
            for span, use in evidence.models
            if span in still_open
            for error in (_errors_of_attempts(use) if use.retried else (use.error,))
        ]
        told, self._told = self._told, ([span_id for span_id, _ in calls], [span_id for span_id, _ in attempts])
        return _untold(calls, told[0]) + _untold(attempts, told[1])


# Most outcomes are one of a few, and an object that is repeated in a report is sent to the fleet only once.
_outcome = lru_cache(maxsize=256)(AttemptOutcome)


def _errors_of_attempts(model: ModelUse) -> list[str | None]:
    """A client that retries by itself hides its failed attempts inside a call that succeeds."""
    return [*(f"{failure.replace('_', ' ')}, then retried" for failure in model.retried), model.error]


def _untold(outcomes: list[tuple[str, AttemptOutcome]], told: list[str]) -> list[AttemptOutcome]:
    if not told:
        return [outcome for _, outcome in outcomes]
    left, new = Counter(told), []
    for span_id, outcome in outcomes:
        left[span_id] -= 1
        if left[span_id] < 0:
            new.append(outcome)
    return new


def _spans_to_keep(reading: Reading) -> tuple[set[int], set[int]]:
    """The spans that stay open, and all that are kept: those, their ancestors, and some that wait for a parent."""
    staying = list({owner(call) for agent in _latest_agents(reading) for call in agent.steps[_first_open(agent) :]})
    owners = {owner(call) for call in (*calls_of(reading), *reading.retrieval_calls)}
    for span in staying:
        staying += (child for child in reading.children.get(span, ()) if child not in owners)
    waiting = [top for top in reading.children[NO_PARENT] if reading.labels[top].kind not in _CALL_KINDS]
    kept = [*staying, *nlargest(_WAITING_SPANS, waiting, key=reading.ends.__getitem__)]
    return set(staying), reading.ancestors_of(kept).union(kept)


def _first_open(agent: Agent) -> int:
    """A model call if one is near, so that no tool is parted from the call that asked for it."""
    latest = max(len(agent.steps) - _OPEN_STEPS, 0)
    nearby = range(latest, max(latest - 2 * _OPEN_STEPS, -1), -1)
    return next((position for position in nearby if isinstance(agent.steps[position], ModelCall)), latest)


def _latest_agents(reading: Reading) -> list[Agent]:
    latest = sorted((agent for agent in reading.agents if agent.steps), key=lambda agent: -agent.steps[-1].end_ns)
    running = [agent for agent in latest if agent.span is None]
    return running[:_RUNNING_AGENTS] + [agent for agent in latest if agent.span is not None][:_ENDED_AGENTS]
