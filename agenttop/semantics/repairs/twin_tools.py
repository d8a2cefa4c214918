"""A framework and its SDK, or a client and its MCP server, may record one tool call in two branches."""

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Kind
from agenttop.semantics.attributes import first_text, first_value
from agenttop.semantics.calls.call_ids import looks_random, normal_call_id
from agenttop.semantics.calls.payloads import Payload, unwrap_arguments
from agenttop.semantics.calls.tool_calls import names_agree, tool_name
from agenttop.semantics.reading import Reading

_TOLERANCE_NS = 50 * NS_PER_MS
# A twin starts right after the other record, and the bound keeps very wide traces linear.
_MOST_CANDIDATES = 32


def nest_twin_tools(reading: Reading) -> None:
    """The later span goes under the earlier one, where `find_tool_calls` counts the two once."""
    tools, spans = reading.of_kind(Kind.TOOL), reading.trace.spans
    ids = {
        tool: call_id
        for tool in tools
        if (keys := reading.keys[tool].tool_call_id)
        and (call_id := normal_call_id(first_text(spans[tool].attributes, keys)))
    }
    if len(set(ids.values())) == len(ids) and len({spans[tool].origin.scope for tool in tools}) < 2:
        return
    above = reading.nearest_above(Kind.TOOL)
    recent: list[int] = []
    taken: set[tuple[int, str, str]] = set()
    for tool in tools:
        origin = spans[tool].origin
        recent = [other for other in recent[-_MOST_CANDIDATES:] if reading.ends[other] > reading.starts[tool]]
        twins = [
            other
            for other in recent
            if above[other] == above[tool]
            and (other, origin.service, origin.scope) not in taken
            and _are_twins(reading, other, tool, ids)
        ]
        if twins:
            wider = reading.parents[tool] = min(twins, key=lambda other: abs(reading.ends[other] - reading.ends[tool]))
            taken.add((wider, origin.service, origin.scope))
        else:
            recent.append(tool)
    if taken:
        reading.relink()


def _are_twins(reading: Reading, wider: int, tool: int, ids: dict[int, str]) -> bool:
    """Two agents with a scripted model may both run `call_1` at once, but then their spans look alike."""
    first, second = reading.trace.spans[wider], reading.trace.spans[tool]
    same_library = first.origin.scope == second.origin.scope
    if same_library and first.name == second.name:
        return wider in ids and ids[wider] == ids.get(tool) and looks_random(ids[wider])
    if not names_agree(tool_name(first, reading.keys[wider]), tool_name(second, reading.keys[tool])):
        return False
    if wider in ids and tool in ids:
        return ids[wider] == ids[tool]
    mine, theirs = (_arguments(reading, span) for span in (wider, tool))
    if mine and theirs and mine.text != theirs.text:
        return False
    # With no id to go by, it must be another library's record that all but fills the first.
    slack = max(_TOLERANCE_NS, first.duration_ns // 20)
    fills = second.start_ns - first.start_ns <= slack and abs(first.end_ns - second.end_ns) <= slack
    is_server = bool(reading.keys[tool].mcp) and first.origin.service != second.origin.service
    served = is_server and second.end_ns <= first.end_ns + _TOLERANCE_NS
    return served or (fills and not same_library and first.origin.service == second.origin.service)


def _arguments(reading: Reading, tool: int) -> Payload | None:
    return unwrap_arguments(first_value(reading.trace.spans[tool].attributes, reading.keys[tool].tool_arguments))
