"""Small traces in the shape of public bug reports. `expected.json` has the right values, as paths into the report."""

import json
from functools import reduce

import pytest

from tests.support import DATA, reports_of

EXPECTED = json.loads((DATA / "reports" / "expected.json").read_text())


def step(value, name):
    return value[int(name) if isinstance(value, list) else name]


@pytest.mark.parametrize("name", EXPECTED)
def test_report(name):
    report, want = {"traces": reports_of(DATA / "reports" / f"{name}.otlp.json.gz")}, EXPECTED[name]["want"]
    assert {path: reduce(step, path.split("."), report) for path in want} == pytest.approx(want, abs=1e-6)
