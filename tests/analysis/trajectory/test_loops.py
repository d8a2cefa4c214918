import json
import pickle
import uuid
from itertools import cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from agenttop.analysis.trajectory.agents import follow_agent
from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.config.analysis import LoopSettings
from agenttop.model.vocabulary import Outcome
from agenttop.semantics.calls.records import Agent, ToolCall
from tests.support import analysed, at, span

NAMES = ["red", "blue", "green", "black", "white", "grey", "pink", "brown", "teal", "olive", "navy", "plum"]
SOURCE = "".join(f"def handler_{n}(request):\n    return render(request, limit={n})\n\n" for n in range(1400))


def calls_of(rows, pauses_ms=()):
    """A row is a tool, its arguments and its result; an exception stands for a failure."""
    now, pauses = 0, iter(pauses_ms)
    for name, arguments, result in rows:
        now += next(pauses, 0)
        call = ToolCall(None, at(now), at(now := now + 100), name, arguments=json.dumps(arguments))
        if isinstance(result, Exception):
            call.error, call.outcome = str(result), Outcome.ERROR
        else:
            call.result = result if isinstance(result, str) else json.dumps(result)
        yield call


def alarms(rows, pauses_ms=(), **settings):
    detector = LoopDetector(LoopSettings(**settings))
    return {step.number: step.alarm for step in map(detector.observe, calls_of(rows, pauses_ms)) if step.alarm}


def halted_at(rows, pauses_ms=(), **settings):
    return next((number for number, alarm in alarms(rows, pauses_ms, **settings).items() if alarm.halt), None)


def rounds(make, times=40):
    return [row for n in range(times) for row in make(n)]


def uuid_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def fruitful(times):
    return [("read", {"id": n}, f"row {n}") for n in range(times)]


