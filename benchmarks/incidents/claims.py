"""Two days of an insurer's claims service, in the OpenInference dialect.

A web request waits in a queue, is routed by a small model, retrieves and reranks documents, and calls tools that
another service carries out. The agent retries a tool that fails, and sometimes delegates. No first token is recorded.
Traffic follows the day, each region's at its own hours, and the provider is a little slower at the peak.
"""

import json
from collections.abc import Iterator, Mapping
from math import cos, pi
from random import Random
from typing import Any

from agenttop.model.assembly import assemble
from agenttop.model.span import NS_PER_MS, Origin, Span, SpanKind, Status
from agenttop.model.trace import Trace
from benchmarks.incidents.judging import EPOCH_MS, MINUTE_MS, Fault, PlantedIncident

DAY, MINUTES = 1440, 2880
MAIN_MODEL, SMALL_MODEL, DEAR_MODEL, NEXT_MODEL = "gpt-4.1-mini", "gpt-4o-mini", "gpt-4o", "gpt-4.1"
_TOOLS = {"get_policy": 350, "list_claims": 600, "estimate_damage": 1500}
# What decides how a run goes. A fault's effect gives some of these other values.
USUAL: dict[str, float] = {
    **{f"{name} ms": ms for name, ms in _TOOLS.items()},
    **{f"{name} {knob}": 0.004 for name in _TOOLS for knob in ("time-outs", "refusals")},
    **{f"{name} {knob}": 1 for name in _TOOLS for knob in ("queries", "pages")},
    **{f"{name} tokens": 120 for name in _TOOLS},
    "queue ms": 30,
    "cold starts": 0.005,
    "search ms": 200,
    "rerank ms": 150,
    "guardrail ms": 120,
    "documents": 4,
    "delegation": 0.1,
    "blocked": 0.005,
    "dear model": 0.02,
    "next model": 0,
    f"{NEXT_MODEL} pace": 1,
    "rate limits": 0.002,
    "cached": 0.9,
    "prompt tokens": 2500,
    "answer tokens": 150,
    f"{MAIN_MODEL} pace": 1,
    f"{SMALL_MODEL} pace": 1,
}
_RESOURCE = {"k8s.pod.name": [f"claims-{letter}" for letter in "abcdefgh"], "cloud.availability_zone": ["z1", "z2"]}
_REQUEST = {
    "insurer.id": [f"ins-{n}" for n in range(15)],
    "claim.type": ["motor", "home", "travel", "marine"],
    "client.platform": ["ios", "android", "broker"],
    "user.id": [f"u{n}" for n in range(150)],
}
# The minute of the day at which each region is busiest.
_PEAKS = {"europe": 720, "americas": 1020}
_ROLLOUTS = {"service.version": ("r88", "r89"), "experiment": ("a", "b"), "ledger version": ("12.0", "12.1")}


