"""Reads the two sides of `diff` into a comparison."""

import os
import re
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.timing.speeds import Speeds
from agenttop.cli.inputs import Inputs, Notify
from agenttop.cli.options import SourceOptions
from agenttop.cli.profiling import read_profile
from agenttop.cli.targets import is_link, is_path
from agenttop.fleet.baseline import is_baseline, load_baseline
from agenttop.fleet.diff.compare import Comparison, compare
from agenttop.fleet.diff.sample import Sample
from agenttop.fleet.diff.sampling import sample_of
from agenttop.fleet.profile.result import Question
from agenttop.fleet.profile.shelf import Shelf
from agenttop.fleet.search import Filters
from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.runs.times import parse_moment
from agenttop.sources.files.load import Progress
from agenttop.sources.files.paths import STDIN

# Either end may be left open. A path such as ../runs or a/../b is none.
_WINDOW = re.compile(r"([^/\\]*?)\.\.([^/\\]*)")


class Side(Struct, frozen=True):
    """What BASE or NEW names: a baseline, or else traces."""

    label: str
    baseline: Path | None
    inputs: Inputs
    filters: Filters

    @classmethod
    def parse(cls, written: str, sources: SourceOptions, filters: Filters) -> "Side":
        """Ids and time windows are looked up in `sources`."""
        if not (is_link(written) or os.path.lexists(written)) and (window := _window(written)):
            return cls(written, None, Inputs.of([], sources), replace(filters, since_ns=window[0], until_ns=window[1]))
        inputs = Inputs.of([written], replace(sources, files=None) if is_path(written) else sources)
        # A link may hold a password.
        label = "a link" if is_link(written) else "standard input" if written == STDIN else written
        return cls(label, Path(written) if is_baseline(written) else None, inputs, filters)

    def read(self, lent: Speeds, progress: Progress | None, notify: Notify, shelf: Shelf | None = None) -> Sample:
        if self.baseline is not None:
            return load_baseline(self.baseline)
        try:
            # A trace that runs across the border of two windows belongs to the one in which it began.
            since_ns = self.filters.since_ns
            return sample_of(
                read_profile(self.inputs, self.filters, Question(), lent, progress, notify, shelf, since_ns)
            )
        except TraceNotFoundError as error:
            raise TraceNotFoundError(f"{one_line(self.label)}: {error}") from None


def check_sides(base: Side, new: Side) -> None:
    if STDIN in base.inputs.paths and STDIN in new.inputs.paths:
        raise InputError("standard input can serve only one side; name a file with --file, or a backend")


def read_comparison(
    base: Side, new: Side, progress: Progress | None, notify: Notify, shelves: tuple[Shelf, Shelf] | None = None
) -> Comparison:
    """The base lends its fitted speeds to new traces that are too few for a fit of their own."""

    def read(side: Side, half: int, lent: Speeds) -> Sample:
        def advance(done: int, total: int) -> None:
            if progress:
                progress(half * total + done, 2 * total)

        def tell(message: str) -> None:
            notify(f"{('base', 'new')[half]}: {message}")

        return side.read(lent, advance, tell, shelves[half] if shelves else None)

    before = read(base, 0, {})
    return compare(before, read(new, 1, before.speeds))


def _window(written: str) -> tuple[int | None, int | None] | None:
    if (match := _WINDOW.fullmatch(written)) is None:
        return None
    now_ns = time.time_ns()
    start, end = (parse_moment(end, f"in {written!r},", now_ns) if end.strip() else None for end in match.groups())
    if start is not None and end is not None and start >= end:
        raise InputError(f"the window {written!r} ends before it starts; write the earlier time first, as in 2h..1h")
    return start, None if end is None else end - 1
