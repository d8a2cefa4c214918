import networkx as nx
import pytest

from agenttop.api import AgenttopError, analyse, load
from tests.support import CASES

PARALLEL = CASES / "six-parallel-tools.otlp.json"


def test_a_result_has_the_fields_of_the_json_report(cli):
    (result,) = analyse(load(PARALLEL))

    assert result.to_dict() == cli("report", PARALLEL, "--json").json["traces"][0]
    assert (result.wall_ms, result.phases["tool_execution"]["critical_ms"]) == (14_000, 9000)
    assert not hasattr(result, "wall")


def test_one_trace_gives_one_result_with_savings_for_any_span():
    result = analyse(load(PARALLEL)[0])

    assert [result.saving_ms(f"{span:016x}") for span in (2, 5, 7)] == [2000, 2000, 0]
    assert "c holds the path" in result.to_text()
    assert result.to_markdown().startswith("## ")


def test_a_config_file_changes_the_analysis(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('[prices."gpt-4o"]\ninput = 1000\noutput = 0\n')

    assert analyse(load(PARALLEL)[0], config=config).cost_usd == pytest.approx(2)


def test_a_bad_file_beside_a_good_one_warns_and_alone_raises(tmp_path):
    bad = tmp_path / "bad.json"
    bad.write_text("<html>")

    with pytest.warns(UserWarning, match="bad.json"):
        assert len(load(PARALLEL, bad)) == 1
    with pytest.raises(AgenttopError, match=r"bad\.json"):
        load(bad)


def test_the_longest_path_through_the_graph_is_the_wall_time():
    assert nx.dag_longest_path_length(analyse(load(PARALLEL)[0]).graph, weight="lag_ms") == 14_000
