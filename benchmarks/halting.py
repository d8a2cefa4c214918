"""How often the loop rule halts real benchmark runs, judged after every step. The runs lie beside the checkout."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from agenttop.analysis.trajectory.loops import LoopDetector
from agenttop.config.settings import Settings
from agenttop.model.span import NS_PER_S
from agenttop.model.trace import Trace
from agenttop.semantics.interpret import interpret
from agenttop.sources.files.load import load_traces
from benchmarks.rows import Row, at_least, skipped

_RUNS = Path(__file__).parents[2] / "shared" / "trajectories"
_CODING_SET = "miniswe-gemini3"
# The share of tokens saved is a mean over the sets with this many runaways.
_ENOUGH_RUNAWAYS = 30


class Played(NamedTuple):
    solved: bool
    # It reached its harness's limit of steps unsolved.
    runaway: bool
    halted: bool
    tokens: int
    tokens_saved: int


def halting(_folder: Path) -> Iterator[Row]:
    sets = {path.name.split(".")[0]: list(_play_set(path)) for path in sorted(_RUNS.glob("*.otlp.jsonl.gz"))}
    if not sets:
        yield skipped("Loop rule on real runs", "the runs are not beside this checkout")
        return
    runs = [run for played in sets.values() for run in played]
    for name, among, most in (("all sets", runs, 7), ("mini-swe-agent", sets[_CODING_SET], 1)):
        solved = [run.halted for run in among if run.solved]
        share = f"{mean(solved):.4f}" + ("" if sum(solved) <= most else " (missed)")
        yield Row(f"Solved runs halted, {name}", f"≤ {most} runs", share, f"{sum(solved)} / {len(solved):,} runs")
    runaways = [run.halted for run in runs if run.runaway]
    yield at_least("Runaways halted", 0.48, sum(runaways), len(runaways), "runs")
    lost = ([run for run in played if run.runaway] for played in sets.values())
    shares = [_share_saved(each) for each in lost if len(each) >= _ENOUGH_RUNAWAYS]
    yield at_least("Runaways' tokens saved", 0.35, mean(shares) * 100, 100, "percent")


def _share_saved(runs: list[Played]) -> float:
    return sum(run.tokens_saved for run in runs) / sum(run.tokens for run in runs)


def _play_set(path: Path) -> Iterator[Played]:
    truths = json.loads(path.with_name(f"{path.name.split('.')[0]}.truth.json").read_text())
    for trace in load_traces([path], Settings()).traces:
        truth = truths[trace.trace_id]
        if truth["solved"] or truth["runaway"]:
            yield _play(trace, truth["solved"], truth["runaway"], truth["steps"])


def _play(trace: Trace, solved: bool, runaway: bool, steps: int) -> Played:
    """Each step of these runs takes one second. A halt in the last step stops nothing."""
    settings, last_step_ns = Settings(), trace.spans[0].start_ns + (steps - 1) * NS_PER_S
    reading = interpret(trace, settings.rules)
    halts = []
    for agent in reading.agents:
        detector = LoopDetector(settings.loop)
        alarms = ((call, detector.observe(call).alarm) for call in agent.steps if call.start_ns < last_step_ns)
        halts += [call.end_ns for call, alarm in alarms if alarm and alarm.halt]
    tokens = [(call.start_ns, (call.usage.input or 0) + (call.usage.output or 0)) for call in reading.model_calls]
    saved = sum(count for start_ns, count in tokens if start_ns >= min(halts)) if halts else 0
    return Played(solved, runaway, bool(halts), sum(count for _, count in tokens), saved)
