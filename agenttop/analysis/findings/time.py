"""Findings about what holds the critical path."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest

from msgspec.structs import replace

from agenttop.analysis.findings.failures import retried_calls
from agenttop.analysis.findings.finding import LEADING_SHARE, Finding
from agenttop.analysis.findings.hangs import HANG_LEVER, hung_spans
from agenttop.analysis.findings.levers import LEVERS, waiting_lever
from agenttop.analysis.findings.model_time import describe_model_time
from agenttop.analysis.findings.parallel_tools import ParallelTools
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.path import Gap
from agenttop.analysis.trajectory.hints import names_lookup
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import duration, percent, plural
from agenttop.model.vocabulary import MODEL_PHASES, Phase

# A saving this close to the time on the path is not worth telling apart.
_NEARLY_ALL = 0.95
_HARDLY_ANY = 0.1
# A gap this long, if it is most of the run, is a hang.
_SILENCE_NS = 30 * NS_PER_S


def time_findings(analysis: Analysis, most: int, told: set[int], spared: set[int | None]) -> Iterator[Finding]:
    """Other findings explain the spans in `told`, and would spare the model calls in `spared`.

    Re-timing is slow, so only the longest groups are tried.
    """
    retried = {call.span for call in retried_calls(analysis)}
    groups: dict[tuple[Phase, str], dict[int, int]] = defaultdict(dict)
    tool_at = analysis.tool_call_at
    for phase, spans in analysis.contributions.items():
        if phase in MODEL_PHASES:
            # A late call's wait is no fault of its prompt.
            late = told if phase is not Phase.DECODE else ()
            if untold := {span: ns for span, ns in spans.items() if span not in late} if late else spans:
                groups[phase, ""] = untold
        elif phase is not Phase.UNACCOUNTED:
            explained = told | retried | analysis.pauses if phase is Phase.WAITING else told
            for span, critical in spans.items():
                if span not in explained:
                    groups[phase, tool_at[span].name if span in tool_at else analysis.label(span)][span] = critical
    looped = {span for loop in analysis.trajectory.loops if not loop.harmless for span in loop.wasted_spans}
    hung = hung_spans(analysis)
    sizes = (
        (sum(spans.values()), key)
        for key, spans in groups.items()
        if not _told_as_waste(analysis, key[0], spans, looped, hung)
    )
    longest, parallel_tools = nlargest(most, sizes), ParallelTools(analysis)
    for critical, (phase, name) in longest:
        saving = _saving(analysis, phase, name, groups[phase, name])
        gains_little = phase is Phase.TOOL_EXECUTION and saving < critical * _HARDLY_ANY
        together = parallel_tools.finding_with(name) if gains_little else None
        finding = together or _holds_path(analysis, phase, name, groups[phase, name], saving)
        if phase in MODEL_PHASES and (cause := _cause_of_calls(groups[phase, name], looped, spared)):
            finding = replace(finding, lever=f"Most of this is spent on {cause}: fix that first.")
        yield _as_hang(analysis, finding) if finding.span in hung else finding
    for likely, critical in analysis.likely_ns.items():
        # Backoff is told with the failures that caused it.
        if likely is not Phase.WAITING and (len(longest) < most or critical > longest[-1][0]):
            yield _unaccounted(analysis, [gap for gap in analysis.gaps if gap.likely is likely], critical)


def _cause_of_calls(spans: dict[int, int], looped: set[int], spared: set[int | None]) -> str | None:
    for cause, needless in (("the loop", looped), ("asking for one item at a time", spared)):
        if needless and 2 * sum(ns for span, ns in spans.items() if span in needless) > sum(spans.values()):
            return cause
    return None


def _told_as_waste(analysis: Analysis, phase: Phase, spans: dict[int, int], looped: set[int], hung: set[int]) -> bool:
    """A tool that is slow because it is called in a loop, or calls that all failed, have a finding already."""
    if looped and phase is Phase.TOOL_EXECUTION and 2 * len(looped.intersection(spans)) > len(spans):
        return True
    calls = (analysis.model_call_at.get(span) or analysis.tool_call_at.get(span) for span in spans)
    return all(call is not None and call.error is not None and call.span not in hung for call in calls)


def _holds_path(analysis: Analysis, phase: Phase, name: str, spans: dict[int, int], saving: int) -> Finding:
    critical, worst = sum(spans.values()), max(spans, key=spans.__getitem__)
    total = analysis.phases[phase]
    if phase in MODEL_PHASES:
        subject, evidence, lever = describe_model_time(analysis, phase, spans, worst)
    else:
        subject = f"Waiting in {one_line(name, 60)}" if phase is Phase.WAITING else one_line(name, 60)
        evidence, lever = _calls_evidence(analysis, phase, spans, worst), _lever(phase, name)
    title = f"{subject} holds the path for {'~' * total.estimated}{duration(critical)}"
    if saving < critical * _NEARLY_ALL:
        rival = _rival(analysis, worst)
        title += f"; making it instant saves only {duration(saving)}, because {rival} takes over"
        lever += f" To gain more, speed up {rival} too."
    usd = total.usd.exact if phase in MODEL_PHASES and len(spans) == len(analysis.contributions[phase]) else None
    return Finding(phase.value, title, evidence, lever, saving, worst, phase, usd, total.estimated, critical)


def _lever(phase: Phase, name: str) -> str:
    """Only what merely reads can be cached."""
    if phase is Phase.TOOL_EXECUTION and names_lookup(name):
        return "Speed it up, cache its results, or give it a deadline."
    return waiting_lever(name) if phase is Phase.WAITING else LEVERS[phase]


def _as_hang(analysis: Analysis, finding: Finding) -> Finding:
    unfinished = finding.span in analysis.trace.unfinished
    how = "has no end: it hung, or is still running" if unfinished else "was still running when its parent failed"
    if finding.critical_ns < analysis.working_ns * LEADING_SHARE:
        finding = replace(finding, title=f"{one_line(analysis.label(finding.span), 60)} {how}")
    else:
        finding = replace(finding, evidence=f"It {how}. {finding.evidence}")
    return replace(finding, lever=HANG_LEVER, defect=True)


def _saving(analysis: Analysis, phase: Phase, name: str, spans: dict[int, int]) -> int:
    if analysis.timeline.children.keys().isdisjoint(spans) and analysis.dag.nothing_beside(spans):
        return sum(spans.values())
    if phase in MODEL_PHASES:
        whole = len(spans) == len(analysis.contributions[phase])
        return analysis.retiming().scale_phase(phase, 0, None if whole else spans).saving_ns()
    # Calls of the same tool that are off the path would get faster too.
    peers = [tool.span for tool in analysis.calls_by_tool.get(name, ()) if tool.span is not None]
    return analysis.retiming().scale_phase(phase, 0, [*spans, *peers]).saving_ns()


def _calls_evidence(analysis: Analysis, phase: Phase, spans: dict[int, int], worst: int) -> str:
    share = percent(sum(spans.values()) / (analysis.working_ns or 1))
    whole = "the time in turns" if analysis.pauses else "the wall time"
    evidence = f"{share} of {whole}, in {plural(len(spans), 'call')}"
    if len(spans) > 1:
        evidence += f"; the longest took {duration(spans[worst])}"
    if failed := [span for span in spans if span in analysis.reading.errors]:
        evidence += f"; {len(failed):,} failed ({one_line(analysis.reading.errors[failed[0]], 80)})"
    elif worst in analysis.model_call_at and phase is Phase.WAITING:
        evidence += ": the queue of the model server"
    elif inner := _main_part(analysis, worst, spans[worst]):
        evidence += f"; mostly in {inner}"
    return evidence + "."


def _main_part(analysis: Analysis, span: int, critical: int) -> str | None:
    parts = [child for child in analysis.timeline.children.get(span, ()) if analysis.phase_map.subjects[child] == span]
    largest = max(parts, key=analysis.dag.path_ns, default=None)
    if largest is None or 2 * analysis.dag.path_ns(largest) < critical:
        return None
    return one_line(analysis.span_name(largest), 60)


def _rival(analysis: Analysis, span: int) -> str:
    rival = analysis.dag.takes_over(span)
    if rival is None or analysis.dag.on_path[rival]:
        return "parallel work"
    # Frameworks wrap each parallel tool in a span of their own.
    while rival in analysis.timeline.children and rival in analysis.plumbing:
        starts, ends = analysis.timeline.starts, analysis.timeline.ends
        rival = max(analysis.timeline.children[rival], key=lambda child: ends[child] - starts[child])
    return "parallel work" if analysis.label(rival) == analysis.label(span) else one_line(analysis.label(rival), 60)


def _unaccounted(analysis: Analysis, gaps: list[Gap], critical: int) -> Finding:
    worst = max(gaps, key=lambda gap: gap.duration_ns)
    title = f"{duration(critical)} is unaccounted for" + (f", likely {worst.likely.label}" if worst.likely else "")
    title += " elsewhere" if worst.likely is None and critical < max(analysis.likely_ns.values()) else ""
    which = "One gap of" if len(gaps) == 1 else f"The largest of {len(gaps):,} gaps is"
    offset = duration(worst.start_ns - analysis.start_ns)
    evidence = f"{which} {duration(worst.duration_ns)} at +{offset}, where no span says what ran."
    lever = f"Add a span {place_of_gap(analysis, worst)}."
    saving = analysis.retiming().close_gaps(gaps).saving_ns()
    evidence += " Other work runs beside it, which limits the saving." if saving < critical * _NEARLY_ALL else ""
    return Finding(
        Phase.UNACCOUNTED.value,
        title,
        evidence,
        lever,
        saving,
        worst.span,
        Phase.UNACCOUNTED,
        critical_ns=critical,
        gap=worst,
        defect=worst.duration_ns >= max(_SILENCE_NS, analysis.working_ns / 2),
    )


def place_of_gap(analysis: Analysis, gap: Gap) -> str:
    before, after = (None if span is None else one_line(analysis.label(span), 40) for span in (gap.before, gap.after))
    if before and after:
        place = f"between two calls to {after}" if before == after else f"between {before} and {after}"
    else:
        place = f"before {after}" if after else f"after {before}" if before else ""
    inside = "" if analysis.is_virtual(gap.span) else f'inside "{one_line(analysis.span_name(gap.span), 60)}"'
    return ", ".join(filter(None, (place, inside))) or "that covers the whole run"
