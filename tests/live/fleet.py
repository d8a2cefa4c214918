"""Runs that are still going, and monitors to give them to."""

import re
import subprocess
import sys
from contextlib import contextmanager

from msgspec import convert

from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.live.monitor import Monitor
from agenttop.model.span import NS_PER_S
from agenttop.sources.feeds.feed import FeedStatus
from tests.support import EPOCH_NS, chat, tool

AGENTTOP = (sys.executable, "-m", "agenttop")
ROOT = "f" * 16
# A model call of `steps` has 1,000 tokens in and 100 out, so with these prices it costs one dollar.
PRICES = {"gpt-4o": {"input": 900, "output": 1000}}


def trace_id(number):
    return f"{number:08x}" * 4


def steps(calls, run=1, first=0, name="support", parent=ROOT):
    """A model call and a tool call each second, for each (tool, arguments, result). An exception is a failure."""
    spans = []
    for number, (tool_name, arguments, result) in enumerate(calls, first):
        start, known = number * 1000, {"gen_ai.agent.name": name}
        outcome = {"error": str(result)} if isinstance(result, Exception) else {"result": result}
        spans.append(chat(start, start + 600, parent, known, trace_id=trace_id(run)))
        spans.append(
            tool(tool_name, start + 600, start + 1000, parent, arguments=arguments, trace_id=trace_id(run), **outcome)
        )
    return spans


def repeated(times, name="search"):
    return [(name, {"query": "refund policy"}, "nothing found")] * times


def fruitful(times, first=0, name="search"):
    return [(name, {"order": number}, f"order {number} has shipped") for number in range(first, first + times)]


def failing(times, first=0, name="search"):
    return [(name, {"order": number}, OSError("unavailable")) for number in range(first, first + times)]


def settings_of(**tables):
    return convert({"prices": PRICES} | tables, Settings)


class Watched(Monitor):
    """A monitor with a clock that moves only when told, and a list of what fired."""

    def __init__(self, advisory=False, **tables):
        self.alerts, self.notices = [], []
        super().__init__(
            settings_of(**tables), advisory=advisory, on_alert=self.alerts.append, notify=self.notices.append
        )
        self.now_ns = EPOCH_NS

    def feed(self, spans, batch=None):
        size = batch or len(spans)
        for first in range(0, len(spans), size):
            self.add(spans[first : first + size])
            self.read_all()
            self.evict()
        return self

    def wait(self, seconds):
        self.now_ns += round(seconds * NS_PER_S)
        self.find_stalls()
        self.evict()
        return self

    @property
    def view(self):
        return self.snapshot(FeedStatus("test"))

    @property
    def fired(self):
        return [alert.rule for alert in self.alerts]

    def row(self, run=1):
        return next(row for row in self.view.roster.runs if row.trace_id == trace_id(run))

    def says(self, run=1):
        return self.verdict(trace_id(run))["verdict"]


def written(path, spans):
    path.write_bytes(encode_otlp_json(spans) + b"\n")
    return path


@contextmanager
def watching(*flags):
    command = [*AGENTTOP, "watch", "--json", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.findall(r"127\.0\.0\.1:\d+", process.stderr.readline())
        finally:
            process.kill()
