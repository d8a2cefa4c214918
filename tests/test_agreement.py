"""The commands give one account of a run, on every recording."""

from collections import Counter

import pytest

from agenttop.config.settings import Settings
from agenttop.runs.filters import Filters
from agenttop.runs.repository import FileRepository
from tests.support import CASES, DATA, RECORDED

SETUPS = [CASES, *sorted(RECORDED.iterdir()), *sorted((DATA / "frameworks").iterdir())]
FIELDS = ("agent", "service", "session", "user", "version", "wall_ms")


def files_of(setup):
    return sorted(setup.glob("*.otlp.json*"))


def accounts(traces):
    return {
        trace["trace_id"]: [trace[field] for field in FIELDS] + [round(trace["cost_usd"] or 0, 9)] for trace in traces
    }


@pytest.mark.parametrize("setup", SETUPS, ids=lambda setup: setup.name)
def test_list_report_top_and_profile_agree(cli, setup):
    files = files_of(setup)
    listed = cli("list", *files, "--json").json["traces"]
    live = cli("top", *files, "--once", "--window", "365d", "--json").json["runs"]
    groups = cli("profile", *files, "--group-by", "agent", "--json").json["groups"]

    assert accounts(cli("report", *files, "--json").json["traces"]) == accounts(listed)
    assert accounts(live) == accounts(listed)
    working = Counter(trace["agent"] for trace in listed if trace["agent_work"])
    assert {group["name"]: group["trace_count"] for group in groups} == working


def test_every_run_is_found_by_the_agent_that_it_is_listed_with():
    repository = FileRepository(Settings(), [str(file) for setup in SETUPS for file in files_of(setup)], cores=1)
    runs = list(repository.runs(Filters()).summaries())

    for agent in {run.agent for run in runs}:
        found = {run.trace_id for run in repository.runs(Filters(agent=agent)).summaries()}
        assert found >= {run.trace_id for run in runs if run.agent == agent}


@pytest.mark.parametrize(
    ("setup", "agent"),
    [
        ("frameworks/crewai-openllmetry", "assistant"),
        ("frameworks/openai-agents-mlflow", "assistant"),
        ("frameworks/langgraph-react-openinference", "trip-app"),
    ],
)
def test_neither_a_frameworks_wrapper_nor_a_sub_agent_names_the_run(cli, setup, agent):
    listed = cli("list", DATA / setup / "subagent.otlp.json.gz", "--json").json

    assert [trace["agent"] for trace in listed["traces"]] == [agent]