class ClaimsIncident(PlantedIncident):
    """An effect maps names of `USUAL` to values. With "ramp", it takes that many minutes to reach them."""

    def __init__(self, faults: list[Fault], runs: int, seed: str) -> None:
        self._runs, self._chance = runs, Random(seed)
        super().__init__(faults, self._chance.uniform(1900, 2250), MINUTES)
        self._rollouts = {key: self._onset + self._chance.uniform(-120, 120) for key in _ROLLOUTS}
        self._rollouts |= {key: self._onset + each.delay for each in faults for key in each.where if key in _ROLLOUTS}

    def traces(self) -> Iterator[Trace]:
        chance, surge = self._chance, max((fault.traffic for fault in self.faults), default=1)
        for _ in range(round(self._runs * surge / 0.6)):
            minute = chance.uniform(0, MINUTES)
            labels = self._labels(minute)
            hits = [self.hits(fault, minute, labels) for fault in self.faults]
            traffic = max((fault.traffic for fault, hit in zip(self.faults, hits, strict=True) if hit), default=1)
            if chance.random() < _load(minute, _PEAKS[labels["geo.region"]]) * traffic / surge:
                knobs = self._knobs(minute, hits)
                models = (SMALL_MODEL, NEXT_MODEL if knobs["next model"] else MAIN_MODEL)
                self.truth.append((minute, {*labels.values(), *models}, hits))
                yield _Claim(knobs, labels, minute, chance).play()

    def _labels(self, minute: float) -> dict[str, str]:
        chance, keys = self._chance, _RESOURCE | _REQUEST | {"geo.region": list(_PEAKS), "currency": ["eur", "usd"]}
        labels = {key: chance.choices(each, [1 / (n + 2) for n in range(len(each))])[0] for key, each in keys.items()}
        return labels | {
            key: values[minute >= self._rollouts[key] and chance.random() < 0.5] for key, values in _ROLLOUTS.items()
        }

    def _knobs(self, minute: float, hits: list[bool]) -> dict[str, float]:
        knobs = dict(USUAL)
        for fault in (fault for fault, hit in zip(self.faults, hits, strict=True) if hit):
            gone = min((minute - self._onset - fault.delay) / fault.effect.get("ramp", 1e-9), 1)
            knobs |= {key: USUAL[key] + (to - USUAL[key]) * gone for key, to in fault.effect.items() if key != "ramp"}
        return knobs


def _load(minute: float, peak: float) -> float:
    return 0.6 + 0.4 * cos(2 * pi * (minute - peak) / DAY)


