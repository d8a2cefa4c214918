"""The calls in the window, by the tool, model or resource that they used."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic

from agenttop.analysis.health.contention import ResourceTally
from agenttop.analysis.health.models import ModelTally
from agenttop.analysis.health.signals import Signals, Summary, Use, grouped, worst_first
from agenttop.analysis.health.tools import ToolTally
from agenttop.analysis.tally import Tally
from agenttop.live.facts import CallFacts


class _Tallies(Generic[Use, Summary]):
    """Only the tallies that have changed are summed up again."""

    def __init__(self, new_tally: Callable[[], Tally[Use, Summary]]) -> None:
        self._new_tally: Callable[[], Tally[Use, Summary]] = new_tally
        self._tallies: dict[Hashable, Tally[Use, Summary]] = {}
        self._summaries: dict[Hashable, Summary] = {}

    def count(self, uses: Iterable[Use], sign: int) -> None:
        for key, group in grouped(uses).items():
            tally = self._tallies[key] = self._tallies.get(key) or self._new_tally()
            tally.count(group, sign)
            self._summaries.pop(key, None)
            if not tally.calls:
                del self._tallies[key]

    def summaries(self) -> list[Summary]:
        for key in self._tallies.keys() - self._summaries.keys():
            self._summaries[key] = self._tallies[key].summary()
        return worst_first(self._summaries.values())


class CallLedger:
    """Changes wait until someone asks. Those that cancel out meanwhile cost nothing, and `watch` never asks."""

    def __init__(self) -> None:
        self._tools, self._models, self._resources = _Tallies(ToolTally), _Tallies(ModelTally), _Tallies(ResourceTally)
        self._changes: dict[CallFacts, int] = {}

    def count(self, facts: CallFacts, sign: int) -> None:
        """With a `sign` of -1, takes back facts that were counted."""
        if self._changes.pop(facts, None) is None and (facts.tools or facts.models or facts.resources):
            self._changes[facts] = sign

    def signals(self) -> Signals:
        changes, self._changes = self._changes, {}
        for sign in (-1, 1):
            changed = [facts for facts, change in changes.items() if change == sign]
            self._tools.count([use for facts in changed for use in facts.tools], sign)
            self._models.count([use for facts in changed for use in facts.models], sign)
            self._resources.count([use for facts in changed for use in facts.resources], sign)
        return Signals(self._tools.summaries(), self._models.summaries(), self._resources.summaries())
