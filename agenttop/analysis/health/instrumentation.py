"""What a trace's instrumentation lacks, and how to add it."""

from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from typing import TypeVar

from msgspec import Struct

from agenttop.analysis.findings.time import place_of_gap
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent, plural
from agenttop.model.vocabulary import Phase, Split
from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result
from agenttop.semantics.dialects.capture import capture_advice

_LARGE_GAP_SHARE = 0.05
_MOST_GAPS = 3
_Call = TypeVar("_Call")


class Check(Struct, frozen=True):
    """`problem` and `fix` are empty when the trace has what the check looks for."""

    name: str
    problem: str = ""
    fix: str = ""


def check_instrumentation(analysis: Analysis) -> list[Check]:
    return [*_structure(analysis), *_model_calls(analysis), *_tool_calls(analysis), *_gaps(analysis)]


def _lacking(name: str, calls: Sequence[_Call], lacks: Callable[[_Call], bool], noun: str, fix: str) -> Check:
    missing = sum(map(lacks, calls))
    return Check(name, f"missing from {missing:,} of {plural(len(calls), noun)}", fix) if missing else Check(name)


def _structure(analysis: Analysis) -> Iterator[Check]:
    if analysis.trace.complete:
        yield Check("parent spans")
    else:
        fix = "If the run has ended, flush the exporter before exit, and check that every service exports."
        yield Check("parent spans", "the root or another parent is not in the trace", fix)
    if not analysis.model_calls:
        fix = "Instrument the model client, or map your own spans with [[rules]] in the config."
        yield Check("model calls", "no span is recognised as one", fix)
    elif analysis.session is None:
        yield Check(
            "session", "not recorded", "Set gen_ai.conversation.id on the agent's span, to list a session's turns."
        )
    else:
        yield Check("session")


def _model_calls(analysis: Analysis) -> Iterator[Check]:
    calls = [call for call in analysis.model_calls if call.error is None]
    if not calls:
        return
    checks = (
        (
            "first-token time",
            lambda call: call.split is not Split.MEASURED,
            "Stream the call, and set gen_ai.response.time_to_first_chunk (seconds) on its span.",
        ),
        (
            "tokens",
            lambda call: call.usage.input is None or call.usage.output is None,
            "Set gen_ai.usage.input_tokens and gen_ai.usage.output_tokens. "
            'A streamed OpenAI call needs stream_options={"include_usage": true}.',
        ),
        ("model name", lambda call: call.model is None, "Set gen_ai.request.model."),
    )
    yield from (_lacking(name, calls, lacks, "model call", fix) for name, lacks, fix in checks)
    # Some libraries leave the count out when it is 0, so one call that has it is enough.
    if any(call.usage.cached is not None for call in calls):
        yield Check("cached tokens")
    else:
        yield Check(
            "cached tokens", "not recorded, so input is priced as uncached", "Set gen_ai.usage.cache_read.input_tokens."
        )
    bills = [cost for cost in analysis.costs.by_span.values() if cost.tokens is not None and cost.call.model]
    if unpriced := next((cost.call.model for cost in bills if cost.usd is None), None):
        fix = f'Add [prices."{one_line(unpriced, 80)}"] to the config: input and output, in dollars per million tokens.'
        yield _lacking("prices", bills, lambda cost: cost.usd is None, "call", fix)
    elif bills:
        yield Check("prices")


def _tool_calls(analysis: Analysis) -> Iterator[Check]:
    tools = analysis.tool_calls
    if not tools:
        return
    fix = "Wrap each call, also one that fails validation, in a span with gen_ai.operation.name = execute_tool."
    yield _lacking("tool spans", tools, lambda tool: tool.span is None, "tool call", fix)
    advice = capture_advice({span.origin.scope for span in analysis.trace.spans})
    sides = (
        ("arguments", [unwrap_arguments(tool.arguments) for tool in tools]),
        ("result", [unwrap_result(tool.result) for tool in tools if tool.error is None]),
    )
    for side, payloads in sides:
        name, fix = (
            f"tool {side.rstrip('s')}s",
            f"To detect loops, set gen_ai.tool.call.{side} on tool spans. {advice}",
        )
        if cut := sum(payload is not None and payload.cut for payload in payloads):
            fix = "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, and Tempo's max_attribute_bytes."
            yield Check(name, f"cut short on {cut:,} of {plural(len(payloads), 'tool call')}", fix)
        elif payloads:
            yield _lacking(name, payloads, lambda payload: payload is None, "tool call", fix)


def _gaps(analysis: Analysis) -> Iterator[Check]:
    wall, unaccounted = analysis.wall_ns or 1, analysis.phases[Phase.UNACCOUNTED].critical_ns
    gaps = nlargest(_MOST_GAPS, analysis.gaps, key=lambda gap: gap.duration_ns)
    large = [gap for gap in gaps if gap.duration_ns >= wall * _LARGE_GAP_SHARE]
    for gap in large or (gaps[:1] if unaccounted >= 2 * wall * _LARGE_GAP_SHARE else []):
        size = f"{duration(gap.duration_ns)} at +{duration(gap.start_ns - analysis.start_ns)}"
        named = f" (likely {gap.likely.value})" if gap.likely else ""
        problem = f"{size} has no span; {percent(unaccounted / wall)} of the wall time is unaccounted for"
        yield Check(
            "gap",
            problem,
            f"Add a span {place_of_gap(analysis, gap)}. Its attribute agent.phase names its phase{named}.",
        )
    if not large and unaccounted < 2 * wall * _LARGE_GAP_SHARE:
        yield Check("no large gaps")
