import gzip
import json
import subprocess
import sys

import pytest
import zstandard

from agenttop.model.errors import LimitError
from tests.formats import samples
from tests.formats.samples import FILES, TRUTH, facts, read

UNDER_A_MEMORY_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))
from agenttop.config.limits import Limits
from agenttop.config.settings import Settings
from agenttop.model.errors import InputError
from agenttop.sources.files.load import load_traces
try:
    load_traces([sys.argv[1]], Settings(limits=Limits(**json.loads(sys.argv[2]))))
except InputError as error:
    print(error)
"""
BLOCK = b"a" * 10_000_000


def nested(depth):
    value = {"stringValue": "x"}
    for _ in range(depth):
        value = {"arrayValue": {"values": [value]}}
    return samples.otlp_span(*TRUTH[1]) | {"attributes": [{"key": "deep", "value": value}]}


@pytest.mark.parametrize(("key", "name"), [("file_mb", "otlp"), ("decompressed_mb", "gzip members")])
def test_a_refusal_names_the_key_that_lifts_it(key, name):
    with pytest.raises(LimitError, match=f"limits.{key}"):
        read(FILES[name], **{key: 0.0001})
    assert facts(read(FILES[name], **{key: 0.01}).spans) == TRUTH


def test_a_value_nested_too_deeply_costs_only_its_span():
    document = samples.otlp(samples.otlp_span(*TRUTH[0]), nested(101))
    decoded = read(document)
    assert facts(decoded.spans) == TRUTH[:1]
    assert "limits.nesting" in decoded.problems[0]
    assert facts(read(document, nesting=101).spans) == TRUTH


@pytest.mark.parametrize("data", [b"[" * 200_000, b'{"a":' * 200_000, b"[" * 500 + b"]" * 500], ids=len)
def test_bottomless_json_is_refused(data):
    with pytest.raises(LimitError, match=r"limits\.nesting"):
        read(data)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize(
    ("limits", "refusal"),
    [
        ({}, "limits.expansion"),
        ({"expansion": 1e9, "record_mb": 50}, "limits.record_mb"),
        ({"expansion": 1e9}, "memory"),
    ],
)
@pytest.mark.parametrize("layout", ["gzip", "zstd", "collector"])
def test_a_two_gigabyte_bomb_is_refused_in_little_memory(tmp_path, layout, limits, refusal):
    compress = gzip.compress if layout == "gzip" else zstandard.compress
    bomb = compress(b'{"name": "') + compress(BLOCK) * 200
    path = tmp_path / "bomb"
    path.write_bytes(samples.prefixed([bomb]) if layout == "collector" else bomb)
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, path, json.dumps(limits)]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert refusal in finished.stdout
