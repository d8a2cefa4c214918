"""The calls in the window, by the tool, model or resource that they used."""

from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from typing import Generic

from agenttop.analysis.health.contention import contention
from agenttop.analysis.health.models import model_health
from agenttop.analysis.health.signals import Signals, Summary, Use, grouped, worst_first
from agenttop.analysis.health.tools import tool_health
from agenttop.live.facts import Facts


class _Book(Generic[Use, Summary]):
    """A summary is worked out when it is asked for, and only if its uses have changed."""

    def __init__(self, summarise: Callable[[Sequence[Use]], Summary]) -> None:
        self._summarise: Callable[[Sequence[Use]], Summary] = summarise
        self._uses: dict[Hashable, dict[Facts, list[Use]]] = {}
        self._summaries: dict[Hashable, Summary] = {}

    def enter(self, facts: Facts, uses: list[Use]) -> None:
        for key, group in grouped(uses).items():
            self._uses.setdefault(key, {})[facts] = group
            self._summaries.pop(key, None)

    def strike(self, facts: Facts, uses: list[Use]) -> None:
        for key in grouped(uses):
            del self._uses[key][facts]
            self._summaries.pop(key, None)
            if not self._uses[key]:
                del self._uses[key]

    def summaries(self) -> list[Summary]:
        for key in self._uses.keys() - self._summaries.keys():
            self._summaries[key] = self._summarise(list(chain.from_iterable(self._uses[key].values())))
        return worst_first(self._summaries.values())


class Ledger:
    def __init__(self) -> None:
        self._tools, self._models, self._resources = _Book(tool_health), _Book(model_health), _Book(contention)

    def enter(self, facts: Facts) -> None:
        self._tools.enter(facts, facts.tools)
        self._models.enter(facts, facts.models)
        self._resources.enter(facts, facts.resources)

    def strike(self, facts: Facts) -> None:
        self._tools.strike(facts, facts.tools)
        self._models.strike(facts, facts.models)
        self._resources.strike(facts, facts.resources)

    def signals(self) -> Signals:
        return Signals(self._tools.summaries(), self._models.summaries(), self._resources.summaries())
