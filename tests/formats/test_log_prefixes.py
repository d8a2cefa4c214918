"""Console exporters' output as log tools print it."""

from itertools import zip_longest

import pytest

from agenttop.config.limits import Limits
from agenttop.formats.decoder import Decoder
from agenttop.model.errors import LimitError
from tests.formats import samples
from tests.formats.samples import TEXTS, TRUTH, facts, read, rows

# `{n}` counts the lines, so that the time changes within a record, and changes its width.
PREFIXES = {
    "compose": "agent-1  | ",
    "compose, timestamps": "agent-1  | 2026-01-01T10:00:00.{n}Z ",
    "compose, colours": "\x1b[36magent-1  | \x1b[0m",
    "kubectl --timestamps": "2026-01-01T10:00:{n:02}.{n}+01:00 ",
    "kubectl --prefix": "[pod/agent-7d9f/app] ",
    "kubectl, both": "[pod/agent-7d9f/app] 2026-01-01T10:00:00.{n}Z ",
    "container runtime": "2026-01-01T10:00:00.{n}Z stdout F ",
    "journalctl": "Jan {n:2} 10:00:{n:02} host python[12]: ",
    "journalctl -o short-full": "Thu 2026-01-01 10:00:{n:02} UTC host python[12]: ",
    "journalctl -o short-monotonic": "[{n:5}.123456] host python[12]: ",
    "journalctl -o short-unix": "17900000{n:02}.123456 host python[12]: ",
    "aws logs tail": "2026-01-01T10:00:{n:02}.000000+00:00 ecs/agent/0f3a ",
}


def prefixed(prefix, text):
    return [f"{prefix.format(n=n % 60)}{line}\n" for n, line in enumerate(text.splitlines(), 1)]


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
@pytest.mark.parametrize("name", ["python console", "node console", "otlp lines"])
def test_records_behind_a_prefix_are_read_in_pieces_of_any_size(prefix, name):
    data = "".join(prefixed(prefix, TEXTS[name])).encode()
    for size in (3, len(data)):
        decoder = Decoder(Limits())
        spans = [span for start in range(0, len(data), size) for span in decoder.feed(data[start : start + size])]
        assert (facts(spans + decoder.finish()), decoder.problems) == (TRUTH, ())


@pytest.mark.parametrize(
    "prefix", ["agent-@  | ", "[pod/agent-@/app] 2026-01-01T10:00:00.{n}Z ", "Jan 01 10:00:{n:02} host python[@]: "]
)
def test_the_records_of_two_replicas_may_be_interleaved(prefix):
    replicas = [prefixed(prefix.replace("@", str(n)), text) for n, text in enumerate(rows(samples.python_console))]
    decoded = read("".join(line for pair in zip_longest(*replicas, fillvalue="") for line in pair).encode())
    assert (sorted(facts(decoded.spans)), decoded.problems) == (sorted(TRUTH), ())


@pytest.mark.parametrize("name", ["python console", "node console"])
def test_the_journal_may_have_stripped_the_indentation(name):
    stripped = "\n".join(line.strip() for line in TEXTS[name].splitlines())
    assert facts(read("".join(prefixed(PREFIXES["journalctl"], stripped)).encode()).spans) == TRUTH


def test_other_lines_and_half_records_cost_only_themselves():
    first, second = (prefixed("agent-1  | ", text) for text in rows(samples.python_console))
    others = ["db-1     | ready {\n", "agent-1  | WARNING slow\n"]
    wider = [line.replace("  |", "      |", 1) for line in second[3:]]
    lines = [*first[2:], *first[:5], *first[:3], *others, *first[3:], *second[:3], *wider, *second[:4]]

    decoded = read("".join(lines).encode())

    assert facts(decoded.spans) == TRUTH
    assert "2 unreadable records" in " ".join(decoded.problems)


def test_a_record_that_never_ends_meets_the_limit():
    with pytest.raises(LimitError, match="record_mb"):
        Decoder(Limits(record_mb=0.01)).feed(b"a | {\n" + b'a |   "key": 1,\n' * 2000)
