"""Many like requests that ran one after another, such as a query for each row of a list."""

from collections.abc import Iterator

from msgspec import Struct

from agenttop.analysis.timing.timeline import Timeline
from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import Span, SpanKind
from agenttop.model.text import one_line
from agenttop.model.units import plural
from agenttop.model.vocabulary import Kind
from agenttop.semantics.reading import ROUNDING_NS, Reading

SHORTEST_SERIES = 5
# When this share of the requests are alike, the few others belong to the series too.
_NEARLY_ALL = 0.85

_REQUEST_KINDS = (Kind.RETRIEVAL, Kind.EMBEDDING, Kind.RERANK)
_REQUEST_KEYS = frozenset({"http.request.method", "http.method", "db.system", "db.system.name", "rpc.system"})
_URL_KEYS = ("url.full", "http.url", "url.path", "http.target")
_STATEMENT_KEYS = ("db.query.text", "db.statement")
_PATH = lazy_pattern(r"(?:\w+://[^/?#]*)?([^?#]*)")
# A word with a digit in it, except a version such as v2.
_ID = lazy_pattern(r"(?<![\w-])(?!v\d\b)[\w-]*\d[\w-]*")


class Series(Struct, frozen=True):
    parent: int
    # In start order.
    spans: tuple[int, ...]
    # What they share, with ids masked: "GET /orders/{id}", or "GET /orders/{id} and 1 other".
    name: str
    total_ns: int
    # They all asked for the very same URL, as polls and retries do.
    identical: bool


def find_series(reading: Reading, timeline: Timeline) -> list[Series]:
    """Siblings with one name, each begun after the last had ended, with no model or tool call between them."""
    crowded = {parent: spans for parent, spans in timeline.children.items() if len(spans) >= SHORTEST_SERIES}
    if not crowded:
        return []
    spans = reading.trace.spans
    asked = [span for span in reading.of_kind(Kind.OTHER) if _is_request(spans[span])]
    asked += reading.of_kind(*_REQUEST_KINDS)
    if not asked:
        return []
    calls = reading.of_kind(Kind.LLM, Kind.TOOL, Kind.AGENT)
    work = reading.ancestors_of(calls).union(calls)
    requests = reading.ancestors_of(asked).union(asked) - work
    # The requests of a model call are its attempts.
    attempts = set(reading.of_kind(Kind.LLM))
    found: list[Series] = []
    for parent, children in crowded.items():
        if parent not in attempts and len(requests.intersection(children)) >= SHORTEST_SERIES:
            found += _among(
                reading, timeline, parent, [span for span in children if span in requests or span in work], work
            )
    return found


def _among(reading: Reading, timeline: Timeline, parent: int, siblings: list[int], work: set[int]) -> Iterator[Series]:
    starts, ends, spans = timeline.starts, timeline.ends, reading.trace.spans
    runs: list[list[int]] = []
    open_runs: dict[str, list[int]] = {}
    for span in sorted(siblings, key=starts.__getitem__):
        if span in work:
            open_runs.clear()
            continue
        run = open_runs.get(name := _ID.sub("", spans[span].name))
        if run is None or starts[span] + min(ROUNDING_NS, (ends[span] - starts[span]) // 2) < ends[run[-1]]:
            runs.append(run := [])
            open_runs[name] = run
        run.append(span)
    for run in (run for run in runs if len(run) >= SHORTEST_SERIES):
        by_name: dict[str, list[int]] = {}
        for span in run:
            by_name.setdefault(_name(spans[span]), []).append(span)
        for name, alike in by_name.items():
            if len(alike) >= SHORTEST_SERIES:
                members = run if len(alike) >= len(run) * _NEARLY_ALL else alike
                name += f" and {plural(len(members) - len(alike), 'other')}" * (len(members) > len(alike))
                total = sum(ends[span] - starts[span] for span in members)
                yield Series(parent, tuple(members), name, total, _identical(reading, members))


def _is_request(span: Span) -> bool:
    return span.kind is SpanKind.CLIENT or not _REQUEST_KEYS.isdisjoint(span.attributes)


def _text(span: Span, keys: tuple[str, ...]) -> str:
    return next((str(span.attributes[key]) for key in keys if key in span.attributes), "")


def _name(span: Span) -> str:
    """HTTP clients name a span by its method alone, and some database clients by its verb."""
    name = span.name
    if "/" not in name and (url := _PATH.match(_text(span, _URL_KEYS))) and url[1]:
        name = f"{name} {url[1]}"
    elif " " not in name:
        name = _text(span, _STATEMENT_KEYS) or name
    return _ID.sub("{id}", one_line(name, 80))


def _identical(reading: Reading, run: list[int]) -> bool:
    spans = [reading.trace.spans[span] for span in run]
    urls = {_text(span, _URL_KEYS[:2]) for span in spans}
    # What a POST asked for is in its body, which is not recorded.
    return len(urls) == 1 and "" not in urls and "GET" in spans[0].name
