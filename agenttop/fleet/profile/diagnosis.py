"""What bounds the runs, and the levers that fit."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from agenttop.analysis.findings.levers import LEVERS, MODEL_FAILURE_LEVERS, UNSEEN_ATTEMPTS_LEVER, waiting_lever
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import Example, Row
from agenttop.fleet.profile.tail import Tail, tail_text
from agenttop.fleet.profile.waste import Waste
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration, percent, plural
from agenttop.model.vocabulary import MODEL_PHASES, Kind, Phase
from agenttop.runs.summary import WasteKind, retried_error
from agenttop.semantics.calls.records import Failure
from agenttop.semantics.dialects.kinds import BETWEEN_TURNS_NAME

_TOOL_PHASES = frozenset({Phase.TOOL_EXECUTION, Phase.RETRIEVAL})
_ONE_LEVER_FOR_ALL = MODEL_PHASES | {Phase.UNACCOUNTED}
_SUBJECTS = {Phase.LLM_UNSPLIT: "Model time", Phase.UNACCOUNTED: "Unaccounted time"}
_WASTE_ADVICE = {
    WasteKind.REPEATED_CALL: "Cache its result within a run, and cap the repeats.",
    WasteKind.UNCACHED_CONTEXT: "Turn on prompt caching, and keep the start of the prompt unchanged.",
    WasteKind.LARGE_RESULT: "Trim or summarise what it returns.",
}
_RETRY_CAUSES = {
    Failure.RATE_LIMIT: "a rate limit",
    Failure.TIMEOUT: "a timeout",
    Failure.SERVER_ERROR: "a server error",
    Failure.OTHER: "a failure",
}
_MOST_TIME_LEVERS = 3
_MOST_WASTE_LEVERS = 2
# Less of the time or the bill than this is not worth a lever.
_WORTHWHILE = 0.05


class Bound(StrEnum):
    INFERENCE = "inference-bound"
    TOOL = "tool-bound"
    OVERHEAD = "overhead-bound"


class Lever(Struct, frozen=True):
    evidence: str
    advice: str
    example: Example | None
    # The time that its evidence shows, in all the runs.
    ns: float = 0


class Diagnosis(Struct, frozen=True):
    bound: Bound
    shares: dict[Bound, float]
    levers: list[Lever]


def judge(profile: Profile) -> Diagnosis:
    shares = dict.fromkeys(Bound, 0.0)
    for phase, ns in profile.phases.items():
        shares[_bound_of(phase)] += profile.share(ns)
    bound = max(shares, key=shares.__getitem__) if profile.total_ns else Bound.OVERHEAD
    timed = sorted([*_time_levers(profile, bound), *_overlap_lever(profile)], key=lambda lever: -lever.ns)
    return Diagnosis(bound, shares, [*_tail_lever(profile.tail), *timed, *_waste_levers(profile)])


def _tail_lever(tail: Tail) -> Iterator[Lever]:
    if tail.has_culprit:
        lead = "Start with those runs" if tail.slice else "No attribute sets the slow runs apart beyond chance"
        advice = f"{lead}; a timeout or a cap on calls cuts the tail."
        yield Lever(tail_text(tail), advice, Example(tail.causes[0].example))


def _bound_of(phase: Phase) -> Bound:
    return Bound.INFERENCE if phase in MODEL_PHASES else Bound.TOOL if phase in _TOOL_PHASES else Bound.OVERHEAD


def _time_levers(profile: Profile, bound: Bound) -> Iterator[Lever]:
    """The largest part of what bounds the runs, and the largest of the rest."""
    parts: dict[tuple[Phase, int | None], list[Row]] = {}
    for number, row in enumerate(profile.operations):
        for phase in row.phases if row.name != BETWEEN_TURNS_NAME else ():
            parts.setdefault((phase, None if phase in _ONE_LEVER_FOR_ALL else number), []).append(row)
    times = {key: sum(row.phases[key[0]] for row in rows) for key, rows in parts.items()}
    ranked = sorted(parts, key=lambda key: -times[key])
    first = [key for key in ranked if _bound_of(key[0]) is bound][:1]
    rest = [key for key in ranked if key not in first and profile.share(times[key]) >= _WORTHWHILE]
    for key in (first + rest)[:_MOST_TIME_LEVERS]:
        yield _time_lever(profile, key[0], parts[key], times[key])


def _time_lever(profile: Profile, phase: Phase, rows: list[Row], ns: int) -> Lever:
    largest = max(rows, key=lambda row: row.phases[phase])
    name, about = one_line(largest.name, 60), "~" * (phase in profile.estimated)
    subject = _SUBJECTS.get(phase, phase.label.capitalize())
    if phase in _TOOL_PHASES or phase is Phase.OTHER:
        subject = name
    elif len(rows) == 1:
        subject += f" in {name}"
    where = f"; {percent(largest.phases[phase] / ns)} of that is in {name}" if rows[1:] else ""
    share, each = percent(profile.share(ns)), duration(ns / len(profile.runs))
    evidence = f"{subject} holds {about}{share} of the path, {about}{each} a run{where}."
    advice = _waiting_advice(profile, largest) if phase is Phase.WAITING else LEVERS[phase]
    return Lever(evidence, advice, largest.example, ns)


def _waiting_advice(profile: Profile, row: Row) -> str:
    """A wait inside a model call is the backoff after failed attempts, or else the queue of the model's server."""
    if row.kind is not Kind.LLM:
        return waiting_lever(row.name)
    retried = "SELECT count(*) FROM runs WHERE list_contains(errors, ?) AND list_contains(models || model_aliases, ?)"
    runs = {failure: profile.runs.rows(retried, [retried_error(failure), row.name])[0][0] for failure in Failure}
    commonest = max(runs, key=runs.__getitem__)
    if not runs[commonest]:
        return f"It is the model server's queue, or a request sent again. {UNSEEN_ATTEMPTS_LEVER}"
    cause = _RETRY_CAUSES[commonest]
    lever = UNSEEN_ATTEMPTS_LEVER if commonest is Failure.OTHER else MODEL_FAILURE_LEVERS[commonest]
    return f"The client retried after {cause} in {plural(runs[commonest], 'run')}. {lever}"


