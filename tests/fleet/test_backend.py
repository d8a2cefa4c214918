import pytest

from tests.sources.servers import AGENT, PUSHED, RECORDED_WINDOW, ZEROS, Stub, tempo_routes


@pytest.fixture
def tempo():
    stub = Stub(tempo_routes("3.0.2"))
    yield stub
    stub.shutdown()
    stub.server_close()


def test_a_query_profiles_the_traces_that_it_finds(cli, tempo):
    listed = cli("list", "--tempo", tempo.url, *RECORDED_WINDOW, "--json").json["traces"]
    profile = cli("profile", "--tempo", tempo.url, *RECORDED_WINDOW, "--json").json
    assert profile["trace_count"] == len(listed) > 1
    assert profile["wall_ms"]["total"] == pytest.approx(sum(trace["wall_ms"] for trace in listed))


def test_a_profile_that_is_cut_off_says_so(cli, tempo):
    profile = cli("profile", "--tempo", tempo.url, *RECORDED_WINDOW, "--limit", "1", "--json").json
    assert profile["trace_count"] == 1
    assert "incomplete" in profile["warnings"][0]


def test_a_window_of_a_backend_is_compared_with_a_file(cli, tempo):
    _, since, _, until = RECORDED_WINDOW
    result = cli("diff", f"{since}..{until}", PUSHED, "--tempo", tempo.url, "--json").json
    assert result["base"]["trace_count"] > 1
    assert int(tempo.asked("/api/search")[0]["start"]) == pytest.approx(int(since), abs=1)


def test_two_ids_are_fetched_and_compared(cli, tempo):
    fetched = cli("diff", AGENT, ZEROS, "--tempo", tempo.url, "--json").json
    assert fetched["wall_ms"] == cli("diff", AGENT, ZEROS, "--file", PUSHED, "--json").json["wall_ms"]


@pytest.mark.parametrize(
    ("window", "code", "advice"),
    [
        ("2001-01-01..2001-01-02", 3, "try a wider window"),
        ("2001-01-01..", 2, "starts later"),
        ("2999-01-01..", 2, "in the future"),
    ],
)
def test_a_useless_window_advises_no_flag_that_diff_lacks(cli, tempo, window, code, advice):
    finished = cli("diff", window, PUSHED, "--tempo", tempo.url)
    assert (finished.code, advice in finished.err, "--since" in finished.err) == (code, True, False)