STUCK = [("get_order", {"id": 1}, "late")]
HEALTHY = {
    **{
        f"an edit that answers {answer!r}, then the same checks": rounds(
            lambda n, answer=answer: [
                ("write_file", {"path": f"m{n}.py", "content": f"x = {n}"}, answer),
                ("lint", {}, "All checks passed!"),
                ("bash", {"cmd": "tsc"}, {"exit_code": 0, "stdout": ""}),
                ("test", {}, "12 passed in 0.3s"),
            ]
        )
        for answer in ("File written successfully", "", "Datei gespeichert", "Saved. No errors.", '{"error": null}')
    },
    "a new edit, then the same failing script": rounds(
        lambda n: [("bash", {"cmd": f"sed -i s/a/{n}/ m.py"}, ""), ("bash", {"cmd": "python m.py"}, OSError("boom"))]
    ),
    "tests that fail less each time": [("bash", {"cmd": "fix; pytest"}, OSError(f"{n} failed")) for n in range(20)],
    "another failure each time": [("sql", {"q": "SELECT a"}, OSError(f"no column {name}")) for name in NAMES],
    "a form": rounds(lambda n: [("fill", {"field": f"q{n}"}, "Filled"), ("click", {"on": "Next"}, "Clicked")]),
    "one answer for many items": [
        ("get_stock", {"q": f"mens waterproof hiking jacket with hood in size large {name}"}, "in stock")
        for name in NAMES
    ],
    "a batch of ids that are not found": [("get_user", {"id": n}, "not found") for n in range(100)],
    **{
        f"a batch of {kind} with nothing to find": [("get_tickets", {"of": item(name)}, []) for name in NAMES]
        for kind, item in (("UUIDs", uuid_of), ("addresses", "{}@example.com".format), ("files", "src/{}.py".format))
    },
    **{
        f"edits that answer {answer!r}": [("edit", {"new": name}, answer) for name in NAMES]
        for answer in ("Changed src/error.py", "File saved. Warning: could not run the formatter")
    },
    "a batch in which most are not found": [
        ("find", {"name": name}, "No results" if n % 3 else f"one {name}") for n, name in enumerate(NAMES)
    ],
    "a batch that sleeps between its items": [("bash", {"cmd": f"sleep 1; send {n}"}, "") for n in range(50)],
    "a second pass over the same files": fruitful(50) * 2,
    "a poll that advances": [("status", {}, f"running, {n}% done, 1 failed") for n in range(100)],
    "a large file that keeps changing": rounds(
        lambda n: [("write", {"content": f"{SOURCE}V = {n}"}, "File written"), ("test", {}, "1 failed")], 5
    ),
}
HALTED_AT = {
    "three equal calls": (STUCK * 9, 3),
    "a cycle of two": ([("read", {}, "text"), ("test", {}, "1 failed")] * 9, 5),
    "a cycle of five": ([(f"t{n}", {"id": 1}, f"x{n}") for n in range(5)] * 9, 11),
    "a cycle of forty": (fruitful(40) * 9, 81),
    "a duration": ([("bash", {"cmd": "pytest"}, f"FAILED test_x\n1 failed in 0.{n + 9}s") for n in range(9)], 3),
    "a duration after a long output": ([("bash", {}, f"{SOURCE}done in {9**n} ms") for n in range(9)], 3),
    "a timestamp": ([("get", {}, {"rows": 0, "ts": f"2026-01-01T10:00:{n:02}Z"}) for n in range(9)], 3),
    "an epoch time": ([("get", {}, {"rows": 0, "at": 1_790_000_000 + n}) for n in range(9)], 3),
    "a named duration": ([("get", {}, {"rows": 0, "elapsed_ms": 7 * n}) for n in range(9)], 3),
    "a request id": ([("get", {}, OSError(f"refused, request id: {name}")) for name in NAMES], 3),
    "a new comment on one command": ([("bash", {"command": "ls", "description": name}, "a") for name in NAMES], 3),
    "a line number": ([("insert", {"text": "x"}, f"SyntaxError at line {48067 + 15 * n}") for n in range(9)], 4),
    "an attempt's number": ([("get", {}, f"Error: attempt {n} failed") for n in range(9)], 4),
    "an error's reference": ([("get", {}, OSError(f"internal error {uuid_of(name)}")) for name in NAMES], 4),
    "guessed paths": ([("read", {"path": f"src/{name}.py"}, OSError("no such file")) for name in NAMES], 7),
    "edits that are refused": ([("edit", {"new": name}, "Error: the file was not saved") for name in NAMES], 7),
    "echoed arguments": ([("grep", {"for": name}, f'No matches found for "{name}"') for name in NAMES], 7),
    "varied calls that fail alike": ([("act", {"do": name}, "Invalid action!") for name in NAMES], 7),
}


@pytest.mark.parametrize("rows", HEALTHY.values(), ids=HEALTHY)
def test_an_agent_that_makes_progress_is_not_halted(rows):
    assert halted_at(rows) is None


@pytest.mark.parametrize(("rows", "call"), HALTED_AT.values(), ids=HALTED_AT)
def test_an_agent_that_makes_none_is(rows, call):
    assert halted_at(rows) == call


@pytest.mark.parametrize(("before", "equal_calls"), [(0, 3), (9, 3), (24, 6), (5000, 11)])
def test_five_calls_with_progress_earn_one_more_repeat_up_to_the_window(before, equal_calls):
    found = alarms(fruitful(before) + STUCK * 20)

    assert min(found) == before + 3
    assert [number for number, alarm in found.items() if alarm.halt] == [before + equal_calls]


@pytest.mark.parametrize(
    ("rows", "pauses_ms"),
    [
        ([("status", {}, "running")] * 40, ()),
        ([("status", {}, {"job": 7, "status": "PENDING", "errors": []})] * 40, ()),
        ([("bash", {"cmd": "sleep 5; cat out"}, "empty")] * 40, ()),
        ([("fetch", {}, OSError("refused"))] * 40, [0, *(500 * 2 ** min(n, 5) for n in range(39))]),
        ([("fetch", {}, OSError("429 Too Many Requests"))] * 40, [2000] * 40),
    ],
)
def test_waiting_warns_at_the_third_call_and_halts_at_the_thirtieth(rows, pauses_ms):
    found = alarms(rows, pauses_ms)

    assert [(number, alarm.halt, alarm.pattern) for number, alarm in found.items()] == [
        (3, False, "waiting"),
        (30, True, "waiting"),
    ]


