"""The two sides of the Compare view: choosing them, typing them, and writing them as a command line."""

from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from agenttop.fleet.diff.sides import Side
from agenttop.fleet.lookups import latest_versions, middle_start_ns
from agenttop.runs.conditions import Condition, format_line, parse_line
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.runs.run_set import RunSet
from agenttop.runs.times import parse_window
from agenttop.tui.shell.filter_line import window_label, window_text


class Sides(NamedTuple):
    """The options of the view. A side's filters hold only its own window and conditions."""

    base: Side
    new: Side


def default_sides(repository: Repository, runs: RunSet) -> Sides | None:
    """The latest version against the one before, or else the later half of the runs against the earlier."""
    if versions := latest_versions(runs):
        base, new = (Filters(where=(Condition.equal("version", version),)) for version in versions)
    elif (middle_ns := middle_start_ns(runs)) is not None:
        base, new = Filters(until_ns=middle_ns - 1), Filters(since_ns=middle_ns)
    else:
        return None
    return Sides(_side(repository, base), _side(repository, new))


def within(side: Side, shared: Filters) -> Side:
    """Narrowed by the filter that all views share. Where the side has a window of its own, that holds."""
    own = side.filters
    since_ns = shared.since_ns if own.since_ns is None else own.since_ns
    until_ns = shared.until_ns if own.until_ns is None else own.until_ns
    return replace(side, filters=replace(shared.narrowed(*own.where), since_ns=since_ns, until_ns=until_ns))


def side_line(side: Side) -> str:
    own = side.filters
    return " ".join(filter(None, (window_text(own.since_ns, own.until_ns), format_line(own.where))))


def parse_side(repository: Repository, now_ns: int, line: str) -> Side:
    """An optional window, `START..END`, and then conditions."""
    first, _, rest = line.partition(" ")
    has_window = ".." in first and not any(sign in first for sign in "=~<>")
    since_ns, until_ns = parse_window(first, now_ns) if has_window else (None, None)
    return _side(repository, Filters(since_ns, until_ns, where=parse_line(rest if has_window else line)))


def sides_words(sides: Sides) -> list[str]:
    """The arguments of `diff`, with the flags that name its sources."""
    arguments: list[str] = []
    flags: dict[tuple[str, ...], None] = {}
    for side in sides:
        if isinstance(side.source, Path):
            arguments.append(str(side.source))
            continue
        named = list(takewhile(lambda word: not word.startswith("--"), side.source.words))
        window = window_text(side.filters.since_ns, side.filters.until_ns)
        is_one_source = sides.base.source is sides.new.source
        arguments.append(named.pop() if named and not (window or is_one_source) else window or "..")
        flags |= dict.fromkeys(("--file", path) for path in named)
        flags[tuple(word for word in side.source.words if word not in (*named, arguments[-1]))] = None
    for flag, side in zip(("--base-where", "--new-where"), sides, strict=True):
        flags |= dict.fromkeys((flag, str(condition)) for condition in side.filters.where)
    is_cohorts_only = set(arguments) == {".."} and all(side.filters.where for side in sides)
    return ([] if is_cohorts_only else arguments) + [word for words in flags for word in words]


def _side(repository: Repository, own: Filters) -> Side:
    label = " ".join(filter(None, (window_label(own.since_ns, own.until_ns), format_line(own.where))))
    return Side(label or "all runs", repository, own)
