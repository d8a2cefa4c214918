"""Prints the answer of `why`, for that command and for `demo --fleet`."""

from collections.abc import Sequence

from agenttop.cli.output import OutputFormat
from agenttop.cli.printing import print_blocks
from agenttop.fleet.why.explain import explain
from agenttop.fleet.why.result import Metric
from agenttop.render.why.as_json import why_json
from agenttop.render.why.blocks import why_blocks
from agenttop.runs.run_set import RunSet


def print_explanation(
    runs: RunSet, metrics: Sequence[Metric], output: OutputFormat, stretch_ns: tuple[int, int] | None = None
) -> None:
    explanation = explain(runs, metrics, stretch_ns)
    if output is OutputFormat.JSON:
        print(why_json(explanation, runs.notices))
    else:
        print_blocks(why_blocks(explanation, runs.notices), output)
