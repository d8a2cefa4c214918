"""Reads traces into a profile, for `profile` and for each side of `diff`."""

import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from agenttop.analysis.speeds import Speeds
from agenttop.cli.inputs import Inputs, Notify
from agenttop.cli.targets import is_link, is_path
from agenttop.fleet.baseline import is_baseline, load_baseline
from agenttop.fleet.diff.compare import Comparison, compare
from agenttop.fleet.diff.sample import Sample
from agenttop.fleet.diff.sampling import sample_of
from agenttop.fleet.profile.collect import build_profile
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.shelf import Shelf
from agenttop.fleet.search import Filters
from agenttop.fleet.times import parse_moment
from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.sources.files import Progress
from agenttop.sources.input_files import STDIN

# Either end may be left open. A path such as ../runs or a/../b is none.
_WINDOW = re.compile(r"([^/\\]*?)\.\.([^/\\]*)")


def read_profile(
    inputs: Inputs,
    filters: Filters,
    question: Question,
    lent: Speeds,
    progress: Progress | None,
    notify: Notify,
    shelf: Shelf | None = None,
    not_before_ns: int | None = None,
) -> Profile:
    if path := next(filter(is_baseline, inputs.paths), None):
        raise InputError(
            f"{one_line(path)} is a baseline, which holds no traces; compare with it: agenttop diff BASE NEW"
        )
    traces = inputs.stream(filters, progress, notify)
    if not_before_ns is not None:
        traces = (trace for trace in traces if trace.spans[0].start_ns >= not_before_ns)
    profile = build_profile(shelf.keeping(traces) if shelf else traces, inputs.settings, question, lent)
    if profile is None:
        raise TraceNotFoundError(inputs.why_nothing(filters))
    return profile


class Side(Struct, frozen=True):
    """What BASE or NEW names: a baseline, or else traces."""

    label: str
    baseline: Path | None
    inputs: Inputs
    filters: Filters

    @classmethod
    def parse(
        cls,
        written: str,
        files: Sequence[str],
        inputs_of: Callable[[list[str], Sequence[str]], Inputs],
        filters: Filters,
    ) -> "Side":
        """`files` is where ids and time windows are looked up."""
        if not (is_link(written) or os.path.lexists(written)) and (window := _window(written)):
            return cls(written, None, inputs_of([], files), replace(filters, since_ns=window[0], until_ns=window[1]))
        inputs = inputs_of([written], () if is_path(written) else files)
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
            reason = str(error).replace("an earlier --since", "a wider window")
            raise TraceNotFoundError(f"{one_line(self.label)}: {reason}") from None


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
