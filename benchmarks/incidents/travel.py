"""Four hours of a travel service that is messier than the assistants, and the faults that are planted in it.

Its runs come in conversations whose context grows, its traffic swells and ebbs, and a tool call sometimes stalls. One
customer is always slow, and a harmless release goes out near each fault.
"""

from collections.abc import Callable, Iterator
from math import pi, sin
from random import Random
from typing import Any

from msgspec.structs import replace

from agenttop.demo.simulation import Behaviour, ToolBehaviour, simulate_run
from agenttop.model.trace import Trace
from benchmarks.incidents.judging import EPOCH_MS, MINUTE_MS, Fault, PlantedIncident

MINUTES = 240
_TOOLS = {
    "find_flights": ToolBehaviour(900, 250, stall_rate=0.02),
    "find_hotels": ToolBehaviour(700, 200),
    "get_booking": ToolBehaviour(250, requests=1),
    "get_weather": ToolBehaviour(400),
}
_AGENTS = {
    "booker": (5, Behaviour("booker", {name: _TOOLS[name] for name in ("find_flights", "find_hotels", "get_booking")})),
    "concierge": (4, Behaviour("concierge", {name: _TOOLS[name] for name in ("get_booking", "get_weather")}, 2)),
    "planner": (1, Behaviour("planner", _TOOLS, 8, prompt_tokens=6000)),
}
_RESOURCE = {"cloud.region": ["iad", "fra", "syd"], "host.name": [f"web-{n}" for n in range(5)]}
_REQUEST = {"customer.id": [f"c-{n}" for n in range(10)], "app.locale": ["en", "de", "ja"]}
_ROLLOUTS = {"service.version": ("3.0", "3.1"), "feature_flag.result.variant": ("control", "treatment")}
_ALWAYS_SLOW = "c-2"

# From a usual run, and how far the fault has gone from 0 to 1, to a run with the fault.
Effect = Callable[[Behaviour, float], Behaviour]


def tool(name: str, **changes: Callable[[Any], Any]) -> Effect:
    def effect(usual: Behaviour, _: float) -> Behaviour:
        changed = {key: change(getattr(_TOOLS[name], key)) for key, change in changes.items()}
        return replace(
            usual, tools={key: replace(each, **changed) if key == name else each for key, each in usual.tools.items()}
        )

    return effect


def run(**changes: Any) -> Effect:
    return lambda usual, _: replace(usual, **changes)


def _all_tools_slow(usual: Behaviour, _: float) -> Behaviour:
    return replace(usual, tools={name: replace(each, ms=5 * each.ms) for name, each in usual.tools.items()})


_NEW, _FLAG = {"service.version": ("3.1",)}, {"feature_flag.result.variant": ("treatment",)}
_SLOW_HOTELS = tool("find_hotels", ms=lambda ms: 8 * ms)
FAULTS: dict[str, list[Fault]] = {
    "two-hosts": [Fault("latency", "slower", _SLOW_HOTELS, "find_hotels", {"host.name": ("web-1", "web-2")})],
    "ended": [Fault("latency", "slower", _SLOW_HOTELS, "find_hotels", minutes=45)],
    "stalls": [Fault("latency", "slower", tool("find_hotels", stall_rate=lambda _: 0.4), "find_hotels")],
    "leak": [Fault("latency", "slower", lambda usual, gone: replace(usual, first_token_ms=300 * 20**gone))],
    "slow-host": [Fault("latency", "slower", _all_tools_slow, where={"host.name": ("web-0",)})],
    "slow-decode": [Fault("latency", "slower", run(token_ms=50), where={"cloud.region": ("fra",)})],
    "no-overlap": [Fault("latency", "slower", run(parallel_tools=False), where=_NEW)],
    "n-plus-one": [Fault("latency", "more_calls", tool("get_booking", requests=lambda _: 15), "get_booking", _FLAG)],
    "more-turns": [Fault("cost", "more_calls", run(extra_turns=4), where=_NEW)],
    "new-tool": [
        Fault(
            "latency",
            "more_calls",
            lambda usual, _: replace(usual, tools={**usual.tools, "check_fraud": ToolBehaviour(6000)}),
            "check_fraud",
            _NEW,
        )
    ],
    "long-prompt": [
        Fault(
            "cost",
            "more_tokens",
            lambda usual, _: replace(usual, prompt_tokens=usual.prompt_tokens + 20_000),
            where=_FLAG,
        )
    ],
    "dearer-model": [Fault("cost", "traffic", run(model="gpt-4o"), where=_NEW)],
    "half-the-cache": [Fault("cost", "cache_misses", run(cache_hit_rate=0.4), where={"cloud.region": ("iad",)})],
    "refusals": [Fault("failures", "errors", run(rate_limit_rate=0.7), where={"app.locale": ("de",)})],
    "backoff": [Fault("latency", "errors", run(rate_limit_rate=0.35))],
    "rejections": [Fault("failures", "errors", run(rejection_rate=0.5), where=_FLAG)],
    "flaky-tool": [Fault("failures", "errors", tool("get_booking", error_rate=lambda _: 0.25), "get_booking")],
    "more-planners": [Fault("latency", "traffic", run(), where={"agent": ("planner",)}, traffic=7)],
    "two-at-once": [
        Fault("latency", "slower", _SLOW_HOTELS, "find_hotels", {"cloud.region": ("iad",)}),
        Fault("latency", "slower", run(pause_ms=2000), where={"app.locale": ("de",)}),
    ],
    "quiet": [],
    "got-faster": [],
}


