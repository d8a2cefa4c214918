"""Tokens that only an agent or workflow reports."""

from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.model_calls import read_call
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.token_sums import TokenSums
from agenttop.semantics.calls.usage import fill_usage
from agenttop.semantics.dialects import kinds
from agenttop.semantics.reading import Reading, Repair


def find_usage_totals(reading: Reading) -> None:
    """A grouping span's own usage counts only when nothing below it reports any."""
    keys = reading.keys
    reporting = {
        span
        for span in reading.of_kind(Kind.AGENT, Kind.WORKFLOW, Kind.OTHER)
        if (keys[span].input_tokens or keys[span].output_tokens or keys[span].usage_object)
        and reading.labels[span].trait is not kinds.Trait.SYNTHETIC
    }
    if not reporting:
        return
    explained = reading.ancestors_of([call.span for call in reading.model_calls if call.usage.known])
    answers = {call.response_id for call in reading.model_calls if call.usage.known and call.response_id}
    sums = TokenSums(reading.model_calls)
    totals: dict[int, ModelCall] = {}
    for span in reversed(reading.order):
        if span in reporting and span not in explained and (total := read_call(reading, span)).usage.known:
            if total.response_id in answers or sums.adds_up_to(total):
                explained.add(span)  # Its calls are in another branch.
            else:
                totals[span] = total
        if span in totals or span in explained:
            explained.add(reading.parents[span])
    _cover_calls(reading, totals)


def _cover_calls(reading: Reading, totals: dict[int, ModelCall]) -> None:
    total_above: dict[int, int] = {}
    for span in reading.order if totals else ():
        if span in totals or reading.parents[span] in total_above:
            total_above[span] = total_above.get(reading.parents[span], span)
    below: dict[int, list[ModelCall]] = {span: [] for span in sorted(totals)}
    for call in reading.model_calls:
        if call.span in total_above:
            below[total_above[call.span]].append(call)
    for span, calls in below.items():
        total = totals[span]
        if len(calls) == 1:
            calls[0].usage = fill_usage(total.usage, calls[0].usage)
            continue
        for call in calls:
            call.covered = True
        if len(models := {call.model for call in calls}) == 1:
            total.model = total.model or models.pop()
        reading.usage_totals.append(total)
        reading.note(Repair.TOTAL_ONLY, span)
