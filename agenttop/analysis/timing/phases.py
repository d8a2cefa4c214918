"""Gives every instant of a span's own time exactly one phase."""

from collections import defaultdict
from collections.abc import Container
from functools import cached_property

from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.tree import top_down
from agenttop.model.vocabulary import MODEL_PHASES, Kind, Phase
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.reading import Reading

_OF_KIND = {
    Kind.AGENT: Phase.UNACCOUNTED,
    Kind.TOOL: Phase.TOOL_EXECUTION,
    Kind.RETRIEVAL: Phase.RETRIEVAL,
    Kind.EMBEDDING: Phase.RETRIEVAL,
    Kind.RERANK: Phase.RETRIEVAL,
    Kind.PROMPT: Phase.INPUT_ASSEMBLY,
    Kind.WAIT: Phase.WAITING,
}


class PhaseMap:
    """`subjects[span]` is the span that its own time counts for: a tool answers for the HTTP requests below it."""

    PHASES_OF_A_CALL = MODEL_PHASES | {Phase.WAITING}

    def __init__(
        self, reading: Reading, timeline: Timeline, calls: list[ModelCall], holds_model: Container[int]
    ) -> None:
        size, unaccounted, retrieval = len(timeline.parents), Phase.UNACCOUNTED, Phase.RETRIEVAL
        self.subjects = subjects = list(range(size))
        # None for a model call and its parts, whose phase changes along the way: see `pieces`.
        self.fixed: list[Phase | None] = [unaccounted] * size
        self._call_at = call_at = {call.span: call for call in calls}
        call_at.update({span: call for call in calls if call.inner_spans for span in call.inner_spans})
        tool_at = {span: tool.span for tool in reading.tool_calls if tool.inner_spans for span in tool.inner_spans}
        fixed, labels, parents = self.fixed, reading.labels, timeline.parents
        is_as_read = timeline.children is reading.children
        for span in reading.order if is_as_read else top_down(timeline.children)[timeline.virtual :]:
            label, parent = labels[span], parents[span]
            if label.phase is not None:
                fixed[span] = label.phase
            elif span in call_at:
                fixed[span], subjects[span] = None, call_at[span].span
            elif label.kind in _OF_KIND:
                fixed[span] = phase = _OF_KIND[label.kind]
                if span in tool_at:
                    subjects[span] = tool_at[span] or 0
                elif phase is retrieval and parent >= 0 and fixed[parent] is retrieval:
                    subjects[span] = subjects[parent]
            elif label.kind is Kind.WORKFLOW and span in holds_model:
                continue
            elif parent >= 0 and fixed[parent] is not unaccounted:
                fixed[span], subjects[span] = fixed[parent], subjects[parent]
            elif label.kind is Kind.OTHER and span not in reading.children and span not in timeline.children:
                fixed[span] = Phase.OTHER

    def phase_of(self, span: int) -> Phase | None:
        return self.fixed[span]

    @cached_property
    def spans_by_phase(self) -> dict[Phase | None, list[int]]:
        """Keyed by their `fixed` phase."""
        spans = defaultdict(list)
        for span, phase in enumerate(self.fixed):
            spans[phase].append(span)
        return dict(spans)

    def pieces(self, span: int, start_ns: int, end_ns: int) -> list[tuple[Phase, int, int]]:
        """A stretch of the span's own time, cut where its phase changes."""
        if (phase := self.fixed[span]) is not None:
            return [(phase, start_ns, end_ns)]
        call = self._call_at[self.subjects[span]]
        if not call.waits:
            return _working(call, start_ns, end_ns)
        pieces = []
        for wait_start, wait_end in call.waits:
            wait_start, wait_end = max(wait_start, start_ns), min(wait_end, end_ns)
            if wait_start < wait_end:
                pieces += _working(call, start_ns, wait_start)
                pieces.append((Phase.WAITING, wait_start, wait_end))
                start_ns = wait_end
        return pieces + _working(call, start_ns, end_ns)


# Looking a member up on its enum is slow enough to show on large traces.
_PREFILL, _RE_PREFILL, _DECODE, _UNSPLIT = Phase.PREFILL, Phase.RE_PREFILL, Phase.DECODE, Phase.LLM_UNSPLIT


def input_phase(call: ModelCall) -> Phase:
    return _RE_PREFILL if call.after_tool else _PREFILL


def _working(call: ModelCall, start_ns: int, end_ns: int) -> list[tuple[Phase, int, int]]:
    first_token = call.first_token_ns
    if start_ns >= end_ns:
        return []
    if first_token is None:
        return [(_UNSPLIT, start_ns, end_ns)]
    if first_token <= start_ns:
        return [(_DECODE, start_ns, end_ns)]
    if first_token >= end_ns:
        return [(input_phase(call), start_ns, end_ns)]
    return [(_RE_PREFILL if call.after_tool else _PREFILL, start_ns, first_token), (_DECODE, first_token, end_ns)]
