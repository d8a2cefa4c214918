"""Findings about answers and runs that stopped before their end, with no error of their own."""

from collections.abc import Iterator

from agenttop.analysis.findings.finding import LEADING_SHARE, Finding
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.stops import ends_unanswered, ran_to_its_end, stopped_during
from agenttop.model.text import one_line
from agenttop.model.units import count, duration, plural
from agenttop.semantics.calls.records import Ending, ModelCall, ToolCall

_STOP_LEVER = "Find what stopped the run: a person, a signal, a time limit or a halt."


def ending_findings(analysis: Analysis) -> Iterator[Finding]:
    early = [call for call in analysis.model_calls if call.ended_early]
    if calls := [call for call in early if call.ended_early is Ending.TOKEN_LIMIT]:
        after = f" after {count(output)} output tokens" if (output := calls[-1].usage.output) else ""
        yield _finding(
            analysis,
            calls,
            f"{plural(len(calls), 'answer')} {'were' if calls[1:] else 'was'} cut off at the token limit",
            f"stopped{after}, before it had finished.",
            "Raise the limit on output tokens, or ask for a shorter answer.",
        )
    if calls := [call for call in early if call.ended_early is Ending.CANCELLED and call.error is None]:
        yield _finding(
            analysis,
            calls,
            f"{plural(len(calls), 'stream')} {'were' if calls[1:] else 'was'} likely dropped in mid-answer",
            f"stopped after {duration(calls[-1].duration_ns)}, with no finish reason or final count of its tokens.",
            "Find what stopped reading it: a user, or a time limit in the client or a proxy.",
        )


def stop_finding(analysis: Analysis) -> Finding | None:
    """The call that was running is not to blame, unless it took so long that it may be why the run was stopped."""
    if (call := stopped_during(analysis.reading)) is None or call.span is None:
        return _unanswered(analysis) if ends_unanswered(analysis.reading) else None
    name = one_line(call.name if isinstance(call, ToolCall) else call.model or "the model", 50)
    lever = _STOP_LEVER
    if is_slow := 2 * call.duration_ns > analysis.working_ns:
        lever += " This call took most of the run: if it hung, give it a deadline."
    certain = ran_to_its_end(analysis.reading) is False
    return Finding(
        "stopped",
        f"The run was {'' if certain else 'likely '}stopped from outside while {name} ran",
        f"The call was cancelled after {duration(call.duration_ns)}, and no answer followed. "
        f"Error: {one_line(call.error or '', 40)}",
        lever,
        analysis.retiming().scale_spans([call.span], 0).saving_ns() if is_slow else 0,
        call.span,
        defect=True,
        urgent=True,
    )


def _unanswered(analysis: Analysis) -> Finding:
    call = analysis.model_calls[-1]
    title = f"The run was likely stopped from outside while {one_line(analysis.label(call.span), 50)} ran"
    evidence = (
        f"Its last call ended after {duration(call.duration_ns)} with no answer, usage or error, "
        "where the call before recorded its answer and usage."
    )
    return Finding("stopped", title, evidence, _STOP_LEVER, 0, call.span, defect=True, urgent=True)


def _finding(analysis: Analysis, calls: list[ModelCall], title: str, how: str, lever: str) -> Finding:
    """It leads if the run's last answer is among the calls, or they took a real share of its time."""
    last = calls[-1]
    costly = sum(call.duration_ns for call in calls) >= analysis.working_ns * LEADING_SHARE
    evidence = f"{one_line(analysis.label(last.span), 50)} {how}"
    urgent = costly or last is analysis.model_calls[-1]
    return Finding("cut_off", title, evidence, lever, 0, last.span, defect=True, urgent=urgent)
