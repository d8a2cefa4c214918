"""Chooses the three to five findings that matter most."""

from typing import TYPE_CHECKING

from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.findings.money import money_findings
from agenttop.analysis.findings.time import time_findings
from agenttop.analysis.findings.waste import waste_findings

if TYPE_CHECKING:
    from agenttop.analysis.result import Analysis

_FEWEST, _MOST = 3, 5
_WORTHWHILE_SHARE = 0.02


def rank_findings(analysis: "Analysis") -> list[Finding]:
    """By saving. The worst loop and the largest waste of money keep their places however little time they cost."""
    candidates = [*waste_findings(analysis), *time_findings(analysis, _MOST + 1)]
    candidates.sort(key=lambda finding: -finding.saving_ns)
    chosen = [finding for finding in candidates if finding.kind == "loop"][:1]
    chosen += sorted(money_findings(analysis), key=lambda finding: -(finding.usd or 0))[:1]
    for finding in candidates:
        worthwhile = finding.saving_ns >= analysis.wall_ns * _WORTHWHILE_SHARE
        if finding not in chosen and len(chosen) < (_MOST if worthwhile else _FEWEST):
            chosen.append(finding)
    return sorted(chosen, key=lambda finding: -finding.saving_ns)
