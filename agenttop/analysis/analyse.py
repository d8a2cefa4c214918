"""From traces to their analyses."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from agenttop.analysis.cost.costs import price_calls
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.dag import Dag
from agenttop.analysis.timing.links import Work
from agenttop.analysis.timing.path import critical_path
from agenttop.analysis.timing.phases import PhaseMap
from agenttop.analysis.timing.speeds import Speeds, SpeedSamples, with_estimated_splits
from agenttop.analysis.timing.timeline import build_timeline
from agenttop.config.settings import Settings
from agenttop.model.trace import Trace
from agenttop.semantics.interpret import interpret
from agenttop.semantics.reading import Reading


def analyse(trace: Trace, settings: Settings, speeds: Speeds | None = None) -> Analysis:
    """Models that `speeds` lacks are fitted from the trace's own calls, if it has enough."""
    return next(analyse_all([trace], settings, speeds))


def analyse_all(traces: Sequence[Trace], settings: Settings, speeds: Speeds | None = None) -> Iterator[Analysis]:
    """The calls of all the traces go into one fit for each model."""
    readings = [interpret(trace, settings.rules) for trace in traces]
    speeds = {**fit_speeds(readings), **(speeds or {})}
    return (analyse_reading(reading, settings, speeds) for reading in readings)


def fit_speeds(readings: Iterable[Reading]) -> Speeds:
    calls = [call for reading in readings for call in reading.model_calls]
    samples = SpeedSamples()
    if any(call.first_token_ns is None for call in calls):
        samples.add(calls)
    return samples.fit()


def analyse_reading(reading: Reading, settings: Settings, speeds: Speeds) -> Analysis:
    return analyse_each([reading], settings, speeds)[0]


def analyse_each(readings: Sequence[Reading], settings: Settings, speeds: Speeds) -> list[Analysis]:
    """Stage by stage, for the reason that `interpret_each` gives."""
    calls = [with_estimated_splits(reading.model_calls, speeds) for reading in readings]
    timelines, works = list(map(build_timeline, readings)), list(map(Work.of, readings))
    dags = list(map(Dag, timelines, works))
    phase_maps = list(map(PhaseMap, readings, timelines, calls, [work.holds_model for work in works]))
    paths = list(map(critical_path, timelines, dags, phase_maps))
    costs = [price_calls(reading, settings.prices) for reading in readings]
    return list(map(partial(Analysis, settings), readings, timelines, dags, phase_maps, paths, calls, costs))
