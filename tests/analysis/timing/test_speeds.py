"""Estimating prefill and decode where no first-token time was recorded."""

import json
import random
from statistics import median

import pytest

from agenttop.analysis.timing.speeds import Speed
from tests.support import DATA, agent, chat, reported, reports_of


def run(count, duration_ms, tokens=lambda rng: (rng.randint(500, 8000), rng.randint(20, 300))):
    rng, root, calls, at = random.Random(3), "f" * 16, [], 0
    for _ in range(count):
        used = tokens(rng)
        calls.append(chat(at, at := at + duration_ms(rng, *used), root, tokens=used))
    return reported(*calls)["llm_calls"]


def steady(rng, tokens_in, tokens_out):
    return 200 + 0.1 * tokens_in + 10 * tokens_out


def test_the_prefill_share_of_a_real_model_is_within_five_points():
    truth = json.loads((DATA / "real-model/calls.truth.json").read_text())
    calls = [call for report in reports_of(DATA / "real-model/calls.otlp.json") for call in report["llm_calls"]]

    def share(call):
        return 100 * call["prefill_ms"] / (call["prefill_ms"] + call["decode_ms"])

    assert [call["split"] for call in calls] == ["estimated"] * 60
    assert median(abs(share(call) - share(truth[call["span_id"]])) for call in calls) <= 5


def test_stalled_calls_do_not_bend_the_fit():
    calls = run(60, lambda rng, *used: steady(rng, *used) + (30_000 if rng.random() < 0.1 else 0))

    for call in (call for call in calls if call["duration_ms"] < 30_000):
        assert call["decode_ms"] == pytest.approx(10 * (call["output_tokens"] - 1), rel=0.01)


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param(lambda: run(8, steady), id="few calls"),
        pytest.param(lambda: run(60, lambda rng, *_: rng.uniform(200, 5000)), id="duration ignores tokens"),
        pytest.param(lambda: run(60, steady, lambda rng: (rng.randint(500, 8000), 100)), id="output never varies"),
        pytest.param(lambda: run(60, steady, lambda rng: (20 * (n := rng.randint(20, 300)), n)), id="in step"),
    ],
)
def test_the_fit_declines(calls):
    assert {call["split"] for call in calls()} == {"none"}


def test_lent_speeds_split_a_single_call_but_never_override_a_measurement():
    root, speeds = agent("a", 0, 4000), {"gpt-4o": Speed(0, 1, 10, 50)}

    report = reported(root, chat(0, 2000, root), chat(2000, 4000, root, first_token=300), speeds=speeds)

    assert [(call["split"], call["prefill_ms"]) for call in report["llm_calls"]] == [
        ("estimated", 1010),
        ("measured", 300),
    ]
    assert report["phases"]["prefill"]["estimated"] is True
