import json

import pytest

from agenttop.config.analysis import LoopSettings
from agenttop.config.settings import Settings
from tests.support import agent, chat, reported, span, tool

LETTER = "We are sorry that your parcel is late and we have refunded the full cost of postage to your account today"
FAILS = object()
CALL_USD = 1000 * 2.5e-6 + 100 * 10e-6


def turns(calls, parent, start=0):
    """Each is a model call of 900 ms and a tool call of 100 ms."""
    for turn, (name, arguments, result) in enumerate(calls):
        at = start + turn * 1000
        outcome = {"error": "boom"} if result is FAILS else {"result": result}
        yield from (chat(at, at + 900, parent), tool(name, at + 900, at + 1000, parent, arguments=arguments, **outcome))


def trajectory(calls, attributes=None, settings=None):
    end = len(calls) * 1000
    root = agent("a", 0, end + 900, None, attributes)
    return reported(root, *turns(calls, root), chat(end, end + 900, root), settings=settings)["trajectory"]


def searches(*queries, result="No results."):
    return [("search", {"query": query}, result) for query in queries]


LOOPS = {
    "three equal calls": searches("a b") * 3,
    "A-B-A-B": [("read", {"path": "x"}, "text"), ("test", {}, "1 failed")] * 3,
    "reworded queries": searches(
        "how to reset the acme widget password",
        "how to reset acme widget password",
        "How to reset the Acme widget password please",
    ),
    "three failures": [("fetch", {"id": 1}, FAILS)] * 3,
    "equal arguments, no results recorded": [("fetch", {"id": 1}, None)] * 3,
    "a poll that never advances": [("status", {"job": 1}, "pending")] * 3,
    "results that differ only in their stamps": [
        ("f", {}, {"rows": [], "request_id": n, "timestamp": n}) for n in range(3)
    ],
    "rewordings that find an empty list": searches(LETTER, f"{LETTER} please", f"please {LETTER}", result=[]),
}
HEALTHY = {
    "two equal calls": searches("a b") * 2,
    "paging": [("search", {"query": "a b c d e f g h", "page": page}, "Nothing") for page in range(6)],
    "a batch over near-identical ids": [("close", {"note": LETTER, "ticket": f"T-100{n}"}, "ok") for n in range(6)],
    "one message to different users": [("send", {"to": to, "body": LETTER}, "ok") for to in ("ann", "bob", "eve")],
    "different people in one text": [("send", {"text": f"Dear {to}, {LETTER}"}, "ok") for to in ("Ann", "Bob", "Eve")],
    "different files": [("run", {"command": f"{LETTER} {name}.py"}, "") for name in "abc"],
    "one command for different services": [
        ("run", {"command": f"{LETTER} {name}"}, "") for name in ("web", "api", "cron")
    ],
    "a batch over request ids": [("status", {"request_id": n}, "pending") for n in range(4)],
    "an advancing poll": [("status", {"job": 1}, f"{done}%") for done in range(6)],
    "an advancing poll with sleeps": [c for n in range(5) for c in (("nap", {"s": 5}, "ok"), ("status", {}, f"{n}%"))],
    "two failures and a success": [("fetch", {"id": 1}, result) for result in (FAILS, FAILS, "found")],
    "repeats further apart than the window": [
        call
        for n in range(3)
        for call in (*searches("a b"), *(("get", {"id": n * 9 + k}, f"{n}{k}") for k in range(5)))
    ],
}
UNKNOWN = {
    "no arguments": [("search", None, None)] * 4,
    "redacted arguments": [("search", "__REDACTED__", "__REDACTED__")] * 4,
    "arguments cut short": [("send", json.dumps({"body": LETTER, "to": n})[:90], "ok") for n in range(4)],
    "results cut short": [("status", {"job": 1}, "x" * 2048)] * 4,
}


@pytest.mark.parametrize(
    ("calls", "looping"),
    [
        pytest.param(calls, looping, id=name)
        for group, looping in ((LOOPS, True), (HEALTHY, False), (UNKNOWN, None))
        for name, calls in group.items()
    ],
)
def test_looping(calls, looping):
    assert trajectory(calls)["looping"] is looping


def test_a_loop_wastes_its_repeats_and_the_model_calls_that_asked_for_them():
    found = trajectory(searches("a b") * 5)

    assert (found["steps"], found["reasoning_depth"], found["efficiency"]) == (11, 6, 3 / 11)
    assert (found["wasted_ms"], found["wasted_usd"]) == (4000, pytest.approx(4 * CALL_USD))
    assert (found["loop_score"], found["successful"], found["stuck"]) == (1, False, True)
    assert [(loop["calls"], loop["evidence"]) for loop in found["loops"]] == [
        (5, "same arguments and result as step 2")
    ]


