"""What the events of one trace add to it."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from agenttop.model.assembly import rearranged
from agenttop.model.ids import SPAN_DIGITS, derived_id
from agenttop.model.span import Attributes, Span
from agenttop.model.trace import Trace
from agenttop.semantics.calls.payloads import is_redacted


class Additions:
    """The trace's spans and parents as they grow. A new span takes the next index."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.spans, self.parents = list(trace.spans), list(trace.parents)
        self._changed = False

    def fill(self, index: int, facts: Attributes) -> None:
        """What a span recorded itself stays, unless it was redacted."""
        span = self.spans[index]
        if new := {key: value for key, value in facts.items() if _says(value) and not _says(span.attributes.get(key))}:
            self.spans[index] = replace(span, attributes={**span.attributes, **new})
            self._changed = True

    def add_span(self, parent: int, name: str, start_ns: int, end_ns: int, attributes: Attributes) -> int:
        above = self.spans[parent]
        span_id = derived_id(f"{above.span_id} {name} {end_ns} {len(self.spans)}", SPAN_DIGITS)
        start_ns = min(max(start_ns, above.start_ns), end_ns)
        self.spans.append(
            Span(above.trace_id, span_id, above.span_id, name, start_ns, end_ns, attributes, above.origin)
        )
        self.parents.append(parent)
        self._changed = True
        return len(self.spans) - 1

    def trace(self) -> Trace | None:
        """None if nothing was added."""
        if not self._changed:
            return None
        grown = replace(self._trace, spans=self.spans, parents=self.parents)
        return rearranged(grown) if len(self.spans) > len(self._trace.spans) else grown


def first_said(attributes: Attributes, keys: Iterable[str]) -> Any:
    return next((value for key in keys if _says(value := attributes.get(key))), None)


def renamed(attributes: Attributes, fields: Mapping[str, Iterable[str]]) -> dict[str, Any]:
    return {key: value for key, sources in fields.items() if (value := first_said(attributes, sources)) is not None}


def _says(value: Any) -> bool:
    return value is not None and not (type(value) is str and (not value or is_redacted(value)))