def _overlap_lever(profile: Profile) -> Iterator[Lever]:
    overlap = profile.overlap
    if profile.share(overlap.lost_ns) >= _WORTHWHILE:
        each = duration(overlap.lost_ns / len(profile.runs))
        evidence = f"Tools that are asked for together wait for each other, for {each} a run."
        yield Lever(
            evidence, "Run them at once, where they do not depend on each other.", overlap.example, overlap.lost_ns
        )


def _waste_levers(profile: Profile) -> Iterator[Lever]:
    worthwhile = [waste for waste in profile.waste.entries if _weight(profile, waste) >= _WORTHWHILE]
    for waste in worthwhile[:_MOST_WASTE_LEVERS]:
        name, runs = one_line(waste.name, 60), plural(waste.runs, "run")
        money = f" (~{dollars(waste.usd)})" if waste.usd.known else ""
        if waste.kind is WasteKind.REPEATED_CALL:
            evidence = f"{name} is repeated to no effect {plural(waste.calls, 'time')} in {runs}{money}."
        elif waste.kind is WasteKind.UNCACHED_CONTEXT:
            evidence = f"~{count(waste.tokens)} tokens{money} are sent to {name} again and miss the cache."
        else:
            evidence = f"Results of {name} add ~{count(waste.tokens)} tokens{money} to later prompts."
        yield Lever(evidence, _WASTE_ADVICE[waste.kind], waste.example)


def _weight(profile: Profile, waste: Waste) -> float:
    if profile.usd.missing or not profile.usd.known:
        bill = waste.tokens.known / (profile.input_tokens.known or 1)
    else:
        bill = waste.usd.known / profile.usd.known
    return max(bill, profile.share(waste.time_ns))
