from math import comb, log

import numpy as np
import pytest

from agenttop.fleet.why.arrays import distinct
from agenttop.fleet.why.errors import error_pattern
from agenttop.fleet.why.likelihood import permutation_evidence
from agenttop.fleet.why.terms import Terms


def terms_of(runs, size, key="zone"):
    term = np.zeros(len(runs), np.int64)
    return Terms([key], np.array([0]), ["x"], np.array([True]), np.array(runs), term, np.arange(size))


def test_evidence_never_exceeds_the_number_of_ways_to_choose():
    values = np.array([0.0] * 16 + [100.0] * 4)

    assert permutation_evidence(values, values > 0) == pytest.approx(log(comb(20, 4)))
    assert permutation_evidence(values, values == 0) == 0


def test_chance_seldom_earns_evidence_even_with_heavy_tails():
    chance = np.random.RandomState(0)
    found = [permutation_evidence(chance.pareto(1.2, 200), np.arange(200) < 10) for _ in range(300)]

    assert np.mean(np.array(found) > 3) <= np.exp(-3)


def test_a_value_is_new_when_it_comes_late_and_not_when_it_was_rare_before_a_flood():
    assert terms_of(range(600, 1000, 2), 1000).is_new[0]
    assert not terms_of([*range(40, 600, 20), *range(600, 1000)], 1000).is_new[0]


@pytest.mark.parametrize("numbers", [[], [5], [3, 1, 3, 0, 1]])
def test_distinct_numbers_are_in_order(numbers):
    assert distinct(np.array(numbers, np.int64)).tolist() == sorted(set(numbers))


@pytest.mark.parametrize(
    ("message", "pattern"),
    [
        ("Error code: 429 - rate limit reached", "429"),
        ("503 Service Unavailable", "5xx"),
        ("ReadTimeout: timed out after 10 s", "timeout"),
        ("order A-1042 of 'Ann Lee' gave 404", "order A-* of * gave 404"),
    ],
)
def test_messages_are_grouped_by_status_or_without_their_particulars(message, pattern):
    assert error_pattern(message) == pattern
