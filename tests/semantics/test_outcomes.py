"""What makes a tool call a failure, and what only looks like one."""

import json

import pytest

from agenttop.model.span import Status
from agenttop.semantics.calls.payloads import unwrap_arguments, unwrap_result
from tests.support import agent, chat, event, phase_ms, reported, span, tool


def outcome(**fields):
    return reported(tool("t", 0, 100, **fields))["tool_calls"][0]["outcome"]


@pytest.mark.parametrize(
    "result",
    [
        {"ok": False, "error": "card declined", "order": 7},
        {"success": False},
        {"success": 0, "error": "no table", "result": None},
        "success=False error='no table'",
        "meta=None content=[TextContent(type='text', text='no')] isError=True",
        "{'ok': False, 'why': 'closed'}",
        {"error": {"code": 404, "message": "no such order"}},
        {"error": "no such order", "data": None},
        {"errors": [{"message": "no such field"}], "data": None},
        {"content": [{"type": "text", "text": '{"ok": false}'}]},
        [{"type": "text", "text": "Error: no such order"}],
        {"stdout": "", "stderr": "no", "returncode": 2},
        {"output": "no", "metadata": {"exit_code": 1, "duration_seconds": 0.1}},
        "Error: no such order",
        "ERROR: relation does not exist",
        "ValueError: bad date",
        "<tool_use_error>File does not exist.</tool_use_error>",
        "Exit code 127\nsh: foo: not found",
        "Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\nno",
        "Output: no\nError: (none)\nExit Code: 1\nSignal: (none)\nProcess Group PGID: 7",
        "no\n<exited with exit code 2>",
        "no\n[Command finished with exit code 1]",
        "The user doesn't want to proceed with this tool use.",
        {"error": "no such order", "order_id": "A1"},
        {"status": "failure", "message": "no such order"},
        {"Success": False, "Error": "no such order"},
        {"errorMessage": "no such order", "errorType": "KeyError"},
        {"type": "error-text", "value": "no such order"},
        {"type": "execution-denied", "reason": "not now"},
        {"resultType": "denied"},
        {"code": 1, "stdout": "", "stderr": "no"},
        {"returnCode": "1", "stdout": ""},
        {"status": "success", "value": {"content": [{"type": "text", "text": "no"}], "isError": True}},
        {"content": [{"type": "text", "text": "Error: no such order"}, {"type": "text", "text": "Try again"}]},
        "Error:\nno such order",
        "❌ Error: no such order",
        "[ERROR] no such order",
        "java.lang.IllegalStateException: closed",
        "Tool 'refund' failed: no such order",
        "Command timed out after 120 seconds",
        "Return code: 1\nstdout:",
        "User rejected the tool call for `refund` with id 1",
        "exec command rejected by user",
    ],
)
def test_a_result_that_plainly_says_so_is_a_failure(result):
    assert outcome(result=result) == "error"


@pytest.mark.parametrize(
    "result",
    [
        {"ok": True, "error": None},
        {"job": 7, "state": "failed", "error": "disk full"},
        {"errors": 0},
        {"success": 0, "skipped": 4},
        {"errors": 3},
        {"error": 0.02},
        {"checks": [{"ok": False}, {"ok": True}]},
        {"stdout": "Error: shown in a log", "returncode": 0},
        "Found 3 lines with Error: in app.log",
        "Errors are documented on page 7",
        {"error": "disk full", "job": 7, "state": "failed"},
        {"job": 7, "status": "failed"},
        {"status": "rejected", "reason": "the income is too low"},
        {"type": "error", "host": "db-1", "count": 3},
        {"ok": False, "status": "approval_required"},
        {"error": "none"},
        {"code": 7, "country": "Kazakhstan"},
        "ERROR: disk full\nINFO: retrying",
        "Error rate: 2%",
        "User rejected the offer on Monday",
        "Error: none",
        "The last deploy ended with exit code 1, on Monday.",
        "Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nExit code: 1",
        "Output: Exit Code: 1\nError: (none)\nExit Code: 0\nSignal: (none)",
        "Error: shown in a log\n<exited with exit code 0>",
        {"error": "This tool call requires confirmation, please approve or reject."},
    ],
)
def test_a_result_that_only_mentions_an_error_is_not(result):
    assert outcome(result=result) == "ok"


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"process.exit.code": 1}, "error"),
        ({"process.exit.code": 0}, "ok"),
        ({"acme.exit_code": 2}, "error"),
        ({"tool.exit_code": "ok"}, "ok"),
        ({"decision": "reject"}, "error"),
        ({"acme.tool.outcome": "fail"}, "error"),
        ({"acme.tool.outcome": "ok"}, "ok"),
        ({"mcp.tool.result.is_error": True}, "error"),
        ({"is_error": False}, "ok"),
    ],
)
def test_an_exit_code_or_a_refusal_on_the_span(attributes, expected):
    assert outcome(attributes=attributes) == expected


