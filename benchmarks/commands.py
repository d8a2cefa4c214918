"""`report` as a whole process, beside a bare parse of the same file and beside spandrift."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.processes import AGENTTOP, PARSE, best_of, generated, run, workload
from benchmarks.rows import Row, at_least, at_most, skipped

_SIZES = (10_000, 100_000, 1_000_000)


def report(folder: Path) -> Iterator[Row]:
    path = workload(folder, 1, 100_000)
    parse, text, as_json = best_of(
        5, (*PARSE, path), (*AGENTTOP, "report", path), (*AGENTTOP, "report", path, "--json")
    )
    for name, ours, limit in (("`report`", text, 1), ("`report --json`", as_json, None)):
        yield at_most(f"{name} on 100,000 spans, against a bare parse", limit, ours.seconds, parse.seconds, "s")
        yield at_most("Its peak memory", 1.25, ours.megabytes, parse.megabytes, "MB")


def growth(folder: Path) -> Iterator[Row]:
    """By means, with the smaller sizes run on both sides of the larger: a long run cannot pick a quiet moment."""
    small, medium, large = _SIZES
    turns = (small, medium, small, medium, small, large, medium, small, medium, small)
    for shape in ("an agent's run", "wide", "deep"):
        paths = {size: _one_trace(folder, shape, size) for size in _SIZES}
        timed = [(size, run((*AGENTTOP, "report", paths[size])).seconds) for size in turns]
        paths[large].unlink()
        seconds = [mean(taken for size, taken in timed if size == wanted) for wanted in _SIZES]
        for size, smaller, larger in zip(_SIZES[1:], seconds, seconds[1:], strict=False):
            yield at_most(f"Growth to {size:,} spans from a tenth: {shape}", 12, larger, smaller, "s")


def _one_trace(folder: Path, shape: str, size: int) -> Path:
    return generated(folder, "shapes", shape, str(size)) if shape in ("wide", "deep") else workload(folder, 1, size)


def fat_spans(folder: Path) -> Iterator[Row]:
    path = generated(folder, "shapes", "fat", "45000")
    parse, ours = run((*PARSE, path)), run((*AGENTTOP, "report", path))
    path.unlink()
    yield at_most("`report` on 45,000 spans of 20 kB, against a bare parse", None, ours.seconds, parse.seconds, "s")


def spandrift(folder: Path) -> Iterator[Row]:
    if (peer := shutil.which("spandrift")) is None:
        yield skipped("Against spandrift", "spandrift is not on the path")
        return
    small, large = workload(folder, 1, 20), folder / "one-document.json"
    batches = [batch for line in workload(folder, 1, 10_000).open() for batch in json.loads(line)["resourceSpans"]]
    large.write_text(json.dumps({"resourceSpans": batches}))
    ours, theirs = best_of(2, (*AGENTTOP, "report", large), (peer, "analyze", large))
    yield at_least("`spandrift analyze` against `report`, on 10,000 spans", 20, theirs.seconds, ours.seconds, "s")
    ours, theirs = best_of(7, (*AGENTTOP, "report", small), (peer, "analyze", small))
    yield at_most("`report` on 20 spans, against spandrift", 0.5, ours.seconds, theirs.seconds, "s")
    # No cache can be written below a file.
    uncached = ("env", f"XDG_CACHE_HOME={small}", *AGENTTOP, "report", small)
    ours, theirs = best_of(7, uncached, (peer, "analyze", small))
    yield at_most("The same, for a model whose price is not cached yet", None, ours.seconds, theirs.seconds, "s")
