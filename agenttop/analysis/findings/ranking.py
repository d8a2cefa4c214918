"""Chooses the three to five findings that matter most."""

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.findings.money import money_findings
from agenttop.analysis.findings.time import time_findings
from agenttop.analysis.findings.waste import waste_findings
from agenttop.analysis.result import Analysis

_FEWEST, _MOST = 3, 5
_WORTHWHILE_SHARE, _NOTICEABLE_SHARE = 0.02, 0.005


def rank_findings(analysis: Analysis) -> list[Finding]:
    """By saving. The worst loop and the largest waste of money keep their places however little time they cost."""
    candidates = [*waste_findings(analysis), *time_findings(analysis, _MOST)]
    candidates.sort(key=lambda finding: -finding.saving_ns)
    chosen = [finding for finding in candidates if finding.kind == "loop"][:1]
    chosen += sorted(money_findings(analysis), key=lambda finding: -(finding.usd or 0))[:1]
    for finding in candidates:
        # A long stretch that saves little is worth knowing about: it is what a person would try first.
        share = max(finding.saving_ns, finding.critical_ns / 10) / (analysis.wall_ns or 1)
        room = _MOST if share >= _WORTHWHILE_SHARE else _FEWEST if share >= _NOTICEABLE_SHARE else 0
        if finding not in chosen and len(chosen) < room:
            chosen.append(finding)
    return sorted(chosen, key=lambda finding: -finding.saving_ns)
