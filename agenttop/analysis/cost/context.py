"""How an agent's prompt grows from call to call, and how much of it is paid for again."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.analysis.cost.costs import Costs
from agenttop.semantics.attributes import recorded_size
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall

# Providers cache no prompt shorter than this.
_SHORTEST_CACHED_PROMPT = 1024


class Turn(Struct, frozen=True):
    """A model call, the agent's call before it, and the tool calls in between."""

    previous: ModelCall
    tools: list[ToolCall]
    call: ModelCall

    @property
    def growth(self) -> int | None:
        """The input tokens that came neither from the last prompt nor from the answer to it."""
        now, before = self.call.usage, self.previous.usage
        if now.input is None or before.input is None:
            return None
        growth = now.input - before.input - (before.output or 0) + (before.reasoning or 0)
        return growth if growth > 0 else 0

    @property
    def largest_result(self) -> ToolCall | None:
        """None when several tools ran and the trace does not say what they returned."""
        if len(self.tools) == 1:
            return self.tools[0]
        return max((tool for tool in self.tools if tool.result is not None), key=payload_size, default=None)

    @property
    def resent_tokens(self) -> int | None:
        """An estimate of the last prompt's tokens that were sent again and missed the cache."""
        now, before = self.call.usage, self.previous.usage
        if now.input is None or now.cached is None or before.input is None:
            return None
        continues = self.tools and self.call.model == self.previous.model and now.input >= before.input
        return max(before.input - now.cached, 0) if continues and before.input >= _SHORTEST_CACHED_PROMPT else 0

    def resent_usd(self, costs: Costs) -> float | None:
        """What a cache hit on `resent_tokens` would have saved."""
        cost, tokens = costs.by_span.get(self.call.span), self.resent_tokens
        if cost is None or cost.rates is None or tokens is None:
            return None
        return tokens * (cost.rates.input - cost.rates.cache_read) / 1e6


def turns_of(agent: Agent) -> Iterator[Turn]:
    previous: ModelCall | None = None
    tools: list[ToolCall] = []
    for step in agent.steps:
        if type(step) is ToolCall:
            tools.append(step)
        elif step.error is None:
            if previous is not None:
                yield Turn(previous, tools, step)
            previous, tools = step, []


def payload_size(tool: ToolCall) -> int:
    """The characters of its result as recorded."""
    return recorded_size(tool.result)
