"""Findings about work that need not have happened, or need not have waited."""

from collections import Counter
from collections.abc import Iterator
from heapq import nlargest

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.steps import Loop
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import dollars, duration, plural
from agenttop.model.vocabulary import Phase
from agenttop.semantics.calls.records import ModelCall, ToolCall

_MOST_LOOPS = 2


def waste_findings(analysis: Analysis) -> Iterator[Finding]:
    for loop in nlargest(_MOST_LOOPS, analysis.trajectory.loops, key=lambda loop: loop.wasted_ns):
        yield _loop(analysis, loop)
    yield from filter(None, (_failures(analysis), _serial_tools(analysis)))


def _loop(analysis: Analysis, loop: Loop) -> Finding:
    tools = one_line(" and ".join(loop.tools), 70)
    title = f"Loop on {tools}: {len(loop.calls):,} calls, {_cost(loop.wasted_ns, loop.wasted_usd)} wasted"
    evidence = f"{loop.evidence.capitalize()} of {one_line(loop.agent, 40)}: {loop.arguments}"
    lever = "Cap repeats of one call, and tell the model when a result is not new."
    saving = analysis.retiming().scale_spans(loop.wasted_spans, 0).saving_ns()
    spanned = [call.span for call in loop.calls if call.span is not None]
    span = next(iter(spanned[1:] or loop.wasted_spans), analysis.timeline.root)
    return Finding("loop", title, evidence, lever, saving, span, usd=loop.wasted_usd.exact)


def _failures(analysis: Analysis) -> Finding | None:
    failed: list[ModelCall | ToolCall] = []
    fruitless = set()
    for agent in analysis.trajectory.agents:
        for step in agent.steps:
            if step.useful is False and not step.in_loop:
                fruitless.add(step.call.span)
                if step.call.error is not None:
                    failed.append(step.call)
    askers = {call.asked_by for call in failed if isinstance(call, ToolCall)} & fruitless
    spans = [span for span in {call.span for call in failed} | askers if span is not None]
    if not spans:
        return None
    names = Counter(call.name if isinstance(call, ToolCall) else call.model or "the model" for call in failed)
    errors = Counter(call.error or "" for call in failed)
    backoff = (
        [gap for gap in analysis.gaps if gap.likely is Phase.WAITING] if Phase.WAITING in analysis.likely_ns else []
    )
    saving, usd = (
        analysis.retiming().scale_spans(spans, 0).close_gaps(backoff).saving_ns(),
        analysis.costs.usd_of(sorted(spans)),
    )
    title = f"{plural(len(failed), 'failed call')} cost {_cost(saving, usd)}"
    title += ", with the model calls that asked for them" if askers - {None} else ""
    title += f", including ~{duration(analysis.likely_ns[Phase.WAITING])} of backoff" if backoff else ""
    listed = ", ".join(f"{one_line(name, 40)} ×{times:,}" for name, times in names.most_common(3))
    evidence = f"{listed}. Commonest error: {one_line(errors.most_common(1)[0][0], 100)}"
    worst = max(failed, key=lambda call: call.duration_ns)
    return Finding("failures", title, evidence, _failure_lever(failed), saving, worst.span or spans[0], usd=usd.exact)


def _failure_lever(failed: list[ModelCall | ToolCall]) -> str:
    causes = Counter(call.outcome.value if isinstance(call, ToolCall) else f"model {call.failure}" for call in failed)
    return {
        "invalid_args": "Tighten the tool's schema and description, so that the model calls it correctly.",
        "error": "Fix the failure, or retry inside the tool, where it costs no model call.",
        "model rate_limit": "Raise the rate limit, spread the load, or fall back to another model sooner.",
        "model timeout": "Shorten the request, or fall back to another model sooner.",
        "model other": "Open the failed call: its error says what the model's server refused.",
    }[causes.most_common(1)[0][0]]


def _serial_tools(analysis: Analysis) -> Finding | None:
    by_answer: dict[int, list[ToolCall]] = {}
    for tool in analysis.tool_calls:
        in_turn = tool.span is not None and not tool.parallel and tool.error is None and analysis.dag.on_path[tool.span]
        if in_turn and tool.asked_by is not None:
            by_answer.setdefault(tool.asked_by, []).append(tool)
    batches = [sorted(tools, key=lambda tool: -tool.duration_ns) for tools in by_answer.values() if len(tools) > 1]
    if not batches:
        return None
    hidden = [tool.span for batch in batches for tool in batch[1:] if tool.span is not None]
    worst = max(batches, key=lambda batch: sum(tool.duration_ns for tool in batch[1:]))
    saving = analysis.retiming().scale_spans(hidden, 0).saving_ns()
    names = one_line(", ".join(dict.fromkeys(tool.name for tool in worst)), 80)
    return Finding(
        "serial_tools",
        f"{sum(map(len, batches)):,} tool calls ran one after another; in parallel they would save {duration(saving)}",
        f"{names}: {len(worst):,} calls with no model call in between.",
        "Run them concurrently, if they do not depend on each other.",
        saving,
        worst[0].span or 0,
    )


def _cost(time_ns: int, usd: Total) -> str:
    return duration(time_ns) + (f" and {dollars(usd)}" if usd.known else "")
