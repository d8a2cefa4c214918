"""A Pydantic AI agent with a scripted model. It knows nothing of agenttop: `support_agent.py http|grpc TURNS`."""

import sys
import time
from importlib import import_module

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, UsageLimits
from pydantic_ai.models.function import FunctionModel

protocol, turns = sys.argv[1], int(sys.argv[2])
exporter = import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.trace_exporter").OTLPSpanExporter()
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
trace.set_tracer_provider(provider)
Agent.instrument_all()


def model(messages, _):
    done = len(messages) // 2 >= turns
    return ModelResponse([TextPart("It is late.") if done else ToolCallPart("get_order", {"order": 7})])


agent = Agent(FunctionModel(model), name="support")


@agent.tool_plain
def get_order(order: int) -> str:
    time.sleep(0.1)
    return "late"


print(agent.run_sync("Where is my order?", usage_limits=UsageLimits(request_limit=None)).output)