def test_a_cycle_is_one_loop_and_an_agent_that_moves_on_is_not_stuck():
    found = trajectory([*LOOPS["A-B-A-B"], ("edit", {"path": "x"}, "patched")])

    assert ([loop["tools"] for loop in found["loops"]], found["stuck"]) == ([["read", "test"]], False)


def test_thresholds_are_settings():
    assert trajectory(searches("a b") * 2, settings=Settings(loop=LoopSettings(repeats=2)))["looping"] is True


def test_a_batch_is_all_useful_and_fruitless_searches_are_not():
    assert trajectory(HEALTHY["a batch over near-identical ids"])["efficiency"] == 1
    assert trajectory(searches("cats", "dogs", "fish"))["efficiency"] == 3 / 7


def test_without_content_waste_is_unknown():
    found = trajectory(UNKNOWN["no arguments"])

    assert (found["efficiency"], found["wasted_usd"], found["loop_score"]) == (None, None, None)


def test_retries_and_backtracks():
    found = trajectory([("fetch", {"id": 1}, FAILS), ("fetch", {"id": 1}, FAILS), ("search", {"q": "1"}, "found")])

    assert (found["retries"], found["backtracks"]) == (1, 1)


def test_every_plan_after_the_first_is_a_replan():
    root = agent("a", 0, 30)
    plans = [span("think", at, at + 5, root, {"gen_ai.operation.name": "plan"}) for at in (0, 10, 20)]

    assert reported(root, *plans)["trajectory"]["replans"] == 2


@pytest.mark.parametrize(("outcome", "successful"), [("success", True), ("gave_up", False)])
def test_the_outcome_attribute_decides_success(outcome, successful):
    assert trajectory(searches("a"), {"agent.outcome": outcome})["successful"] is successful


@pytest.mark.parametrize("arrived", [True, False])
def test_two_agents_that_each_make_a_call_twice_do_not_loop(arrived):
    root = span("fleet", 0, 4000)
    first, second = agent("a", 0, 2000, root), agent("b", 2000, 4000, root)
    steps = [*turns(searches("a b") * 2, first), *turns(searches("a b") * 2, second, 2000)]

    assert reported(*steps, *([root, first, second] if arrived else []))["trajectory"]["looping"] is False


def test_a_helper_that_several_tools_each_call_once_is_no_loop():
    root = agent("a", 0, 300)
    outer = [tool("get", n * 100, n * 100 + 90, root, arguments={"id": n}, result=str(n)) for n in range(3)]
    inner = [tool("login", n * 100, n * 100 + 10, outer[n], arguments={}, result="ok") for n in range(3)]

    found = reported(root, *outer, *inner)["trajectory"]

    assert (found["looping"], found["tool_depth"]) == (False, 2)


def test_a_check_repeated_between_fruitful_calls_is_harmless():
    found = trajectory(
        [call for name in "abcd" for call in (("edit", {"path": name}, f"{name} saved"), ("lint", {}, "clean"))]
    )

    assert (found["looping"], found["stuck"], found["successful"], found["loops"][0]["harmless"]) == (
        True,
        False,
        True,
        True,
    )


def test_an_agent_that_relapses_after_a_new_result_is_stuck_again():
    moved_on = [*searches("a b") * 3, ("read", {"path": "x"}, "text")]

    assert [trajectory(moved_on + searches("a b") * n)["stuck"] for n in range(3)] == [False, False, True]


def test_a_tool_can_be_exempt():
    settings = Settings(loop=LoopSettings(ignore=("stat*",)))

    assert trajectory(LOOPS["a poll that never advances"], settings=settings)["looping"] is False


@pytest.mark.parametrize(
    ("template", "looping"),
    [
        ("Still empty after {}00 ms", True),
        ("Checked at 179000000{}", True),
        ("Done, see req_a{}", True),
        ("Page {} of the index", False),
    ],
)
def test_a_stamp_in_a_plain_result_hides_no_loop_among_many_calls(template, looping):
    root = agent("a", 0, 20_000)
    others = [tool("read", at, at + 500, root, arguments={"n": at}, result=f"text {at}") for at in range(0, 8000, 1000)]
    checks = [
        tool("check", 9000 + 1000 * n, 9500 + 1000 * n, root, arguments={}, result=template.format(n))
        for n in range(1, 6)
    ]

    assert reported(root, *others, *checks)["trajectory"]["looping"] is looping
