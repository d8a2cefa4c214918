"""Builders of traces that hold a conversation."""

import json

from tests.support import agent, chat, tool


def said(role, text):
    return {"role": role, "content": text}


def user(text):
    return said("user", text)


def assistant(text):
    return said("assistant", text)


def asks(name, arguments, call_id="c1"):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "tool_calls": [call]}


def result(text, call_id="c1"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def exchange(start, parent, prompt, output, **fields):
    """A model call of 100 ms. The prompt is a list of messages, or its text; the output is one message, or None."""
    recorded = {"gen_ai.input.messages": prompt if isinstance(prompt, str) else json.dumps(prompt)}
    if output is not None:
        recorded["gen_ai.output.messages"] = json.dumps([output])
    return chat(start, start + 100, parent, recorded, **fields)


def turn_root(number, session="s-1"):
    attributes = {"gen_ai.conversation.id": session, "user.id": "u-7"}
    return agent("support", number * 10_000, number * 10_000 + 5000, None, attributes, trace_id=f"{number + 1:08x}" * 4)


def turn(number, prompt, answer, session="s-1", **fields):
    """The spans of a turn with one model call."""
    root = turn_root(number, session)
    return [root, exchange(number * 10_000, root, prompt, answer and assistant(answer), **fields)]


def refund_session():
    """Two turns. In the second, a refund fails and the agent says that it is done."""
    first = [said("system", "Be kind.\nBe brief."), user("Where is order 7?")]
    second = [*first, assistant("It has shipped."), user("Refund it, please.")]
    root, request = turn_root(1), asks("issue_refund", {"amount": 49})
    return [
        *turn(0, first, "It has shipped."),
        root,
        exchange(10_000, root, second, request),
        tool("issue_refund", 10_100, 14_100, root, arguments={"amount": 49}, result="declined", error="declined"),
        exchange(14_100, root, [*second, request, result("declined")], assistant("Done! I have refunded $49.")),
    ]
