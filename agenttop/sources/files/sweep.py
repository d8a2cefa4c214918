"""One reading of a list of files, with what was wrong in each."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeAlias

from agenttop.config.limits import MB, Limits
from agenttop.formats.decoder import Decoder, read_batches
from agenttop.formats.decoding import SUPPORTED, Decoded, over_limit
from agenttop.model.errors import InputError, LimitError, NoSpansError
from agenttop.model.units import plural
from agenttop.sources.files.paths import InputFile, reason

# Bytes done and bytes in all. For a pipe, the second grows with the first.
Progress: TypeAlias = Callable[[int, int], object]

_FILES_NAMED = 3


class Sweep:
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
        self._logs = 0

    def __iter__(self) -> Iterator[tuple[InputFile, Decoded]]:
        return ((file, batch) for file in self.files for batch in self.read(file))

    def read(self, file: InputFile) -> Iterator[Decoded]:
        decoder = Decoder(self._limits, skim=self._skim)
        found_spans, logs = False, 0
        try:
            if (file.size or 0) > self._limits.file_mb * MB:
                raise over_limit("the file", self._limits.file_mb, "limits.file_mb")
            with file.open() as stream:
                for spans in read_batches(Metered(stream, file.size, self._advance), decoder):
                    batch = Decoded(spans, logs=decoder.take_logs())
                    found_spans, logs = found_spans or bool(spans), logs + len(batch.logs)
                    if found_spans or logs:
                        self._problems[file] = [f"{file.name}: {problem}" for problem in decoder.problems]
                    yield batch
            if not (found_spans or logs):
                raise decoder.decoding.failure()
        except (InputError, OSError, MemoryError) as error:
            failure = (LimitError if isinstance(error, LimitError) else InputError)(f"{file.name}: {reason(error)}")
            if found_spans or logs:
                # Traces with an unknown part missing would give confident, wrong totals.
                raise failure from None
            self._failures[file] = failure
            return
        self._found_spans |= found_spans
        self._logs += logs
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
        if self._logs:
            where = self.files[0].name if len(self.files) == 1 else plural(len(self.files), "file")
            raise NoSpansError(
                f"{where}: no spans, only {plural(self._logs, 'log record')}; add the file with the traces"
            )
        failures = list(self._failures.values())
        if len(failures) == 1:
            raise failures[0] if isinstance(failures[0], LimitError) else NoSpansError(str(failures[0]))
        first = f" The first is {failures[0]}" if failures else ""
        raise NoSpansError(f"no spans in {plural(len(self.files), 'file')}.{first}")

    def _advance(self, size: int) -> None:
        self._done += size
        if self._progress:
            self._progress(self._done, max(self._done, self._total))


class Metered:
    """Reports what is read, and stops at the size that the file had when it was listed, in case it is growing."""

    def __init__(self, stream: IO[bytes], size: int | None, advance: Callable[[int], None] = lambda size: None) -> None:
        self._stream = stream
        self._left = size
        self._advance = advance

    def read(self, size: int, /) -> bytes:
        data = self._stream.read(size if self._left is None else min(size, self._left))
        if self._left is not None:
            self._left -= len(data)
        self._advance(len(data))
        return data
