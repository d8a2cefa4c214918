"""From sending a third equal call to the halt verdict, and to the alert on the screen of `top`."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from agenttop.config.analysis import LoopSettings
from agenttop.formats.otlp.encoding import encode_otlp_protobuf
from agenttop.model.span import Origin, Span
from benchmarks.live_process import Screen, fleet_requests, free_port, post, top

_ORIGIN = Origin("looping", {"service.name": "looping"})


def measure(loops: int = 10, background_traces: int = 1000, long_run_calls: int = 10_000) -> dict[str, float]:
    """The slowest of each, with other runs in the window. Nobody asks for a verdict before the screen is timed."""
    port = free_port()
    with top(port) as screen:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        for request in fleet_requests(background_traces):
            post(connection, request)
        screen.seconds_until(f"{background_traces * 20:,} spans")
        shown = [_until_shown(connection, screen, f"{run + 1:032x}") for run in range(loops)]
        halted = [_until_halted(connection, f"{run + 1:031x}a") for run in range(loops)]
        long_run = "f" * 32
        for first in range(0, long_run_calls, 500):
            post(connection, encode_otlp_protobuf([_call(long_run, step, step) for step in range(first, first + 500)]))
        in_long_run = _until_shown(connection, screen, long_run, long_run_calls)
        connection.close()
    return {
        "verdict_under_flood_s": under_flood(),
        "screen_s": max(shown),
        "verdict_s": max(halted),
        "screen_in_long_run_s": in_long_run,
    }


def under_flood(traces: int = 10_000) -> float:
    """The slowest verdict while another sender sends all it can."""
    port, requests, seconds = free_port(), fleet_requests(traces), []
    with top(port) as screen, ThreadPoolExecutor(1) as flooder:
        flood, connection = (HTTPConnection("127.0.0.1", port, timeout=60) for _ in range(2))
        sending = flooder.submit(lambda: [post(flood, request) for request in requests])
        # The screen shows a backlog until every span has been read.
        while not seconds or not sending.done() or screen.has_shown("runs to read"):
            screen.forget()
            seconds.append(_until_halted(connection, f"{len(seconds) + 1:031x}b"))
            time.sleep(1)
        sending.result()
    return max(seconds)


def _call(trace_id: str, step: int, order: int) -> Span:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.agent.name": f"a{trace_id[-4:]}",
        "gen_ai.tool.name": "run_sql",
        "gen_ai.tool.call.arguments": json.dumps({"order": order}),
        "gen_ai.tool.call.result": f"order {order} is late",
    }
    now = time.time_ns()
    return Span(trace_id, f"{step + 1:016x}", "f" * 16, "execute_tool run_sql", now, now + 1000, attributes, _ORIGIN)


def _loop(connection: HTTPConnection, trace_id: str, first_step: int = 0) -> float:
    """Returns the time at which the last call was sent. A run that has gone well is halted only after more."""
    for step in range(first_step, first_step + (LoopSettings().window + 1 if first_step else 3)):
        time.sleep(0.15)
        sent = time.perf_counter()
        post(connection, encode_otlp_protobuf([_call(trace_id, step, -1)]))
    return sent


def _until_shown(connection: HTTPConnection, screen: Screen, trace_id: str, first_step: int = 0) -> float:
    screen.forget()
    sent = _loop(connection, trace_id, first_step)
    screen.seconds_until(f"halt a{trace_id[-4:]}")
    return time.perf_counter() - sent


def _until_halted(connection: HTTPConnection, trace_id: str) -> float:
    sent = _loop(connection, trace_id)
    connection.request("GET", f"/v1/verdict/{trace_id}")
    if json.load(connection.getresponse())["verdict"] != "halt":
        raise RuntimeError("the first verdict after the third equal call was not halt")
    return time.perf_counter() - sent


if __name__ == "__main__":
    print(measure())
