"""Signs that an SDK or a backend threw away part of what was recorded."""

import json
from collections.abc import Sequence

from agenttop.model.span import Span
from agenttop.model.text import one_line
from agenttop.model.units import plural

# Where Jaeger's v3 API puts its remarks on a span; the classic reader does the same.
BACKEND_WARNINGS = "@jaeger@warnings"

# Assembly finds these for itself, and words them alike for every source.
_FOUND_HERE = ("clock skew adjustment disabled", "invalid parent span id", "is not in the trace", "duplicate span")
_MOST_REMARKS = 3
_JSON_OPENINGS = ('{"', "[{", '["')
_JSON_ENDINGS = "]}\n "
_SHORTEST_CUT, _TEMPO_CUT = 15, 2048


def describe_losses(spans: Sequence[Span]) -> list[str]:
    warnings, cut, flagged = [], [], []
    for span in spans:
        if span.dropped_attributes or BACKEND_WARNINGS in span.attributes:
            flagged.append(span)
        for value in span.attributes.values():
            if type(value) is str and (length := len(value)) > _SHORTEST_CUT:
                if length == _TEMPO_CUT:
                    if not _is_json(value):
                        cut.append((span, value))
                elif value[0] in "{[" and value[-1] not in _JSON_ENDINGS and value[:2] in _JSON_OPENINGS:
                    cut.append((span, value))
    if cut:
        example = min(key for span, text in cut for key, value in span.attributes.items() if value is text)
        warnings.append(
            f"A length limit seems to have cut short {plural(len(cut), 'attribute value')}, "
            f"such as {one_line(example, 60)}."
        )
    if not flagged:
        return warnings
    if dropped := sum(span.dropped_attributes for span in flagged):
        warnings.append(f"The sender dropped {plural(dropped, 'attribute')} at its limit; token counts may be missing.")
    remarks = {remark for span in flagged for remark in _remarks(span)}
    return warnings + [f"Jaeger says: {one_line(remark)}" for remark in sorted(remarks)[:_MOST_REMARKS]]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _remarks(span: Span) -> list[str]:
    value = span.attributes.get(BACKEND_WARNINGS, [])
    remarks = map(str, value if isinstance(value, list) else [value])
    return [remark for remark in remarks if not any(known in remark.lower() for known in _FOUND_HERE)]
