"""Writes one trace of an extreme shape as OTLP JSON lines: `python -m benchmarks.shapes deep 100000`."""

import random
import sys
from collections.abc import Iterator
from itertools import islice

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import NS_PER_MS, Span
from benchmarks.workload import BATCH, EPOCH_NS, TOOLS


def _span(number: int, parent: int, start_ms: float, end_ms: float, result: str = "") -> Span:
    tool = TOOLS[number % len(TOOLS)]
    attributes = {
        "gen_ai.operation.name": "execute_tool" if parent else "invoke_agent",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": f'{{"id": {number}}}',
        "gen_ai.tool.call.result": f"row {number}{result}",
    }
    times = (EPOCH_NS + int(start_ms * NS_PER_MS), EPOCH_NS + int(end_ms * NS_PER_MS))
    return Span("5" * 32, f"{number:016x}", f"{parent:016x}" if parent else None, tool, *times, attributes)


def wide(size: int, result: str = "") -> Iterator[Span]:
    """Every span is a child of the root, and they overlap at random."""
    rng = random.Random(1)
    yield _span(1, 0, 0, 20_000)
    for number in range(2, size + 1):
        start = rng.uniform(0, 10_000)
        yield _span(number, 1, start, start + rng.uniform(1, 10_000), result)


def deep(size: int) -> Iterator[Span]:
    """Every span is the child of the one before."""
    return (_span(number, number - 1, number, 2 * size + 1 - number) for number in range(1, size + 1))


def fat(size: int) -> Iterator[Span]:
    """Every span has a result of 20 kB."""
    return wide(size, " lorem ipsum" * 1700)


if __name__ == "__main__":
    spans = {"wide": wide, "deep": deep, "fat": fat}[sys.argv[1]](int(sys.argv[2]))
    while batch := list(islice(spans, BATCH)):
        sys.stdout.buffer.write(encode_otlp_json(batch) + b"\n")
