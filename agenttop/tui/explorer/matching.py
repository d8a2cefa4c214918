"""What `/` finds."""

from agenttop.analysis.result import Analysis


def matching_spans(analysis: Analysis, query: str) -> set[int]:
    """Those with the text in their name, error or id, in any case. If there are none, in an attribute or event."""
    wanted, spans, errors = query.strip().casefold(), analysis.trace.spans, analysis.reading.errors
    if not wanted:
        return set()
    # A few hex digits occur in too many ids by chance.
    by_id = len(wanted) >= 6
    named = {
        index
        for index, span in enumerate(spans)
        if wanted in f"{span.name}\n{analysis.label(index)}\n{errors.get(index, '')}".casefold()
        or (by_id and wanted in span.span_id.casefold())
    }
    return named or {
        index
        for index, span in enumerate(spans)
        for attributes in (span.attributes, *(event.attributes for event in span.events))
        if any(wanted in f"{key}={value}".casefold() for key, value in attributes.items())
    }
