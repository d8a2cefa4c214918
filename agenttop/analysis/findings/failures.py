"""Findings about calls and attempts that failed."""

import re
from collections import Counter
from collections.abc import Iterator

from agenttop.analysis.findings.finding import Finding, time_and_money
from agenttop.analysis.findings.levers import MODEL_FAILURE_LEVERS, UNSEEN_ATTEMPTS_LEVER
from agenttop.analysis.result import Analysis
from agenttop.analysis.trajectory.stops import stopped_during, was_cancelled
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import duration, plural
from agenttop.model.vocabulary import Outcome, Phase
from agenttop.semantics.calls.failures import classify_failure
from agenttop.semantics.calls.records import Ending, Failure, ModelCall, ToolCall
from agenttop.semantics.reading import Repair

_TOOL_LEVERS = {
    Failure.RATE_LIMIT: "Raise the limit of the service behind the tool, or call it less often.",
    Failure.TIMEOUT: "Check the service that timed out, and that the agent's answer admits the failure.",
    Failure.SERVER_ERROR: "Check the service behind the tool, and that the agent's answer admits the failure.",
    Failure.OTHER: "Fix the cause that the error names, and check that the agent's answer admits the failure.",
}
_BROKEN_STREAM_LEVER = "Check the provider's health and any proxy's idle limit: the answer had begun when it broke."
_CAUSES = {
    Failure.RATE_LIMIT: "rate limited",
    Failure.TIMEOUT: "timed out",
    Failure.SERVER_ERROR: "server error",
    Failure.OTHER: "other or unrecorded cause",
}
_TOO_LONG = re.compile(r"(?i)(?:prompt|input) is too long|context.?(?:length|window)|exceeds the maximum number of tok")
_NO_ACCESS = re.compile(r"(?i)\b40[13]\b|unauthori[sz]ed|authenticat|api.?key")
_DENIED = re.compile(r"(?i)denied|not (?:approved|allowed|permitted)")
# A shorter pause after a failure is the framework's own work.
_SHORTEST_BACKOFF_NS = NS_PER_S // 20


def failure_findings(analysis: Analysis) -> Iterator[Finding]:
    yield from filter(None, (_failed_calls(analysis), _failed_attempts(analysis)))


def retried_calls(analysis: Analysis) -> list[ModelCall]:
    """The model calls that were answered only after the client had tried again inside their span."""
    resent = set(analysis.reading.repairs.get(Repair.RESENT, ()))
    return [
        call for call in analysis.model_calls if call.error is None and (call.failed_attempts or call.span in resent)
    ]


def _failed_calls(analysis: Analysis) -> Finding | None:
    useless = [step for agent in analysis.trajectory.agents for step in agent.steps if step.useful is False]
    useless = [step for step in useless if not step.in_loop]
    failed = [step.call for step in useless if step.call.error is not None]
    if failed and (stopped := stopped_during(analysis.reading)):  # What the stop cut short has its own finding.
        failed = [call for call in failed if not (was_cancelled(call) and call.end_ns >= stopped.start_ns)]
    fruitless = {step.call.span for step in useless}
    askers = {call.asked_by for call in failed if isinstance(call, ToolCall)} & fruitless
    spans = sorted(span for span in {call.span for call in failed} | askers if span is not None)
    if not spans:
        return None
    waited = analysis.likely_ns.get(Phase.WAITING, 0)
    backoff = [gap for gap in analysis.gaps if gap.likely is Phase.WAITING] if waited else []
    saving, usd = (
        analysis.retiming().scale_spans(spans, 0).close_gaps(backoff).saving_ns(),
        analysis.costs.usd_of(spans),
    )
    names = Counter(call.name if isinstance(call, ToolCall) else call.model or "the model" for call in failed)
    to = f" to {one_line(next(iter(names)), 40)}" if len(names) == 1 else ""
    title = f"{plural(len(failed), 'failed call')}{to} cost {time_and_money(saving, usd)}"
    if askers - {None}:
        title += ", with the model " + ("calls that asked for them" if failed[1:] else "call that asked for it")
    title += f", including ~{duration(waited)} of backoff" if waited >= _SHORTEST_BACKOFF_NS else ""
    if not (saving or usd.known):
        title = f"{plural(len(failed), 'call')}{to} failed"
        title += ", without holding the run up" if analysis.root_error is None else ""
    errors: Counter[str] = Counter()
    for call in failed:
        errors[call.error or ""] += call.duration_ns + 1
    error = errors.most_common(1)[0][0]
    evidence = f"{'Costliest error' if len(errors) > 1 else 'Error'}: {one_line(error, 100)}"
    evidence = evidence if to else f"{_listed(names)}. {evidence}"
    if broken := sum(isinstance(call, ModelCall) and call.ended_early is Ending.BROKEN_STREAM for call in failed):
        evidence = f"{plural(broken, 'stream')} broke after the answer had begun. {evidence}"
    worst = max((call for call in failed if call.error == error), key=lambda call: call.duration_ns)
    return Finding(
        "failures",
        title,
        evidence,
        _lever(worst),
        saving,
        spans[0] if worst.span is None else worst.span,
        usd=usd.exact,
        defect=True,
        urgent=analysis.root_error is not None or _overflowed(worst),
    )


