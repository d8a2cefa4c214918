"""One call with several records, in one trace and in several."""

import json

import pytest

from agenttop.model.span import Link, Origin, SpanKind
from agenttop.semantics.calls.call_ids import normal_call_id
from agenttop.semantics.interpret import interpret
from agenttop.semantics.related import fragment_key, join_related
from tests.support import agent, analysed, chat, group_traces, phase_ms, reported, span, tool, written

RESPONSE = {"gen_ai.response.id": "chatcmpl-B9MBs8CjcvOU2jLn"}
FRAMEWORK, SDK, SERVER = Origin("app", scope="framework"), Origin("app", scope="sdk"), Origin("server", scope="mcp")
A, B, C = ("a" * 32, "b" * 32, "c" * 32)


def saving_of_tool(report):
    return next(found["saving_ms"] for found in report["findings"] if found["kind"] == "tool_execution")


@pytest.mark.parametrize(
    ("name", "fields", "saves"),
    [("drain_in_flight", {}, True), ("index_files", {}, False), ("wait", {"kind": SpanKind.CLIENT}, False)],
)
def test_a_sibling_mirrors_a_tool_only_if_it_says_that_it_waits(name, fields, saves):
    root = agent("a", 0, 3010)
    analysis = analysed(root, tool("build", 0, 3000, root), span(name, 5, 3001, root, **fields))

    assert (analysis.dag.saving_ns(analysis.tool_calls[0].span) > 2900e6) == saves


def test_a_span_in_another_branch_that_begins_and_ends_with_a_tool_mirrors_it():
    root = agent("a", 0, 3010)
    launch = span("launch", 0, 3000, root)

    report = reported(root, launch, tool("build", 0, 3000, launch), span("handle", 5, 3001, root))

    assert saving_of_tool(report) > 2900


@pytest.mark.parametrize(
    "other",
    [
        lambda root: span("Tool.execute", 1, 999, root, {"tool.name": "find", "tool.call_id": "find__call_12345678"}),
        lambda root: tool("find", 1, 999, root, origin=SDK),
        lambda root: span("tools/call find", 200, 900, root, {"mcp.method.name": "tools/call"}, origin=SERVER),
    ],
)
def test_two_records_of_a_tool_call_side_by_side_count_once(other):
    root = agent("a", 0, 1000)
    first = tool("find", 0, 1000, root, {"gen_ai.tool.call.id": "call_12345678"}, origin=FRAMEWORK)

    assert len(reported(root, first, other(root))["tool_calls"]) == 1


def test_two_agents_that_both_run_call_1_make_two_calls():
    root = span("both", 0, 1000)
    agents = [agent(name, 0, 1000, root) for name in "ab"]
    tools = [tool("find", 0, 1000, parent, {"gen_ai.tool.call.id": "call_1"}) for parent in agents]

    assert len(reported(root, *agents, *tools)["tool_calls"]) == 2


def test_two_libraries_that_run_one_tool_with_different_arguments_make_two_calls():
    root = agent("a", 0, 1000)
    tools = [tool("find", 0, 1000, root, arguments={"q": q}, origin=by) for q, by in (("a", FRAMEWORK), ("b", SDK))]

    assert len(reported(root, *tools)["tool_calls"]) == 2


@pytest.mark.parametrize(("second_start", "calls"), [(300, 1), (1000, 2)])
def test_one_response_id_is_one_call_unless_a_cache_replayed_it_later(second_start, calls):
    root = agent("a", 0, 2000)

    report = reported(root, chat(0, 1000, root, RESPONSE), chat(second_start, second_start + 690, root, RESPONSE))

    assert len(report["llm_calls"]) == calls


@pytest.mark.parametrize(
    "spelling", ["call_12345678", "mcp__db__find__call_12345678", "call_12345678__thought__c2ln", "call_12345678|fc_9"]
)
def test_the_spellings_of_a_call_id(spelling):
    assert normal_call_id(spelling) == "call_12345678"


def test_an_agent_with_its_own_total_beside_other_calls_is_counted_too():
    root = span("both", 0, 1000)
    remote = agent("remote", 0, 1000, root, {"gen_ai.usage.input_tokens": 70, "gen_ai.usage.output_tokens": 7})

    assert reported(root, remote, chat(10, 900, root))["input_tokens"] == 1070


def steps(count, with_tools, **fields):
    """Each step in an agent span of its own."""
    for start in range(0, count * 1000, 1000):
        yield (step := agent("loop", start, start + 1000, **fields))
        yield chat(start, start + 500, step)
        if with_tools:
            yield tool("find", start + 500, start + 1000, step, arguments={"q": "x"}, result="none")


