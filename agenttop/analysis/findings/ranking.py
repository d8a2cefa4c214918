"""Chooses the three to five findings that matter most, and puts defects before ordinary costs."""

from agenttop.analysis.findings.endings import ending_findings, stop_finding
from agenttop.analysis.findings.failures import failure_findings
from agenttop.analysis.findings.finding import LEADING_SHARE, Finding
from agenttop.analysis.findings.hangs import late_calls, late_finding, unanswered_request
from agenttop.analysis.findings.in_turn import WorkInTurn
from agenttop.analysis.findings.loops import loop_findings
from agenttop.analysis.findings.money import money_findings
from agenttop.analysis.findings.time import time_findings
from agenttop.analysis.result import Analysis

_FEWEST, _MOST = 3, 5
# Shares of the run's time from which an ordinary cost is listed: always, and to make up the fewest findings.
_WORTHWHILE_SHARE, _NOTICEABLE_SHARE = 0.02, 0.005


def rank_findings(analysis: Analysis) -> list[Finding]:
    """Defects that matter lead, a stuck agent first. The rest follow by saving."""
    in_turn, late = WorkInTurn(analysis), late_calls(analysis)
    about_money = sorted(money_findings(analysis), key=lambda finding: (not finding.defect, -(finding.usd or 0)))[:1]
    candidates = [
        *loop_findings(analysis),
        *filter(None, [unanswered_request(analysis), stop_finding(analysis), late_finding(analysis, late)]),
        *failure_findings(analysis),
        *ending_findings(analysis),
        *in_turn.findings,
        *time_findings(analysis, _MOST, in_turn.told.union(late), in_turn.askers),
        *about_money,
    ]
    candidates.sort(key=lambda finding: _rank(analysis, finding))
    # Defects and the largest waste of money keep their places, however little time they cost.
    chosen = [finding for finding in candidates if finding.defect][: _MOST - 1]
    chosen += [finding for finding in about_money if not finding.defect]
    for finding in candidates:
        # A long stretch that saves little is worth knowing about: it is what a person would try first.
        share = max(finding.saving_ns, finding.critical_ns / 10) / (analysis.working_ns or 1)
        room = _MOST if share >= _WORTHWHILE_SHARE else _FEWEST if share >= _NOTICEABLE_SHARE else 0
        if finding not in chosen and len(chosen) < room:
            chosen.append(finding)
    return sorted(chosen, key=lambda finding: _rank(analysis, finding))


def looks_healthy(analysis: Analysis, findings: list[Finding]) -> bool | None:
    """No defect was found and the run did not fail. None when that is so, but a loop could not have been seen."""
    failed = analysis.root_error is not None or analysis.trajectory.successful is False
    failed = failed or (not analysis.has_calls and bool(analysis.reading.errors))
    if failed or any(finding.defect for finding in findings):
        return False
    return None if analysis.trajectory.looping is None else True


def _rank(analysis: Analysis, finding: Finding) -> tuple[int, float]:
    time_share = finding.saving_ns / (analysis.working_ns or 1)
    share = max(time_share, (finding.usd or 0) / (analysis.costs.usd.known or 1))
    if finding.urgent and finding.kind == "loop":
        return 0, -share
    if finding.urgent or (finding.defect and share >= LEADING_SHARE):
        return 1, -share
    return 2, -time_share
