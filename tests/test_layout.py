"""Rules for the package as a whole that no linter holds."""

import re
import subprocess
import sys
from collections import Counter

from tests.support import CASES, PROJECT


def test_no_two_public_classes_share_a_name():
    sources = (path.read_text() for path in (PROJECT / "agenttop").rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.M))

    assert [name for name, count in names.items() if count > 1] == []


def test_a_report_on_one_trace_loads_none_of_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "agenttop", "report", CASES / "fat-bar.otlp.json"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}

    assert "agenttop.cli.inputs" in loaded
    assert loaded.isdisjoint({"duckdb", "numpy", "textual", "networkx", "httpx"})