@pytest.mark.parametrize(("with_tools", "agents", "looping"), [(True, 1, True), (False, 4, False)])
def test_a_wrapper_around_each_step_is_no_new_agent_but_a_finished_run_is(with_tools, agents, looping):
    root = span("request", 0, 4000)
    analysis = analysed(root, *steps(4, with_tools, parent=root))

    assert (len(analysis.reading.agents), analysis.trajectory.looping) == (agents, looping)


def joined(*spans):
    return [len(trace.joined_ids) or 1 for trace in join_related(group_traces(spans))]


@pytest.mark.parametrize(("session", "groups"), [("s", [2]), ("unknown", [1, 1])])
def test_traces_join_by_session(session, groups):
    assert (
        joined(*(chat(at, at + 9, None, {"session.id": session}, trace_id=id) for at, id in ((0, A), (9, B)))) == groups
    )


def test_housekeeping_in_the_same_session_stays_apart():
    session = {"session.id": "s"}

    assert joined(chat(0, 9, None, session, trace_id=A), span("flush", 0, 99, None, session, trace_id=B)) == [1, 1]


@pytest.mark.parametrize(
    ("response", "origin", "groups"),
    [(RESPONSE, SDK, [2]), (RESPONSE, FRAMEWORK, [1, 1]), ({"gen_ai.response.id": "chatcmpl-1"}, SDK, [1, 1])],
)
def test_traces_join_by_a_call_that_two_emitters_recorded(response, origin, groups):
    outer = chat(0, 1000, None, response, trace_id=A, origin=FRAMEWORK)

    assert joined(outer, chat(5, 995, None, response, trace_id=B, origin=origin)) == groups


def test_a_call_in_two_traces_counts_once(cli, tmp_path):
    root = agent("a", 0, 1000, trace_id=A, origin=FRAMEWORK)
    answer = {"output.value": json.dumps({"id": RESPONSE["gen_ai.response.id"]})}
    gateway = chat(5, 995, None, RESPONSE, trace_id=B, origin=SERVER)
    path = written(tmp_path, root, chat(0, 1000, root, answer, origin=FRAMEWORK), gateway)

    (report,) = cli("report", path, "--join", "--json").json["traces"]

    assert (report["input_tokens"], [call["agent"] for call in report["llm_calls"]]) == (1000, ["a"])


def test_a_linked_trace_is_timed_under_the_span_that_waits_for_it(cli, tmp_path):
    call = tool("delegate", 0, 3000, trace_id=A)
    worker = agent("worker", 100, 2900, trace_id=B, links=(Link(A, call.span_id),))
    path = written(tmp_path, call, worker, chat(100, 2900, worker), chat(0, 9, trace_id=C))

    (report,) = cli("report", path, B[:6], "--join", "--json").json["traces"]

    assert phase_ms(report) == {"tool_execution": 200, "llm_unsplit": 2800}


def turn(number):
    root = span(
        "request", number * 10_000, number * 10_000 + 300, None, {"session.id": "s"}, trace_id=f"{number + 1:032x}"
    )
    start = number * 10_000
    status = tool("status", start + 100, start + 200, root, arguments={"order": 7}, result="shipped")
    return root, chat(start, start + 100, root), status, chat(start + 200, start + 300, root)


def test_a_question_that_a_person_asks_in_every_turn_is_no_loop_and_the_pauses_are_waiting(cli, tmp_path):
    path = written(tmp_path, *(one for number in range(4) for one in turn(number)))

    (report,) = cli("report", path, "--join", "--json").json["traces"]

    assert report["trajectory"]["looping"] is False
    assert phase_ms(report)["waiting"] == 3 * 9700


def test_a_trace_under_an_agents_own_span_is_a_whole_run():
    (trace,) = group_traces(steps(1, with_tools=True, attributes={"session.id": "s"}))

    assert fragment_key(interpret(trace)) is None


def test_steps_that_each_have_a_trace_make_a_loop_and_report_suggests_joining_them(cli, tmp_path):
    spans = []
    for number in range(4):
        spans += turn(number)[:3]
    path = written(tmp_path, *spans)

    assert [fragment_key(interpret(trace)) for trace in group_traces(spans)] == ["s"] * 4
    assert "add --join" in cli("report", path).err
    assert cli("report", path, "--join", "--json").json["traces"][0]["trajectory"]["looping"] is True
