"""The health of tools and models, and the contention for resources, in one trace."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from msgspec import Struct

from agenttop.analysis.contention import Contention, contention
from agenttop.analysis.model_health import ModelHealth, ModelUse, find_model_uses, model_health
from agenttop.analysis.result import Analysis
from agenttop.analysis.tool_health import ToolHealth, ToolUse, find_tool_uses, tool_health
from agenttop.semantics.resources import ResourceUse, find_resource_uses

Use = TypeVar("Use", ToolUse, ModelUse, ResourceUse)
Summary = TypeVar("Summary")


class Signals(Struct, frozen=True):
    tools: list[ToolHealth]
    models: list[ModelHealth]
    resources: list[Contention]

    @classmethod
    def worst_first(
        cls, tools: Iterable[ToolHealth], models: Iterable[ModelHealth], resources: Iterable[Contention]
    ) -> "Signals":
        return cls(
            sorted(tools, key=lambda tool: (-tool.errors, -tool.calls, tool.name)),
            sorted(models, key=lambda model: (-model.errors, -model.retries, -model.calls, model.name)),
            sorted(resources, key=lambda used: (-(used.conflicts or 0), -used.waited_ns, -used.in_flight, used.name)),
        )


def signals_of(analysis: Analysis) -> Signals:
    return Signals(tools_of(analysis), models_of(analysis), resources_of(analysis))


def tools_of(analysis: Analysis) -> list[ToolHealth]:
    uses = find_tool_uses(analysis.reading, analysis.costs, analysis.trajectory)
    return Signals.worst_first(_summarise(uses, tool_health), (), ()).tools


def models_of(analysis: Analysis) -> list[ModelHealth]:
    uses = find_model_uses(analysis.reading, analysis.costs, analysis.trajectory)
    return Signals.worst_first((), _summarise(uses, model_health), ()).models


def resources_of(analysis: Analysis) -> list[Contention]:
    return Signals.worst_first((), (), _summarise(find_resource_uses(analysis.reading), contention)).resources


def grouped(uses: Iterable[Use]) -> dict[Hashable, list[Use]]:
    """By the tool, model or resource that was used."""
    groups: defaultdict[Hashable, list[Use]] = defaultdict(list)
    for use in uses:
        groups[(use.name, use.kind) if type(use) is ResourceUse else use.name].append(use)
    return dict(groups)


def _summarise(uses: list[tuple[int, Use]], summary: Callable[[list[Use]], Summary]) -> Iterable[Summary]:
    return map(summary, grouped([use for _, use in uses]).values())
