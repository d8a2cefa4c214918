"""How a run ended: stopped from outside, with no recorded end, or as one turn of several."""

import pytest

from agenttop.analysis.analyse import analyse
from agenttop.analysis.findings.ranking import rank_findings
from agenttop.config.settings import Settings
from agenttop.model.span import Link, SpanKind
from agenttop.semantics.related import join_related
from tests.support import DATA, MS, agent, analysed, chat, group_traces, reported, span, tool, written

CANCELLED = "CancelledError: Cancelled via cancel scope 7eff"
ANSWERED = {"gen_ai.response.finish_reasons": ["stop"]}
SESSION = {"gen_ai.conversation.id": "s1"}
ABSENT = "00000000000000aa"


def joined(*spans):
    (trace,) = join_related(group_traces(spans))
    return analyse(trace, Settings())


@pytest.mark.parametrize("error", [CANCELLED, "KeyboardInterrupt", "AbortError: This operation was aborted"])
def test_a_run_stopped_during_a_tool_failed_and_the_tool_is_not_blamed(error):
    root = agent("support", 0, 1000)
    report = reported(root, chat(0, 800, root), tool("get_order", 800, 1000, root, error=error))
    assert report["trajectory"]["successful"] is False
    assert report["findings"][0]["title"] == "The run was stopped from outside while get_order ran"
    assert "failures" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize(
    ("ending", "successful"),
    [
        (lambda root: [chat(500, 1000, root, tokens=None, error=CANCELLED)], False),
        (lambda root: [chat(500, 1000, root, tokens=None)], None),
        (lambda root: [chat(500, 1000, root, ANSWERED, tokens=None)], True),
        (lambda root: [chat(500, 700, root), chat(700, 1000, root, tokens=None, error=CANCELLED)], None),
        (lambda root: [chat(500, 990, root), chat(600, 1000, root, model="b", tokens=None, error=CANCELLED)], True),
        (lambda root: [tool("slow", 500, 700, root, error=CANCELLED), chat(700, 1000, root)], True),
        (lambda root: [tool("refund", 500, 1000, root, error="GraphInterrupt: approve?")], True),
        (lambda root: [tool("refund", 500, 1000, root, error="The order was cancelled")], True),
    ],
    ids=["model", "unmarked", "no usage", "after answer", "hedged", "went on", "approval", "mere word"],
)
def test_the_outcome_follows_the_last_call(ending, successful):
    root = agent("support", 0, 1000)
    spans = [root, chat(0, 400, root, ANSWERED), tool("get_order", 400, 500, root), *ending(root)]
    assert analysed(*spans).trajectory.successful is successful


def test_a_last_model_call_that_records_nothing_was_likely_stopped():
    root = agent("support", 0, 1000)
    calls = chat(0, 400, root, ANSWERED), tool("get_order", 400, 500, root), chat(500, 1000, root, tokens=None)
    assert reported(root, *calls)["findings"][0]["title"] == "The run was likely stopped from outside while gpt-4o ran"


def test_a_run_that_failed_by_itself_was_not_stopped_from_outside():
    root = agent("support", 0, 1000, error="ValueError: no such order")
    report = reported(root, chat(0, 800, root), tool("get_order", 800, 1000, root, error=CANCELLED))
    assert "stopped" not in [finding["kind"] for finding in report["findings"]]


def test_a_run_whose_root_never_arrived_has_a_lower_bound_for_its_time(cli, tmp_path):
    path = written(tmp_path, chat(0, 500, ABSENT), tool("get_order", 500, 892, ABSENT))
    assert cli("list", path, "--json").json["traces"][0]["open_ended"] is True
    assert "≥892 ms" in cli("list", path).out
    assert "≥892 ms" in cli("report", path).out.splitlines()[0]


@pytest.mark.parametrize(
    "top",
    [span("POST /chat", 0, 900, ABSENT, kind=SpanKind.SERVER), agent("a", 0, 900, ABSENT), span("g", 0, 900, ABSENT)],
)
def test_a_whole_run_whose_caller_is_absent_has_its_end(top):
    assert reported(top, tool("get_order", 0, 400, top), chat(400, 900, top))["open_ended"] is False


def test_joined_turns_last_as_long_as_the_work_that_their_roots_launch(cli):
    path = DATA / "agents" / "codex" / "chat3.otlp.jsonl.gz"
    report = next(each for each in cli("report", path, "--join", "--json").json["traces"] if each["joined_trace_ids"])
    # The last call begins at 8.8 s and takes 0.75 s. The turns take 1.8, 4.7 and 1.8 s.
    assert report["wall_ms"] == pytest.approx(9550, abs=100)
    assert report["phases"]["waiting"]["critical_ms"] == pytest.approx(9550 - 8300, abs=200)
    assert not {"waiting", "off_path_cost"} & {finding["kind"] for finding in report["findings"]}


def test_an_hour_between_turns_is_no_finding_and_hides_none():
    roots = [agent("a", at, at + 1000, None, SESSION, trace_id=f"{at + 1:032x}") for at in (0, 3_600_000)]
    analysis = joined(*roots, chat(0, 1000, roots[0]), chat(3_600_000, 3_601_000, roots[1]))
    assert [(finding.kind, finding.saving_ns) for finding in rank_findings(analysis)] == [("llm_unsplit", 2000 * MS)]


def test_the_wait_before_a_consumer_is_a_finding():
    first = agent("a", 0, 1000)
    links = (Link(first.trace_id, first.span_id),)
    second = agent("b", 9000, 10_000, trace_id="2" * 32, kind=SpanKind.CONSUMER, links=links)
    finding = rank_findings(joined(first, chat(0, 1000, first), second, chat(9000, 10_000, second)))[0]
    assert (finding.kind, finding.saving_ns) == ("waiting", 8000 * MS)


def test_a_joined_session_has_no_end_if_its_last_turn_has_none():
    first = agent("a", 0, 1000, None, SESSION)
    analysis = joined(first, chat(0, 1000, first), chat(5000, 6000, ABSENT, SESSION, trace_id="2" * 32))
    assert (analysis.open_ended, analysis.wall_ns, analysis.trajectory.successful) == (True, 6000 * MS, None)
