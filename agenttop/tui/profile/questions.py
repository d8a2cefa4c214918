"""New questions about the runs of a profile, as they are typed."""

from msgspec.structs import replace

from agenttop.fleet.profile.forecast import parse_scale
from agenttop.fleet.profile.result import Profile, Question
from agenttop.fleet.profile.what_if import Change
from agenttop.model.units import percent
from agenttop.tui.shell.dialog import Suggestion


def with_what_if(profile: Profile, text: str) -> Question:
    """Adds one change, in place of any of the same name. No text drops them all."""
    changes = (*profile.question.what_if, _known_change(profile, text)) if text else ()
    return replace(profile.question, what_if=tuple({change.name: change for change in changes}.values()))


def with_scale(profile: Profile, text: str) -> Question:
    return replace(profile.question, scale=parse_scale(text or "10"))


def suggest_changes(profile: Profile, text: str) -> list[Suggestion]:
    """The operations and the phases, with their shares of the critical path."""
    shares = {row.name: row.critical_ns for row in profile.operations}
    shares |= {phase.value: ns for phase, ns in profile.phases.items() if ns}
    found = [name for name in sorted(shares, key=shares.__getitem__, reverse=True) if text.lower() in name.lower()]
    return [
        Suggestion(name, f"{name}=", f"{percent(profile.share(shares[name]))} of the time", False) for name in found
    ]


def question_words(question: Question) -> list[str]:
    """The flags of `profile` that ask it."""
    flags = [("--group-by", key) for key in question.group_by]
    flags += [("--what-if", f"{change.name}={change.factor:g}") for change in question.what_if]
    flags += [] if question.scale is None else [("--scale", f"{question.scale:g}")]
    flags += [] if question.sort == Question().sort else [("--sort", question.sort)]
    return [word for flag in flags for word in flag]


def _known_change(profile: Profile, text: str) -> Change:
    change = Change.parse(text)
    if not (change.phases or any(change.matches(row, row.name) for row in profile.operations)):
        raise change.unknown_name([row.name for row in profile.operations])
    return change