class TravelIncident(PlantedIncident):
    def __init__(self, name: str, runs: int, seed: int) -> None:
        self._name, self._runs, self._chance = name, runs, Random(f"{name} {seed}")
        super().__init__(FAULTS[name], self._chance.uniform(110, 160), MINUTES)
        self._rollouts = {key: self._onset + self._chance.uniform(-10, 10) for key in _ROLLOUTS}
        self._rollouts |= {key: self._onset for fault in self.faults for key in fault.where if key in _ROLLOUTS}
        self._records_first_token = seed % 3 > 0

    def traces(self) -> Iterator[Trace]:
        chance, surge = self._chance, max((fault.traffic for fault in self.faults), default=1)
        for number in range(round(self._runs * surge / 1.55)):
            minute = chance.uniform(-3, MINUTES)
            if chance.random() > 0.87 + 0.13 * sin(2 * pi * minute / MINUTES):
                continue
            labels = {
                key: chance.choices(values, [1 / (n + 1) for n in range(len(values))])[0]
                for key, values in (_RESOURCE | _REQUEST).items()
            }
            labels["agent"] = chance.choices(list(_AGENTS), [share for share, _ in _AGENTS.values()])[0]
            if (
                not any(fault.traffic > 1 and self.hits(fault, minute, labels) for fault in self.faults)
                and chance.random() > 1 / surge
            ):
                continue
            for turn in range(chance.choice((1, 1, 1, 1, 2, 2, 5))):
                if 0 <= (start := minute + turn * 0.7) < MINUTES:
                    yield self._turn(start, labels, f"conv-{number}", turn)

    def _turn(self, minute: float, labels: dict[str, str], session: str, turn: int) -> Trace:
        chance = self._chance
        labels = labels | {
            key: values[minute >= self._rollouts[key] and chance.random() < 0.45] for key, values in _ROLLOUTS.items()
        }
        usual = _AGENTS[labels["agent"]][1]
        slowness = 2.5 if labels["customer.id"] == _ALWAYS_SLOW else 1
        slowness *= 4 if self._name == "got-faster" and minute < self._onset else 1
        behaviour = replace(
            usual,
            model="gpt-4.1-mini",
            tools={name: replace(each, ms=each.ms * slowness) for name, each in usual.tools.items()},
            prompt_tokens=usual.prompt_tokens + 500 * turn,
            records_first_token=self._records_first_token,
            resource={"service.name": "travel", **{key: labels[key] for key in (*_RESOURCE, "service.version")}},
            attributes={
                "session.id": session,
                **{key: labels[key] for key in (*_REQUEST, "feature_flag.result.variant")},
            },
        )
        hits = [self.hits(fault, minute, labels) for fault in self.faults]
        for fault in (fault for fault, hit in zip(self.faults, hits, strict=True) if hit):
            behaviour = fault.effect(behaviour, (minute - self._onset) / (MINUTES - self._onset))
        self.truth.append((minute, {*labels.values(), behaviour.model}, hits))
        return simulate_run(behaviour, (EPOCH_MS + round(minute * MINUTE_MS)) * 10**6, chance)
