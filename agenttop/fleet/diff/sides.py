"""The two sides of a comparison, and reading them."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.timing.speeds import Speeds
from agenttop.fleet.baseline import load_baseline
from agenttop.fleet.diff.compare import Comparison, compare
from agenttop.fleet.diff.sample import Sample
from agenttop.fleet.diff.sampling import sample_of
from agenttop.fleet.profile.result import build_profile
from agenttop.fleet.why.explain import causes_of_difference
from agenttop.model.errors import TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.runs.run_set import RunSet
from agenttop.runs.tasks import Notify
from agenttop.sources.files.load import Progress


class Side(Struct, frozen=True):
    label: str
    # A saved baseline, or where the runs are.
    source: Path | Repository
    filters: Filters

    def read(self, lent: Speeds, progress: Progress | None, notify: Notify) -> tuple[Sample, RunSet | None]:
        """A baseline has no runs."""
        if isinstance(self.source, Path):
            if self.filters.where:
                notify("a baseline holds no attributes, so --where does not apply to it")
            return load_baseline(self.source), None
        # A trace that runs across the border of two windows belongs to the one in which it began.
        filters = replace(self.filters, began_in_window=True)
        try:
            runs = self.source.runs(filters, progress).for_fleet
            for message in runs.notices:
                notify(message)
            if not runs:
                raise TraceNotFoundError(self.source.why_nothing(filters))
        except TraceNotFoundError as error:
            raise TraceNotFoundError(f"{one_line(self.label)}: {error}") from None
        return sample_of(build_profile(runs, lent=lent)), runs


class ComparedSides(Struct, frozen=True):
    comparison: Comparison
    # Of the base and of the new side. Their numbers are those of the samples.
    runs: tuple[RunSet | None, RunSet | None]


def read_comparison(base: Side, new: Side, progress: Progress | None, notify: Notify) -> ComparedSides:
    """The base lends its fitted speeds to new traces that are too few for a fit of their own."""

    def read(side: Side, half: int, lent: Speeds) -> tuple[Sample, RunSet | None]:
        def advance(done: int, total: int) -> None:
            if progress:
                progress(half * total + done, 2 * total)

        return side.read(lent, advance, lambda message: notify(f"{('base', 'new')[half]}: {message}"))

    before, base_runs = read(base, 0, {})
    after, new_runs = read(new, 1, before.speeds)
    causes = causes_of_difference(base_runs, new_runs) if base_runs and new_runs else None
    return ComparedSides(compare(before, after, causes), (base_runs, new_runs))
