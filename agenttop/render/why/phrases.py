"""The parts of sentences: slices, times, figures and what happened to a measure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agenttop.fleet.why.result import Evidence, Measure, Metric, Release, Where
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import count, dollars, duration, moment, percent

_LONGEST_NAME = 60
# A time further back than this needs its date.
_RECENT_NS = 20 * 3600 * NS_PER_S


def name_text(name: str) -> str:
    return one_line(name, _LONGEST_NAME)


def listed(words: Sequence[str], joiner: str = "and") -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if words[1:] else "".join(words)


def where_text(where: Where) -> str:
    return listed([f"{name_text(key)}={'|'.join(map(name_text, values))}" for key, values in where.items()])


def time_text(ns: int, latest_ns: int) -> str:
    at = moment(ns)
    return f"{at:%H:%M}" if latest_ns - ns < _RECENT_NS else f"{at:%b} {at.day} {at:%H:%M}"


def release_text(release: Release) -> str:
    return (
        f"release {name_text(release.value)}"
        if release.key == "service.version"
        else where_text({release.key: (release.value,)})
    )


def times_text(before: float, after: float) -> str:
    """By how much something rose: 35%, 2.3x."""
    ratio = after / before
    return percent(max(ratio - 1, 0)) if ratio < 1.95 else f"{ratio:.1f}x" if ratio < 9.95 else f"{ratio:,.0f}x"


def from_to(before: float, after: float, write: Callable[[float], str]) -> str:
    return f"{write(before)} → {write(after)}"


def metric_figures(metric: Metric, before: float, after: float) -> str:
    if metric is Metric.FAILURES:
        return f"{from_to(before, after, percent)} of runs"
    return f"{from_to(before, after, duration if metric is Metric.LATENCY else dollars)} a run"


def spend_figures(before: float, after: float) -> str:
    """From dollars a minute, which are often fractions of a cent."""
    return f"{from_to(before * 60, after * 60, dollars)} an hour"


def number_text(number: float) -> str:
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.1f}" if number >= 0.95 else f"{number:.2g}"


def sentence(text: str) -> str:
    """For text that starts with a word of ours. A name from a trace keeps its case."""
    return f"{text[0].upper()}{text[1:]}."


class _Wording(NamedTuple):
    """`one` has a place for the operation, and `many` is for a measure of no single one."""

    one: str
    many: str
    write: Callable[[float], str]
    unit: str


def _hit_rate(miss_rate: float) -> str:
    return percent(1 - miss_rate)


def _per_million(usd: float) -> str:
    return dollars(usd * 1e6)


_WORDINGS = {
    Measure.ERROR_RATE: _Wording("{} fails more often", "Calls fail more often", percent, "of attempts"),
    Measure.REPEAT_RATE: _Wording(
        "{} is called in a loop", "Tools are called in a loop", percent, "of calls repeat one"
    ),
    Measure.CALLS: _Wording("{} is called more often", "Runs take more steps", number_text, "calls a run"),
    Measure.USE_RATE: _Wording("More runs call {}", "More runs call tools", percent, "of runs"),
    Measure.REQUESTS: _Wording("{} sends more requests", "Tools send more requests", number_text, "a call"),
    Measure.RESULT_SIZE: _Wording("{} returns more", "Tools return more", count, "characters a call"),
    Measure.INPUT_TOKENS: _Wording("Prompts to {} are longer", "Prompts are longer", count, "tokens at a run's start"),
    Measure.OUTPUT_TOKENS: _Wording("{} writes more", "The models write more", count, "tokens a call"),
    Measure.LONGEST_OUTPUT: _Wording(
        "Answers of {} are longer", "Answers are longer", count, "tokens in a run's longest"
    ),
    Measure.CACHE_MISS_RATE: _Wording(
        "{} misses the cache", "The prompt cache is missed", _hit_rate, "of input cached"
    ),
    Measure.TOKEN_PRICE: _Wording(
        "The dearer model {} is used", "Tokens cost more", _per_million, "a million input tokens, on average"
    ),
    Measure.FIRST_TOKEN_TIME: _Wording("{} starts later", "The models start later", duration, "to the first token"),
    Measure.DECODE_TIME: _Wording("{} writes more slowly", "The models write more slowly", duration, "a token"),
    Measure.CALL_TIME: _Wording("{} is slower", "Calls are slower", duration, "a call"),
    Measure.UNTRACED_TIME: _Wording("", "More time passes that no span explains", duration, "a run"),
    Measure.CRITICAL_SHARE: _Wording(
        "{} overlaps less", "Tools overlap less", percent, "of tool time holds up the run"
    ),
    Measure.FAILURE_RATE: _Wording("", "Runs fail with no rise in failed calls", percent, "of runs"),
    Measure.RUN_RATE: _Wording("", "Runs are as they were, but there are more", number_text, "a minute"),
    Measure.RUN_SHARE: _Wording("", "Runs that were always worse are now commoner", percent, "of runs"),
}


def evidence_text(evidence: Evidence, place: str = "", after: str = "") -> str:
    """Such as "search_docs is slower there: 0.6 s → 9.1 s a call.", where `place` is " there". `after` leads in."""
    wording = _WORDINGS[evidence.measure]
    template = wording.many if evidence.operation is None else wording.one
    what = (template[0].lower() + template[1:] if after else template).format(name_text(evidence.operation or ""))
    return f"{after}{what}{place}: {figures_text(evidence)}."


def figures_text(evidence: Evidence) -> str:
    wording = _WORDINGS[evidence.measure]
    return f"{from_to(evidence.before, evidence.after, wording.write)} {wording.unit}"
