"""Tool health, model health and contention in one trace."""

import pytest

from agenttop.render.core.terminal import plain_text
from agenttop.render.report.tools import tool_blocks
from agenttop.render.signals.as_json import signals_json
from agenttop.render.signals.blocks import signal_blocks
from tests.live.fleet import failing, fruitful, settings_of, steps
from tests.support import agent, analysed, chat, span, tool


def signals(*spans):
    return signals_json(analysed(*spans, settings=settings_of()))


def named(rows, name):
    return next(row for row in rows if row["name"] == name)


def test_a_tools_failures_retries_and_cost_are_counted():
    invalid = ("search", {"order": "x"}, ValueError("1 validation error for search"))
    (search,) = signals(*steps([*failing(1), *fruitful(2), invalid]))["tools"]

    assert (search["calls"], search["errors"], search["invalid_args"], search["retries"]) == (4, 2, 1, 1)
    assert search["usd_per_success"] == pytest.approx(4 / 2)
    assert (search["success_rate"], search["agents"]) == (0.5, ["support"])


def test_percentiles_interpolate_between_ranks():
    (slow,) = signals(*(tool("slow", 0, length) for length in range(1, 101)))["tools"]

    assert (slow["p50_ms"], slow["p95_ms"], slow["usd_per_success"]) == (50.5, 95.05, None)


def test_errors_that_differ_only_in_an_id_are_one_error():
    errors = ("503 for request 91823", "503 for request 77120", "404 for request 77121")
    (fetch,) = signals(*(tool("fetch", 0, 1, error=error) for error in errors))["tools"]

    assert [(error["message"][:3], error["count"]) for error in fetch["commonest_errors"]] == [("503", 2), ("404", 1)]


def test_a_tool_pays_its_share_of_the_call_that_asked_for_it_and_for_the_calls_inside_it():
    root = agent("lead", 0, 100)
    delegate = tool("delegate", 10, 90, root)
    tools = signals(root, chat(0, 10, root), delegate, tool("other", 10, 20, root), chat(20, 80, delegate))["tools"]

    assert named(tools, "delegate")["usd_per_success"] == pytest.approx(0.5 + 1)
    assert named(tools, "other")["usd_per_success"] == pytest.approx(0.5)


def test_retried_model_calls_count_their_causes_and_the_time_lost():
    root = agent("lead", 0, 9000)
    limited = chat(0, 100, root, tokens=None, error="429 Too Many Requests")
    timed_out = chat(1000, 3000, root, tokens=None, error="Request timed out")
    (model,) = signals(root, limited, timed_out, chat(5000, 6000, root, first_token=250))["models"]

    assert (model["calls"], model["errors"], model["rate_limits"], model["timeouts"]) == (3, 2, 1, 1)
    assert (model["retries"], model["backoff_ms"], model["first_token_p95_ms"]) == (2, 5000, 250)


def test_requests_retried_inside_one_call_count_too():
    call = chat(0, 3000)
    attempts = [
        span("POST", start, end, call, {"http.request.method": "POST", "http.response.status_code": status})
        for start, end, status in ((0, 50, 429), (2000, 3000, 200))
    ]
    (model,) = signals(call, *attempts)["models"]

    assert (model["errors"], model["rate_limits"], model["retries"], model["backoff_ms"]) == (0, 1, 1, 2000)


def test_without_attributes_only_calls_in_flight_are_known():
    (fetch,) = signals(tool("fetch", 0, 100), tool("fetch", 50, 150), tool("fetch", 150, 200))["resources"]

    assert fetch["in_flight"] == 2
    assert [fetch[key] for key in ("queue_depth", "queue_wait_ms", "lock_wait_ms", "conflicts")] == [None] * 4


def test_a_model_servers_own_queue_time_gives_a_depth_that_is_marked_as_inferred():
    served = {"server.address": "vllm-1", "gen_ai.latency.time_in_queue": 0.1}
    (server,) = signals(chat(0, 300, attributes=served), chat(50, 400, attributes=served))["resources"]

    assert (server["name"], server["queue_wait_ms"]) == ("vllm-1", 200)
    assert (server["queue_depth"], server["queue_depth_inferred"]) == (2, True)


def writes(second_agent=True, **second):
    one, two = agent("one", 0, 500), agent("two", 0, 500)
    first = {"db.system.name": "redis", "db.operation.name": "SET", "agent.resource.key": "cart/7"}
    changes = {key.replace("__", "."): value for key, value in second.items()}
    return (
        one,
        two,
        span("SET", 0, 200, one, first),
        span("SET", 100, 300, two if second_agent else one, first | changes),
    )


@pytest.mark.parametrize(
    ("spans", "conflicts"),
    [
        (writes(), 1),
        (writes(second_agent=False), 0),
        (writes(agent__resource__key="cart/8"), 0),
        (writes(db__operation__name="GET"), 0),
        (writes(agent__lock__wait_ms=100), 0),
    ],
    ids=["two agents", "one agent", "two keys", "a read", "waited for the lock"],
)
def test_a_conflict_is_two_agents_writing_one_key_at_once(spans, conflicts):
    assert named(signals(*spans)["resources"], "redis")["conflicts"] == conflicts


def test_the_report_names_only_what_went_wrong():
    assert not list(signal_blocks(analysed(*steps(fruitful(3)))))
    assert "cart/7: one and two" in plain_text(signal_blocks(analysed(*writes())))
    assert "2× unavailable" in plain_text(tool_blocks(analysed(*steps(failing(2)))))
