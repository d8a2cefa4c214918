"""An exception that only pauses a run passes through the spans above it, and may mark them as failed."""

from agenttop.model.span import Status
from agenttop.semantics.calls.failures import NO_REASON
from agenttop.semantics.reading import Reading


def clear_errors_of_pauses(reading: Reading) -> None:
    """A span that failed for no stated reason, as a paused child ended, was only paused with it."""
    spans, errors = reading.trace.spans, reading.errors
    unexplained = {span for span, error in errors.items() if error == NO_REASON and span in reading.children}
    for span in reversed(reading.order) if unexplained else ():
        if span in unexplained:
            last = max(reading.children[span], key=reading.ends.__getitem__)
            if spans[last].status is Status.ERROR and last not in errors:
                del errors[span]