def _overflowed(call: ModelCall | ToolCall) -> bool:
    """The refusal itself is quick, but the agent must then drop some of what it knew."""
    return isinstance(call, ModelCall) and _TOO_LONG.search(call.error or "") is not None


def _lever(call: ModelCall | ToolCall) -> str:
    error = call.error or ""
    if _overflowed(call):
        return "The prompt outgrew the model's context window: trim tool results, or summarise the history sooner."
    if was_cancelled(call) or (isinstance(call, ModelCall) and call.ended_early is Ending.CANCELLED):
        return "Find what cancelled it: a user, or a time limit in the client or a proxy."
    if isinstance(call, ModelCall):
        if call.ended_early is Ending.BROKEN_STREAM:
            return _BROKEN_STREAM_LEVER
        if (failure := call.failure or Failure.OTHER) is Failure.OTHER and _NO_ACCESS.search(error):
            return "Check the API key, and that it may use this model."
        return MODEL_FAILURE_LEVERS[failure]
    if call.outcome is Outcome.INVALID_ARGS:
        return "Tighten the tool's schema and description, so that the model calls it correctly."
    if _DENIED.search(error):
        return "Grant the permission, or tell the model that it may not make this call."
    return _TOOL_LEVERS[classify_failure(error)]


def _failed_attempts(analysis: Analysis) -> Finding | None:
    if not (calls := retried_calls(analysis)):
        return None
    resent = set(analysis.reading.repairs.get(Repair.RESENT, ()))
    estimated = any(call.span in resent for call in calls)
    causes = Counter(cause for call in calls for cause in call.failed_attempts or (Failure.OTHER,))
    lost = sum(call.backoff_ns for call in calls)
    title = (
        f"{'At least ' * estimated}{plural(causes.total(), 'failed attempt')} inside {plural(len(calls), 'model call')}"
    )
    title += f" cost {'~' * estimated}{duration(lost)}, with backoff" if lost else ", which took an unknown time"
    models = one_line(", ".join(dict.fromkeys(call.model or "the model" for call in calls)), 60)
    commonest = causes.most_common(1)[0][0]
    reasons = _listed(Counter({_CAUSES[cause]: times for cause, times in causes.items()}))
    return Finding(
        "failures",
        title,
        f"The client retried by itself, in calls to {models}: {reasons}.",
        UNSEEN_ATTEMPTS_LEVER if commonest is Failure.OTHER else MODEL_FAILURE_LEVERS[commonest],
        analysis.retiming().scale_phase(Phase.WAITING, 0, [call.span for call in calls]).saving_ns(),
        max(calls, key=lambda call: call.backoff_ns).span,
        Phase.WAITING,
        estimated=estimated,
        defect=True,
        urgent=not lost,
    )


def _listed(names: Counter[str]) -> str:
    return ", ".join(f"{one_line(name, 40)} ×{times:,}" for name, times in names.most_common(3))
