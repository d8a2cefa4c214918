"""The wording of a trace's headline figures, which the report and the explorer share."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.findings.ranking import looks_healthy
from agenttop.analysis.result import Analysis
from agenttop.analysis.rollups import PhaseTotal
from agenttop.analysis.trajectory.follow import Trajectory
from agenttop.model.text import one_line
from agenttop.model.units import NOTHING, UNKNOWN, count, dollars, duration, percent, plural
from agenttop.model.vocabulary import Phase
from agenttop.render.core.document import Block, Heading, Item, Items, Paragraph, bullets
from agenttop.semantics.calls.records import ToolCall
from agenttop.semantics.related import fragment_key

_SUSPECT_CALLS = 3
# A user id that is longer than a UUID or most addresses is a hash, and its start is enough to know it by.
_LONGEST_USER, _SHORTENED_USER = 48, 13


class PhaseRow(Struct, frozen=True):
    """A row of the phase table. With `likely` set, it is a sub-row: a guess about part of the unaccounted time."""

    phase: Phase
    label: str
    fraction: float
    time: str
    share: str
    tokens: str = ""
    usd: str = ""
    likely: Phase | None = None


def phase_rows(analysis: Analysis) -> list[PhaseRow]:
    """The phases that took time or money, longest first."""
    rows, wall = [], analysis.wall_ns or 1
    for total in analysis.phases.values():
        if total.critical_ns or not (total.tokens.empty and total.usd.empty):
            rows.append(_phase_row(total, total.critical_ns / wall))
        for likely, ns in analysis.likely_ns.items() if total.phase is Phase.UNACCOUNTED else ():
            if likely is not None:
                label = f"  likely {likely.label}"
                rows.append(
                    PhaseRow(total.phase, label, ns / wall, f"~{duration(ns)}", percent(ns / wall), likely=likely)
                )
    return rows


def _phase_row(total: PhaseTotal, fraction: float) -> PhaseRow:
    time, share = ("≥" if total.partly_unsplit else "") + ("~" if total.estimated else ""), percent(fraction)
    time += duration(total.critical_ns)
    if total.partly_unsplit and not total.critical_ns:
        time = share = UNKNOWN
    return PhaseRow(total.phase, total.phase.label, fraction, time, share, count(total.tokens), dollars(total.usd))


def wall_text(analysis: Analysis) -> str:
    return ("≥" if analysis.open_ended else "") + duration(analysis.wall_ns)


def cost_text(analysis: Analysis) -> str:
    usd = analysis.costs.usd
    return "cost unknown" if usd.empty or usd.value is None else dollars(usd)


def tokens_text(analysis: Analysis) -> str:
    costs = analysis.costs
    if costs.input_tokens.empty or not (costs.input_tokens.counted or costs.output_tokens.counted):
        return "tokens not recorded"
    return f"{count(costs.input_tokens)} tokens in, {count(costs.output_tokens)} out"


def calls_text(analysis: Analysis) -> str:
    parts = []
    for calls, noun in ((analysis.model_calls, "model call"), (analysis.tool_calls, "tool call")):
        failed = sum([call.error is not None for call in calls])
        parts.append(plural(len(calls), noun) + (f" ({failed:,} failed)" if failed else ""))
    return ", ".join(parts)


def identity_text(analysis: Analysis) -> str:
    """Whose run it is. Empty when nothing says."""
    whose = analysis.identity
    service = None if whose.service == whose.agent else whose.service
    parts = ("agent", whose.agent), ("service", service), ("version", whose.version)
    user = whose.user and one_line(whose.user, _SHORTENED_USER if len(whose.user) > _LONGEST_USER else _LONGEST_USER)
    named = (
        f"{noun} {one_line(name, 60)}" for noun, name in (*parts, ("user", user), ("session", whose.session)) if name
    )
    text = " · ".join(named)
    return text[:1].upper() + text[1:]


def findings_heading(analysis: Analysis, findings: list[Finding]) -> str:
    healthy = looks_healthy(analysis, findings)
    if healthy is False:
        return "What to fix first"
    mostly_traced = 2 * analysis.phases[Phase.UNACCOUNTED].critical_ns <= analysis.working_ns
    limit = "" if healthy and analysis.trace.complete and mostly_traced else " in what was recorded"
    limit = " in this one step" if fragment_key(analysis.reading) else limit
    return f"Nothing looks wrong{limit}. What took the most time"


def unseen_loop_text(analysis: Analysis) -> str:
    """Names the tool that may be in a loop, when too little was recorded to tell. Empty otherwise."""
    in_doubt = (agent for agent in analysis.trajectory.agents if agent.looping is None)
    names = ([step.call.name for step in agent.steps if isinstance(step.call, ToolCall)] for agent in in_doubt)
    times, name = max(((len(list(run)), name) for each in names for name, run in groupby(each)), default=(0, ""))
    if analysis.trajectory.looping is not None or times < _SUSPECT_CALLS:
        return ""
    return (
        f"{one_line(name, 60)} is called {times:,} times in a row, and too little was recorded to tell whether that "
        "is a loop. `agenttop doctor` says what to turn on."
    )


def saving_text(finding: Finding) -> str:
    """What a finding is worth: its time, or its money where it costs no time."""
    if finding.defect and not (finding.saving_ns or finding.usd):
        return NOTHING
    worth = dollars(finding.usd) if finding.usd and not finding.saving_ns else duration(finding.saving_ns)
    return ("~" if finding.estimated else "") + worth


def trajectory_text(trajectory: Trajectory) -> str:
    parts = [f"{plural(trajectory.steps, 'step')}, {trajectory.verdict}"]
    parts += detour_texts(trajectory.retries, trajectory.backtracks, trajectory.replans)
    if trajectory.efficiency is not None:
        parts.append(f"{percent(trajectory.efficiency)} of steps useful")
    if trajectory.wasted_ns:
        money = f" and {dollars(trajectory.wasted_usd)}" if trajectory.wasted_usd.known else ""
        parts.append(f"{wasted_text(trajectory)}{money} wasted")
    return " · ".join(parts)


def wasted_text(trajectory: Trajectory) -> str:
    """A lower bound when some steps could not be judged."""
    return ("≥" if trajectory.useful_steps is None else "") + duration(trajectory.wasted_ns)


def detour_texts(retries: int, backtracks: int, replans: int) -> list[str]:
    counts = (retries, "retry", "retries"), (backtracks, "backtrack", ""), (replans, "replan", "")
    return [plural(*counted) for counted in counts if counted[0]]


def caveat_blocks(analysis: Analysis) -> Iterator[Block]:
    yield Heading("Warnings")
    yield from bullets(analysis.warnings, "warning") or [Paragraph("None.", "quiet")]
    yield Heading("Assumptions")
    inferred = "Spans do not say what waited for what, so the critical path, slack and savings are inferred from times."
    yield Items([Item(text) for text in (inferred, *analysis.assumptions)])