@pytest.mark.parametrize(("before", "calls"), [(0, 3), (1, 4)])
def test_a_reworded_call_may_be_a_fix_so_it_gets_one_more_try_unless_nothing_else_was_done(before, calls):
    question = "what is the policy on refunds for goods that were damaged in the post"
    rows = [("search", {"q": f"{question} {word}"}, "No results") for word in ("today", "now", "please", "here")]

    assert halted_at(fruitful(before) + rows) == before + calls


def test_sleeps_between_polls_are_neither_polls_nor_progress():
    rows = rounds(lambda n: [("job", {}, "no"), ("sleep", {"seconds": n}, "ok")])

    assert halted_at(rows) == 2 * 30 - 1


def test_a_failure_repeated_without_a_pause_is_no_backoff():
    assert halted_at([("fetch", {}, OSError("503 Service Unavailable"))] * 9) == 3


@pytest.mark.parametrize(
    ("settings", "call"), [({"repeats": 2}, 2), ({"repeats": 6}, 6), ({"ignore": ("get_*",)}, None)]
)
def test_settings(settings, call):
    assert halted_at(STUCK * 20, **settings) == call


def test_an_alarm_holds_the_facts_of_its_loop():
    rows = [*fruitful(1), *islice(cycle([("read_a", {}, "1"), ("read_b", {}, "2"), ("read_c", {}, "3")]), 7)]

    ((number, alarm),) = alarms(rows).items()

    assert (number, alarm.halt, alarm.pattern, alarm.first_step, alarm.period) == (8, True, "cycle", 2, 3)
    assert (alarm.calls, sorted(alarm.tools)) == (7, ["read_a", "read_b", "read_c"])
    assert alarm.evidence == "same arguments and result as step 2"


def test_an_agent_is_halted_again_when_it_relapses():
    found = alarms([*STUCK * 4, *fruitful(1), *STUCK * 4])

    assert [number for number, alarm in found.items() if alarm.halt] == [3, 7]


def test_the_state_stays_small_whatever_the_run():
    detector = LoopDetector(LoopSettings())
    for call in calls_of([*fruitful(3000), *[("write", {"content": SOURCE}, SOURCE)] * 12]):
        detector.observe(call)

    assert len(pickle.dumps(detector)) < len(SOURCE)


ROWS = st.tuples(
    st.sampled_from(["read", "edit", "sleep"]),
    st.integers(0, 2),
    st.sampled_from(["ok", "running", "No results", OSError("no")]),
)


@given(st.lists(ROWS, max_size=40), st.integers(0, 40))
def test_a_copy_or_a_pickle_goes_on_as_the_original_would(rows, cut):
    calls, whole, part = list(calls_of(rows)), LoopDetector(LoopSettings()), LoopDetector(LoopSettings())
    expected = [whole.observe(call) for call in calls][cut:]
    for call in calls[:cut]:
        part.observe(call)

    for detector in (part.copy(), pickle.loads(pickle.dumps(part)), part):
        assert [detector.observe(call) for call in calls[cut:]] == expected


@given(st.lists(ROWS, max_size=6))
def test_a_finished_run_is_judged_as_it_was_step_by_step(rows):
    calls, detector = list(calls_of(rows)), LoopDetector(LoopSettings())

    finished = follow_agent(Agent("a", None, calls), analysed(span("s", 0, 1)).costs, LoopSettings())

    assert [replace(step, in_loop=False) for step in finished.steps] == [detector.observe(call) for call in calls]
