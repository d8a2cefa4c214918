"""What a trace's instrumentation lacks, and how to add it."""

from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from typing import TypeVar

from msgspec import Struct

from agenttop.analysis.findings.time import place_of_gap
from agenttop.analysis.health.switches import Switches
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent, plural
from agenttop.model.vocabulary import Phase, Split
from agenttop.semantics.calls.first_token import is_streamed
from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result

_LARGE_GAP_SHARE = 0.05
_MOST_GAPS = 3
_Call = TypeVar("_Call")


class Check(Struct, frozen=True):
    """`problem` and `fix` are empty when the trace has what the check looks for."""

    name: str
    problem: str = ""
    fix: str = ""


def check_instrumentation(analysis: Analysis) -> list[Check]:
    switches = Switches(analysis.reading)
    parts = (_structure, _model_calls, _tool_calls, _gaps)
    return [check for part in parts for check in part(analysis, switches)]


def _lacking(name: str, calls: Sequence[_Call], lacks: Callable[[_Call], bool], noun: str, fix: str) -> Check:
    missing = sum(map(lacks, calls))
    return Check(name, f"missing from {missing:,} of {plural(len(calls), noun)}", fix) if missing else Check(name)


def _structure(analysis: Analysis, switches: Switches) -> Iterator[Check]:
    if analysis.trace.complete:
        yield Check("parent spans")
    else:
        fix = "If the run has ended, flush the exporter before exit, and check that every service exports."
        yield Check("parent spans", "the root or another parent is not in the trace", fix)
    if not analysis.model_calls:
        fix = "Instrument the model client, or map your own spans with [[rules]] in the config."
        if program := switches.program:
            fix = f"{program.name} also traces its own housekeeping. Choose a trace of a turn."
        yield Check("model calls", "no span is recognised as one", fix)
    elif analysis.identity.session is None:
        fix = "Set gen_ai.conversation.id on the agent's span, to list a session's turns."
        yield Check("session", "not recorded", switches.fix_for("session", fix))
    else:
        yield Check("session")


def _model_calls(analysis: Analysis, switches: Switches) -> Iterator[Check]:
    calls = [call for call in analysis.model_calls if call.error is None]
    if not calls:
        return
    streams = all(is_streamed(analysis.reading, call) for call in calls if call.split is not Split.MEASURED)
    to_do = "Set" if streams else "Stream the call, and set"
    checks = (
        (
            "first-token time",
            lambda call: call.split is not Split.MEASURED,
            f"{to_do} gen_ai.response.time_to_first_chunk (seconds) on its span.",
        ),
        (
            "tokens",
            lambda call: call.usage.input is None or call.usage.output is None,
            "Set gen_ai.usage.input_tokens and gen_ai.usage.output_tokens. "
            'A streamed OpenAI call needs stream_options={"include_usage": true}.',
        ),
        ("model name", lambda call: call.model is None, "Set gen_ai.request.model."),
    )
    yield from (_lacking(name, calls, lacks, "model call", switches.fix_for(name, fix)) for name, lacks, fix in checks)
    # Some libraries leave the count out when it is 0, so one call that has it is enough.
    if any(call.usage.cached is not None for call in calls):
        yield Check("cached tokens")
    else:
        fix = switches.fix_for("cached tokens", "Set gen_ai.usage.cache_read.input_tokens.")
        yield Check("cached tokens", "not recorded, so input is priced as uncached", fix)
    bills = [cost for cost in analysis.costs.by_span.values() if cost.tokens is not None and cost.call.model]
    if unpriced := next((cost.call.model for cost in bills if cost.usd is None), None):
        fix = f'Add [prices."{one_line(unpriced, 80)}"] to the config: input and output, in dollars per million tokens.'
        yield _lacking("prices", bills, lambda cost: cost.usd is None, "call", fix)
    elif bills:
        yield Check("prices")


def _tool_calls(analysis: Analysis, switches: Switches) -> Iterator[Check]:
    tools = analysis.tool_calls
    if not tools:
        return
    fix = "Wrap each call, also one that fails validation, in a span with gen_ai.operation.name = execute_tool."
    yield _lacking(
        "tool spans", tools, lambda tool: tool.span is None, "tool call", switches.fix_for("tool spans", fix)
    )
    sides = (
        ("arguments", [unwrap_arguments(tool.arguments) for tool in tools]),
        ("results", [unwrap_result(tool.result) for tool in tools if tool.error is None]),
    )
    for side, payloads in sides:
        name, fix = f"tool {side}", switches.fix_for_content(side, any(payload is not None for payload in payloads))
        if cut := sum(payload is not None and payload.cut for payload in payloads):
            fix = "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, and Tempo's max_attribute_bytes."
            yield Check(name, f"cut short on {cut:,} of {plural(len(payloads), 'tool call')}", fix)
        elif payloads:
            yield _lacking(name, payloads, lambda payload: payload is None, "tool call", fix)


def _gaps(analysis: Analysis, switches: Switches) -> Iterator[Check]:
    wall, unaccounted = analysis.wall_ns or 1, analysis.phases[Phase.UNACCOUNTED].critical_ns
    gaps = nlargest(_MOST_GAPS, analysis.gaps, key=lambda gap: gap.duration_ns)
    large = [gap for gap in gaps if gap.duration_ns >= wall * _LARGE_GAP_SHARE]
    for gap in large or (gaps[:1] if unaccounted >= 2 * wall * _LARGE_GAP_SHARE else []):
        size = f"{duration(gap.duration_ns)} at +{duration(gap.start_ns - analysis.start_ns)}"
        named = f" (likely {gap.likely.value})" if gap.likely else ""
        problem = f"{size} has no span; {percent(unaccounted / wall)} of the wall time is unaccounted for"
        fix = f"Add a span {place_of_gap(analysis, gap)}. Its attribute agent.phase names its phase{named}."
        yield Check("gap", problem, switches.fix_for("gap", fix))
    if not large and unaccounted < 2 * wall * _LARGE_GAP_SHARE:
        yield Check("no large gaps")