@pytest.mark.parametrize(
    ("raised", "message", "expected"),
    [
        ("langgraph.errors.GraphInterrupt", "(Interrupt(value='Refund?'),)", "ok"),
        ("langgraph.errors.ParentCommand", "Command(graph='a', goto='billing')", "ok"),
        ("pydantic_ai.exceptions.ApprovalRequired", "", "ok"),
        ("pydantic_ai.exceptions.CallDeferred", "", "ok"),
        ("strands.interrupt.InterruptException", "approve", "ok"),
        ("WorkflowSuspension", "1 step has not been run yet", "ok"),
        ("mcp.UrlElicitationRequiredError", "sign in", "ok"),
        ("smolagents.FinalAnswerException", "42", "ok"),
        ("*compose.interruptError", "wait", "ok"),
        ("KeyboardInterrupt", "", "error"),
        ("java.lang.InterruptedException", "sleep interrupted", "error"),
        ("AccountSuspendedError", "pay first", "error"),
        ("RuntimeError", "GraphInterrupt was not handled", "error"),
    ],
)
def test_a_pause_or_a_handoff_is_no_failure(raised, message, expected):
    exception = event("exception", 100, {"exception.type": raised, "exception.message": message})

    assert outcome(error=message, events=(exception,)) == expected
    assert outcome(error=f"{raised.rpartition('.')[2]}: {message}") == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (json.dumps([{"id": "ab" * 16, "value": "Refund?"}], indent=2), "ok"),
        ('Traceback (most recent call last):\n  File "a.py"\nlanggraph.errors.GraphInterrupt: (Interrupt(),)', "ok"),
        ('error tool "refund" requires confirmation, please approve or reject', "ok"),
        ("Tool refund requires approval, which was denied", "error"),
        ('[{"id": "7", "value": "out of range"}]', "error"),
    ],
)
def test_a_pause_that_only_the_message_shows(message, expected):
    assert outcome(error=message) == expected


def test_a_span_that_fails_with_no_reason_around_a_pause_is_paused_too():
    root = agent("a", 0, 100, error="")
    report = reported(root, tool("refund", 0, 100, root, error="GraphInterrupt: (Interrupt(value='?'),)"))

    assert [one["error"] for one in report["spans"]] == [False, False]


@pytest.mark.parametrize(("agent_error", "expected"), [("RuntimeError: down", "error"), (None, "ok")])
def test_an_exception_under_the_status_ok_counts_if_it_ended_the_agent(agent_error, expected):
    root = agent("a", 0, 101, error=agent_error)
    raised = event("exception", 100, {"exception.type": "RuntimeError", "exception.message": "down"})

    report = reported(root, tool("t", 0, 100, root, status=Status.OK, events=(raised,)))

    assert report["tool_calls"][0]["outcome"] == expected


def test_a_hook_is_no_tool_call_and_its_error_is_its_own():
    call = tool("shell", 0, 1000)
    hook = span("x.hook", 0, 400, call, {"hook_event": "PreToolUse", "tool.name": "shell"}, error="no output")

    report = reported(call, hook)

    assert [one["outcome"] for one in report["tool_calls"]] == ["ok"]
    assert phase_ms(report) == {"other": 400, "tool_execution": 600}


@pytest.mark.parametrize("name", ["permission", "Permission.ask", "wait_for_approval", "agent.human_approval"])
def test_an_approval_inside_a_tool_is_waiting(name):
    call = tool("shell", 0, 5000)

    assert phase_ms(reported(call, span(name, 0, 4000, call))) == {"waiting": 4000, "tool_execution": 1000}


def test_a_tool_that_asks_a_person_is_waiting():
    assert phase_ms(reported(tool("AskUserQuestion", 0, 5000))) == {"waiting": 5000}


def test_a_failure_that_only_the_next_prompt_shows():
    root = agent("a", 0, 300)
    request = {"type": "tool_call", "id": "c1", "name": "refund", "arguments": {"order": 7}}
    answer = {"type": "tool_call_response", "id": "c1", "response": {"ok": False}}
    prompt = json.dumps([{"role": "assistant", "parts": [request]}, {"role": "tool", "parts": [answer]}])
    call = tool("refund", 100, 200, root, {"gen_ai.tool.call.id": "c1"})

    report = reported(root, chat(0, 100, root), call, chat(200, 300, root, {"gen_ai.input.messages": prompt}))

    assert [one["outcome"] for one in report["tool_calls"]] == ["error"]


@pytest.mark.parametrize(
    "template",
    [
        "Chunk ID: {0}\nWall time: 0.{0} seconds\nProcess exited with code 0\nOutput:\n{1}",
        "Output: {1}\nProcess Group PGID: {0}",
        "{1}\n<shellId: {0} completed with exit code 0>",
        '{{"output": "{1}", "metadata": {{"exit_code": 0, "duration_seconds": 0.{0}}}}}',
    ],
)
def test_what_a_shell_tool_stamps_on_a_result_does_not_make_it_new(template):
    first, again, other = (unwrap_result(template.format(*fields)).text for fields in ((1, "a"), (2, "a"), (1, "b")))

    assert first == again != other


def test_a_new_note_on_the_same_command_does_not_make_it_new():
    first, again = (unwrap_arguments({"command": "make", "description": note}) for note in ("Build", "Try again"))

    assert first.text == again.text
