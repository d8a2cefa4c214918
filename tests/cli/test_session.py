import json

import pytest
from msgspec.structs import replace

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import Origin
from tests.sources.jaeger_thrift import push
from tests.sources.servers import eventually
from tests.support import EPOCH_NS, HOSTILE, chat, span, tool, written
from tests.talking import assistant, exchange, refund_session, turn, turn_root, user

FIELDS = ("role", "text", "tool", "arguments", "failed")


@pytest.fixture
def path(tmp_path):
    return written(tmp_path, *refund_session(), *turn(5, [user("Someone else")], "Hello", session="team/a.b"))


@pytest.mark.parametrize("wanted", ["s-1", "00000002" * 4, "00000001"])
def test_a_session_is_found_by_its_id_or_by_any_of_its_traces(cli, path, wanted):
    found = cli("session", wanted, path, "--json").json

    assert (found["schema"], found["session"]) == (1, "s-1")
    assert [(turn["trace_id"][:8], turn["wall_ms"]) for turn in found["turns"]] == [
        ("00000001", 5000),
        ("00000002", 5000),
    ]
    # Two calls, each of 1,000 tokens at $2.50 a million and 100 at $10.
    assert found["turns"][1]["cost_usd"] == pytest.approx(0.007)
    assert [tuple(message[field] for field in FIELDS) for message in found["turns"][1]["messages"]] == [
        ("user", "Refund it, please.", None, None, None),
        ("tool", "declined", "issue_refund", {"amount": 49}, True),
        ("assistant", "Done! I have refunded $49.", None, None, False),
    ]


def test_a_session_id_may_look_like_a_path(cli, path):
    assert "Someone else" in cli("session", "--file", path, "team/a.b").out


def test_a_store_has_the_conversation_too(cli, path, tmp_path):
    cli("ingest", path, "--store", tmp_path / "store")

    assert (
        cli("session", "s-1", "--store", tmp_path / "store", "--json").json
        == cli("session", "s-1", path, "--json").json
    )


@pytest.mark.parametrize("form", [[], ["--markdown"]])
def test_the_printed_conversation_has_each_message_once(cli, path, form):
    out = cli("session", path, "s-1", *form).out

    assert [out.count(text) for text in ("Be brief.", "Where is order 7?", "It has shipped.", "declined")] == [1] * 4
    assert "Said after issue_refund failed." in out


@pytest.mark.parametrize("form", [[], ["--markdown"], ["--json"]])
def test_redaction_keeps_the_shape_and_none_of_the_words(cli, path, form):
    out = cli("session", path, "s-1", "--redact", *form).out

    assert "issue_refund" in out and "failed" in out and "assistant" in out
    assert not [word for word in ("Be kind", "order 7", "shipped", "amount", "declined", "Done") if word in out]


@pytest.mark.parametrize("form", [[], ["--markdown"], ["--json"]])
def test_text_from_a_trace_stays_text(cli, tmp_path, form):
    root = turn_root(0, HOSTILE)
    spans = exchange(0, root, [user(HOSTILE)], assistant(HOSTILE)), tool("t", 100, 200, root, result="```\n# out")
    out = cli("session", written(tmp_path, root, *spans), *form).out

    assert "bold" in out and not set(out) & set("\x1b\x07\x9b\u202e")
    if form == ["--markdown"]:
        assert "<script>" not in out.replace("\\<", "") and "````\n→ ```\n# out\n````" in out


def test_with_no_messages_it_says_how_to_record_them(cli, tmp_path):
    root = turn_root(0)
    path = written(tmp_path, root, chat(0, 100, root, origin=Origin(scope="pydantic-ai")))
    found = cli("session", path, "--json").json

    assert found["turns"][0]["messages"] == [] and "include_content=True" in found["warnings"][0]
    assert "include_content=True" in cli("session", path).out


def test_a_trace_of_no_agent_is_said_to_be_one(cli, tmp_path):
    assert "no model call" in cli("session", written(tmp_path, span("GET /", 0, 10))).out


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["s-2"], "no session or trace s-2 in spans.json; the longest sessions are s-1, team/a.b"),
        ([], "name a session or a trace id; the longest sessions are s-1"),
        (["s-1", "s-2"], "not both s-1 and s-2"),
        (["s-1", "gone.jsonl"], "gone.jsonl: no such file"),
        ([""], "an argument is empty"),
    ],
)
def test_a_mistake_is_named(cli, path, words, told):
    finished = cli("session", path, *words)

    assert finished.code != 0 and told in finished.err and not finished.out


def test_a_backend_gives_the_whole_session_of_one_old_trace(cli, jaeger):
    spans = [replace(one, origin=Origin("chat", {"service.name": "chat"})) for one in refund_session()]
    push(json.loads(encode_otlp_json(spans)), jaeger.collector)
    asked = "session", "00000002" * 4, "--jaeger", jaeger.url, "--json"
    eventually(lambda: (finished := cli(*asked)).code == 0 and len(finished.json["turns"]) == 2)

    assert cli("session", "s-1", "--jaeger", jaeger.url, "--since", EPOCH_NS, "--json").json == cli(*asked).json
