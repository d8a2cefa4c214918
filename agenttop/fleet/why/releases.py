"""Releases and flags: when each began, and whether the runs without it have a fault too."""

from typing import NamedTuple

import numpy as np

from agenttop.fleet.why.arrays import Floats, Mask
from agenttop.fleet.why.likelihood import permutation_evidence
from agenttop.fleet.why.result import Release
from agenttop.fleet.why.rises import Comparer, Rise
from agenttop.fleet.why.table import RunTable
from agenttop.model.span import NS_PER_S

# A release reaches this share of the runs, over the stretch in which it is seen.
_LEAST_SHARE = 0.05
# A key with more new values than this holds ids or dates.
_MOST_OF_A_KEY = 12
# Near in time: the larger of this, and this share of the whole period.
_NEAR_NS, _NEAR_SHARE = 20 * 60 * NS_PER_S, 0.05
_CLEARING_EVIDENCE = 3


class Clearance(NamedTuple):
    cleared: list[Release]
    not_cleared: list[Release]


def list_releases(table: RunTable) -> dict[int, Release]:
    """By term, the earliest first."""
    terms, found = table.terms, {}
    new = np.flatnonzero(terms.is_new)
    of_key = np.bincount(terms.key_of[new], minlength=len(terms.keys))
    for term in map(int, new[np.argsort(terms.first_run[new], kind="stable")]):
        runs = terms.runs_with(term)
        is_plausible = of_key[terms.key_of[term]] <= _MOST_OF_A_KEY and not terms.names_a_caller(term)
        if (is_plausible or terms.names_a_release(term)) and len(runs) >= _LEAST_SHARE * (runs[-1] - runs[0]):
            found[term] = Release(terms.key(term), terms.values[term], int(table.start_ns[runs[0]]))
    return found


def clear_releases(rise: Rise, releases: dict[int, Release], comparer: Comparer) -> Clearance:
    """Of those that began near the rise and are not in its slice."""
    table, change, clearance = comparer.table, rise.change, Clearance([], [])
    near_ns = max(_NEAR_NS, _NEAR_SHARE * float(table.start_ns[-1] - table.start_ns[0]))
    for term, release in releases.items():
        is_near = abs(release.first_seen_ns - table.start_ns[change.period.begin]) <= near_ns
        if not is_near or any(term in clause for clause in change.clauses):
            continue
        without = ~table.terms.select(((term,),))
        if rise.is_traffic:
            if not change.clauses:
                continue  # A release takes runs from the last one, so the number of runs without it says nothing.
            value = table.terms.select(change.clauses).astype(np.float64)
            evidence = _evidence(
                value, table.between(*change.period) & without, comparer.windows.history(*change.period)
            )
        else:
            evidence = _evidence(change.signal.value, change.affected & without, change.signal.known & ~change.runs)
        (clearance.cleared if evidence >= _CLEARING_EVIDENCE else clearance.not_cleared).append(release)
    return clearance


def _evidence(value: Floats, higher: Mask, lower: Mask) -> float:
    return permutation_evidence(value[higher | lower], higher[higher | lower])
