"""Finds the rises in one signal: scan, refine, test, and then look again at the runs that are left."""

from collections.abc import Iterator
from dataclasses import dataclass

from agenttop.fleet.why.arrays import Mask
from agenttop.fleet.why.onset import Period, locate
from agenttop.fleet.why.refining import Refiner
from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.significance import evidence_of_change, evidence_of_difference, is_large
from agenttop.fleet.why.slices import Candidate, rank_slices
from agenttop.fleet.why.table import RunTable
from agenttop.fleet.why.terms import Slice
from agenttop.fleet.why.windows import Timing, Windows

# The evidence that a change needs after every charge. The charges overlap, so false alarms are rarer than e^-PROOF.
PROOF = 2.5
# A change that falls short of proof by less than this is mentioned as a lead.
_NEAR_MISS = 2.5
_MOST_ROUNDS, _MOST_TRIED = 3, 3


@dataclass(frozen=True, eq=False)
class Change:
    signal: Signal
    clauses: Slice
    period: Period
    # The runs of the slice in the period, whether or not they have a value for the signal.
    runs: Mask
    # Its evidence, less the charges for the signal, the slice and the window.
    score: float

    @property
    def is_proven(self) -> bool:
        return self.score >= PROOF

    @property
    def affected(self) -> Mask:
        return self.runs & self.signal.known


def find_changes(signal: Signal, table: RunTable, windows: Windows) -> Iterator[Change]:
    """The last may be unproven."""
    for _ in range(_MOST_ROUNDS):
        best = _best_change(signal, table, windows)
        if best is None or best.score < PROOF - _NEAR_MISS:
            return
        yield best
        signal = signal.without(best.runs)
        if not (best.is_proven and signal.varies):
            return


def _best_change(signal: Signal, table: RunTable, windows: Windows) -> Change | None:
    ranked = rank_slices(signal, table.terms, windows)
    # Outliers can put a few small slices on top, so the widest is always among those tried.
    tried = ranked[:_MOST_TRIED] + [each for each in ranked[_MOST_TRIED:] if not each.clauses]
    changes = []
    for candidate in tried:
        if candidate.score >= signal.charge + PROOF - _NEAR_MISS - 1:
            changes.append(_tested(signal, table, windows, candidate))
            if changes[-1].is_proven:
                break
    return max(changes, key=lambda change: change.score, default=None)


def _tested(signal: Signal, table: RunTable, windows: Windows, candidate: Candidate) -> Change:
    terms, clauses, period = table.terms, candidate.clauses, Period(candidate.begin, candidate.end)
    if windows.timing is Timing.SEARCHED:
        period = locate(signal, terms.select(clauses), period, table.start_ns)
    clauses = Refiner(signal, terms, table.between(*period), windows.history(*period)).refined(clauses)
    members = terms.select(clauses)
    if windows.timing is Timing.SEARCHED and clauses != candidate.clauses:
        period = locate(signal, members, period, table.start_ns)
    runs, past = members & table.between(*period), members & signal.known & windows.history(*period)
    affected, charge = runs & signal.known, signal.charge + terms.charge(clauses)
    if windows.timing is Timing.ALWAYS:
        large = is_large(signal, signal.mean(~affected), signal.mean(affected))
        evidence = large * evidence_of_difference(signal, signal.value, affected, terms.session)
    elif (new := terms.new_terms(clauses)) and not past.any():
        if windows.timing is Timing.SEARCHED:
            period = period._replace(begin=_first_seen(table, clauses, new))
        peers = terms.select(terms.without_new(clauses)) & signal.known & ~runs
        evidence = evidence_of_change(signal, terms, affected, peers)
        charge += candidate.window_charge * (period.end < len(table))
    else:
        evidence = evidence_of_change(signal, terms, affected, past)
        charge += candidate.window_charge
    return Change(signal, clauses, period, members & table.between(*period), evidence - charge)


def _first_seen(table: RunTable, clauses: Slice, new: list[int]) -> int:
    """The first run by which every new clause had appeared."""
    return max(int(table.terms.first_run[list(clause)].min()) for clause in clauses if clause[0] in new)
