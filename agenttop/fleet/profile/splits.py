"""Prefill and decode for calls with no first-token time, from a fit that exists only after the last trace."""

from array import array
from collections import defaultdict

from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.phases import input_phase
from agenttop.analysis.timing.speeds import Speeds, with_estimated_splits
from agenttop.fleet.profile.runs import Run
from agenttop.fleet.profile.tree import Node
from agenttop.model.vocabulary import MODEL_PHASES, Phase, Split
from agenttop.semantics.calls.records import ModelCall, Usage

_NUMBERS_A_STRETCH = 7


class PendingSplits:
    """Keeps a few numbers for each unsplit stretch of a critical path, and moves its time when the fit is known."""

    def __init__(self) -> None:
        # The phases whose time rests partly on an estimate.
        self.estimated: set[Phase] = set()
        self._stretches: defaultdict[tuple[Node, str, Phase], array[float]] = defaultdict(lambda: array("d"))

    def add(self, analysis: Analysis, run: int, nodes: list[Node]) -> None:
        unmeasured = {call.span: call for call in analysis.model_calls if call.split is not Split.MEASURED}
        for segment in analysis.path if unmeasured else ():
            if (call := unmeasured.get(segment.subject)) is None or segment.phase not in MODEL_PHASES:
                continue
            usage = call.usage
            if segment.phase is not Phase.LLM_UNSPLIT:
                self.estimated.add(segment.phase)
            elif call.model and call.error is None and usage.uncached is not None and usage.output:
                tokens = [usage.uncached, usage.output, usage.reasoning or 0]
                before_end = [call.end_ns - segment.start_ns, call.end_ns - segment.end_ns]
                self._stretches[nodes[segment.span], call.model, input_phase(call)].fromlist(
                    [run, call.working_ns(call.start_ns, call.end_ns), *tokens, *before_end]
                )

    def settle(self, speeds: Speeds, runs: list[Run]) -> None:
        for (node, model, prefill), numbers in self._stretches.items():
            stretches = zip(*[map(int, numbers)] * _NUMBERS_A_STRETCH, strict=True) if model in speeds else ()
            for run, working_ns, uncached, output, reasoning, began, ended in stretches:
                call = ModelCall(0, 0, working_ns, model, None, Usage(uncached, output, reasoning=reasoning))
                if (call_decode_ns := with_estimated_splits([call], speeds)[0].decode_ns) is None:
                    continue
                decode_ns = max(min(call_decode_ns, began) - ended, 0)
                for phase, ns in ((prefill, began - ended - decode_ns), (Phase.DECODE, decode_ns)):
                    if ns:
                        self.estimated.add(phase)
                        for phases in (node.phases, runs[run].phases):
                            phases[Phase.LLM_UNSPLIT] -= ns
                            phases[phase] = phases.get(phase, 0) + ns
