"""The terms from which slices are made. A term is one value of one key, such as `tenant.id=acme`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from agenttop.fleet.why.arrays import Floats, Ints, Mask, distinct, sums
from agenttop.fleet.why.result import Where

# A run is in a slice when it has one term of each clause. The terms of a clause share a key.
Clause: TypeAlias = tuple[int, ...]
Slice: TypeAlias = tuple[Clause, ...]

MODEL_KEY = "model"
_CALLER_KEY = re.compile(r"user|tenant|customer|client(?!.?version)|account|org|team|project", re.I)
_AGENT_KEY = re.compile(r"agent(?!.?version)", re.I)
RELEASE_KEY = re.compile(r"version|release|revision|build|commit|deploy|flag|variant|experiment", re.I)
# The evidence, in nats, that a term's first run comes too late for chance. Releases are expected to come and go.
_LATE, _LATE_FOR_A_RELEASE = 9, 4
_FIRST_SIGHTINGS = 24


@dataclass(frozen=True, eq=False)
class Terms:
    """Term `t` is `keys[key_of[t]] = values[t]`. Run `run[i]` has term `term[i]`, sorted by term and then by run."""

    keys: Sequence[str]
    key_of: Ints
    values: Sequence[str]
    # The root span or a resource has it.
    of_whole_run: Mask
    run: Ints
    term: Ints
    # For each run, as in `RunTable`.
    session: Ints

    def __len__(self) -> int:
        return len(self.values)

    def key(self, term: int) -> str:
        return self.keys[int(self.key_of[term])]

    def runs_with(self, term: int) -> Ints:
        return self.run[self._offsets[term] : self._offsets[term + 1]]

    def select(self, clauses: Slice) -> Mask:
        selected = np.ones(len(self.session), bool)
        for clause in clauses:
            holds = np.zeros_like(selected)
            for term in clause:
                holds[self.runs_with(term)] = True
            selected &= holds
        return selected

    def where(self, clauses: Slice) -> Where:
        return {self.key(clause[0]): tuple(sorted(self.values[term] for term in clause)) for clause in clauses}

    def charge(self, clauses: Slice) -> float:
        return float(sum(self.charges[term] for clause in clauses for term in clause))

    def new_terms(self, clauses: Slice) -> list[int]:
        """The terms of the clauses that no run met at first."""
        return [term for clause in clauses if self.is_new[list(clause)].all() for term in clause]

    def first_seen(self, clauses: Slice) -> int:
        """The first run by which each new clause had appeared. There must be one."""
        old = self.without_new(clauses)
        return max(int(self.first_run[list(clause)].min()) for clause in clauses if clause not in old)

    def without_new(self, clauses: Slice) -> Slice:
        return tuple(clause for clause in clauses if not self.is_new[list(clause)].all())

    def names_a_caller(self, term: int) -> bool:
        return bool(_CALLER_KEY.search(self.key(term)) or _AGENT_KEY.search(self.key(term)))

    def names_a_release(self, term: int) -> bool:
        return RELEASE_KEY.search(self.key(term)) is not None

    @cached_property
    def charges(self) -> Floats:
        """The evidence, in nats, that it costs to have picked each term out of all: first its key, then its value.

        The chances that they stand for add up to 1, which is what corrects for the many comparisons.
        """
        counts = np.diff(self._offsets).astype(np.float64)
        of_key = sums(self.key_of, counts)
        charges = np.log(np.count_nonzero(of_key) + 1) + np.log(of_key[self.key_of] / counts)
        return np.asarray(charges)

    @cached_property
    def first_run(self) -> Ints:
        return self.run[self._offsets[:-1]]

    @cached_property
    def is_new(self) -> Mask:
        """The term first appears too late for that to be chance. A conversation's runs count as one sighting."""
        size = len(self.session)
        opens_session = np.zeros(size, bool)
        opens_session[np.unique(self.session, return_index=True)[1]] = True
        run, term = self.run[opens_session[self.run]], self.term[opens_session[self.run]]
        offsets = np.searchsorted(term, np.arange(len(self) + 1))
        sightings = np.minimum(np.diff(offsets), _FIRST_SIGHTINGS)
        # Only the first few count, or a rare value that floods in later would seem to have been absent before.
        until = np.where(np.diff(offsets) > sightings, np.append(run, size)[offsets[:-1] + sightings], size)
        lateness = -sightings * np.log1p(-self.first_run / until)
        needed = [_LATE_FOR_A_RELEASE if self.names_a_release(term) else _LATE for term in range(len(self))]
        return np.asarray(lateness > needed)

    @cached_property
    def is_kind(self) -> Mask:
        """The term says what kind of run it is, and not what the run happened to do, such as the URLs it called.

        On an inner span, that is so when its key has just one value in most runs.
        """
        size, key = len(self.session), self.key_of[self.term]
        runs = np.bincount(distinct(key * size + self.run) // size, minlength=len(self.keys))
        is_single = (runs > size / 2) & (np.bincount(key, minlength=len(self.keys)) < 1.1 * runs)
        is_named = [
            bool(name == MODEL_KEY or _CALLER_KEY.search(name) or RELEASE_KEY.search(name)) for name in self.keys
        ]
        return np.asarray(self.of_whole_run | (is_single | np.array(is_named, bool))[self.key_of])

    @cached_property
    def is_model(self) -> Mask:
        return np.array([name == MODEL_KEY for name in self.keys], bool)[self.key_of]

    @cached_property
    def is_agent(self) -> Mask:
        """A sub-agent is no kind of run, since a fault can be that runs delegate more. It still sets runs apart."""
        return np.array([_AGENT_KEY.search(name) is not None for name in self.keys], bool)[self.key_of]

    @cached_property
    def groupings(self) -> dict[str, Ints]:
        """For each key of kinds, the group of each run: 1 more than its term, or 0 without one.

        A new value may be a cause, so its key is left out, or for a caller just the value.
        """
        new = [term for term in np.flatnonzero(self.is_new).tolist() if not self.names_a_caller(term)]
        groupings = {}
        for key in np.setdiff1d(self.key_of[self.is_kind], self.key_of[new]):
            own = self.key_of[self.term] == key
            groupings[self.keys[key]] = groups = np.zeros(len(self.session), np.int64)
            groups[self.run[own]] = (self.term[own] + 1) * ~self.is_new[self.term[own]]
        return groupings

    @cached_property
    def _offsets(self) -> Ints:
        return np.searchsorted(self.term, np.arange(len(self) + 1))
