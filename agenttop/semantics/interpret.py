"""From a trace to its meaning: the passes, in their order."""

from collections.abc import Iterable, Sequence

from agenttop.config.analysis import SpanRule
from agenttop.model.span import Status
from agenttop.model.trace import Trace
from agenttop.semantics.attributes import keys_named
from agenttop.semantics.calls.agent_spans import name_agents, recognise_agents
from agenttop.semantics.calls.agents import find_agents
from agenttop.semantics.calls.attempts import estimate_resends
from agenttop.semantics.calls.endings import find_early_endings
from agenttop.semantics.calls.failures import error_of
from agenttop.semantics.calls.first_token import read_first_tokens, settle_first_tokens
from agenttop.semantics.calls.model_calls import find_model_calls, recognise_by_tokens
from agenttop.semantics.calls.requests import connect_steps
from agenttop.semantics.calls.tool_calls import find_tool_calls
from agenttop.semantics.calls.usage_totals import find_usage_totals
from agenttop.semantics.events.facts import with_event_facts
from agenttop.semantics.labels import label_span
from agenttop.semantics.reading import Reading
from agenttop.semantics.repairs.beside import nest_calls_beside_agents
from agenttop.semantics.repairs.closed_early import extend_early_closed_streams
from agenttop.semantics.repairs.counted_apart import add_parts_counted_apart
from agenttop.semantics.repairs.delegated import nest_delegated_agents
from agenttop.semantics.repairs.gateway_retries import nest_failed_attempts
from agenttop.semantics.repairs.held_open import end_held_open_calls
from agenttop.semantics.repairs.hooks import take_lone_hooks_for_tools
from agenttop.semantics.repairs.left_open import end_left_open_groups
from agenttop.semantics.repairs.mirrors import nest_mirrors_of_tools, nest_requests_beside_calls
from agenttop.semantics.repairs.never_ended import extend_calls_with_no_end
from agenttop.semantics.repairs.paused import clear_errors_of_pauses
from agenttop.semantics.repairs.ran_on import extend_runs_that_ran_on
from agenttop.semantics.repairs.summaries import set_aside_summaries
from agenttop.semantics.repairs.synthetic import set_aside_synthetic_spans
from agenttop.semantics.repairs.twin_tools import nest_twin_tools
from agenttop.semantics.repairs.twins import mark_repeated_answers, merge_twins

_PASSES = (
    set_aside_synthetic_spans,
    clear_errors_of_pauses,
    take_lone_hooks_for_tools,
    recognise_by_tokens,
    recognise_agents,
    find_model_calls,
    nest_failed_attempts,
    merge_twins,
    add_parts_counted_apart,
    set_aside_summaries,
    mark_repeated_answers,
    nest_requests_beside_calls,
    nest_calls_beside_agents,
    find_usage_totals,
    extend_runs_that_ran_on,
    nest_delegated_agents,
    extend_calls_with_no_end,
    nest_twin_tools,
    find_tool_calls,
    nest_mirrors_of_tools,
    read_first_tokens,
    extend_early_closed_streams,
    end_held_open_calls,
    settle_first_tokens,
    estimate_resends,
    find_early_endings,
    end_left_open_groups,
    name_agents,
    find_agents,
    connect_steps,
)


def interpret(trace: Trace, rules: Sequence[SpanRule] = ()) -> Reading:
    """`Reading.trace` is `trace`, with any attributes and spans that its events add."""
    return interpret_each([trace], rules)[0]


def interpret_each(traces: Iterable[Trace], rules: Sequence[SpanRule]) -> list[Reading]:
    """Pass by pass, which is quicker for small traces: the code of one pass stays in the processor's cache."""
    readings = []
    for trace in traces:
        reading = _label(trace, rules)
        if reading.with_events and (completed := with_event_facts(reading, reading.with_events)):
            reading = _label(completed, rules)
        readings.append(reading)
    for run_pass in _PASSES:
        for reading in readings:
            run_pass(reading)
    return readings


def _label(trace: Trace, rules: Sequence[SpanRule]) -> Reading:
    """What each span says on its own."""
    keys, labels, starts, ends, errors, with_events = [], [], [], [], {}, []
    failed = Status.ERROR
    # One pass, since fetching a span from memory takes longer than judging it.
    for index, span in enumerate(trace.spans):
        keys.append(present := keys_named(tuple(span.attributes)))
        labels.append(label_span(span, present, rules))
        # Adding 0 makes new integers, side by side in memory, which later passes over a huge trace read faster.
        starts.append(span.start_ns + 0)
        ends.append(span.end_ns + 0)
        if (span.status is failed or span.events or present.failure_flag or present.failure_text) and (
            error := error_of(span, present)
        ):
            errors[index] = error
        if span.events:
            with_events.append(index)
    return Reading(trace, keys, labels, list(trace.parents), starts, ends, errors, with_events)
