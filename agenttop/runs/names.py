"""Names for rows, so that an id or a step number in a span's name does not give each span a row of its own."""

import re
from difflib import get_close_matches
from functools import lru_cache

from agenttop.analysis.result import Analysis
from agenttop.model.text import one_line
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.resources import model_name

_LONGEST_NAME = 200
_ID = (
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![a-z0-9])(?=[a-z]*\d)(?:[0-9a-f]{8,}|\d{6,}|(?=(?:[a-z]*\d){3})[a-z0-9]{20,})(?![a-z0-9])"
)
_IDS = re.compile(_ID, re.IGNORECASE)
_IDS_AND_NUMBERS = re.compile(rf"{_ID}|(?<![a-z0-9])\d+(?![a-z0-9])|(?<=step)\d+|(?<=turn)\d+", re.IGNORECASE)
_RELEASE_DATE = re.compile(r"(?<=.)[-@]20\d\d-?[01]\d-?[0-3]\d$")
# Divides the names in a path through the tree of operations.
PATH_SEPARATOR = "\x1f"
_UNSTORABLE = re.compile(f"[{PATH_SEPARATOR}\ud800-\udfff]")
_MODELS = (Kind.LLM, Kind.EMBEDDING, Kind.RERANK)
_CHOSEN_NAMES = (Kind.TOOL, Kind.AGENT)
_MOST_LISTED = 8


def operation_name(analysis: Analysis, span: int) -> str:
    kind = analysis.kind(span)
    if kind is Kind.LLM and (call := analysis.model_call_at.get(span)) and (call.request_model or call.model):
        return general_name(model_name(call), kind)
    return general_name(analysis.name if analysis.is_virtual(span) else analysis.label(span), kind)


@lru_cache(maxsize=4096)
def general_name(name: str, kind: Kind) -> str:
    """Numbers tell models apart, but for a release date. So do short ones in a tool's or an agent's name."""
    name = _UNSTORABLE.sub("\ufffd", name[:_LONGEST_NAME])
    if kind in _MODELS:
        return _RELEASE_DATE.sub("", name)
    general = (_IDS if kind in _CHOSEN_NAMES else _IDS_AND_NUMBERS).sub("*", name)
    return f"{kind} *" if general == "*" else general


def did_you_mean(typed: str, known: list[str]) -> str:
    """The closest of `known`, or else the first few."""
    by_case = {name.lower(): name for name in known}
    close = get_close_matches(typed.lower(), by_case, n=1) or [name for name in by_case if typed.lower() in name]
    if close:
        return f"did you mean {one_line(by_case[close[0]], 80)!r}?"
    listed = ", ".join(one_line(name, 40) for name in known[:_MOST_LISTED])
    return f"there are {listed}{', …' if known[_MOST_LISTED:] else ''}"
