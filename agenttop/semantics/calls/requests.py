"""Which model call asked for which tool, including the tool calls that only the messages show."""

from heapq import heappop, heappush
from itertools import takewhile

from msgspec.structs import replace

from agenttop.model.span import NS_PER_MS
from agenttop.model.vocabulary import Outcome
from agenttop.semantics.calls.call_ids import normal_call_id
from agenttop.semantics.calls.failures import LONGEST_ERROR, NO_REASON
from agenttop.semantics.calls.payloads import unwrap_arguments
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall
from agenttop.semantics.calls.tool_outcomes import blames_arguments, error_in_result
from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects.keys import Keys
from agenttop.semantics.messages import Message, input_messages, output_messages, prompt_may_hold
from agenttop.semantics.reading import Reading

# Serial steps can overlap by this much when their clocks differ.
_SKEW_NS = 10 * NS_PER_MS
# Parsing a prompt is slow, and one with none of these holds no tool result.
_RESULT_WORDS = ("tool", "Tool", "function")


def requests_of(reading: Reading, call: ModelCall) -> list[Message]:
    for span in call.spans:
        if _may_have_answer(reading, span):
            requests = [
                _with_normal_id(message)
                for message in output_messages(reading.trace.spans[span])
                if message.kind == "tool_call" and message.tool
            ]
            if requests:
                return list(dict.fromkeys(requests)) if requests[0].call_id else requests
    return []


def _may_have_answer(reading: Reading, span: int) -> bool:
    return _has_answer_keys(reading.keys[span]) or bool(reading.trace.spans[span].events)


def _has_answer_keys(keys: Keys) -> bool:
    return bool(keys.flat_output or keys.output_messages or keys.output_parts or keys.conversation)


def _with_normal_id(message: Message) -> Message:
    call_id = normal_call_id(message.call_id)
    return message if call_id is message.call_id else replace(message, call_id=call_id)


def connect_steps(reading: Reading) -> None:
    has_answers = bool(reading.with_events) or any(map(_has_answer_keys, reading.shapes))
    spanned_ids = {tool.call_id for tool in reading.tool_calls}
    unspanned: list[ToolCall] = []
    for agent in reading.agents:
        tools = [step for step in agent.steps if type(step) is ToolCall]
        _mark_parallel_tools(tools)
        incomplete = _mark_askers(agent)
        found = _find_unspanned_tools(reading, agent, spanned_ids, incomplete) if incomplete or has_answers else []
        if found:
            agent.steps = sorted([*agent.steps, *found], key=lambda step: (step.start_ns, step.span is not None))
            unspanned += found
        _mark_calls_after_tools(reading, agent, has_tools=bool(tools or found))
    if unspanned:
        reading.tool_calls = sorted(reading.tool_calls + unspanned, key=lambda tool: tool.start_ns)


def _mark_askers(agent: Agent) -> bool:
    """Takes each tool to be asked for by the latest call before it. True if one lacks its arguments or result."""
    asker, incomplete = None, False
    for step in agent.steps:
        if type(step) is ModelCall:
            asker = step.span
        elif asker is not None:
            step.asked_by = asker
            if step.arguments is None or step.result is None:
                incomplete = True
    return incomplete


