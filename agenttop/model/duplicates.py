"""Records that share a span id: copies of one span, the two halves of a Zipkin call, or unrelated spans."""

from bisect import bisect_right
from collections import defaultdict

from msgspec.structs import replace

from agenttop.model.forest import Forest
from agenttop.model.span import NS_PER_MS, Span, SpanKind
from agenttop.model.trace import NO_PARENT
from agenttop.model.units import plural

# Copies that came by different routes have had their times rounded differently.
_ROUNDING_NS = NS_PER_MS
# How many of the spans with a parent's id are weighed for each child; it keeps a flood of one id linear.
_CANDIDATES = 8


def merge_copies(forest: Forest) -> None:
    """Leaves one span for all its records. Unrelated spans with one id come in an order fixed by their content."""
    records: dict[str, list[Span]] = defaultdict(list)
    for span in forest.spans:
        records[span.span_id].append(span)
    merged = [span for group in records.values() for span in (_distinct(group) if len(group) > 1 else group)]
    if copies := len(forest.spans) - len(merged):
        forest.warnings.append(f"Merged {plural(copies, 'duplicate record')}: a span exported twice counts once.")
    forest.spans = merged


def _distinct(records: list[Span]) -> list[Span]:
    if all(record == records[0] for record in records):
        return records[:1]
    spans: list[Span] = []
    latest: dict[object, int] = {}
    # Records with no start come last: they are late additions to a span of their service, as Zipkin sends them.
    for record in sorted(records, key=lambda span: (not span.start_ns, span.start_ns, repr(span))):
        service = record.origin.service
        identity = (record.name, record.parent_id, record.kind)
        if record.start_ns:
            twin = latest.get(identity)
            if twin is not None and record.start_ns - spans[twin].start_ns >= _ROUNDING_NS:
                twin = None
        else:
            twin = latest.get(identity, None if record.end_ns else latest.get((service, record.kind)))
        if twin is None:
            latest[identity] = latest[service, record.kind] = latest[service, SpanKind.UNSPECIFIED] = len(spans)
            spans.append(record)
        else:
            spans[twin] = _merged(spans[twin], record)
    return spans


def _merged(first: Span, second: Span) -> Span:
    lesser, fuller = sorted((first, second), key=lambda span: (span.start_ns > 0, span.end_ns, len(span.attributes)))
    return replace(
        fuller,
        attributes={**lesser.attributes, **fuller.attributes},
        events=fuller.events or lesser.events,
        status=max(fuller.status, lesser.status),
        status_message=fuller.status_message or lesser.status_message,
    )


def find_parents_among_shared_ids(forest: Forest) -> None:
    spans = forest.spans
    holders: dict[str | None, list[int]] = defaultdict(list)
    for index, span in enumerate(spans):
        holders[span.span_id].append(index)
    forest.parents = [_likeliest(spans, index, holders.get(span.parent_id, [])) for index, span in enumerate(spans)]

    halves = clashes = 0
    for group in holders.values():
        if len(group) > 1:
            joined = _put_servers_under_clients(forest, group)
            halves += joined
            clashes += len(group) - joined if len(group) - joined > 1 else 0
    if halves:
        forest.warnings.append(
            f"Client and server share a span id in {plural(halves, 'call')}; the server is shown under its client."
        )
    if clashes:
        forest.warnings.append(
            f"{clashes:,} different spans share an id with another; all are kept, and children are placed by time."
        )


def _put_servers_under_clients(forest: Forest, group: list[int]) -> int:
    spans = forest.spans
    clients = [index for index in group if spans[index].kind == SpanKind.CLIENT]
    servers = [index for index in group if spans[index].kind == SpanKind.SERVER] if clients else []
    for server in servers:
        forest.parents[server] = _likeliest(spans, server, clients)
    return len(servers)


def _likeliest(spans: list[Span], child_index: int, holders: list[int]) -> int:
    """The holder in the child's own service that fits it best. `holders` is in start order."""
    if len(holders) < 2:
        return holders[0] if holders else NO_PARENT
    child = spans[child_index]
    started = bisect_right(holders, child.start_ns, key=lambda index: spans[index].start_ns)
    nearby = [index for index in holders[max(started - _CANDIDATES, 0) : started + 2] if index != child_index]

    def misfit(index: int) -> tuple[bool, int, bool, int]:
        holder = spans[index]
        outside = max(holder.start_ns - child.start_ns, 0) + max(child.end_ns - holder.end_ns, 0)
        return holder.origin.service != child.origin.service, outside, holder.kind == SpanKind.CLIENT, -index

    return min(nearby, key=misfit)
