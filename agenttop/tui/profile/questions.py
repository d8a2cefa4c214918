"""New questions about the traces of a profile: from what was typed to the question, and from that to its answer."""

from msgspec.structs import replace

from agenttop.fleet.profile.forecast import parse_scale
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.what_if import Change
from agenttop.tui.shell.loading import Progress


def with_what_if(profile: Profile, text: str) -> Question:
    """Adds one change, in place of any of the same name. No text drops them all."""
    changes = (*profile.question.what_if, _known_change(profile, text)) if text else ()
    return replace(profile.question, what_if=tuple({change.name: change for change in changes}.values()))


def with_groups(profile: Profile, text: str) -> Question:
    return replace(profile.question, group_by=tuple(text.replace(",", " ").split()))


def with_scale(profile: Profile, text: str) -> Question:
    return replace(profile.question, scale=parse_scale(text or "10"))


def answer(profile: Profile, question: Question, progress: Progress) -> Profile:
    return warmed(profile.asked(question, progress))


def warmed(profile: Profile) -> Profile:
    """Works out what the views need, for a thread other than the one that draws."""
    _ = profile.overall, profile.operations, profile.hierarchy, profile.tail, profile.groups
    _ = profile.histogram, profile.over_time, profile.forecast, profile.waste, profile.overlap
    _ = profile.estimated, profile.most_of_phase, profile.trace_ids
    return profile


def _known_change(profile: Profile, text: str) -> Change:
    change = Change.parse(text)
    if not (change.phases or any(change.matches(row, row.name) for row in profile.operations)):
        raise change.unknown_name([row.name for row in profile.operations])
    return change
