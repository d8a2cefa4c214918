import json
import subprocess
import sys

import pytest

from agenttop.analysis.cost.price_list import price_fingerprint
from agenttop.config.analysis import Price
from tests.support import chat, written

# o3's input fell from $10 to $2 a million tokens in June 2025.
MAY_2025_MS, AUGUST_2025_MS = (1_747_000_000 - 1_790_000_000) * 1000, (1_755_000_000 - 1_790_000_000) * 1000


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "agenttop" / "prices"


def report(folder, at_ms=MAY_2025_MS):
    """The cost of a million input tokens, and whether genai-prices was loaded for it."""
    path = written(folder, chat(at_ms, at_ms + 10, model="o3", tokens=(1_000_000, 0)))
    command = [sys.executable, "-X", "importtime", "-m", "agenttop", "report", path, "--json"]
    finished = subprocess.run(command, capture_output=True, check=True, text=True)
    return json.loads(finished.stdout)["traces"][0]["cost_usd"], "genai_prices.types" in finished.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a variable move the cache")
def test_a_model_seen_before_is_priced_for_any_date_without_the_price_list(tmp_path, cache):
    assert [report(tmp_path), report(tmp_path, AUGUST_2025_MS)] == [(10, True), (2, False)]

    for file in cache.iterdir():
        file.write_text("{")
    assert report(tmp_path) == (10, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a variable move the cache")
def test_a_cache_folder_that_cannot_be_made_changes_no_result(tmp_path, cache):
    cache.parent.write_text("a file, where the folder should be")

    assert report(tmp_path) == (10, True)


def test_the_fingerprint_follows_the_users_prices_and_their_order():
    cheap, dear = Price(input=1, output=2), Price(input=5, output=9)
    configs = [{}, {"a*": cheap}, {"a*": dear}, {"a*": cheap, "*": dear}, {"*": dear, "a*": cheap}]

    assert len({price_fingerprint(prices) for prices in configs}) == len(configs)
    assert price_fingerprint({"a*": cheap}) == price_fingerprint({"a*": Price(input=1.0, output=2.0)})


def test_the_fingerprint_follows_the_price_list(monkeypatch):
    before = price_fingerprint({})
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99.0")

    assert price_fingerprint({}) != before
