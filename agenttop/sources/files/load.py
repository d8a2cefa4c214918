"""Traces from files, folders and standard input. One trace may be spread over any number of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from msgspec import Struct

from agenttop.config.limits import MB, Limits
from agenttop.config.settings import Settings
from agenttop.formats.decoding import Decoded, over_limit
from agenttop.model.assembly import assemble, in_start_order, spans_by_trace
from agenttop.model.errors import InputError
from agenttop.model.log_join import can_join, join_logs
from agenttop.model.log_turns import turns_without_spans
from agenttop.model.logs import LogRecord, conversations_of
from agenttop.model.memory import collector_paused
from agenttop.model.span import Span
from agenttop.model.trace import Trace
from agenttop.sources.files.paths import InputFile, find_files, reason
from agenttop.sources.files.sweep import Progress as Progress
from agenttop.sources.files.sweep import Sweep

Paths: TypeAlias = Sequence[str | Path]


class Loaded(Struct, frozen=True):
    traces: list[Trace]
    notices: list[str]


def load_traces(paths: Paths, settings: Settings, progress: Progress | None = None) -> Loaded:
    """Every trace, in start order, with its log records as events. InputError when there is not one span."""
    return _load(find_files(paths), settings, progress)


def _load(files: list[InputFile], settings: Settings, progress: Progress | None) -> Loaded:
    sweep = Sweep(files, settings.limits, progress)
    spans: list[Span] = []
    logs: list[LogRecord] = []
    warnings: dict[str, list[str]] = defaultdict(list)
    with collector_paused():
        for file in files:
            first = len(spans)
            for batch in sweep.read(file):
                spans += batch.spans
                logs += filter(can_join, batch.logs)
            if problems := sweep.problems(file):
                for trace_id in {span.trace_id for span in spans[first:]}:
                    warnings[trace_id] += problems
        joined, unjoined = join_logs(spans, logs)
        if not (turns := turns_without_spans(unjoined, spans)):
            sweep.require_spans()
        traces = in_start_order(
            assemble(group, correct_skew=settings.correct_skew, warnings=warnings.get(trace_id, ()))
            for trace_id, group in spans_by_trace(chain(joined, turns)).items()
        )
    return Loaded(traces, sweep.notices())


def load_spans(paths: Paths, settings: Settings, progress: Progress | None = None) -> Decoded:
    """The spans and log records as they were recorded: in file order, unrepaired and not joined."""
    sweep = Sweep(find_files(paths), settings.limits, progress)
    batches = [batch for _, batch in sweep]
    sweep.require_spans()
    spans, logs = [span for one in batches for span in one.spans], [log for one in batches for log in one.logs]
    return Decoded(spans, tuple(sweep.notices()), sweep.skipped, logs)


def stream_traces(
    paths: Paths, settings: Settings, progress: Progress | None = None, notify: Callable[[str], object] | None = None
) -> Iterator[Trace]:
    """Each trace as soon as its last span is read, so that only the unfinished ones are in memory.

    Nothing in a file marks a trace's last span. A first, quick sweep finds where each one is. A log record that names
    no trace in the files may belong to any of them, and then everything is loaded at once.
    """
    with TemporaryDirectory(prefix="agenttop-") as scratch:
        files = [_rereadable(file, Path(scratch, str(n)), settings.limits) for n, file in enumerate(find_files(paths))]
        survey = Sweep(files, settings.limits, None, skim=True)
        last_batch = _last_batches(survey)
        if last_batch is None:
            loaded = _load(files, settings, progress)
            yield from loaded.traces
            notices = loaded.notices
        else:
            survey.require_spans()
            sweep = Sweep(files, settings.limits, progress)
            yield from _finished_traces(sweep, survey, last_batch, settings.correct_skew)
            sweep.require_spans()
            notices = sweep.notices()
        if notify:
            for notice in notices:
                notify(notice)


def _last_batches(survey: Sweep) -> dict[str, int] | None:
    """The number of the last batch that adds to each trace. None if some log records cannot be told by their trace."""
    of_spans: dict[str, int] = {}
    of_logs: dict[str, int] = {}
    in_conversations: set[str] = set()
    for number, (_, batch) in enumerate(survey):
        of_spans.update((span.trace_id, number) for span in batch.spans)
        for log in filter(can_join, batch.logs):
            if log.trace_id is None:
                return None
            of_logs[log.trace_id] = number
            if conversations_of(log.attributes, log.origin):
                in_conversations.add(log.trace_id)
    if not in_conversations <= of_spans.keys():
        return None
    return {trace_id: max(number, of_logs.get(trace_id, 0)) for trace_id, number in of_spans.items()}


def _finished_traces(sweep: Sweep, survey: Sweep, last_batch: dict[str, int], correct_skew: bool) -> Iterator[Trace]:
    waiting: dict[str, list[Span]] = defaultdict(list)
    logs: dict[str, list[LogRecord]] = defaultdict(list)
    files_of: dict[str, dict[InputFile, None]] = defaultdict(dict)

    def finish(trace_id: str) -> Trace:
        # The survey saw each file to its end, but did not look inside the spans.
        problems = [one for file in files_of.pop(trace_id) for one in survey.problems(file) or sweep.problems(file)]
        spans, _ = join_logs(waiting.pop(trace_id), logs.pop(trace_id, ()))
        return assemble(spans, correct_skew=correct_skew, warnings=problems)

    for number, (file, batch) in enumerate(sweep):
        touched = spans_by_trace(batch.spans)
        for trace_id, spans in touched.items():
            waiting[trace_id] += spans
            files_of[trace_id][file] = None
        for log in filter(can_join, batch.logs):
            if log.trace_id in last_batch:
                logs[log.trace_id].append(log)
                touched.setdefault(log.trace_id, [])
        yield from (finish(one) for one in touched if last_batch.get(one) == number and one in waiting)
    yield from map(finish, list(waiting))


def _rereadable(file: InputFile, copy: Path, limits: Limits) -> InputFile:
    if file.size is not None:
        return file
    try:
        with file.open() as source, copy.open("wb") as target:
            while data := source.read(MB):
                target.write(data)
                if target.tell() > limits.file_mb * MB:
                    raise over_limit(file.name, limits.file_mb, "limits.file_mb")
            return InputFile(file.name, copy, target.tell())
    except OSError as error:
        raise InputError(f"{file.name}: cannot copy it to a temporary file: {reason(error)}") from None
