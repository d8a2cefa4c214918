"""From a command's inputs to their analyses."""

from collections.abc import Iterator
from pathlib import Path

from agenttop.analysis.analyse import analyse_all
from agenttop.analysis.result import Analysis
from agenttop.analysis.speeds import Speeds
from agenttop.cli.inputs import Inputs


def lent_speeds(baseline: Path | None) -> Speeds:
    if baseline is None:
        return {}
    from agenttop.fleet.baseline import load_speeds

    return load_speeds(baseline)


def load_analyses(inputs: Inputs, baseline: Path | None) -> Iterator[Analysis]:
    speeds = lent_speeds(baseline)
    return analyse_all(inputs.load(), inputs.settings, speeds)
