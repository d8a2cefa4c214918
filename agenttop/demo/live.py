"""Nine simulated agents that send their spans through the OpenTelemetry SDK, and obey verdicts."""

import logging
import os
import threading
from random import Random

import httpx
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from agenttop.config.live import AlertSettings, BudgetRuleSettings, RuleSettings, Verdict
from agenttop.config.settings import Settings
from agenttop.demo.live_agents import CAST, SimulatedAgent, World

# A loop only warns here, which leaves the halting to whoever is watching.
SETTINGS = Settings(
    alerts=AlertSettings(loop=RuleSettings(verdict=Verdict.CONTINUE), budget=BudgetRuleSettings(fleet_usd=100))
)
_BATCH_DELAY_MS = 200


class SimulatedFleet:
    def __init__(self, speed: float = 1) -> None:
        self._speed = speed
        self._stopping = threading.Event()

    def start(self, endpoint: str) -> None:
        # When the receiver closes first, the SDK would complain over the screen.
        logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
        # They are meant for the user's own agents: OTEL_SDK_DISABLED, for one, would leave the screen empty.
        for name in [name for name in os.environ if name.startswith("OTEL_")]:
            del os.environ[name]
        # The exporter would send even loopback traffic to a proxy.
        os.environ["no_proxy"] = "*"
        provider = TracerProvider(ALWAYS_ON, Resource({"service.name": "support-desk"}), shutdown_on_exit=False)
        exporter = OTLPSpanExporter(f"{endpoint}/v1/traces")
        provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=_BATCH_DELAY_MS))
        verdicts = httpx.Client(base_url=f"{endpoint}/v1/verdict/", trust_env=False)
        world = World(provider.get_tracer("agenttop.demo"), verdicts, self._stopping, self._speed)
        for seed, role in enumerate(CAST):
            threading.Thread(target=SimulatedAgent(role, world, Random(seed)).work, name=role.name, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
