"""Reads traces into a profile, for `profile` and for each side of `diff`."""

from agenttop.analysis.timing.speeds import Speeds
from agenttop.cli.inputs import Inputs, Notify
from agenttop.fleet.baseline import is_baseline
from agenttop.fleet.profile.collect import build_profile
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.shelf import Shelf
from agenttop.model.errors import InputError, TraceNotFoundError
from agenttop.model.text import one_line
from agenttop.runs.filters import Filters
from agenttop.sources.files.load import Progress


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
