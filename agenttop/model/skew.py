"""Clock skew between hosts, corrected only where the recorded times cannot be true."""

from msgspec.structs import replace

from agenttop.model.forest import Forest
from agenttop.model.span import NS_PER_MS, Origin, Span, SpanKind, Status
from agenttop.model.text import one_line
from agenttop.model.trace import NO_PARENT
from agenttop.model.units import duration, plural

# Some SDKs start spans on whole milliseconds, so less than this proves nothing.
_TOLERANCE_NS = NS_PER_MS
_HOST_KEYS = ("host.id", "host.name", "hostname", "k8s.node.name", "k8s.pod.name", "host.ip", "ip")
_MESSAGING = (SpanKind.PRODUCER, SpanKind.CONSUMER)


def correct_clock_skew(forest: Forest) -> None:
    spans, parents = forest.spans, forest.parents
    for span, parent in zip(spans, parents, strict=True):
        if span.origin is not spans[parent].origin and parent != NO_PARENT and _may_be_skewed(span, spans[parent]):
            break
    else:
        return

    guessed = set(forest.recorded)
    shifts: dict[int, int] = {}
    roots = list(range(len(spans)))
    for index in forest.top_down():
        span, parent = spans[index], parents[index]
        if parent == NO_PARENT:
            continue
        roots[index] = roots[parent]
        caller, shift = spans[parent], shifts.get(parent, 0)
        if not _same_clock(span.origin, caller.origin):
            if shift and (_same_clock(span.origin, spans[roots[index]].origin) or _fits(span, caller)):
                continue
            if index not in guessed and parent not in guessed:
                shift += _correction(_moved(span, shift), caller)
        if shift:
            shifts[index] = shift
            forest.repair(index, _moved(span, shift))
    if shifts:
        furthest = max(shifts, key=lambda index: abs(shifts[index]))
        service = one_line(spans[furthest].origin.service, 60) or "another host"
        forest.warnings.append(
            f"Clock skew corrected: moved {plural(len(shifts), 'span')} by up to "
            f"{duration(abs(shifts[furthest]))} ({service}). --no-skew shows the recorded times."
        )


def _may_be_skewed(span: Span, caller: Span) -> bool:
    return not (_fits(span, caller) or _same_clock(span.origin, caller.origin))


def _same_clock(first: Origin, second: Origin) -> bool:
    if first is second:
        return True
    for key in _HOST_KEYS:
        if key in first.resource and key in second.resource:
            return bool(first.resource[key] == second.resource[key])
    if not first.service or not second.service:
        return True
    instance = "service.instance.id"
    return first.service == second.service and first.resource.get(instance) == second.resource.get(instance)


def _fits(span: Span, caller: Span) -> bool:
    return caller.start_ns <= span.start_ns and span.end_ns <= caller.end_ns


def _correction(span: Span, caller: Span) -> int:
    """How far to move a span from another host; 0 when it could have happened as recorded."""
    if span.kind in _MESSAGING or caller.kind in _MESSAGING:
        return 0
    spare = caller.duration_ns - span.duration_ns
    is_server_half = (caller.kind, span.kind) == (SpanKind.CLIENT, SpanKind.SERVER)
    starts_too_early = caller.start_ns - span.start_ns > _TOLERANCE_NS
    # A server may work on after its client gave up, or after it answered. Neither explains one that
    # would fit inside a successful call, yet misses it altogether or by more than the network took.
    answers_too_late = (
        is_server_half
        and caller.status != Status.ERROR
        and spare >= 0
        and span.end_ns - caller.end_ns > max(min(spare, span.duration_ns - 1), _TOLERANCE_NS)
    )
    if not starts_too_early and not answers_too_late:
        return 0
    # A request's way there and back are taken to be equally long. Any other span moves no further than it must.
    way_there = max(spare, 0) // 2 if is_server_half else 0
    return caller.start_ns + way_there - span.start_ns


def _moved(span: Span, shift: int) -> Span:
    events = tuple(replace(event, time_ns=event.time_ns and event.time_ns + shift) for event in span.events)
    return replace(span, start_ns=span.start_ns + shift, end_ns=span.end_ns + shift, events=events)
