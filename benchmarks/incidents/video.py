"""Real incidents of a video service, given to the slice search as counts. They lie beside the checkout.

They are the RobustSpot authors' data set, with the causes that the service's operators labelled.
"""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agenttop.fleet.why.signals import Signal
from agenttop.fleet.why.slices import rank_slices
from agenttop.fleet.why.terms import Terms
from agenttop.fleet.why.windows import Windows

INCIDENTS = Path(__file__).parents[3] / "shared" / "incidents" / "video-streaming.jsonl.gz"


def ranks() -> Iterator[int | None]:
    """For each incident, the place of the first guess that is a labelled cause, from 1."""
    with gzip.open(INCIDENTS) as lines:
        for incident in map(json.loads, lines):
            causes = [{key: (value,) for key, value in cause.items()} for cause in incident["causes"]]
            yield next((place for place, where in enumerate(guesses(incident), 1) if where in causes), None)


def guesses(incident: dict[str, Any]) -> list[dict[str, tuple[str, ...]]]:
    """A row of counts takes the place of a run, and its sessions that of the run's attempts."""
    rows = sorted((row for row in incident["rows"] if row[-1]), key=lambda row: row[0])
    minute, bad, sessions = (np.array([row[column] for row in rows], np.float64) for column in (0, -2, -1))
    terms = _terms(incident["keys"], [row[1:-2] for row in rows])
    signal = Signal(None, (), True, np.minimum(bad / sessions, 1), sessions)
    windows = Windows.chosen(int(np.searchsorted(minute, 0)), len(rows), len(rows))
    return [terms.where(each.clauses) for each in rank_slices(signal, terms, windows) if each.clauses]


def _terms(keys: list[str], rows: list[list[str]]) -> Terms:
    names = sorted({pair for row in rows for pair in enumerate(row)})
    numbers = {name: number for number, name in enumerate(names)}
    term, run = np.array(sorted((numbers[pair], at) for at, row in enumerate(rows) for pair in enumerate(row))).T
    key_of, values = np.array([key for key, _ in names]), [value for _, value in names]
    return Terms(keys, key_of, values, np.ones(len(names), bool), run, term, np.arange(len(rows)))
