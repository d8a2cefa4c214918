"""The latest spans of a run, which are read again whenever it grows.

A late span can change what earlier ones mean, so a short run is always read whole. In a long one, older calls are
settled: counted for good and dropped, but for those that loop detection still looks back at.
"""

from heapq import nlargest
from itertools import islice, takewhile

from msgspec import Struct

from agenttop.analysis.cost.costs import price_calls
from agenttop.analysis.health.models import ModelUse
from agenttop.analysis.health.tools import ToolUse
from agenttop.analysis.trajectory.follow import follow_trajectory
from agenttop.analysis.trajectory.steps import AgentRun, Loop
from agenttop.config.settings import Settings
from agenttop.live.facts import Evidence, Facts, owner
from agenttop.model.assembly import assemble
from agenttop.model.span import Span
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import ModelCall, ToolCall
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading

_READ_WHOLE_SPANS = 128
# Each agent's last steps stay open: a model call's worth depends on tools that have yet to end.
_OPEN_STEPS = 12
_RUNNING_AGENTS, _ENDED_AGENTS = 64, 2
# Spans that are no calls, kept for a parent that has not arrived, such as the HTTP requests of a model call.
_WAITING_SPANS = 32
_WRAPPERS_REMEMBERED = 4096
_CALL_KINDS = (Kind.LLM, Kind.TOOL)


class LoopSeen(Struct, frozen=True):
    loop: Loop
    # With the step's number in the whole run.
    evidence: str
    # It shares no call with a loop of an earlier reading.
    new: bool
    # The agent is stuck in it, and no earlier reading saw that since the agent's last new result.
    newly_stuck: bool


class Update(Struct, frozen=True):
    evidence: Evidence
    # Stands in for the open facts of the reading before.
    open: Facts
    settled: Facts | None
    dropped: list[Span]
    loops: list[LoopSeen]
    # Calls that no earlier reading had, with that outcome.
    new_tools: list[ToolUse]
    new_models: list[ModelUse]


class Tail:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._settle_above = _READ_WHOLE_SPANS
        # All by span id.
        self._settled: set[str] = set()
        self._step_numbers: dict[str, int] = {}
        self._looped: set[str] = set()
        self._stuck: set[str] = set()
        self._announced: set[tuple[str, bool, bool]] = set()
        # Spans yet to arrive, above calls that are settled. Tokens that they repeat have been counted.
        self._wrappers: dict[str, None] = {}

    def read(self, settings: Settings) -> Update:
        trace = assemble(self.spans, correct_skew=settings.correct_skew)
        reading = interpret(trace, settings.rules)
        costs = price_calls(reading, settings.prices)
        evidence = Evidence(reading, costs, follow_trajectory(reading, costs, settings))
        ids = _lasting_ids(reading)
        wrappers = self._wrappers_in(reading)
        uncounted = self._uncounted(reading, wrappers)
        loops = self._loops(evidence, ids, uncounted)
        new_tools, new_models = self._new_calls(evidence, ids, uncounted)
        if len(trace.spans) <= self._settle_above:
            self.spans = reading.trace.as_recorded()
            return Update(evidence, evidence.facts_of(uncounted), None, [], loops, new_tools, new_models)

        still_open, kept = _split(evidence, settings.loop.window)
        dropped = self._settle(evidence, ids, still_open & uncounted, kept, wrappers)
        settled = evidence.facts_of(uncounted - still_open)
        return Update(
            evidence, evidence.facts_of(uncounted & still_open), settled, dropped, loops, new_tools, new_models
        )

    def clear(self, billed: bool) -> None:
        """Drops every span, once the caller has counted the open facts for good."""
        present = {span.span_id for span in self.spans}
        self._remember([span.parent_id for span in self.spans if billed and span.parent_id not in present])
        self.spans, self._step_numbers = [], {}
        self._settled, self._looped, self._stuck, self._announced = set(), set(), set(), set()

    def _wrappers_in(self, reading: Reading) -> set[int]:
        if not self._wrappers:
            return set()
        arrived = [index for index, span in enumerate(reading.trace.spans) if span.span_id in self._wrappers]
        return reading.ancestors_of(arrived).union(arrived)

    def _uncounted(self, reading: Reading, wrappers: set[int]) -> set[int]:
        spans = reading.trace.spans
        counted = {index for index, span in enumerate(spans) if span.span_id in self._settled}
        if counted:
            counted.update([owner(call) for call in _calls(reading) if not counted.isdisjoint(call.inner_spans)])
        if wrappers:
            counted.update(total.span for total in reading.usage_totals if total.span in wrappers)
            # A model span held open over its tools is a call of its own.
            repeats = wrappers - reading.ancestors_of(reading.of_kind(Kind.TOOL))
            counted.update(
                call.span for call in (*reading.model_calls, *reading.retrieval_calls) if call.span in repeats
            )
        return set(range(len(spans))) - counted

    def _loops(self, evidence: Evidence, ids: list[str], uncounted: set[int]) -> list[LoopSeen]:
        seen = []
        for agent in evidence.trajectory.agents:
            offset = self._steps_dropped(agent, ids) if agent.loops else 0
            for loop in agent.loops:
                spans = [owner(call) for call in loop.calls]
                new = self._looped.isdisjoint(ids[span] for span in spans)
                # Among settled calls alone, a loop may only seem one for lack of what came before.
                if not new or not uncounted.isdisjoint(spans):
                    self._looped.update(ids[span] for span in spans)
                    streak = {ids[span] for span in _since_last_result(agent, loop)} if loop.ongoing else set()
                    newly_stuck = loop.ongoing and self._stuck.isdisjoint(streak)
                    self._stuck |= streak
                    words, _, step = loop.evidence.rpartition(" ")
                    seen.append(LoopSeen(loop, f"{words} {int(step) + offset}", new, newly_stuck))
        return seen

    def _steps_dropped(self, agent: AgentRun, ids: list[str]) -> int:
        for step in reversed(agent.steps):
            if step.call.span is not None and ids[step.call.span] in self._step_numbers:
                return self._step_numbers[ids[step.call.span]] - step.number
        return 0

    def _new_calls(
        self, evidence: Evidence, ids: list[str], uncounted: set[int]
    ) -> tuple[list[ToolUse], list[ModelUse]]:
        tools = [((ids[span], True, use.error is None), use) for span, use in evidence.tools if span in uncounted]
        models = [((ids[span], False, use.error is None), use) for span, use in evidence.models if span in uncounted]
        known, self._announced = self._announced, {key for calls in (tools, models) for key, _ in calls}
        return [use for key, use in tools if key not in known], [use for key, use in models if key not in known]

    def _settle(
        self, evidence: Evidence, ids: list[str], still_open: set[int], kept: set[int], wrappers: set[int]
    ) -> list[Span]:
        reading, spans = evidence.reading, evidence.reading.trace.as_recorded()
        billed = [span for span, cost in evidence.costs.by_span.items() if cost.call.usage.known]
        billed = [span for span in billed if span not in still_open] + list(wrappers)
        above_bills = reading.ancestors_of(billed).union(billed)
        self._remember([spans[top].parent_id for top in reading.children[NO_PARENT] if top in above_bills])
        self._remember([spans[span].span_id for span in above_bills & still_open])
        numbers: dict[str, int] = {}
        for agent in evidence.trajectory.agents:
            offset = self._steps_dropped(agent, ids)
            numbers |= {ids[step.call.span]: step.number + offset for step in agent.steps if step.call.span in kept}
        self._step_numbers = numbers
        self._settled = {spans[span].span_id for span in kept - still_open}
        self._looped &= {ids[span] for span in kept}
        self._stuck &= self._looped
        self._settle_above = max(_READ_WHOLE_SPANS, 2 * len(kept))
        self.spans = [spans[span] for span in sorted(kept)]
        return [span for index, span in enumerate(spans) if index not in kept]

    def _remember(self, wrappers: list[str | None]) -> None:
        for span_id in filter(None, wrappers):
            self._wrappers.pop(span_id, None)
            self._wrappers[span_id] = None
        for oldest in list(islice(self._wrappers, max(len(self._wrappers) - _WRAPPERS_REMEMBERED, 0))):
            del self._wrappers[oldest]


