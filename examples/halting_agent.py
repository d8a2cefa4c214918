"""An agent that asks agenttop between steps whether it may go on. This one loops, and is halted.

    agenttop watch &
    python examples/halting_agent.py

Copy `may_continue` and the set-up in `main` into your own harness.
"""

import argparse
import json
import os
import sys
import urllib.request

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

MOST_STEPS = 50
# Set this if agenttop runs with --token-env.
TOKEN = os.environ.get("AGENTTOP_RECEIVER_TOKEN")
HEADERS = {"authorization": f"Bearer {TOKEN}"} if TOKEN else {}


def may_continue(provider: TracerProvider, agenttop: str) -> tuple[bool, str | None]:
    """Whether the current run may take another step, and if not, why. An agenttop that is down stops nothing."""
    provider.force_flush(1000)  # The verdict then takes in the step that just ended.
    trace_id = trace.get_current_span().get_span_context().trace_id
    request = urllib.request.Request(f"{agenttop}/v1/verdict/{trace_id:032x}", headers=HEADERS)
    try:
        with urllib.request.urlopen(request, timeout=5) as response:
            answer = json.load(response)
    except (OSError, ValueError) as error:
        hint = "; set AGENTTOP_RECEIVER_TOKEN to its token" if getattr(error, "code", None) == 401 else ""
        print(f"no verdict from agenttop, so going on unchecked: {error}{hint}", file=sys.stderr)
        return True, None
    # On "halt_and_replan", a real harness would give the reason to its model and ask for a new plan.
    return answer["verdict"] == "continue", answer["reason"]


def take_step(tracer: trace.Tracer) -> None:
    """Stands in for a model call and a tool call, whose spans a framework's instrumentation would write."""
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.agent.name": "support",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 4000,
        "gen_ai.usage.output_tokens": 60,
    }
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "get_order",
        "gen_ai.tool.call.arguments": json.dumps({"order": 48213}),
        "gen_ai.tool.call.result": "not found",
    }
    tracer.start_span("chat gpt-4o", attributes=chat).end()
    tracer.start_span("execute_tool get_order", attributes=tool).end()


def run_agent(provider: TracerProvider, agenttop: str) -> str:
    tracer = provider.get_tracer("example")
    identity = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    with tracer.start_as_current_span("invoke_agent support", attributes=identity) as run:
        for step in range(1, MOST_STEPS + 1):
            take_step(tracer)
            allowed, reason = may_continue(provider, agenttop)
            if not allowed:
                run.set_status(trace.StatusCode.ERROR, reason)
                return f"halted after {step} steps: {reason}"
    return f"gave up after {MOST_STEPS} steps"


def exporter_for(agenttop: str, grpc: str | None) -> SpanExporter:
    if grpc:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter

        return GrpcExporter(grpc, insecure=True, headers=HEADERS)
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    return OTLPSpanExporter(f"{agenttop}/v1/traces", headers=HEADERS)


def main() -> None:
    parser = argparse.ArgumentParser(description="An agent that loops until agenttop halts it.")
    parser.add_argument("--agenttop", default="http://127.0.0.1:4318", metavar="URL", help="its HTTP receiver")
    parser.add_argument("--grpc", metavar="HOST:PORT", help="send spans here; needs opentelemetry-exporter-otlp")
    arguments = parser.parse_args()
    provider = TracerProvider(resource=Resource.create({"service.name": "support-desk"}))
    provider.add_span_processor(BatchSpanProcessor(exporter_for(arguments.agenttop, arguments.grpc)))
    print(run_agent(provider, arguments.agenttop))
    provider.shutdown()


if __name__ == "__main__":
    main()
