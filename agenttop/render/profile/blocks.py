"""The profile of many traces as a document: a few pages, however many traces there are."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from agenttop.fleet.profile.caveats import list_assumptions, list_warnings
from agenttop.fleet.profile.diagnosis import Bound, Diagnosis, judge
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import walk
from agenttop.fleet.profile.tail import tail_text
from agenttop.model.units import count, dollars, duration, moment, percent, plural, timestamp
from agenttop.render.core.document import Block, Heading, Item, Items, Paragraph, Title, note_blocks
from agenttop.render.core.sheet import Entry, Sheet, sheet_blocks
from agenttop.render.profile import operations, runs, savings

_MOST_OPERATIONS = 12
_MOST_TREE_ROWS = 20
_MOST_GROUPS = 30
_WIDE_BAR = 36


def profile_blocks(profile: Profile, notices: Sequence[str]) -> Iterator[Block]:
    verdict = judge(profile)
    yield Title(title_text(profile))
    yield Paragraph(period_text(*profile.period) + f" · {plural(profile.span_count, 'span')}", "quiet")
    yield Paragraph(totals_text(profile))
    if profile.question.group_by:
        yield from _first(runs.groups_sheet(profile), _MOST_GROUPS)
    yield Heading(verdict_text(verdict))
    if verdict.levers:
        yield Items([Item(lever.evidence, (f"→ {lever.advice}",)) for lever in verdict.levers], numbered=True)
    if len(profile.runs) > 1 and not profile.tail.has_culprit:
        yield Paragraph(tail_text(profile.tail))
    yield Paragraph(savings.overlap_text(profile))
    if profile.scenarios:
        yield from sheet_blocks(savings.what_if_sheet(profile))
    if profile.forecast:
        yield from _first(savings.forecast_sheet(profile.forecast), _MOST_OPERATIONS)
    yield from sheet_blocks(runs.phases_sheet(profile))
    yield from _first(operations.operations_sheet(profile), _MOST_OPERATIONS)
    yield from _trees(profile)
    if len(profile.runs) > 1:
        yield from sheet_blocks(runs.tail_sheet(profile))
        yield from sheet_blocks(runs.histogram_sheet(profile), bar_width=_WIDE_BAR)
    if len(profile.over_time) > 1:
        yield from sheet_blocks(runs.over_time_sheet(profile), bar_width=_WIDE_BAR)
    if not profile.question.group_by:
        yield from _first(runs.groups_sheet(profile), _MOST_GROUPS)
    yield from _first(savings.waste_sheet(profile), _MOST_OPERATIONS)
    yield from note_blocks([*notices, *list_warnings(profile)], list_assumptions(profile))


def title_text(profile: Profile) -> str:
    wall = profile.wall
    latency = f"p50 {duration(wall.p50)} · p95 {duration(wall.p95)} · p99 {duration(wall.p99)}"
    return f"Profile of {plural(len(profile.runs), 'trace')} · {latency}"


def period_text(start_ns: int, end_ns: int) -> str:
    start, end = timestamp(start_ns).removesuffix(" UTC"), timestamp(end_ns)
    return f"{start} to {end.partition(' ')[2] if moment(start_ns).date() == moment(end_ns).date() else end}"


def totals_text(profile: Profile) -> str:
    overall, parts = profile.overall, ["cost unknown"]
    if profile.usd.counted:
        parts = [f"{dollars(profile.usd)} in all, {dollars(overall.usd)} a run"]
    if profile.input_tokens.counted:
        parts.append(f"{count(profile.input_tokens)} tokens in, {count(profile.output_tokens)} out")
    if overall.success_rate is not None:
        parts.append(f"{percent(overall.success_rate)} succeed")
    return " · ".join(parts)


def verdict_text(verdict: Diagnosis) -> str:
    inference, tools, overhead = (percent(verdict.shares[bound]) for bound in Bound)
    return f"{verdict.bound.value.capitalize()}: {inference} inference, {tools} tools, {overhead} overhead"


def _first(sheet: Sheet, most: int) -> Iterator[Block]:
    return sheet_blocks(sheet, sheet.entries[:most])


def _trees(profile: Profile) -> Iterator[Block]:
    sheet = operations.hierarchy_sheet(profile)
    yield from sheet_blocks(sheet, _heaviest(sheet, [row.critical_ns for _, row in walk(profile.hierarchy)]))
    if frames := operations.flame_frames(profile):
        sheet = operations.flame_sheet(profile, frames)
        yield from sheet_blocks(sheet, _heaviest(sheet, [frame.critical_ns for frame in frames]), _WIDE_BAR)


def _heaviest(sheet: Sheet, weights: list[int]) -> list[Entry]:
    """A row weighs at least as much as any below it, and comes first, so none is shown without its parent."""
    return [sheet.entries[at] for at in sorted(nlargest(_MOST_TREE_ROWS, range(len(weights)), key=weights.__getitem__))]
