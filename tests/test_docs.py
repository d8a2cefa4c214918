"""The manual's commands, code and config run as they are written, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import duckdb
import pytest
import typer.main

from agenttop.cli.main import build_app
from agenttop.config.load import load_settings
from tests.support import PROJECT

PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))
    ]


def lines_of(block):
    return [line for line in block.replace("\\\n", " ").splitlines() if line.strip() and not line.startswith("#")]


@pytest.fixture(scope="module")
def samples():
    def saved(*flags):
        demo = [sys.executable, "-m", "agenttop", "demo", *flags, "--save", "-"]
        return subprocess.run(demo, capture_output=True, check=True).stdout

    # A tenth of the day keeps the many commands quick.
    return {"incident.json": saved(), "day.jsonl": b"".join(saved("--fleet").splitlines(keepends=True)[::10])}


@pytest.fixture
def scratch(samples, tmp_path, monkeypatch):
    for name, content in samples.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands_run(block, scratch):
    for line in lines_of(block):
        assert line.startswith("agenttop "), "any other command belongs in a console block, which is not run"
        expected = re.search(r"# exits (\d)", line)
        script = f'agenttop() {{ {shlex.quote(sys.executable)} -m agenttop "$@"; }}; set -o pipefail; {line}'
        finished = subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True)

        assert finished.returncode == (int(expected[1]) if expected else 0), f"{line}\n{finished.stderr}"


@pytest.mark.parametrize("block", [block for block in blocks("console") if "$ agenttop" in block.values[0]])
def test_commands_that_need_a_server_or_a_screen_parse(block):
    commands = typer.main.get_command(build_app()).commands
    for line in (line for line in lines_of(block) if line.startswith("$ agenttop")):
        name, *arguments = shlex.split(re.split(r" (?:[|&]|>(?= \D))", line)[0], comments=True)[2:]

        assert commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("block", [block for block in blocks("python") if "agenttop.api" in block.values[0]])
def test_code_runs(block, scratch, capsys):
    exec(block, {})

    assert capsys.readouterr().out


@pytest.mark.parametrize("block", blocks("sql"))
def test_queries_run(block, scratch, cli):
    cli("ingest", "day.jsonl", "--store", "history")

    assert duckdb.connect().execute(block).fetchall()


@pytest.mark.parametrize("block", blocks("toml"))
def test_config_loads(block, tmp_path):
    (tmp_path / "config.toml").write_text(block)

    assert load_settings(tmp_path / "config.toml").limits.file_mb > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