def _find_unspanned_tools(
    reading: Reading, agent: Agent, spanned_ids: set[str | None], incomplete: bool
) -> list[ToolCall]:
    """Also corrects `asked_by`, where an earlier call's answer has the tool's id."""
    calls: list[ModelCall] = []
    tools_after: list[list[ToolCall]] = []
    by_id: dict[str | None, ToolCall] = {}
    for step in agent.steps:
        if type(step) is ModelCall:
            calls.append(step)
            tools_after.append([])
        elif calls:
            tools_after[-1].append(step)
            by_id[step.call_id] = step
    found: list[ToolCall] = []
    for position, call in enumerate(calls):
        following = calls[position + 1] if position + 1 < len(calls) else None
        unmatched, lacking = [], []
        for request in requests_of(reading, call):
            named = next((tool for tool in tools_after[position] if _answers(tool, request)), None)
            if named is not None:
                tools_after[position].remove(named)
                if named.name != request.tool and phrases.TOOL_CLASS_NAME.fullmatch(named.name):
                    named.name = request.tool or named.name
                if named.arguments is None or named.result is None:
                    lacking.append((named, replace(request, call_id=request.call_id or named.call_id)))
            elif request.call_id and request.call_id in by_id and by_id[request.call_id].start_ns >= call.start_ns:
                by_id[request.call_id].asked_by = call.span
            elif request.failed or not request.call_id or request.call_id not in spanned_ids:
                unmatched.append(request)
        if incomplete and following and tools_after[position] and not unmatched:
            lacking += _requests_in_prompt(reading, following, tools_after[position])
        if lacking:
            _borrow_content(reading, following, lacking)
        # A span that no request claimed is one of these calls under another name.
        if unmatched and (not tools_after[position] or any(request.failed for request in unmatched)):
            found += _from_messages(reading, call, following, unmatched)
    return found


def _answers(tool: ToolCall, request: Message) -> bool:
    if tool.call_id and request.call_id:
        return tool.call_id == request.call_id
    if tool.name == request.tool:
        return True
    if not phrases.TOOL_CLASS_NAME.fullmatch(tool.name):
        return False
    received, sent = unwrap_arguments(tool.arguments), unwrap_arguments(request.text)
    return received is not None and sent is not None and received.text == sent.text


def _requests_in_prompt(
    reading: Reading, following: ModelCall, tools: list[ToolCall]
) -> list[tuple[ToolCall, Message]]:
    """Where answers are not recorded, the next prompt still repeats the requests: the latest come last."""
    if all(tool.arguments is not None and (tool.result is not None or tool.error) for tool in tools):
        return []
    requests = [message for message in _prompt(reading, following) if message.kind == "tool_call"]
    if not any(tool.call_id for tool in tools):
        latest = requests[-len(tools) :]
        same = [tool.name for tool in tools] == [request.tool for request in latest]
        return list(zip(tools, latest, strict=True)) if same else []
    by_id = {request.call_id: request for request in requests}
    return [(tool, by_id[tool.call_id]) for tool in tools if tool.call_id and tool.call_id in by_id]


def _borrow_content(reading: Reading, following: ModelCall | None, lacking: list[tuple[ToolCall, Message]]) -> None:
    """What a tool's span left out, from the messages. Arguments alone would make polling look like a loop."""
    unanswered = [(tool, request) for tool, request in lacking if tool.result is None]
    if unanswered:
        results = _results(reading, following, [request for _, request in unanswered])
        for (tool, _), result in zip(unanswered, results, strict=True):
            tool.result = result.text if result and result.text else None
            if tool.error is None and tool.span is not None and result and (error := _error_in(result)):
                _fail(tool, error)
                reading.errors[tool.span] = error
    for tool, request in lacking:
        if tool.arguments is None and request.text and tool.result is not None:
            tool.arguments = request.text


def _results(reading: Reading, following: ModelCall | None, requests: list[Message]) -> list[Message | None]:
    """Each request's result in the next prompt: by id, or else by its place among the results that end the prompt."""
    prompt = _prompt(reading, following)
    latest = list(takewhile(lambda message: message.role == "tool", reversed(prompt)))
    if len(requests) == 1 and latest and phrases.FAILURE_RESPONSE.match(latest[0].text):
        latest = latest[:1]  # A request that was turned down may be left out, so its error follows older results.
    if len(latest) == len(requests) and not any(message.call_id for message in latest):
        return list(reversed(latest))
    by_id = {message.call_id: message for message in prompt if message.kind == "tool_result"}
    return [by_id.get(request.call_id) if request.call_id else None for request in requests]


