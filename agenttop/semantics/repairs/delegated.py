"""A sub-agent may hang under the workflow, and not under the tool call that waits for it."""

from bisect import bisect_right

from agenttop.model.vocabulary import Kind
from agenttop.semantics.reading import ROUNDING_NS, Reading, Repair

# Tools that start together are few, and the bound keeps very wide traces linear.
_MOST_CANDIDATES = 32


def nest_delegated_agents(reading: Reading) -> None:
    """An agent that fills a tool call, which has no model call of its own, is that call's work."""
    agents = reading.of_kind(Kind.AGENT)
    if len(agents) < 2:
        return
    starts, ends, parents = reading.starts, reading.ends, reading.parents
    holds_model = reading.ancestors_of(reading.of_kind(Kind.LLM))
    tools = [tool for tool in reading.of_kind(Kind.TOOL) if tool not in holds_model]
    tool_starts, tool_above = [starts[tool] for tool in tools], reading.nearest_above(Kind.TOOL)
    taken = set()
    for agent in agents:
        if agent not in holds_model or tool_above[agent] >= 0 or parents[agent] < 0:
            continue
        last = bisect_right(tool_starts, starts[agent] + ROUNDING_NS)
        for tool in reversed(tools[max(last - _MOST_CANDIDATES, 0) : last]):
            margin = (ends[tool] - starts[tool]) // 50
            fills = starts[agent] - starts[tool] <= margin and -ROUNDING_NS <= ends[tool] - ends[agent] <= margin
            # The critical path already handles a sibling that only waits.
            cousin = parents[tool] != parents[agent] and tool not in taken
            if fills and cousin and agent not in reading.ancestors_of([tool]):
                parents[agent] = tool
                taken.add(tool)
                reading.note(Repair.DELEGATED, agent)
                break
    if taken:
        reading.relink()
