"""Paths to test data, and builders of small traces. Times are milliseconds after EPOCH_NS."""

import json
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

from agenttop.analysis.analyse import analyse, analyse_all
from agenttop.config.settings import Settings
from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.assembly import assemble, in_start_order, spans_by_trace
from agenttop.model.span import Event, Span, Status
from agenttop.render.core.json_text import encode
from agenttop.render.report.as_json import trace_json
from agenttop.sources.files.load import load_traces

PROJECT = Path(__file__).parent.parent
DATA = PROJECT / "tests" / "data"
CASES = DATA / "cases"
RECORDED = DATA / "recorded"
PUBLIC = PROJECT.parent / "shared" / "traces" / "public"
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="other projects' traces are not beside this checkout")

EPOCH_NS = 1_790_000_000 * 10**9
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
MS = 1_000_000
_ids = count(1)


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def at(ms):
    return EPOCH_NS + round(ms * MS)


def event(name, ms, attributes=None):
    return Event(name, at(ms), attributes or {})


def span(name, start, end, parent=None, attributes=None, *, error=None, trace_id=None, span_id=None, **fields):
    """`parent` is a span, or the id of one that is missing."""
    if error is not None:
        fields |= {"status": Status.ERROR, "status_message": error}
    trace_id = trace_id or getattr(parent, "trace_id", TRACE_ID)
    span_id = span_id or f"{next(_ids):016x}"
    parent_id = getattr(parent, "span_id", parent)
    return Span(trace_id, span_id, parent_id, name, at(start), at(end), attributes or {}, **fields)


def agent(name, start, end, parent=None, attributes=None, **fields):
    known = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return span(f"invoke_agent {name}", start, end, parent, known | (attributes or {}), **fields)


def chat(start, end, parent=None, attributes=None, *, model="gpt-4o", tokens=(1000, 100), first_token=None, **fields):
    """`first_token` counts from the call's start."""
    known = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
    if tokens:
        known |= {"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]}
    if first_token is not None:
        known["gen_ai.response.time_to_first_chunk"] = first_token / 1000
    return span(f"chat {model}", start, end, parent, known | (attributes or {}), **fields)


def tool(name, start, end, parent=None, attributes=None, *, arguments=None, result=None, **fields):
    known = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    for key, value in (("gen_ai.tool.call.arguments", arguments), ("gen_ai.tool.call.result", result)):
        if value is not None:
            known[key] = value if isinstance(value, str) else json.dumps(value)
    return span(f"execute_tool {name}", start, end, parent, known | (attributes or {}), **fields)


def group_traces(spans):
    return in_start_order(map(assemble, spans_by_trace(spans).values()))


def analysed(*spans, settings=None, speeds=None):
    return analyse(assemble(spans), settings or Settings(), speeds)


def reported(*spans, settings=None, speeds=None):
    """The trace as `report --json` gives it."""
    return _as_json(analysed(*spans, settings=settings, speeds=speeds))


def reports_of(path):
    return [_as_json(analysis) for analysis in analyse_all(load_traces([path], Settings()).traces, Settings())]


def _as_json(analysis):
    return json.loads(encode(trace_json(analysis)))


def phase_ms(report):
    """The phases that took any time."""
    return {name: phase["critical_ms"] for name, phase in report["phases"].items() if phase["critical_ms"]}


def written(folder, *spans):
    """The path of an OTLP file with these spans."""
    path = folder / "spans.json"
    path.write_bytes(encode_otlp_json(spans))
    return path


HOSTILE = "[bold]\x1b[2J\x07\x9b\u202e *a* `b` ~~c~~ | <script> ![x](http://x.example) @channel 漢字漢字 [/tmp]\n# _d_"


def hostile_trace():
    root = agent(HOSTILE, 0, 4000)
    tools = [tool(HOSTILE, at, at + 900, root, arguments=HOSTILE, error=HOSTILE) for at in (1000, 2000, 3000)]
    return root, chat(0, 1000, root, model=HOSTILE), *tools
