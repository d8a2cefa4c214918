"""A small fleet whose every value a test can work out from a run's number."""

from agenttop.formats.otlp.encoding import encode_otlp_json
from agenttop.model.span import Origin
from tests.support import agent, chat, span, tool

RUNS = 24
LONG_NOTE = "n" * 300


def trace_id(run):
    return f"{0xABC000 + run:06x}{run + 1:026x}"


def run_spans(run):
    """Lasts `run + 1` seconds, reads `1000 * (run + 1)` tokens, and writes none. Every sixth fails."""
    origin = Origin("shop", {"service.name": "shop", "service.version": ("2.3.1", "2.4.0")[run % 2]})
    downstream = Origin("orders", {"service.name": "orders", "service.version": "9.0.0"})
    start, ids = run * 60_000, {"trace_id": trace_id(run), "origin": origin}
    own = {"tenant.id": f"tenant-{run % 3}", "user.id": f"u{run % 4}", "session.id": f"s{run // 2}", "beta": run < 5}
    error = "HTTP 429: slow down" if run % 6 == 0 else None
    name = "billing" if run % 8 == 0 else "support"
    root = agent(name, start, start + 1000 * (run + 1), None, own, error=error, span_id=f"{run + 1:015x}0", **ids)
    usage = {"gen_ai.usage.cache_read.input_tokens": 500 * (run + 1)} if run % 2 == 0 else {}
    arguments = {"order": run, "filter": {"region": ("eu", "us")[run % 2]}, "note": f"{LONG_NOTE}{run}"}
    call = tool(
        ("search", "refund")[run % 4 == 3],
        *(start + 500, start + 900, root),
        arguments=arguments,
        result=f"parcel {run} is in Tromsø",
        span_id=f"{run + 1:015x}2",
        **ids,
    )
    return [
        chat(start, start + 500, root, usage, tokens=(1000 * (run + 1), 0), span_id=f"{run + 1:015x}1", **ids),
        call,
        span("GET /order", start + 600, start + 800, call, origin=downstream, span_id=f"{run + 1:015x}3"),
        root,
    ]


def write_lines(path, groups):
    """One OTLP document a line."""
    path.write_bytes(b"".join(encode_otlp_json(spans) + b"\n" for spans in groups))
    return path


def write_fleet(path, runs=range(RUNS)):
    return write_lines(path, map(run_spans, runs))


def numbers(listed):
    return [int(trace["trace_id"][:6], 16) - 0xABC000 for trace in listed["traces"]]
