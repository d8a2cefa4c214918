"""Which of a long run's spans are already in its settled totals, so that nothing counts twice."""

from collections.abc import Iterable
from itertools import islice

from agenttop.live.traces.evidence import RunEvidence, calls_of, owner
from agenttop.model.span import Span
from agenttop.model.trace import NO_PARENT
from agenttop.model.vocabulary import Kind
from agenttop.semantics.reading import Reading

_MOST_ANCESTORS = 4096


class CountedSpans:
    def __init__(self) -> None:
        # Spans that are settled, and kept only because an open step lies below them.
        self._settled: set[str] = set()
        # The ancestors of settled model calls, most of which have yet to arrive. They may repeat the calls' tokens.
        self._ancestors: dict[str, None] = {}

    def among(self, reading: Reading, span_ids: list[str]) -> set[int]:
        if not (self._settled or self._ancestors):
            return set()
        counted = {index for index, span_id in enumerate(span_ids) if span_id in self._settled}
        counted.update([owner(call) for call in calls_of(reading) if not counted.isdisjoint(call.inner_spans)])
        if ancestors := self._ancestors_in(reading):
            counted.update(total.span for total in reading.usage_totals if total.span in ancestors)
            # A model span held open over its tools is a call of its own.
            repeats = ancestors - reading.ancestors_of(reading.of_kind(Kind.TOOL))
            calls = (*reading.model_calls, *reading.retrieval_calls)
            counted.update(call.span for call in calls if call.span in repeats)
        return counted

    def settle(self, evidence: RunEvidence, span_ids: list[str], still_open: set[int], kept: set[int]) -> None:
        """Every span that is not `still_open` has now been counted."""
        reading, spans = evidence.reading, evidence.reading.trace.as_recorded()
        billed = [span for span, cost in evidence.costs.by_span.items() if cost.call.usage.known]
        billed = [span for span in billed if span not in still_open] + list(self._ancestors_in(reading))
        above_bills = reading.ancestors_of(billed).union(billed)
        self._remember(spans[top].parent_id for top in reading.children[NO_PARENT] if top in above_bills)
        self._remember(spans[span].span_id for span in above_bills & still_open)
        # A span that is kept keeps its log records too, and so the spans that are made from those.
        from_logs = {span for span in range(len(spans)) if span_ids[span] != spans[span].span_id}
        staying = kept | {span for span in from_logs if reading.parents[span] in kept}
        self._settled = {span_ids[span] for span in staying - still_open}

    def settle_all(self, spans: list[Span], billed: bool) -> None:
        """These have all been counted, and none is kept."""
        present = {span.span_id for span in spans}
        self._remember(span.parent_id for span in spans if billed and span.parent_id not in present)
        self._settled = set()

    def _ancestors_in(self, reading: Reading) -> set[int]:
        arrived = [index for index, span in enumerate(reading.trace.spans) if span.span_id in self._ancestors]
        return reading.ancestors_of(arrived).union(arrived)

    def _remember(self, span_ids: Iterable[str | None]) -> None:
        for span_id in filter(None, span_ids):
            self._ancestors.pop(span_id, None)
            self._ancestors[span_id] = None
        for oldest in list(islice(self._ancestors, max(len(self._ancestors) - _MOST_ANCESTORS, 0))):
            del self._ancestors[oldest]
