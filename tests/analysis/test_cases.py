"""Small traces with worked answers."""

import json

import pytest

from tests.support import CASES, phase_ms, reports_of

EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_case_gives_its_worked_answer(name):
    expected, (report,) = EXPECTED[name], reports_of(CASES / name)
    spans = {span["span_id"]: span for span in report["spans"]}
    found = {
        "about": expected["about"],
        "wall_ms": report["wall_ms"],
        "complete": report["complete"],
        "phases": phase_ms(report),
        "gaps": [[gap["start_ms"], gap["duration_ms"], gap["likely"]] for gap in report["gaps"]],
    }
    for field in ("critical_ms", "slack_ms"):
        found[field] = {span_id: spans[span_id][field] for span_id in expected.get(field, ())}
    savings = {tool["span_id"]: tool["saving_ms"] for tool in report["tool_calls"]}
    found["saving_ms"] = {span_id: savings[span_id] for span_id in expected.get("saving_ms", ())}

    assert {field: found[field] for field in expected} == expected