def _from_messages(
    reading: Reading, call: ModelCall, following: ModelCall | None, requests: list[Message]
) -> list[ToolCall]:
    """A request with no answer may still be running, or be no real tool, so it is left out."""
    at = call.end_ns if following is None else min(call.end_ns, following.start_ns)
    found = []
    for request, answer in zip(requests, _results(reading, following, requests), strict=True):
        if answer is None and not request.failed:
            continue
        result = answer.text if answer else None
        tool = ToolCall(None, at, at, request.tool or "", request.call_id, request.text or None, result)
        tool.agent, tool.asked_by = call.agent, call.span
        told = (result or "invalid arguments")[:LONGEST_ERROR]
        if request.failed:
            tool.error, tool.outcome = told, Outcome.INVALID_ARGS
        elif answer and (error := _error_in(answer) or (phrases.FAILURE_RESPONSE.match(told) and told)):
            _fail(tool, error)
        found.append(tool)
    return found


def _error_in(result: Message) -> str | None:
    if result.failed and not phrases.CONTROL_FLOW.match(result.text[:LONGEST_ERROR]):
        return result.text[:LONGEST_ERROR] or NO_REASON
    return error_in_result(result.text)


def _fail(tool: ToolCall, error: str) -> None:
    tool.error, tool.outcome = error, Outcome.INVALID_ARGS if blames_arguments(error) else Outcome.ERROR


def _prompt(reading: Reading, call: ModelCall | None) -> list[Message]:
    prompts = (input_messages(reading.trace.spans[span]) for span in (call.spans if call else ()))
    return [_with_normal_id(message) for message in next(filter(None, prompts), [])]


def _mark_calls_after_tools(reading: Reading, agent: Agent, *, has_tools: bool) -> None:
    """A result stays fresh until a model call that began after it has succeeded."""
    unread: list[int] = []  # When each tool ended whose result no call has seen.
    read_until = 0
    for position, step in enumerate(agent.steps):
        if type(step) is ToolCall:
            heappush(unread, step.end_ns)
        elif unread and unread[0] <= step.start_ns + _SKEW_NS:
            step.after_tool = True
            if step.error is None:
                while unread and unread[0] <= step.start_ns + _SKEW_NS:
                    heappop(unread)
                read_until = step.end_ns
        elif step.start_ns + _SKEW_NS < read_until:
            step.after_tool = True
        elif position == 0 or not has_tools:
            previous = agent.steps[position - 1]
            asked = position > 0 and isinstance(previous, ModelCall) and bool(requests_of(reading, previous))
            step.after_tool = (asked and previous.end_ns <= step.start_ns) or _ends_with_tool_result(reading, step)
        elif isinstance(agent.steps[position - 1], ModelCall):
            step.after_tool = _ends_with_tool_result(reading, step)


def _ends_with_tool_result(reading: Reading, call: ModelCall) -> bool:
    span, keys = reading.trace.spans[call.span], reading.keys[call.span]
    if not (call.inner_spans or prompt_may_hold(span, keys, _RESULT_WORDS)):
        return False
    prompt = _prompt(reading, call)
    return bool(prompt) and prompt[-1].role == "tool"


def _mark_parallel_tools(tools: list[ToolCall]) -> None:
    longest: ToolCall | None = None
    for tool in tools:
        if longest is not None and tool.start_ns < longest.end_ns:
            overlap = (tool.end_ns if tool.end_ns < longest.end_ns else longest.end_ns) - tool.start_ns
            if 2 * overlap > tool.end_ns - tool.start_ns or _is_more_than_skew(overlap, tool, longest):
                tool.parallel = longest.parallel = True
        if longest is None or tool.end_ns > longest.end_ns:
            longest = tool


def _is_more_than_skew(overlap: int, one: ToolCall, other: ToolCall) -> bool:
    shorter = min(one.duration_ns, other.duration_ns)
    return overlap > min(shorter // 2, max(_SKEW_NS, shorter // 100))
