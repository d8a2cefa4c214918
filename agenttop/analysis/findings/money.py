"""Findings about spending that the critical path does not show."""

from collections.abc import Iterator

from agenttop.analysis.cost.context import Turn, turns_of
from agenttop.analysis.findings.finding import Finding
from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, percent, plural

_WORTHWHILE_SHARE = 0.15
_MISSES_IN_A_ROW = 2


def money_findings(analysis: Analysis) -> Iterator[Finding]:
    for finding in (_uncached_context(analysis), _off_path(analysis)):
        if finding and finding.usd and finding.usd >= analysis.costs.usd.known * _WORTHWHILE_SHARE:
            yield finding


def _uncached_context(analysis: Analysis) -> Finding | None:
    if all(call.usage.cached is None for call in analysis.model_calls):
        return None
    resent = [
        (usd, turn.resent_tokens or 0, turn.call.span, _lost_cache(turn))
        for agent in analysis.reading.agents
        for turn in turns_of(agent)
        if (usd := turn.resent_usd(analysis.costs))
    ]
    if not resent:
        return None
    usd, tokens = sum(each[0] for each in resent), sum(each[1] for each in resent)
    lost = any(each[3] for each in resent)
    never_hit = len(resent) >= _MISSES_IN_A_ROW and not any(call.usage.cached for call in analysis.model_calls)
    return Finding(
        "uncached_context",
        f"~{dollars(usd)} goes on context that is sent again uncached",
        f"~{count(tokens)} tokens in {plural(len(resent), 'call')} repeat the prompt before and missed the cache.",
        "The cache worked, then missed: find what changed the start of the prompt, or what let the cache expire."
        if lost
        else "Turn on prompt caching, and keep the start of the prompt unchanged: no time or id may come first.",
        0,
        max(resent)[2],
        usd=usd,
        estimated=True,
        defect=lost or never_hit,
    )


def _lost_cache(turn: Turn) -> bool:
    """The call before was read from the cache or written to it, and this one found less than half of that."""
    before = turn.previous.usage
    return 2 * (turn.call.usage.cached or 0) < (before.cached or 0) + (before.cache_write or 0)


def _off_path(analysis: Analysis) -> Finding | None:
    bills = ((span, cost) for span, cost in analysis.costs.by_span.items() if span not in analysis.trace.unfinished)
    spent = [(cost.usd, span) for span, cost in bills if cost.usd and not analysis.dag.on_path[span]]
    if not spent:
        return None
    usd, (most, worst) = sum(each[0] for each in spent), max(spent)
    return Finding(
        "off_path_cost",
        f"{dollars(usd)} goes on {plural(len(spent), 'model call')} off the critical path",
        f"{percent(usd / analysis.costs.usd.known)} of the known cost; "
        f"the dearest is {one_line(analysis.label(worst), 50)} at {dollars(most)}.",
        "They do not hold the request up, so a cheaper, slower model may do.",
        0,
        worst,
        usd=usd,
    )
