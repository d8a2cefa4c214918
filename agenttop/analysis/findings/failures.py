"""Findings about calls that failed, and answers that were cut short."""

from collections import Counter
from collections.abc import Iterator

from agenttop.analysis.findings.finding import Finding, time_and_money
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.total import Total
from agenttop.model.units import count, duration, plural
from agenttop.model.vocabulary import Outcome, Phase
from agenttop.semantics.calls.records import Ending, Failure, ModelCall, ToolCall
from agenttop.semantics.reading import Repair

_MODEL_LEVERS = {
    Failure.RATE_LIMIT: "Raise the rate limit, spread the load, or fall back to another model sooner.",
    Failure.TIMEOUT: "Check the provider's health and the client's time limit, or fall back to another model sooner.",
    Failure.SERVER_ERROR: "Check the provider's health, or fall back to another model sooner.",
    Failure.OTHER: "Open the failed call: its error says what the model's server refused.",
}
_BROKEN_STREAM_LEVER = "Check the provider's health and any proxy's idle limit: the answer had begun when it broke."
_CAUSES = {
    Failure.RATE_LIMIT: "rate limited",
    Failure.TIMEOUT: "timed out",
    Failure.SERVER_ERROR: "server error",
    Failure.OTHER: "other or unrecorded cause",
}


def failure_findings(analysis: Analysis) -> Iterator[Finding]:
    yield from filter(None, (_failed_calls(analysis), _failed_attempts(analysis), _cut_off(analysis)))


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
    fruitless = {step.call.span for step in useless}
    askers = {call.asked_by for call in failed if isinstance(call, ToolCall)} & fruitless
    spans = sorted(span for span in {call.span for call in failed} | askers if span is not None)
    if not spans:
        return None
    waited = analysis.likely_ns.get(Phase.WAITING)
    backoff = [gap for gap in analysis.gaps if gap.likely is Phase.WAITING] if waited else []
    saving, usd = (
        analysis.retiming().scale_spans(spans, 0).close_gaps(backoff).saving_ns(),
        analysis.costs.usd_of(spans),
    )
    title = f"{plural(len(failed), 'failed call')} cost {time_and_money(saving, usd)}"
    title += ", with the model calls that asked for them" if askers - {None} else ""
    title += f", including ~{duration(waited)} of backoff" if backoff else ""
    title = title if saving or usd.known else f"{plural(len(failed), 'call')} failed, without holding the run up"
    names = Counter(call.name if isinstance(call, ToolCall) else call.model or "the model" for call in failed)
    error = Counter(call.error or "" for call in failed).most_common(1)[0][0]
    evidence = f"{_listed(names)}. {'Commonest error' if failed[1:] else 'Error'}: {one_line(error, 100)}"
    if broken := sum(isinstance(call, ModelCall) and call.ended_early is Ending.BROKEN_STREAM for call in failed):
        evidence = f"{plural(broken, 'stream')} broke after the answer had begun. {evidence}"
    levers: Counter[str] = Counter()
    for call in failed:
        levers[_lever(call)] += call.duration_ns + 1
    worst = max(failed, key=lambda call: call.duration_ns)
    return Finding(
        "failures",
        title,
        evidence,
        levers.most_common(1)[0][0],
        saving,
        spans[0] if worst.span is None else worst.span,
        usd=usd.exact,
        defect=True,
        urgent=analysis.root_error is not None,
    )


def _lever(call: ModelCall | ToolCall) -> str:
    if isinstance(call, ModelCall):
        broke = call.ended_early is Ending.BROKEN_STREAM
        return _BROKEN_STREAM_LEVER if broke else _MODEL_LEVERS[call.failure or Failure.OTHER]
    if call.outcome is Outcome.INVALID_ARGS:
        return "Tighten the tool's schema and description, so that the model calls it correctly."
    return "Fix the cause that the error names, and check that the agent's answer admits the failure."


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
    reasons = _listed(Counter({_CAUSES[cause]: times for cause, times in causes.items()}))
    return Finding(
        "failures",
        title,
        f"The client retried by itself, in calls to {models}: {reasons}.",
        _MODEL_LEVERS[causes.most_common(1)[0][0]],
        analysis.retiming().scale_phase(Phase.WAITING, 0, [call.span for call in calls]).saving_ns(),
        max(calls, key=lambda call: call.backoff_ns).span,
        Phase.WAITING,
        estimated=estimated,
        defect=True,
        urgent=not lost,
    )


def _cut_off(analysis: Analysis) -> Finding | None:
    calls = [call for call in analysis.model_calls if call.ended_early is Ending.TOKEN_LIMIT]
    if not calls:
        return None
    last = calls[-1]
    output = Total.of([last.usage.output])
    after = f" after {count(output)} output tokens" if output.known else ""
    return Finding(
        "cut_off",
        f"{plural(len(calls), 'answer')} {'were' if calls[1:] else 'was'} cut off at the token limit",
        f"{one_line(analysis.label(last.span), 50)} stopped{after}, before it had finished.",
        "Raise the limit on output tokens, or ask for a shorter answer.",
        0,
        last.span,
        defect=True,
        urgent=last.span == analysis.model_calls[-1].span,
    )


def _listed(names: Counter[str]) -> str:
    return ", ".join(f"{one_line(name, 40)} ×{times:,}" for name, times in names.most_common(3))
