"""What all the readers of one input share: the limits, the spans found, and a count of what had to be skipped."""

from collections import Counter
from collections.abc import Callable
from enum import Enum
from typing import ParamSpec

from msgspec import Struct

from agenttop.config.limits import MB, Limits
from agenttop.model.errors import InputError, LimitError
from agenttop.model.logs import LogRecord
from agenttop.model.span import Span
from agenttop.model.text import one_line
from agenttop.model.units import plural

_P = ParamSpec("_P")

SUPPORTED = (
    "agenttop reads OTLP (JSON, JSON lines, protobuf), Jaeger, Tempo, Zipkin v2 and Langfuse JSON, console exporter "
    "output, and JSON or CSV lists of spans with ids and times; plain, gzip or zstd"
)


class Decoded(Struct, frozen=True):
    spans: list[Span]
    # One sentence for each kind of thing that was skipped or guessed.
    problems: tuple[str, ...] = ()
    skipped: int = 0
    logs: list[LogRecord] = []


class BadSpanError(Exception):
    """One span cannot be read. Those beside it can."""


class TooDeepError(Exception):
    """A value is nested past `limits.nesting`."""


class Damage(Enum):
    """What was skipped, in the singular and the plural."""

    TEXT = "line that is not trace data", "lines that are not trace data"
    RECORD = "unreadable record", "unreadable records"
    CUT_OFF = "cut-off last record", "cut-off last records"
    UNKNOWN = "record that holds no spans", "records that hold no spans"
    SPAN = "unreadable span", "unreadable spans"
    LOG = "unreadable log record", "unreadable log records"
    REST = "unreadable ending", "unreadable endings"
    ERROR = "error from a server", "errors from a server"
    FOREIGN = "file of another kind", "files of other kinds"


class Decoding:
    def __init__(self, limits: Limits, *, endless: bool = False, skim: bool = False) -> None:
        self.limits = limits
        self.endless = endless
        # Only trace ids are wanted, so a reader may save time by giving one blank span for each.
        self.skim = skim
        self.spans: list[Span] = []
        self.logs: list[LogRecord] = []
        # Whether anything had a known shape, even an empty one.
        self.recognised = False
        # The place being read, such as "line 7".
        self.place = ""
        self._counts: Counter[Damage] = Counter()
        self._first: dict[Damage, str] = {}
        self._notes: dict[str, None] = {}
        self._read = self._inflated = 0

    def count_read(self, size: int) -> None:
        self._read += size
        if self._read > self.limits.file_mb * MB and not self.endless:
            raise over_limit("the input", self.limits.file_mb, "limits.file_mb")

    def count_inflated(self, size: int) -> None:
        self._inflated += size
        if self._inflated > self.limits.decompressed_mb * MB and not self.endless:
            raise over_limit("the decompressed data", self.limits.decompressed_mb, "limits.decompressed_mb")

    def check_record_size(self, size: int) -> None:
        if size > self.limits.record_mb * MB:
            raise over_limit("one record", self.limits.record_mb, "limits.record_mb")

    def add(self, read_span: Callable[_P, Span], *args: _P.args, **kwargs: _P.kwargs) -> Span | None:
        """Keeps the span that `read_span` gives, or counts it as skipped."""
        try:
            span = read_span(*args, **kwargs)
        except BadSpanError as error:
            self.skip(Damage.SPAN, error)
        except (TooDeepError, RecursionError):
            self.skip(Damage.SPAN, self.too_deep)
        else:
            self.spans.append(span)
            return span
        return None

    def add_log(self, read_log: Callable[_P, LogRecord], *args: _P.args, **kwargs: _P.kwargs) -> None:
        """Keeps the record that `read_log` gives, or counts it as skipped."""
        try:
            self.logs.append(read_log(*args, **kwargs))
        except (TooDeepError, RecursionError):
            self.skip(Damage.LOG, self.too_deep)

    def skip(self, damage: Damage, cause: object = "") -> None:
        self._counts[damage] += 1
        if damage not in self._first:
            self._first[damage] = one_line(": ".join(filter(None, (self.place, str(cause)))))

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def take_spans(self) -> list[Span]:
        spans, self.spans = self.spans, []
        return spans

    def take_logs(self) -> list[LogRecord]:
        logs, self.logs = self.logs, []
        return logs

    @property
    def skipped(self) -> int:
        return self._counts.total()

    @property
    def problems(self) -> tuple[str, ...]:
        return (*(f"Skipped {phrase}." for phrase in self._skipped_phrases()), *self._notes)

    @property
    def too_deep(self) -> str:
        return f"nested more than {self.limits.nesting} levels deep; limits.nesting in the config file raises that"

    def result(self) -> Decoded:
        return Decoded(self.take_spans(), self.problems, self.skipped, self.take_logs())

    def failure(self) -> InputError:
        """Says what was found, for an input that gave no spans."""
        if list(self._counts) == [Damage.ERROR]:
            return InputError(f"no spans: it holds {self._skipped_phrases()[0]}")
        found = self._first.get(Damage.FOREIGN) or "; ".join(self._skipped_phrases())
        if not found:
            return InputError("no spans: it holds an empty result" if self.recognised else "no spans: it is empty")
        if self.too_deep in found:
            return LimitError(f"no spans: found {found}")
        return InputError(f"no spans: found {found}. {SUPPORTED}")

    def _skipped_phrases(self) -> list[str]:
        phrases = []
        for damage, count in self._counts.items():
            first = self._first[damage]
            example = f" ({'first: ' if count > 1 else ''}{first})" if first else ""
            phrases.append(plural(count, *damage.value) + example)
        return phrases


def over_limit(what: str, megabytes: float, setting: str) -> LimitError:
    return LimitError(f"{what} is larger than {megabytes:g} MB; {setting} in the config file raises that limit")
