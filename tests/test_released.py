"""What a release promised still holds: its flags and JSON fields, and the files that it stored."""

import gzip
import json
import re
import shutil
import tomllib

import msgspec
import pytest

from agenttop.config.load import load_settings
from tests.runs.fleet import numbers, trace_id
from tests.support import DATA

RELEASE = DATA / "released" / "0.1.1"
RECORDING, BASELINE, CONFIG = (RELEASE / name for name in ("recording.jsonl.gz", "baseline.json", "config.toml"))
INTERFACE = (RELEASE / "interface.txt").read_text().splitlines()
ARGUMENTS = {
    "report": (RECORDING, "--config", CONFIG),
    "list": (RECORDING,),
    "doctor": (RECORDING,),
    "top": (RECORDING, "--once", "--config", CONFIG),
    "profile": (RECORDING, "--what-if", "decode=0.5", "--scale", 2),
    "diff": (BASELINE, RECORDING, "--fail-over", "10%"),
    "watch": (RECORDING, "--budget", 0.01),
}


def paths_in(value, path):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths_in(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from paths_in(inner, f"{path}[]")


def test_no_flag_is_lost(cli):
    promised = {line for line in INTERFACE if " --" in line}
    commands = {line.split()[0] for line in promised}

    assert promised <= {f"{name} {flag}" for name in commands for flag in re.findall("--[a-z-]+", cli(name, "-h").out)}


@pytest.mark.parametrize("command", ARGUMENTS)
def test_no_json_field_is_lost(cli, command):
    out = cli(command, *ARGUMENTS[command], "--json").out
    documents = map(json.loads, out.splitlines() if command == "watch" else [out])
    promised = {line for line in INTERFACE if line.startswith(f"{command}.")}

    assert promised
    assert promised - {path for document in documents for path in paths_in(document, command)} == set()


def test_the_stored_files_load_whole(cli):
    with gzip.open(RECORDING) as lines:
        resources = [resource for line in lines for resource in json.loads(line).get("resourceSpans", [])]
    spans = [span for resource in resources for scope in resource["scopeSpans"] for span in scope["spans"]]
    listed, compared = cli("list", RECORDING, "--json"), cli("diff", BASELINE, RECORDING, "--json")

    assert (listed.err, sum(trace["span_count"] for trace in listed.json["traces"])) == ("", len(spans))
    assert compared.json["base"]["trace_count"] == len(json.loads(BASELINE.read_text())["sample"]["trace_ids"])
    assert_kept(tomllib.loads(CONFIG.read_text()), msgspec.to_builtins(load_settings(CONFIG)))


@pytest.mark.parametrize("rebuilt", [False, True], ids=["as it is", "rebuilt"])
def test_a_store_of_format_1_opens_whole(cli, tmp_path, rebuilt):
    store = shutil.copytree(DATA / "released/0.2.0/store", tmp_path / "store")
    (tmp_path / "config.toml").write_text("store.max_days = 36500\nloop.window = 11")
    if rebuilt:
        assert "24 runs" in cli("ingest", "--rebuild", "--store", store, "--config", tmp_path / "config.toml").out

    listed = cli("list", "--store", store, "--where", "arg.filter.region=eu", "--json").json
    profile = cli("profile", "--store", store, "--json").json
    [opened] = cli("report", trace_id(5), "--store", store, "--json").json["traces"]

    assert numbers(listed) == list(range(0, 24, 2))
    assert (profile["span_count"], profile["input_tokens"]) == (24 * 4, 1000 * sum(range(1, 25)))
    assert profile["phases"]["tool_execution"]["critical_ms"] == 24 * 400
    assert (opened["wall_ms"], opened["user"], opened["span_count"]) == (6000, "u1", 4)


def assert_kept(written, loaded):
    if isinstance(written, dict):
        for key, value in written.items():
            assert_kept(value, loaded[key])
    elif isinstance(written, list):
        for pair in zip(written, loaded, strict=True):
            assert_kept(*pair)
    else:
        assert loaded == written