class _Claim:
    """One run. Times are milliseconds from its start."""

    def __init__(self, knobs: Mapping[str, float], labels: Mapping[str, str], minute: float, chance: Random) -> None:
        self._knobs, self._labels, self._minute, self._chance = knobs, labels, minute, chance
        self._trace_id, self._now, self._error = f"{chance.getrandbits(128):032x}", 0.0, ""
        own = {key: labels[key] for key in (*_RESOURCE, "service.version")}
        self._origin = Origin("claims", {"service.name": "claims", **own}, "openinference.instrumentation.langchain")
        self._ledger = Origin("ledger", {"service.name": "ledger", "service.version": labels["ledger version"]})
        self._spans: list[Span] = []
        self._context = round(knobs["prompt tokens"]) + chance.randint(20, 400)
        usual = NEXT_MODEL if knobs["next model"] else MAIN_MODEL
        self._model = DEAR_MODEL if self._happens("dear model") else usual

    def play(self) -> Trace:
        root, agent, chance = self._new_id(), self._new_id(), self._chance
        self._wait(self._knobs["queue ms"] + 8000 * self._happens("cold starts"))
        began = self._now
        self._ask(SMALL_MODEL, agent, 400, 8)
        self._step("search_policies", "RETRIEVER", "search ms", agent)
        self._step("rerank", "RERANKER", "rerank ms", agent)
        self._context += round(self._knobs["documents"] * chance.uniform(200, 400))
        for _ in range(chance.randint(4, 10) if self._labels["claim.type"] == "marine" else chance.randint(1, 3)):
            self._use_tool(chance.choice(list(_TOOLS)), agent)
        if self._happens("delegation"):
            self._delegate(agent)
        self._ask(self._model, agent, self._context, self._knobs["answer tokens"] * chance.lognormvariate(0, 0.5))
        blocked = "the answer breaks rule 7" if self._happens("blocked") else ""
        self._step("check_answer", "GUARDRAIL", "guardrail ms", agent, blocked)
        self._error = self._error or blocked
        self._add("adjuster", began, _kind("AGENT") | {"agent.name": "adjuster"}, root, self._error, agent)
        request = {key: self._labels[key] for key in (*_REQUEST, "geo.region", "experiment")}
        request |= {"http.request.method": "POST", "http.response.status_code": 500 if self._error else 200}
        self._add("POST /claims", 0, request, None, self._error, root)
        return assemble(self._spans)

    def _delegate(self, parent: str) -> None:
        began, agent = self._now, self._new_id()
        for _ in range(self._chance.randint(3, 5)):
            self._ask(self._model, agent, self._context, 120)
        self._add("fraud_review", began, _kind("AGENT") | {"agent.name": "fraud_review"}, parent, "", agent)

    def _use_tool(self, name: str, parent: str) -> None:
        claim = self._chance.getrandbits(24)
        for page in range(round(self._knobs[f"{name} pages"])):
            arguments = json.dumps({"claim": claim, "page": page, "currency": self._labels["currency"]})
            for _ in range(2):
                self._ask(self._model, parent, self._context, self._chance.randint(25, 60))
                if not (error := self._call(name, arguments, parent)):
                    break
            self._error = self._error or error

    def _call(self, name: str, arguments: str, parent: str) -> str:
        began, span, knobs = self._now, self._new_id(), self._knobs
        facts = _kind("TOOL") | {"tool.name": name, "input.value": arguments}
        if self._happens(f"{name} time-outs"):
            self._now += 10_000
            self._add(name, began, facts, parent, error := "ReadTimeout: timed out after 10 s", span)
            return error
        for _ in range(round(knobs[f"{name} queries"])):
            asked = self._now
            self._wait(knobs[f"{name} ms"], 0.7)
            self._add("SELECT ledger", asked, {"db.system": "postgresql"}, span, origin=self._ledger)
        tokens = round(knobs[f"{name} tokens"] * self._chance.lognormvariate(0, 0.6))
        refused = self._happens(f"{name} refusals")
        result = {"ok": False, "error": "account locked"} if refused else {"rows": span + " row" * tokens}
        self._context += 10 if refused else tokens
        self._add(name, began, facts | {"output.value": json.dumps(result)}, parent, "", span)
        return "the ledger refused" if refused else ""

    def _ask(self, model: str, parent: str, prompt: int, answer: float) -> None:
        facts = _kind("LLM") | {"llm.model_name": model, "llm.provider": "openai"}
        self._wait(8)
        while self._happens("rate limits"):
            began, self._now = self._now, self._now + 70
            self._add("ChatOpenAI", began, facts, parent, "RateLimitError: Error code: 429")
            self._wait(2500)
        began, cached = self._now, prompt > 1024 and self._happens("cached")
        read = round(self._knobs["prompt tokens"]) // 128 * 128 * cached
        pace = self._knobs.get(f"{model} pace", 1) * (0.85 + 0.25 * _load(self._minute, 850))
        self._wait((280 + 0.04 * (prompt - read) + 11 * answer) * pace, 0.25)
        facts |= {"llm.token_count.prompt": prompt, "llm.token_count.completion": round(answer)}
        facts |= {"llm.token_count.prompt_details.cache_read": read} if read else {}
        self._add("ChatOpenAI", began, facts, parent)

    def _step(self, name: str, kind: str, knob: str, parent: str, error: str = "") -> None:
        began = self._now
        self._wait(self._knobs[knob])
        self._add(name, began, _kind(kind), parent, error)

    def _happens(self, knob: str) -> bool:
        return self._chance.random() < self._knobs[knob]

    def _wait(self, ms: float, spread: float = 0.45) -> None:
        self._now += ms * self._chance.lognormvariate(0, spread)

    def _add(
        self,
        name: str,
        began: float,
        facts: dict[str, Any],
        parent: str | None,
        error: str = "",
        span: str = "",
        origin: Origin | None = None,
    ) -> None:
        start_ms = EPOCH_MS + round(self._minute * MINUTE_MS)
        times = (start_ms * NS_PER_MS + round(ms * NS_PER_MS) for ms in (began, self._now))
        kind, status = SpanKind.INTERNAL if parent else SpanKind.SERVER, Status.ERROR if error else Status.UNSET
        ids = (self._trace_id, span or self._new_id(), parent)
        self._spans.append(Span(*ids, name, *times, facts, origin or self._origin, kind, status, error))

    def _new_id(self) -> str:
        return f"{self._chance.getrandbits(64):016x}"


def _kind(kind: str) -> dict[str, Any]:
    return {"openinference.span.kind": kind}
