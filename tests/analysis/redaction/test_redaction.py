import json
import re

import pytest

from agenttop.analysis.redaction.traces import redact_trace
from agenttop.config.analysis import RedactSettings
from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.assembly import assemble
from agenttop.model.span import Link, Origin
from agenttop.sources.files.load import load_traces
from tests.support import DATA, TRACE_ID, agent, chat, event, reported, span, tool

# Every prompt, argument and result in the recordings has one of these.
CONTENT = re.compile(rb"zanzibar|marzipan|quokka|tool\.sh")
RECORDINGS = [
    *sorted(DATA.glob("frameworks/*/failing.otlp.*")),
    *sorted(DATA.glob("agents/*/normal.otlp.*")),
    *sorted(DATA.glob("agents/c*/ratelimit.otlp.*")),
]
SECRETS = {
    "error": "no customer Jane Doe at 1 Main St",
    "error.type": "no customer Jane Doe",
    "openai.key": "sk-proj-AAAA1111",
    "jwt": "eyJhbGciOi.eyJzdWIi.sig",
    "db.pwd": "hunter2",
    "card": 4111111111111111,
    "server.address": "https://u:pw123@llm.example/v1?key=pw123",
    "url.full": "https://shop.example/users/jane?token=pw123",
    "gen_ai.request.model": "sk-proj-AAAA1111",
    "gen_ai.agent.name": "jane@example.com",
    "gen_ai.usage.note": "Jane",
    "tool.args.max_tokens": 4111111111111111,
    "agent.resource.key": "accounts/jane",
    "session.id": "jane@example.com",
    "user.id": "jane",
}
LEAK = re.compile(rb"(?i)jane|AAAA1111|eyJ|hunter2|4111|pw123")


def redacted(*spans, **settings):
    return redact_trace(assemble(spans), Settings(redact=RedactSettings(**settings))).as_recorded()


def facts(report):
    tools = [(call["name"], call["outcome"]) for call in report["tool_calls"] if call["span_id"]]
    calls = [(call["model"], bool(call["error"]), call["input_tokens"]) for call in report["llm_calls"]]
    waiting = report["phases"]["waiting"]["critical_ms"]
    return (
        report["agent"],
        report["wall_ms"],
        report["cost_usd"],
        report["trajectory"]["successful"],
        waiting,
        tools,
        calls,
    )


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parent.name}/{path.name.split('.')[0]}")
def test_a_recording_loses_its_content_and_keeps_its_analysis(path):
    original = max(load_traces([path], Settings()).traces, key=lambda trace: len(trace.spans)).as_recorded()

    safe = redacted(*original)

    assert not CONTENT.search(encode_otlp_json(safe))
    assert facts(reported(*safe)) == facts(reported(*original))
    assert redacted(*safe) == safe


def test_no_secret_is_left_wherever_it_was_put():
    events = event("user said: my card is 4111 1111 1111 1111", 1, SECRETS), event("exception", 2, SECRETS)
    places = {"events": events, "links": (Link(TRACE_ID, "1" * 16, SECRETS),), "origin": Origin("shop", SECRETS)}

    (safe,) = redacted(chat(0, 10, None, SECRETS, error="no customer Jane Doe", **places))

    assert not LEAK.search(encode_otlp_json([safe]))
    assert (safe.attributes["server.address"], safe.events[1].name) == ("llm.example", "exception")


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("GET /loans", "GET /loans"),
        ("GET /loans/17?token=abc", "GET /loans/{id}"),
        ("POST https://u:pw@shop.example/users/ada@example.com", "POST /users/{id}"),
        ("resume conv-ada", "resume {id}"),
        ("SELECT * FROM loans WHERE name = 'Ada'", "SELECT (redacted)"),
        ("Email Ada about her loan.task", "(redacted).task"),
        ("please tell me about my loan", "(redacted)"),
        ("患者有糖尿病", "(redacted)"),
    ],
)
def test_a_span_name_keeps_only_what_looks_like_code(name, safe):
    assert redacted(span(name, 0, 10, None, {"session.id": "conv-ada"}))[0].name == safe


def test_an_id_has_one_pseudonym_under_any_key_in_any_trace():
    def pseudonym(key, value, **settings):
        return redacted(agent("a", 0, 10, None, {key: value}), **settings)[0].attributes[key]

    first = pseudonym("session.id", "s-1")

    assert first == pseudonym("gen_ai.conversation.id", "s-1")
    assert len({"s-1", first, pseudonym("session.id", "s-2"), pseudonym("session.id", "s-1", salt="pepper")}) == 4


def test_the_user_can_name_more_attributes_to_keep():
    (safe,) = redacted(agent("a", 0, 10, None, {"app.tenant": "acme", "note": "Ada"}), keep=("app.*",))

    assert (safe.attributes["app.tenant"], "note" in safe.attributes) == ("acme", False)


def test_what_only_content_told_still_holds():
    root = agent("a", 0, 400)
    repeats = [tool("get", at, at + 100, root, arguments={}, result="no") for at in (100, 200, 300)]

    report = reported(*redacted(root, tool("refund", 0, 100, root, result={"ok": False}), *repeats))

    assert report["tool_calls"][0]["outcome"] == "error"
    assert (report["trajectory"]["looping"], report["healthy"]) == (True, False)
    assert (report["findings"][0]["title"], report["findings"][0]["saving_ms"]) == ("Loop on get: 3 calls", 200)


def test_a_price_that_only_content_told_still_holds():
    call = chat(0, 10, None, {"llm.invocation_parameters": json.dumps({"service_tier": "priority", "user": "Ada"})})

    costs = [reported(*spans)["cost_usd"] for spans in ([call], redacted(call), [chat(0, 10)])]

    assert costs[0] == costs[1] > costs[2]
