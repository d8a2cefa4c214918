"""The health of tools and models, and the contention for resources, in one trace."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from operator import itemgetter
from typing import TypeVar

from msgspec import Struct

from agenttop.analysis.health.contention import Contention, ResourceTally
from agenttop.analysis.health.models import ModelHealth, ModelTally, ModelUse, find_model_uses
from agenttop.analysis.health.tools import ToolHealth, ToolTally, ToolUse, find_tool_uses
from agenttop.analysis.result import Analysis
from agenttop.analysis.tally import Tally
from agenttop.semantics.calls.resources import ResourceUse, find_resource_uses

Use = TypeVar("Use", ToolUse, ModelUse, ResourceUse)
Summary = TypeVar("Summary", ToolHealth, ModelHealth, Contention)


class Signals(Struct, frozen=True):
    """Each list has the worst first."""

    tools: list[ToolHealth]
    models: list[ModelHealth]
    resources: list[Contention]


def signals_of(analysis: Analysis) -> Signals:
    return Signals(tools_of(analysis), models_of(analysis), resources_of(analysis))


def tools_of(analysis: Analysis) -> list[ToolHealth]:
    return _summarise(find_tool_uses(analysis.reading, analysis.costs, analysis.trajectory), ToolTally)


def models_of(analysis: Analysis) -> list[ModelHealth]:
    return _summarise(find_model_uses(analysis.reading, analysis.costs, analysis.trajectory), ModelTally)


def resources_of(analysis: Analysis) -> list[Contention]:
    return _summarise(find_resource_uses(analysis.reading), ResourceTally)


def worst_first(summaries: Iterable[Summary]) -> list[Summary]:
    return sorted(summaries, key=lambda summary: summary.rank)


def grouped(uses: Iterable[Use]) -> dict[Hashable, list[Use]]:
    """By the tool, model or resource that was used."""
    groups: defaultdict[Hashable, list[Use]] = defaultdict(list)
    for use in uses:
        groups[(use.name, use.kind) if type(use) is ResourceUse else use.name].append(use)
    return dict(groups)


def _summarise(uses: list[tuple[int, Use]], new_tally: Callable[[], Tally[Use, Summary]]) -> list[Summary]:
    summaries = []
    for group in grouped(map(itemgetter(1), uses)).values():
        tally = new_tally()
        tally.count(group, 1)
        summaries.append(tally.summary())
    return worst_first(summaries)
