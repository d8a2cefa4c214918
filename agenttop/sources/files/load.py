"""Traces from files, folders and standard input. One trace may be spread over any number of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TypeAlias

from msgspec import Struct

from agenttop.config.limits import MB, Limits
from agenttop.config.settings import Settings
from agenttop.formats.decoder import Decoder, read_batches
from agenttop.formats.decoding import SUPPORTED, Decoded, over_limit
from agenttop.model.assembly import assemble, in_start_order, spans_by_trace
from agenttop.model.errors import InputError, LimitError
from agenttop.model.memory import collector_paused
from agenttop.model.span import Span
from agenttop.model.trace import Trace
from agenttop.model.units import plural
from agenttop.sources.files.paths import InputFile, find_files, reason

Paths: TypeAlias = Sequence[str | Path]
# Bytes done and bytes in all. For a pipe, the second grows with the first.
Progress: TypeAlias = Callable[[int, int], object]

_FILES_NAMED = 3


class Loaded(Struct, frozen=True):
    traces: list[Trace]
    notices: list[str]


def load_traces(paths: Paths, settings: Settings, progress: Progress | None = None) -> Loaded:
    """Every trace, in start order. InputError when there is not one span."""
    sweep = _Sweep(find_files(paths), settings.limits, progress)
    spans: list[Span] = []
    warnings: dict[str, list[str]] = defaultdict(list)
    with collector_paused():
        for file in sweep.files:
            found = [span for batch in sweep.read(file) for span in batch]
            spans += found
            if problems := sweep.problems(file):
                for trace_id in {span.trace_id for span in found}:
                    warnings[trace_id] += problems
        sweep.require_spans()
        traces = in_start_order(
            assemble(group, correct_skew=settings.correct_skew, warnings=warnings.get(trace_id, ()))
            for trace_id, group in spans_by_trace(spans).items()
        )
    return Loaded(traces, sweep.notices())


def load_spans(paths: Paths, settings: Settings, progress: Progress | None = None) -> Decoded:
    """The spans as they were recorded, in file order and unrepaired."""
    sweep = _Sweep(find_files(paths), settings.limits, progress)
    spans = [span for file in sweep.files for batch in sweep.read(file) for span in batch]
    sweep.require_spans()
    return Decoded(spans, tuple(sweep.notices()), sweep.skipped)


def stream_traces(
    paths: Paths, settings: Settings, progress: Progress | None = None, notify: Callable[[str], object] | None = None
) -> Iterator[Trace]:
    """Each trace as soon as its last span is read, so that only the unfinished ones are in memory.

    Nothing in a file marks a trace's last span. A first, quick sweep finds where each one is.
    """
    with TemporaryDirectory(prefix="agenttop-") as scratch:
        files = [_rereadable(file, Path(scratch, str(n)), settings.limits) for n, file in enumerate(find_files(paths))]
        survey = _Sweep(files, settings.limits, None, skim=True)
        last_batch = {span.trace_id: number for number, (_, batch) in enumerate(survey) for span in batch}
        survey.require_spans()

        sweep = _Sweep(files, settings.limits, progress)
        waiting: dict[str, list[Span]] = defaultdict(list)
        files_of: dict[str, dict[InputFile, None]] = defaultdict(dict)

        def finish(trace_id: str) -> Trace:
            # The survey saw each file to its end, but did not look inside the spans.
            problems = [one for file in files_of.pop(trace_id) for one in survey.problems(file) or sweep.problems(file)]
            return assemble(waiting.pop(trace_id), correct_skew=settings.correct_skew, warnings=problems)

        for number, (file, batch) in enumerate(sweep):
            for trace_id, spans in spans_by_trace(batch).items():
                waiting[trace_id] += spans
                files_of[trace_id][file] = None
                if last_batch.get(trace_id) == number:
                    yield finish(trace_id)
        yield from map(finish, list(waiting))
        sweep.require_spans()
        if notify:
            for notice in sweep.notices():
                notify(notice)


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


class _Sweep:
    """One reading of all the files. A file that gives nothing is a notice, as long as another gives something."""

    def __init__(
        self, files: list[InputFile], limits: Limits, progress: Progress | None, *, skim: bool = False
    ) -> None:
        self.files = files
        self.skipped = 0
        self._limits = limits
        self._progress = progress
        self._skim = skim
        self._done = 0
        self._total = sum(file.size or 0 for file in files)
        self._problems: dict[InputFile, list[str]] = {}
        self._failures: dict[InputFile, InputError] = {}
        self._found_spans = False

    def __iter__(self) -> Iterator[tuple[InputFile, list[Span]]]:
        return ((file, batch) for file in self.files for batch in self.read(file))

    def read(self, file: InputFile) -> Iterator[list[Span]]:
        decoder = Decoder(self._limits, skim=self._skim)
        found_spans = False
        try:
            if (file.size or 0) > self._limits.file_mb * MB:
                raise over_limit("the file", self._limits.file_mb, "limits.file_mb")
            with file.open() as stream:
                for batch in read_batches(_Metered(stream, file.size, self._advance), decoder):
                    found_spans = found_spans or bool(batch)
                    if found_spans:
                        self._problems[file] = [f"{file.name}: {problem}" for problem in decoder.problems]
                    yield batch
            if not found_spans:
                raise decoder.decoding.failure()
        except (InputError, OSError, MemoryError) as error:
            failure = (LimitError if isinstance(error, LimitError) else InputError)(f"{file.name}: {reason(error)}")
            if found_spans:
                # Traces with an unknown part missing would give confident, wrong totals.
                raise failure from None
            self._failures[file] = failure
            return
        self._found_spans = True
        self.skipped += decoder.skipped

    def problems(self, file: InputFile) -> list[str]:
        return self._problems.get(file, [])

    def notices(self) -> list[str]:
        return [problem for problems in self._problems.values() for problem in problems] + self._left_out()

    def _left_out(self) -> list[str]:
        """Files that are no traces share one notice. One that could not be read may hold some, and gets its own."""
        foreign = [file for file, failure in self._failures.items() if str(failure).endswith(SUPPORTED)]
        grouped = set(foreign if len(foreign) > 1 else ())
        notices = [
            f"Left out {failure}".removesuffix(f" {SUPPORTED}")
            for file, failure in self._failures.items()
            if file not in grouped
        ]
        if grouped:
            names = [Path(file.name).name for file in foreign[:_FILES_NAMED]] + ["…"] * (len(foreign) > _FILES_NAMED)
            notices.append(f"Left out {len(foreign):,} files with no spans ({', '.join(names)}); open one to see why.")
        return notices

    def require_spans(self) -> None:
        if self._found_spans:
            return
        failures = list(self._failures.values())
        if len(failures) == 1:
            raise failures[0]
        first = f" The first is {failures[0]}" if failures else ""
        raise InputError(f"no spans in {plural(len(self.files), 'file')}.{first}")

    def _advance(self, size: int) -> None:
        self._done += size
        if self._progress:
            self._progress(self._done, max(self._done, self._total))


class _Metered:
    """Reports what is read, and stops at the size that the file had when it was listed, in case it is growing."""

    def __init__(self, stream: IO[bytes], size: int | None, advance: Callable[[int], None]) -> None:
        self._stream = stream
        self._left = size
        self._advance = advance

    def read(self, size: int, /) -> bytes:
        data = self._stream.read(size if self._left is None else min(size, self._left))
        if self._left is not None:
            self._left -= len(data)
        self._advance(len(data))
        return data
