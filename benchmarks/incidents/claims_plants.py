"""The faults that are planted in the claims service."""

from benchmarks.incidents.claims import MAIN_MODEL, NEXT_MODEL, SMALL_MODEL, ClaimsIncident
from benchmarks.incidents.judging import Fault

_RELEASE, _EXPERIMENT = {"service.version": ("r89",)}, {"experiment": ("b",)}
_EUROPE, _IOS, _MOTOR = {"geo.region": ("europe",)}, {"client.platform": ("ios",)}, {"claim.type": ("motor",)}

FAULTS = {
    "slow-search": [Fault("latency", "slower", {"search ms": 4000}, "search_policies", _EUROPE)],
    "slow-guardrail": [Fault("latency", "slower", {"guardrail ms": 3000}, "check_answer")],
    "downstream-release": [
        Fault("latency", "slower", {"list_claims ms": 7000}, "list_claims", {"ledger version": ("12.1",)})
    ],
    "queue": [Fault("latency", "slower", {"queue ms": 6000}, where={"k8s.pod.name": ("claims-b",)})],
    "time-outs": [Fault("latency", "errors", {"get_policy time-outs": 0.5}, "get_policy")],
    "delegation": [Fault("cost", "more_calls", {"delegation": 0.95}, where=_RELEASE)],
    "more-documents": [Fault("cost", "more_tokens", {"documents": 40}, where=_EXPERIMENT)],
    "fallback": [Fault("cost", "traffic", {"dear model": 0.7}, where=_EUROPE)],
    "upgrade": [Fault("cost", "traffic", {"next model": 1}, NEXT_MODEL, _EXPERIMENT)],
    "slow-upgrade": [Fault("latency", "slower", {"next model": 1, f"{NEXT_MODEL} pace": 2.5}, NEXT_MODEL, _RELEASE)],
    "soft-errors": [Fault("failures", "errors", {"list_claims refusals": 0.8}, "list_claims", {"currency": ("usd",)})],
    "triple": [Fault("latency", "slower", {"rerank ms": 9000}, "rerank", _EUROPE | _IOS | _MOTOR)],
    "ramp": [Fault("latency", "slower", {"get_policy ms": 9000, "ramp": 600}, "get_policy")],
    "storm": [Fault("latency", "errors", {"rate limits": 0.4}, minutes=300)],
    "one-caller": [Fault("cost", "traffic", {}, where={"insurer.id": ("ins-4",)}, traffic=15)],
    "more-marine": [Fault("latency", "traffic", {}, where={"claim.type": ("marine",)}, traffic=6)],
    "two-costs": [
        Fault("cost", "more_tokens", {"answer tokens": 2500}, where=_IOS),
        Fault("cost", "more_tokens", {"get_policy tokens": 15_000}, "get_policy", {"geo.region": ("americas",)}),
    ],
    "quiet": [],
}

# These were kept unseen while the search was tuned on the others. Plant new ones for a fresh test.
HELD_OUT = {
    "slow-router": [Fault("latency", "slower", {f"{SMALL_MODEL} pace": 10}, SMALL_MODEL)],
    "slow-zone": [
        Fault("latency", "slower", {f"{MAIN_MODEL} pace": 3}, MAIN_MODEL, {"cloud.availability_zone": ("z2",)})
    ],
    "cold-starts": [Fault("latency", "slower", {"cold starts": 0.5}, where=_RELEASE)],
    "three-pods": [
        Fault("latency", "slower", {"rerank ms": 5000}, "rerank", {"k8s.pod.name": tuple(f"claims-{n}" for n in "ace")})
    ],
    "paging": [Fault("cost", "more_calls", {"list_claims pages": 8}, "list_claims", _MOTOR)],
    "many-queries": [Fault("latency", "more_calls", {"get_policy queries": 25}, "get_policy", _EXPERIMENT)],
    "blocked": [Fault("failures", "errors", {"blocked": 0.5}, "check_answer", _IOS | _EUROPE)],
    "outage": [Fault("failures", "errors", {"estimate_damage time-outs": 0.95}, "estimate_damage", minutes=240)],
    "growing-prompt": [Fault("cost", "more_tokens", {"prompt tokens": 40_000, "ramp": 500})],
    "cold-cache": [Fault("cost", "cache_misses", {"cached": 0}, where={"cloud.availability_zone": ("z1",)})],
    "long-answers": [Fault("latency", "more_tokens", {"answer tokens": 1200}, where={"insurer.id": ("ins-0",)})],
    "just-now": [Fault("latency", "slower", {"search ms": 8000}, "search_policies", delay=500)],
    "flood": [Fault("cost", "traffic", {}, traffic=3)],
    "one-then-another": [
        Fault("latency", "slower", {"guardrail ms": 5000}, "check_answer", _IOS),
        Fault("latency", "errors", {"rate limits": 0.4}, where=_EUROPE, delay=250),
    ],
}


def incident(name: str, runs: int, seed: int) -> ClaimsIncident:
    return ClaimsIncident((FAULTS | HELD_OUT)[name], runs, f"{name} {seed}")
