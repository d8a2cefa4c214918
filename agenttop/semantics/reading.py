"""What a trace means. The passes of `semantics.interpret` fill it in, and nothing changes it afterwards."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum

from agenttop.model.span import NS_PER_MS, Origin
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.model.tree import children_of, top_down
from agenttop.model.units import plural
from agenttop.model.vocabulary import Kind
from agenttop.semantics.calls.records import Agent, ModelCall, ToolCall
from agenttop.semantics.dialects.keys import Keys
from agenttop.semantics.dialects.kinds import Label

# The JavaScript SDK rounds starts to whole milliseconds, so spans that touch can overlap by this much.
ROUNDING_NS = NS_PER_MS


class Repair(Enum):
    SYNTHETIC = "a summary or placeholder with no work of its own, left out of the timing"
    PREPARATION = "marked as a model call but only prepares one, counted as input assembly"
    REPEATED_CALL = "another record of the same call, counted once"
    WRAPS_CALLS = "marked as a model call but holds several, or other work; the calls inside it are counted"
    TOTAL_ONLY = "reports tokens that no model span below it has, counted as one total"
    DELEGATED = "a sub-agent recorded outside the tool call that it fills, timed under that call"
    CLOSED_EARLY = "a stream that ran on after its span closed, so its end is inferred"
    RAN_ON = "closed while its model still awaited a tool, so it is extended over the steps that followed"
    NEVER_ENDED = "a call with no end time, taken to have run until its agent went on or ended"
    HELD_OPEN = "a model span held open over its tools, ended where they began"
    FIRST_TOKEN = "a first-token time that cannot be right, not used"
    RESENT = "a request that was sent again inside its span; the time lost to that is estimated, and counts as waiting"
    MIRROR = "only waits for a tool call in another branch, timed under that call"
    BESIDE = "an agent recorded beside its own calls, which are timed under it and counted once"
    LEFT_OPEN = "left open after its work, ended with its parent"
    ADOPTED = "has no parent in the trace, timed under the root"
    CUT_OFF = "still running when its parent failed, timed until then"
    OUTLIVES_PARENT = "runs mostly after its parent ended, timed under an ancestor"
    BACKGROUND = "background work after the request ended, never critical"


def describe_repairs(repairs: dict[Repair, list[int]], trace: Trace) -> list[str]:
    sentences = []
    for repair in Repair:
        if spans := repairs.get(repair):
            example = one_line(trace.spans[min(spans)].name, 40)
            which = f'"{example}"' if len(spans) == 1 else f'{plural(len(spans), "span")}, such as "{example}"'
            sentences.append(f"{repair.value[0].upper()}{repair.value[1:]}: {which}.")
    return sentences


def _distinct_origins(trace: Trace) -> list[Origin]:
    origins, latest = {}, None
    for span in trace.spans:
        if span.origin is not latest:
            latest = origins[id(span.origin)] = span.origin
    return list(origins.values())


@dataclass
class Reading:
    """Lists run parallel to `trace.spans`. Parents and ends are the repaired ones."""

    trace: Trace
    keys: list[Keys]
    labels: list[Label]
    parents: list[int]
    starts: list[int]
    ends: list[int]
    # Why each failed span failed.
    errors: dict[int, str]
    with_events: list[int]
    children: dict[int, list[int]] = field(init=False)
    order: list[int] = field(init=False)
    # The distinct `keys`. They tell a pass at a glance whether any span has what it looks for.
    shapes: set[Keys] = field(init=False)
    # The distinct origins, in order of appearance. Most traces have one.
    origins: list[Origin] = field(init=False)
    # Each in start order.
    model_calls: list[ModelCall] = field(default_factory=list)
    retrieval_calls: list[ModelCall] = field(default_factory=list)
    # Usage that a grouping span reports for calls that have none, or no spans. Counted, but never timed.
    usage_totals: list[ModelCall] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    agents: list[Agent] = field(default_factory=list)
    # The names of the agent spans that have one.
    agent_names: dict[int, str] = field(default_factory=dict)
    repairs: dict[Repair, list[int]] = field(default_factory=dict)
    _by_kind: dict[Kind, list[int]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.shapes = set(self.keys)
        self.origins = _distinct_origins(self.trace)
        self.relink()

    def relink(self) -> None:
        """Must follow any change to `parents`."""
        self.children = children_of(self.parents)
        self.order = top_down(self.children)

    def note(self, repair: Repair, span: int) -> None:
        self.repairs.setdefault(repair, []).append(span)

    def of_kind(self, *kinds: Kind) -> list[int]:
        """In start order."""
        if not self._by_kind:
            by_kind = defaultdict(list)
            for span, label in enumerate(self.labels):
                by_kind[label.kind].append(span)
            self._by_kind = by_kind
        if len(kinds) == 1:
            return self._by_kind.get(kinds[0], [])
        return sorted([span for kind in kinds for span in self._by_kind.get(kind, ())])

    def has_key(self, key: str) -> bool:
        """Some span has this attribute."""
        return any(key in keys.names for keys in self.shapes)

    def relabel(self, span: int, label: Label) -> None:
        self.labels[span] = label
        self._by_kind = {}

    def nearest_above(self, *kinds: Kind) -> list[int]:
        """For each span, the nearest ancestor of one of these kinds, or -1."""
        above = [-1] * len(self.labels)
        for parent in self.order:
            if parent in self.children:
                nearest = parent if self.labels[parent].kind in kinds else above[parent]
                for child in self.children[parent]:
                    above[child] = nearest
        return above

    def ancestors_of(self, spans: list[int]) -> set[int]:
        found: set[int] = set()
        for span in set(map(self.parents.__getitem__, spans)):
            while span >= 0 and span not in found:
                found.add(span)
                span = self.parents[span]
        return found
