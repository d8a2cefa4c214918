"""Findings about an agent that repeats itself."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from agenttop.analysis.findings.finding import Finding, time_and_money
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.follow import IN_LOOP_KEY
from agenttop.analysis.trajectory.steps import Loop, LoopPattern
from agenttop.model.text import one_line

_MOST_LOOPS = 2
_REPEAT_LEVER = "Cap repeats of one call, and tell the model when a result is not new."


def loop_findings(analysis: Analysis) -> Iterator[Finding]:
    for loop in nlargest(_MOST_LOOPS, analysis.trajectory.loops, key=_seriousness):
        yield _finding(analysis, loop)
    if analysis.trajectory.looping and not analysis.trajectory.loops:
        yield from filter(None, [_marked_loop(analysis)])


def _marked_loop(analysis: Analysis) -> Finding | None:
    """A redacted trace keeps only a mark on each step that was in a loop."""
    marked = [index for index, span in enumerate(analysis.trace.spans) if span.attributes.get(IN_LOOP_KEY) is True]
    calls = [analysis.tool_call_at[span] for span in marked if span in analysis.tool_call_at]
    firsts = {call.name: call.span for call in reversed(calls)}
    if not calls or not (repeats := sorted(set(marked).difference(firsts.values()))):
        return None
    harmful = analysis.trajectory.successful is not True
    return Finding(
        "loop",
        f"Loop on {_listed(sorted(firsts))}: {len(calls):,} calls",
        "It was found before the trace was redacted. Only the original shows the arguments.",
        _REPEAT_LEVER,
        analysis.retiming().scale_spans(repeats, 0).saving_ns(),
        repeats[0],
        usd=analysis.costs.usd_of(repeats).exact,
        estimated=True,
        defect=harmful,
        urgent=harmful,
    )


def _seriousness(loop: Loop) -> tuple[bool, bool, int]:
    return loop.halted or loop.ongoing, not loop.harmless, loop.wasted_ns


def _finding(analysis: Analysis, loop: Loop) -> Finding:
    tools, spent = _listed(loop.tools), time_and_money(loop.wasted_ns, loop.wasted_usd)
    waits = loop.pattern is LoopPattern.WAITING
    if waits:
        title = f"Waiting by calling {tools} again: {len(loop.calls):,} calls, {spent} spent"
    elif loop.harmless:
        title = f"Repeated check with {tools}: {len(loop.calls):,} calls, {spent} spent"
    else:
        title = f"Loop on {tools}: {len(loop.calls):,} calls, {spent} wasted"
    evidence = f"{loop.evidence.capitalize()} of {one_line(loop.agent, 40)}: {loop.arguments}"
    if error := loop.calls[-1].error:
        evidence += f" ({one_line(error, 80)})"
    spanned = [call.span for call in loop.calls if call.span is not None]
    return Finding(
        "loop",
        title,
        evidence,
        _lever(loop),
        analysis.retiming().scale_spans(loop.wasted_spans, 0).saving_ns(),
        next(iter(spanned[1:] or loop.wasted_spans), analysis.timeline.root),
        usd=loop.wasted_usd.exact,
        defect=waits or not loop.harmless,
        urgent=loop.halted or loop.ongoing,
    )


def _listed(tools: Sequence[str]) -> str:
    *others, last = tools
    return one_line(f"{', '.join(others)} and {last}" if others else last, 70)


def _lever(loop: Loop) -> str:
    if loop.pattern is LoopPattern.WAITING:
        return "Wait or retry inside the tool, where it costs no model call, and give it a deadline."
    if loop.harmless:
        return "The agent makes progress in between. If the check is slow, run it less often."
    if loop.calls[-1].error is not None:
        return "Fix the failure, and cap retries: make the error tell the model what to do instead."
    if loop.pattern is LoopPattern.STALE:
        return "Cap fruitless attempts, and tell the model what to do when nothing is found."
    return _REPEAT_LEVER
