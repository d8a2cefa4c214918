"""Ranks the operations that took far longer than usual before a run's other findings."""

from collections.abc import Mapping

from msgspec.structs import replace

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.fleet.usual import Usual
from agenttop.model.text import one_line
from agenttop.model.units import duration, plural
from agenttop.model.vocabulary import MODEL_PHASES

_MOST_UNUSUAL = 3
# One key goes to each finding.
_MOST_FINDINGS = 9
# Defects that say why an operation was slow.
_EXPLAINING_KINDS = ("series", "failures")
_LEVER = "Compare its input and the spans below it with a normal run; `agenttop why` says since when, and for whom."


def unusual_first(findings: list[Finding], analysis: Analysis, usual: Mapping[int, Usual]) -> list[Finding]:
    """Only a stuck loop or a hang stays ahead. A finding about the same span is moved up, and not told twice."""
    groups: dict[str, list[int]] = {}
    for span in sorted((span for span in usual if usual[span].own_excess_ns), key=lambda at: -usual[at].own_excess_ns):
        groups.setdefault(analysis.label(span), []).append(span)
    urgent = [finding for finding in findings if finding.urgent]
    rest, unusual = [finding for finding in findings if not finding.urgent], []
    for spans in list(groups.values())[:_MOST_UNUSUAL]:
        same = next((finding for finding in rest if _is_about(finding, spans, analysis)), None)
        if same is not None:
            rest.remove(same)
        unusual.append(_finding(analysis, spans, usual, same))
    return [*urgent, *unusual, *rest][:_MOST_FINDINGS]


def _is_about(finding: Finding, spans: list[int], analysis: Analysis) -> bool:
    """It tells of the time of one of these spans. A finding about a phase of the model is about all of its calls."""
    is_about_time = finding.kind in _EXPLAINING_KINDS or (not finding.defect and finding.phase is not None)
    return is_about_time and finding.phase not in MODEL_PHASES and analysis.phase_map.subjects[finding.span] in spans


def _finding(analysis: Analysis, spans: list[int], usual: Mapping[int, Usual], same: Finding | None) -> Finding:
    worst, timeline = spans[0], analysis.timeline
    name, usually = one_line(analysis.label(worst), 60), duration(usual[worst].median_ns)
    title = f"{name} took {duration(timeline.ends[worst] - timeline.starts[worst])}, usually {usually}"
    if same is not None and same.kind == "series":
        return replace(same, title=f"{same.title}; it usually takes {usually}")
    if same is not None and same.defect:
        return replace(same, title=f"{title}; {same.title}")
    title += f" (the worst of {len(spans):,} slow calls)" if len(spans) > 1 else ""
    evidence = f"Usual is the median of {plural(usual[worst].other_calls, 'call')} in the other runs."
    if same is not None:
        return replace(same, title=title, evidence=f"{same.evidence} {evidence}", lever=_LEVER, defect=True)
    saving = sum(min(usual[span].own_excess_ns, analysis.dag.saving_ns(span)) for span in spans)
    return Finding("unusual", title, evidence, _LEVER, saving, worst, defect=True)
