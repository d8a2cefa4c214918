"""From a command's inputs to the runs that its fleet figures are about."""

from agenttop.cli.inputs import Inputs
from agenttop.cli.output import notice
from agenttop.cli.progress import progress_bar
from agenttop.fleet.baseline import is_baseline
from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.runs.filters import Filters
from agenttop.runs.run_set import RunSet


def refuse_baselines(inputs: Inputs) -> None:
    if path := next(filter(is_baseline, inputs.paths), None):
        raise InputError(
            f"{one_line(path)} is a baseline, which holds no traces; compare with it: agenttop diff BASE NEW"
        )


def read_fleet(inputs: Inputs, filters: Filters, label: str) -> RunSet:
    """At least one run. The notices are printed; `label` goes on the progress bar."""
    refuse_baselines(inputs)
    repository = inputs.repository()
    with progress_bar(label) as progress:
        runs = repository.runs(filters, progress).for_fleet
    for message in runs.notices:
        notice(message)
    if not runs:
        raise TraceNotFoundError(repository.why_nothing(filters))
    return runs
