"""Links to a trace in Jaeger or Grafana: reads those that people paste, and writes ones to share."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import parse_qs, quote, unquote, urlsplit, urlunsplit

from msgspec import Struct

from agenttop.config.sources import Address, SourceSettings
from agenttop.model.errors import InputError
from agenttop.model.patterns import lazy_pattern

_ID = r"[0-9a-fA-F]{1,32}"
_PATHS: tuple[tuple[Literal["jaeger", "tempo"], re.Pattern[str]], ...] = (
    ("tempo", lazy_pattern(rf"(?P<prefix>.*)/api/v2/traces/(?P<ids>{_ID})/?")),
    # Tempo shares /api/traces with Jaeger; the Jaeger client reads either's answer.
    ("jaeger", lazy_pattern(rf"(?P<prefix>.*)/api(?:/v3)?/traces/(?P<ids>{_ID})/?")),
    ("jaeger", lazy_pattern(rf"(?P<prefix>.*?)/trace/(?P<ids>{_ID}(?:\.\.\.{_ID})?)(?:/.*)?")),
)
_GRAFANA_PAGE = lazy_pattern(r"(?P<prefix>.*?)/(?:explore|a/[\w-]+(?:/.*)?|d/.*|goto/.*)/?")
_TRACEQL_ID = lazy_pattern(rf'\btrace:id\s*=\s*["`]({_ID})["`]')
_GRAFANA_PROXY = "/api/datasources/proxy/uid/"


class TraceLink(Struct, frozen=True):
    trace_ids: tuple[str, ...]
    kind: Literal["jaeger", "tempo"]
    # Where the link says the trace's API is, with any user and password that the link holds.
    api_url: str | None
    # Grafana is a front end: the store behind it may be one that the config file names.
    from_grafana: bool = False


def link_to(source: SourceSettings, trace_id: str) -> str:
    """Tempo has no pages, so without a Grafana in front of it the link is to the trace's JSON."""
    trace_id = quote(trace_id, safe="", errors="replace")
    if source.trace_url:
        return source.trace_url.replace("{trace_id}", trace_id)
    grafana, through_grafana, path = str(source.address).partition(_GRAFANA_PROXY)
    if not through_grafana:
        return f"{source.address}/{'trace' if source.jaeger else 'api/v2/traces'}/{trace_id}"
    datasource = {"type": "jaeger" if source.jaeger else "tempo", "uid": unquote(path.partition("/")[0])}
    query = {"refId": "A", "datasource": datasource, "query": trace_id}
    if source.tempo:
        query["queryType"] = "traceql"
    panes = json.dumps({"a": {"datasource": datasource["uid"], "queries": [query]}}, separators=(",", ":"))
    return f"{grafana}/explore?schemaVersion=1&panes={quote(panes, safe='')}"


def parse_link(url: str) -> TraceLink:
    try:
        address = Address.parse(url.partition("?")[0].partition("#")[0])
    except ValueError as error:
        raise InputError(f"the link {error}") from None
    parts = urlsplit(url.strip())
    origin = urlunsplit((parts.scheme, parts.netloc, "", "", ""))
    for kind, pattern in _PATHS:
        if match := pattern.fullmatch(parts.path):
            return TraceLink(tuple(match["ids"].split("...")), kind, origin + match["prefix"])
    page = _GRAFANA_PAGE.fullmatch(parts.path)
    if page and (found := list(_grafana_traces(parse_qs(parts.query)))):
        _, store, uid = found[0]
        api_url = f"{origin}{page['prefix']}{_GRAFANA_PROXY}{quote(uid, safe='')}" if uid else None
        trace_ids = tuple(dict.fromkeys(trace_id for trace_id, _, _ in found))
        return TraceLink(trace_ids, "jaeger" if store == "jaeger" else "tempo", api_url, from_grafana=True)
    if "/goto/" in parts.path:
        raise InputError(f"{address} is a short link with no trace id in it: open it, and copy the full address")
    raise InputError(f"the link to {address} names no trace: open one there and copy that address, or its id")


def _grafana_traces(parameters: dict[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """Yields a trace id, the data source's type and its uid."""
    for trace_id in parameters.get("traceId", []) + parameters.get("var-traceId", []):
        if re.fullmatch(_ID, trace_id):
            yield trace_id, "tempo", parameters.get("var-ds", [""])[0]
    for pane in _panes(parameters):
        queries = pane.get("queries")
        for query in queries if isinstance(queries, list) else ():
            text = query.get("query") if isinstance(query, dict) else None
            for trace_id in _ids_in_query(text.strip()) if isinstance(text, str) else ():
                source = query.get("datasource") or pane.get("datasource") or ""
                described = source if isinstance(source, dict) else {"uid": source}
                yield trace_id, str(described.get("type", "")), str(described.get("uid") or "")


def _ids_in_query(text: str) -> list[str]:
    """Grafana's query field takes an id by itself, or TraceQL such as `{ trace:id = "…" }`."""
    return [text] if re.fullmatch(_ID, text) else _TRACEQL_ID.findall(text)


def _panes(parameters: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    for name in ("panes", "left", "right"):
        try:
            state = json.loads(parameters.get(name, ["null"])[0])
        except (ValueError, RecursionError):
            raise InputError(f"the link's `{name}` part is cut short or damaged: copy it again, in quotes") from None
        if isinstance(state, list) and len(state) > 3:
            yield {"datasource": state[2], "queries": state[3:]}
        elif isinstance(state, dict):
            yield from (pane for pane in (state.values() if name == "panes" else [state]) if isinstance(pane, dict))