def _calls(reading: Reading) -> list[ModelCall | ToolCall]:
    return [*reading.model_calls, *reading.tool_calls]


def _since_last_result(agent: AgentRun, loop: Loop) -> set[int]:
    """The spans of the loop's calls that came after the agent last learned something."""
    tools = (step for step in reversed(agent.steps) if isinstance(step.call, ToolCall))
    fruitless = {owner(step.call) for step in takewhile(lambda step: not step.useful, tools)}
    return fruitless.intersection(map(owner, loop.calls))


def _lasting_ids(reading: Reading) -> list[str]:
    """Each span's id, but a call goes by that of its innermost span, which arrives first."""
    ids = [span.span_id for span in reading.trace.spans]
    for call in _calls(reading):
        if call.inner_spans:
            ids[owner(call)] = ids[call.inner_spans[-1]]
    return ids


def _split(evidence: Evidence, loop_window: int) -> tuple[set[int], set[int]]:
    """The spans that stay open, and all that are kept."""
    reading = evidence.reading
    still_open: list[int] = []
    kept: set[int] = set()
    for agent in _recent_agents(evidence.trajectory.agents):
        calls = [step.call for step in agent.steps]
        still_open += {owner(call) for call in calls[-_OPEN_STEPS:] if call.span is not None}
        older = calls[:-_OPEN_STEPS]
        tools = [position for position, call in enumerate(older) if isinstance(call, ToolCall)][-loop_window:]
        looked_back_at = older[tools[0] :] if tools else []
        for call in looked_back_at[-4 * loop_window :] + calls[-_OPEN_STEPS:]:
            kept.update((owner(call), *call.inner_spans))
    owners = {owner(call) for call in (*_calls(reading), *reading.retrieval_calls)}
    for span in still_open:
        still_open += (child for child in reading.children.get(span, ()) if child not in owners)
    kept.update(still_open)
    waiting = [top for top in reading.children[NO_PARENT] if reading.labels[top].kind not in _CALL_KINDS]
    kept.update(nlargest(_WAITING_SPANS, waiting, key=reading.ends.__getitem__))
    return set(still_open), kept | reading.ancestors_of(list(kept))


def _recent_agents(agents: list[AgentRun]) -> list[AgentRun]:
    latest = sorted(agents, key=lambda agent: -agent.steps[-1].call.end_ns)
    running = [agent for agent in latest if agent.span is None]
    return running[:_RUNNING_AGENTS] + [agent for agent in latest if agent.span is not None][:_ENDED_AGENTS]
