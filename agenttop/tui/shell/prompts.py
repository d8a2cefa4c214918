"""The prompts that change what all views share: the filter, the time window and the source."""

import glob
import os
import shlex
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agenttop.fleet.lookups import KnownValues
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.runs.filters import Filters
from agenttop.runs.names import did_you_mean
from agenttop.runs.times import parse_window
from agenttop.tui.shell.completion import listable_keys, split_keys, suggest_conditions, suggest_keys
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.dialog import InputDialog, Suggestion
from agenttop.tui.shell.filter_line import filter_text, window_label, window_text, with_filter

if TYPE_CHECKING:
    from agenttop.runs.repository import Repository

_USUAL_WINDOWS = ("15m", "1h", "6h", "24h", "7d")
_MOST_PATHS = 200


def filter_dialog(
    filters: Filters, values: Callable[[], KnownValues | None], typed: Callable[[Filters], object] | None
) -> InputDialog[Filters]:
    """`values` gives what to complete from, in a thread."""

    def suggest(line: str) -> list[Suggestion]:
        return [] if (known := values()) is None else suggest_conditions(known, line)

    hint = "Such as user=u-1042 wall>5s error~429, or any word. ^u clears the line."
    text = f"{filter_text(filters)} ".lstrip()
    return InputDialog("Filter", hint, partial(with_filter, filters), text, suggest, "/", typed=typed)


def keys_dialog(
    title: str, hint: str, keys: Sequence[str], values: Callable[[], KnownValues | None], replace_text: bool = False
) -> InputDialog[tuple[str, ...]]:
    text = f"{' '.join(keys)} ".lstrip()
    # Filled by the first look-up, so that a mistyped key can be refused without a query.
    known: list[str] = []

    def parse(line: str) -> tuple[str, ...]:
        for key in split_keys(line):
            if known and key not in (*known, *keys):
                raise InputError(f"No run has {one_line(key)!r}; {did_you_mean(key, known)}")
        return split_keys(line)

    def suggest(line: str) -> list[Suggestion]:
        if (found := values()) is None:
            return []
        known[:] = listable_keys(found)
        return suggest_keys(found, "" if replace_text and line == text else line)

    return InputDialog(title, hint, parse, text, suggest, replace_text=replace_text)


def window_dialog(filters: Filters, last_ns: int | None) -> InputDialog[Filters]:
    """For a recording, `last_ns` is its end, which stands in for the present."""
    current = window_text(filters.since_ns, filters.until_ns)

    def parse(text: str) -> Filters:
        if text == current:
            return filters
        since_ns, until_ns = parse_window(text, last_ns or time.time_ns())
        return replace(filters, since_ns=since_ns, until_ns=until_ns, began_in_window=False)

    def suggest(text: str) -> list[Suggestion]:
        usual = [each for each in _USUAL_WINDOWS if text == current or each.startswith(text)]
        found = [Suggestion(each, each, window_label(parse(each).since_ns, None)) for each in usual]
        return [*found, Suggestion("all", "all", "no window; a backend gives its last hour")] if usual[1:] else found

    ago = "before the last run" if last_ns else "ago"
    hint = f"START..END in UTC, such as 14:00..15:30, or 2h..1h ({ago}). Either may be left out."
    return InputDialog("Time window", hint, parse, current, suggest, "W", replace_text=True)


def source_dialog(context: Context, open_source: "Callable[[list[str]], Repository]") -> "InputDialog[Repository]":
    current = shlex.join(context.repository.words)

    def parse(text: str) -> "Repository":
        try:
            return context.repository if text in (current, "") else open_source(shlex.split(text))
        except ValueError:
            raise InputError("a quote is not closed") from None

    def suggest(line: str) -> list[Suggestion]:
        text = "" if line == current else line
        named = [f"--source {shlex.quote(name)}" for name in context.settings.sources]
        whole = [Suggestion(words, words, "from the config file") for words in named if words.startswith(text)]
        flags = ("--jaeger", "--tempo", "--store")
        begun = [Suggestion(flag, f"{flag} ", is_whole=False) for flag in flags if flag.startswith(text)]
        return whole + _paths(text) + begun

    hint = "As on the command line: files, --jaeger URL, --tempo URL, --source NAME or --store DIR."
    return InputDialog("Source", hint, parse, current, suggest, "@", replace_text=True)


def _paths(line: str) -> list[Suggestion]:
    word = line.rpartition(" ")[2]
    found = []
    for path in sorted(glob.glob(glob.escape(os.path.expanduser(word)) + "*"))[:_MOST_PATHS]:
        name = path + os.sep * (is_folder := os.path.isdir(path))
        found.append(Suggestion(name, line.removesuffix(word) + shlex.quote(name), is_whole=not is_folder))
    return found
