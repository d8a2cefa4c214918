"""How often `why` is right: on planted faults, on quiet services, and on real incidents."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from agenttop.config.settings import Settings
from agenttop.fleet.why.explain import explain
from agenttop.fleet.why.result import Metric
from agenttop.formats.otlp.json_reader import decode_otlp_json
from agenttop.model.assembly import assemble
from agenttop.model.trace import Trace
from agenttop.render.why.as_json import why_json
from agenttop.runs.filters import Filters
from agenttop.runs.repository import database_of
from agenttop.runs.run_set import RunSet
from benchmarks.incidents import assistant_plants, claims_plants, travel, video
from benchmarks.incidents.assistants import Incident
from benchmarks.rows import Row, at_least, at_most, skipped

_ASSISTANTS = {
    "assistants": (assistant_plants.WORLD, assistant_plants.PLANTS),
    "coding": (assistant_plants.CODING_WORLD, assistant_plants.CODING_PLANTS),
    "rollouts": (assistant_plants.WORLD, assistant_plants.ROLLOUT_PLANTS),
    "clinic": (assistant_plants.CLINIC_WORLD, assistant_plants.CLINIC_PLANTS),
}
_OTHERS = {"travel": travel.FAULTS, "claims": claims_plants.FAULTS, "held out": claims_plants.HELD_OUT}
_RUNS = {
    "assistants": 1500,
    "coding": 1000,
    "clinic": 800,
    "rollouts": 800,
    "travel": 600,
    "claims": 700,
    "held out": 700,
}
_FEW_RUNS = 150


class Case(NamedTuple):
    service: str
    plant: str
    runs: int
    seed: int


def mistakes(case: Case) -> list[list[str]]:
    """For each metric that is judged: the fault's own, or all three if nothing is planted."""
    incident: Any
    if case.service in _ASSISTANTS:
        world, plants = _ASSISTANTS[case.service]
        incident = Incident(replace(world, runs=case.runs), plants[case.plant], case.seed)
        traces, judge = map(_trace, incident.documents()), incident.faults
        metrics = [incident.plant.metric] if incident.plant.mechanisms else list(Metric)
    else:
        make = travel.TravelIncident if case.service == "travel" else claims_plants.incident
        incident = make(case.plant, case.runs, case.seed)
        traces, judge = incident.traces(), incident.mistakes
        metrics = [fault.metric for fault in incident.faults[:1]] or list(Metric)
    runs = RunSet(database_of(traces, Settings()), Filters())
    causes = json.loads(why_json(explain(runs, list(map(Metric, metrics))), ()))["causes"]
    return [judge([cause for cause in causes if cause["metric"] == metric]) for metric in metrics]


def planted(_folder: Path) -> Iterator[Row]:
    """The quiet plants of a seed are the same runs, so one of them serves for all three metrics."""
    cases = _cases("assistants", range(1, 5)) + _cases("assistants", range(1, 5), quiet=True)
    yield at_least("`why` right, assistants service", 0.95, *_right(cases), "cases")
    for service in ("coding", "clinic", "rollouts", *_OTHERS):
        yield at_least(f"`why` right, {service}", 0.85, *_right(_cases(service, (1, 2))), "faults")
    small = [case for service in _RUNS for case in _cases(service, (2,), _FEW_RUNS)]
    yield at_least(f"`why` right, all services with {_FEW_RUNS} runs", 0, *_right(small), "faults")._replace(target="")


def false_alarms(_folder: Path) -> Iterator[Row]:
    right, judged = _right(_cases("assistants", range(1, 21), quiet=True))
    yield at_most("False alarms, assistants service", round(1 / 60, 4), judged - right, judged, "quiet cases")
    others = [
        case
        for service in ("coding", "clinic", "travel", "claims")
        for case in _cases(service, (1, 2), quiet=True) + _cases(service, range(2, 8), _FEW_RUNS, quiet=True)
    ]
    right, judged = _right(others)
    yield at_most("False alarms, other services", None, judged - right, judged, "quiet cases")


def real_incidents(_folder: Path) -> Iterator[Row]:
    if not video.INCIDENTS.exists():
        yield skipped("Slice search on real incidents", "the incidents are not beside this checkout")
        return
    ranks = list(video.ranks())
    for name, guesses, share in (("first time", 1, 0.6), ("within three guesses", 3, 0.87)):
        right = sum(rank is not None and rank <= guesses for rank in ranks)
        yield at_least(f"Slice search right {name}, video service", share, right, len(ranks), "incidents")


def _cases(service: str, seeds: Iterable[int], runs: int | None = None, quiet: bool = False) -> list[Case]:
    if service in _ASSISTANTS:
        plants = _ASSISTANTS[service][1]
        names = ["quiet-latency"] if quiet else [name for name, plant in plants.items() if plant.mechanisms]
    else:
        names = [name for name, faults in _OTHERS[service].items() if bool(faults) != quiet]
    return [Case(service, name, runs or _RUNS[service], seed) for seed in seeds for name in names]


def _right(cases: list[Case]) -> tuple[int, int]:
    with ProcessPoolExecutor() as pool:
        judged = [wrong for each in pool.map(mistakes, cases) for wrong in each]
    return judged.count([]), len(judged)


def _trace(document: dict[str, object]) -> Trace:
    return assemble(decode_otlp_json(json.dumps(document).encode(), Settings().limits).spans)
