"""Findings about calls that never came back, or came back far later than their like."""

from collections import defaultdict
from statistics import median_low

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.findings.levers import UNSEEN_ATTEMPTS_LEVER
from agenttop.analysis.result import Analysis
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import duration, plural
from agenttop.model.vocabulary import Split
from agenttop.semantics.calls.records import ModelCall
from agenttop.semantics.calls.requests import requests_of
from agenttop.semantics.reading import Repair

HANG_LEVER = "Find what it was waiting for, and give it a deadline."
# A model call is late when it takes this many times what its peers take, and this much longer. The time to a first
# token varies less than the time to a whole answer.
_LATE_FIRST_TOKEN, _LATE_ANSWER, _LATE_NS = 3, 4, 3 * NS_PER_S // 2
# A call with this many times its peers' tokens has a reason to be slow.
_MORE_WORK = 2
_MEASURED = Split.MEASURED


def hung_spans(analysis: Analysis) -> set[int]:
    """Those that have no end, or that were still running when their parent failed."""
    return {*analysis.trace.unfinished, *analysis.timeline.repairs.get(Repair.CUT_OFF, ())}


def unanswered_request(analysis: Analysis) -> Finding | None:
    """A span is sent when it ends, so a tool that hangs leaves only the model's request for it."""
    trajectory = analysis.trajectory
    if trajectory.finished or not trajectory.agents:
        return None
    last = max((agent.steps[-1].call for agent in trajectory.agents), key=lambda call: call.end_ns)
    if not isinstance(last, ModelCall) or not (requests := requests_of(analysis.reading, last)):
        return None
    names = one_line(", ".join(dict.fromkeys(request.tool or "" for request in requests)), 60)
    return Finding(
        "hang",
        f"The trace stops while the agent waits on {names}",
        f"The model asked for it at +{duration(last.end_ns - analysis.start_ns)}, and no span has arrived for it or "
        "for the run. It hung, is still running, or its process ended.",
        HANG_LEVER,
        0,
        last.span,
        defect=True,
        urgent=True,
    )


def late_calls(analysis: Analysis) -> dict[int, tuple[int, int]]:
    """Model calls that took far longer than their tokens explain: by span, the time each took and the usual time.

    Clients retry inside the call's span and record nothing of it, and a provider's queue looks the same.
    """
    if all(call.duration_ns < _LATE_NS for call in analysis.model_calls):
        return {}
    peers: dict[tuple[int, str | None, bool], list[ModelCall]] = defaultdict(list)
    unfinished = analysis.trace.unfinished
    for call in analysis.model_calls:
        if call.error is None and not call.waits and call.usage.known and call.span not in unfinished:
            peers[call.agent, call.model, call.split is _MEASURED].append(call)
    late = {}
    for (_, _, is_measured), calls in peers.items():
        times = [call.prefill_ns or 0 for call in calls] if is_measured else [call.duration_ns for call in calls]
        usual = median_low(times)
        least = max(usual * (_LATE_FIRST_TOKEN if is_measured else _LATE_ANSWER), usual + _LATE_NS)
        # The first also opens the connection, and may load the model.
        slow = [(call, time) for call, time in zip(calls[1:], times[1:], strict=True) if time >= least]
        usual_work = [median_low(tokens) for tokens in zip(*map(_work, calls), strict=True)] if slow else []
        for call, time in slow:
            if all(tokens <= _MORE_WORK * others for tokens, others in zip(_work(call), usual_work, strict=True)):
                late[call.span] = time, usual
    return late


def _work(call: ModelCall) -> tuple[int, int]:
    """The tokens read and written in that time. Small counts take no time to speak of, so each has a floor."""
    written = call.usage.reasoning if call.split is Split.MEASURED else call.usage.output
    return max(call.usage.uncached or 0, 4000), max(written or 0, 30)


def late_finding(analysis: Analysis, late: dict[int, tuple[int, int]]) -> Finding | None:
    on_path = {span: times for span, times in late.items() if analysis.dag.on_path[span]}
    if not on_path:
        return None
    worst = max(on_path, key=on_path.__getitem__)
    (took, usual), lost = on_path[worst], sum(took - usual for took, usual in on_path.values())
    what = "its first token" if analysis.model_call_at[worst].split is Split.MEASURED else "an answer"
    return Finding(
        "late_answer",
        f"{plural(len(on_path), 'model call')} lost ~{duration(lost)}, likely to hidden retries or a queue",
        f"{one_line(analysis.label(worst), 50)} took {duration(took)} for {what}, where this run's calls of about "
        f"that size take {duration(usual)}. No span says why.",
        f"{UNSEEN_ATTEMPTS_LEVER} If the agent is your own code, instrument its HTTP client to see each attempt.",
        min(lost, analysis.retiming().scale_spans(on_path, 0).saving_ns()),
        worst,
        estimated=True,
        defect=True,
    )
