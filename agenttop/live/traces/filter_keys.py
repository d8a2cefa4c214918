"""Looks for the keys of `--where` in the runs, since a mistyped one would turn every rule off."""

from agenttop.analysis.timing.timeline import build_timeline
from agenttop.live.messages import MissingKeys
from agenttop.runs.attributes import bounded_attributes
from agenttop.runs.filters import Filters, expects_values, values_of
from agenttop.runs.summary import RunSummary
from agenttop.semantics.reading import Reading

# Enough to find the key that was meant, without slowing a watch for one that is only rare.
_READINGS_SAMPLED = 200


class KeySearch:
    def __init__(self, filters: Filters) -> None:
        self._unseen = tuple(dict.fromkeys(each.key for each in filters.where if expects_values(each.key)))
        self._samples_left = _READINGS_SAMPLED

    def look_in(self, run: RunSummary, reading: Reading) -> MissingKeys | None:
        """None once every key has been seen."""
        self._unseen = tuple(key for key in self._unseen if not values_of(key, run, reading))
        if not self._unseen:
            return None
        self._samples_left -= 1
        attributes = bounded_attributes(reading, build_timeline(reading)) if self._samples_left >= 0 else ()
        return MissingKeys(self._unseen, frozenset(row.key for row in attributes))
