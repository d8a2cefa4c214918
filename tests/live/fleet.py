"""Runs that are still going, and services to give them to."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
from msgspec import convert
from msgspec.structs import replace

from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.live.messages import Details
from agenttop.live.requests import GetSnapshot, GetSpans, GetVerdict, LiftHalt
from agenttop.live.service import LiveService, ServicePlan
from agenttop.model.span import NS_PER_S
from agenttop.runs.filters import Filters
from agenttop.sources.feeds.batch import FeedBatch
from agenttop.sources.receiver import Receiver
from tests.support import EPOCH_NS, agent, chat, tool

AGENTTOP = (sys.executable, "-m", "agenttop")
ROOT = "f" * 16
# A model call of `steps` has 1,000 tokens in and 100 out, so with these prices it costs one dollar.
PRICES = {"gpt-4o": {"input": 900, "output": 1000}}
_CLIENT = httpx.Client(trust_env=False, timeout=60, headers={"connection": "close"})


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


def asking(*names):
    parts = [{"type": "tool_call", "id": f"call-{name}", "name": name, "arguments": {}} for name in names]
    answer = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}
    return chat(-1000, 0, ROOT, answer, trace_id=trace_id(1))


def root(seconds, run=1, attributes=None, **fields):
    return agent("support", 0, seconds * 1000, None, attributes, span_id=ROOT, trace_id=trace_id(run), **fields)


def repeated(times, name="search"):
    return [(name, {"query": "refund policy"}, "nothing found")] * times


def fruitful(times, first=0, name="search"):
    return [(name, {"order": number}, f"order {number} has shipped") for number in range(first, first + times)]


def failing(times, first=0, name="search"):
    return [(name, {"order": number}, OSError("unavailable")) for number in range(first, first + times)]


def settings_of(**tables):
    return convert({"prices": PRICES} | tables, Settings)


class Watched(LiveService):
    """A service with a clock that moves only when told, and a list of what fired."""

    def __init__(self, advisory=False, where=None, **tables):
        self.alerts, self.notices, self.now_ns = [], [], EPOCH_NS
        plan = ServicePlan(
            settings=settings_of(**tables),
            name="test",
            advisory=advisory,
            recorded=True,
            filters=Filters.parse(where=where),
            details=Details.AT_ONCE,
        )
        super().__init__(plan, self.alerts.append, self.notices.append)

    def feed(self, spans, batch=None, logs=()):
        size = batch or len(spans) or 1
        for first in range(0, len(spans) or 1, size):
            self.take(
                replace(FeedBatch.of(spans[first : first + size], () if first else logs), received_ns=self.now_ns)
            )
        return self

    def wait(self, seconds):
        self.now_ns += round(seconds * NS_PER_S)
        return self.feed([])

    @property
    def view(self):
        return self.ask(GetSnapshot())

    @property
    def fired(self):
        return [alert.rule for alert in self.alerts]

    def row(self, run=1):
        return next(row for row in self.view.roster.runs if row.trace_id == trace_id(run))

    def verdict(self, run=1):
        return self.ask(GetVerdict(trace_id(run)))

    def says(self, run=1):
        return self.verdict(run).verdict

    def lift(self, run=1):
        self.ask(LiftHalt(trace_id(run)))

    def held(self, run=1):
        return self.ask(GetSpans(trace_id(run))).spans


def written(path, spans):
    path.write_bytes(encode_otlp_json(spans) + b"\n")
    return path


@contextmanager
def watching(*flags, program=AGENTTOP):
    command = [*program, "watch", "--json", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.findall(r"127\.0\.0\.1:\d+", process.stderr.readline())
        finally:
            process.kill()


@contextmanager
def receiving(workers=0, notify=print, **tables):
    """A service in this process, and the address of its receiver."""
    plan = ServicePlan(settings=settings_of(**tables), acts=True, workers=workers, details=Details.AT_ONCE)
    service = LiveService(plan, notify=notify)
    receiver = Receiver("0", None, verdict=lambda asked: service.ask(GetVerdict(asked)))
    service.start(receiver)
    try:
        yield service, receiver.http_address
    finally:
        service.stop()


def post(address, spans):
    headers = {"content-type": "application/json"}
    return _CLIENT.post(f"http://{address}/v1/traces", content=encode_otlp_json(spans), headers=headers)


def verdict(address, run):
    return _CLIENT.get(f"http://{address}/v1/verdict/{trace_id(run).upper()}").json()["verdict"]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state
