"""Cuts the reading and summarising of many traces into tasks. The result does not depend on how they are shared out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeAlias, TypeVar

from agenttop.config.limits import MB
from agenttop.config.settings import Settings
from agenttop.model.assembly import assemble, spans_by_trace
from agenttop.model.span import Span
from agenttop.model.trace import Trace
from agenttop.runs.batch import in_groups
from agenttop.runs.workers import Workers
from agenttop.sources.files.load import Paths, Progress, stream_traces
from agenttop.sources.files.paths import find_files
from agenttop.sources.files.pieces import Piece, cut_files, read_pieces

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
    even = sum(file.size or 0 for file in files) // (workers.count * _PIECES_A_WORKER)
    groups = cut_files(files, settings.limits, min(max(even, _LEAST_PIECE_BYTES), _MOST_PIECE_BYTES)) or []
    if len(groups) >= _FEWEST_TASKS and (yield from _process_pieces(groups, settings, job, workers, progress)):
        return
    yield from process_traces(stream_traces(paths, settings, progress, notify), job, workers)


def _process_pieces(
    groups: list[list[Piece]], settings: Settings, job: Job[_Result], workers: Workers, progress: Progress | None
) -> Generator[_Result, None, bool]:
    """Returns whether all were clean. A first, quick pass finds the traces that are spread over several groups."""
    sizes = [sum(piece.end - piece.start for piece in group) for group in groups]
    found: list[list[str]] = []
    for trace_ids in workers.run(partial(_trace_ids, group, settings) for group in groups):
        if trace_ids is None:
            return False
        found.append(trace_ids)
        if progress:
            progress(0, sum(sizes))
    awaited = {trace_id: count for trace_id, count in Counter(chain.from_iterable(found)).items() if count > 1}
    found = [[trace_id for trace_id in trace_ids if trace_id in awaited] for trace_ids in found]
    waiting: defaultdict[str, list[Span]] = defaultdict(list)
    whole: list[Trace] = []

    def tasks() -> Iterator[Callable[[], tuple[_Result, dict[str, list[Span]]] | None]]:
        for group, spread in zip(groups, found, strict=True):
            # The traces that have been put together meanwhile go along with the next piece.
            along, whole[:] = whole[:], []
            yield partial(_process_group, group, frozenset(spread), along, settings, job)

    for number, outcome in enumerate(workers.run(tasks()), 1):
        if outcome is None:
            return False
        yield outcome[0]
        for trace_id, spans in outcome[1].items():
            waiting[trace_id] += spans
            awaited[trace_id] -= 1
            if not awaited[trace_id]:
                whole.append(assemble(waiting.pop(trace_id), correct_skew=settings.correct_skew))
        if progress:
            progress(sum(sizes[:number]), sum(sizes))
    whole += [assemble(spans, correct_skew=settings.correct_skew) for spans in waiting.values()]
    yield from workers.run(partial(job, group) for group in in_groups(whole, _SPANS_A_TASK))
    return True


def _trace_ids(group: Sequence[Piece], settings: Settings) -> list[str] | None:
    spans = read_pieces(group, settings.limits, skim=True)
    return None if spans is None else list({span.trace_id for span in spans})


def _process_group(
    group: Sequence[Piece], spread: frozenset[str], along: list[Trace], settings: Settings, job: Job[_Result]
) -> tuple[_Result, dict[str, list[Span]]] | None:
    """The result for the whole traces, and the spans of those that are `spread` over other groups too."""
    if (spans := read_pieces(group, settings.limits)) is None:
        return None
    by_trace = spans_by_trace(spans)
    parts = {trace_id: by_trace.pop(trace_id) for trace_id in spread if trace_id in by_trace}
    return job(chain(along, (assemble(own, correct_skew=settings.correct_skew) for own in by_trace.values()))), parts
