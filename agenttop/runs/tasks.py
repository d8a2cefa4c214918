"""Cuts the reading and summarising of many traces into tasks. The result does not depend on how they are shared out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from math import ceil
from typing import TypeAlias, TypeVar

from msgspec import Struct

from agenttop.config.limits import MB
from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble, spans_by_trace
from agenttop.model.span import Span
from agenttop.model.trace import Trace
from agenttop.runs.batch import in_groups
from agenttop.runs.workers import Workers
from agenttop.sources.files.load import Paths, Progress, stream_traces
from agenttop.sources.files.paths import find_files
from agenttop.sources.files.pieces import NotCleanError, Piece, cut_files, read_pieces

Notify: TypeAlias = Callable[[str], None]
_Result = TypeVar("_Result")
# What to make of some whole traces. It runs in a worker, so it must be picklable.
Job: TypeAlias = Callable[[Iterable[Trace]], _Result]

# Each piece has a fixed cost, so a large input is cut into larger ones. Every worker still gets several.
_LEAST_PIECE_BYTES, _MOST_PIECE_BYTES = 6 * MB, 18 * MB
_PIECES_A_WORKER = 8
_SPANS_A_TASK = 8000
# Starting the workers takes about as long as summarising this many tasks here.
_FEWEST_TASKS = 3


def process_traces(traces: Iterable[Trace], job: Job[_Result], workers: Workers) -> Iterator[_Result]:
    """One result for each group of traces."""
    groups = in_groups(traces, _SPANS_A_TASK)
    for _, group in zip(range(_FEWEST_TASKS), groups, strict=False):
        yield job(group)
    yield from workers.run(partial(job, group) for group in groups)


def process_files(
    paths: Paths, settings: Settings, job: Job[_Result], workers: Workers, progress: Progress | None, notify: Notify
) -> Iterator[_Result]:
    """Workers read clean files themselves, piece by piece. Any others are read here, from the start.

    Damage can come to light part-way. Some traces are then in two results, and the later one counts.
    """
    files = find_files(paths)
    groups = cut_files(files, settings.limits, _piece_size(sum(file.size or 0 for file in files), workers)) or []
    if len(groups) >= _FEWEST_TASKS:
        with suppress(NotCleanError):
            yield from _process_pieces(groups, settings, job, workers, progress)
            return
    yield from process_traces(stream_traces(paths, settings, progress, notify), job, workers)


def _piece_size(total: int, workers: Workers) -> int:
    """Every worker gets equally many pieces, so that none is left to do the last one alone."""
    share = ceil(total / workers.count)
    pieces = max(_PIECES_A_WORKER, ceil(share / _MOST_PIECE_BYTES))
    return min(max(ceil(share / pieces), _LEAST_PIECE_BYTES), _MOST_PIECE_BYTES)


class _Survey(Struct, frozen=True):
    """What a first, quick pass finds in a group of pieces."""

    trace_ids: list[str]
    # For each batch of spans, the last batch that adds to a trace which begins in it.
    ends: list[int]


def _process_pieces(
    groups: list[list[Piece]], settings: Settings, job: Job[_Result], workers: Workers, progress: Progress | None
) -> Iterator[_Result]:
    """The traces that are spread over several groups are put together here."""
    sizes = [sum(piece.end - piece.start for piece in group) for group in groups]
    surveys: list[_Survey] = []
    for survey in workers.run(partial(_survey, group, settings) for group in groups):
        surveys.append(survey)
        if progress:
            progress(0, sum(sizes))
    sightings = chain.from_iterable(survey.trace_ids for survey in surveys)
    awaited = {trace_id: count for trace_id, count in Counter(sightings).items() if count > 1}
    surveys = [_Survey([*filter(awaited.__contains__, survey.trace_ids)], survey.ends) for survey in surveys]
    waiting: defaultdict[str, list[Span]] = defaultdict(list)
    whole: list[Trace] = []

    def tasks() -> Iterator[Callable[[], tuple[_Result, dict[str, list[Span]]]]]:
        for group, survey in zip(groups, surveys, strict=True):
            # The traces that have been put together meanwhile go along with the next piece.
            along, whole[:] = whole[:], []
            yield partial(_process_group, group, survey.ends, frozenset(survey.trace_ids), along, settings, job)

    for number, (result, parts) in enumerate(workers.run(tasks()), 1):
        yield result
        for trace_id, spans in parts.items():
            waiting[trace_id] += spans
            awaited[trace_id] -= 1
            if not awaited[trace_id]:
                whole.append(assemble(waiting.pop(trace_id), correct_skew=settings.correct_skew))
        if progress:
            progress(sum(sizes[:number]), sum(sizes))
    whole += [assemble(spans, correct_skew=settings.correct_skew) for spans in waiting.values()]
    yield from workers.run(partial(job, group) for group in in_groups(whole, _SPANS_A_TASK))


def _survey(group: Sequence[Piece], settings: Settings) -> _Survey:
    begins: dict[str, int] = {}
    ends: list[int] = []
    for number, spans in enumerate(read_pieces(group, settings.limits, skim=True)):
        ends.append(number)
        for span in spans:
            ends[begins.setdefault(span.trace_id, number)] = number
    return _Survey(list(begins), ends)


def _process_group(
    group: Sequence[Piece],
    ends: list[int],
    spread: frozenset[str],
    along: list[Trace],
    settings: Settings,
    job: Job[_Result],
) -> tuple[_Result, dict[str, list[Span]]]:
    """The result for the whole traces, and the spans of those that are `spread` over other groups too."""
    waiting: dict[str, list[Span]] = {}

    def traces() -> Iterator[Trace]:
        """Each as soon as it has been read, while its spans are still in the processor's cache."""
        yield from along
        due: defaultdict[int, list[str]] = defaultdict(list)
        for number, spans in enumerate(read_pieces(group, settings.limits)):
            if number == len(ends):
                raise NotCleanError  # The file has been replaced since the survey.
            for trace_id, own in spans_by_trace(spans).items():
                if trace_id not in waiting and trace_id not in spread:
                    due[ends[number]].append(trace_id)
                waiting.setdefault(trace_id, []).extend(own)
            for trace_id in due.pop(number, ()):
                yield assemble(waiting.pop(trace_id), correct_skew=settings.correct_skew)
        if due:
            raise NotCleanError

    return job(traces()), waiting
