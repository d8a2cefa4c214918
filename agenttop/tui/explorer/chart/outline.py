"""The rows of the waterfall: spans and gaps in tree order, before any folding."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple, TypeAlias

from agenttop.analysis.dependencies import Dependencies, dependencies_of
from agenttop.analysis.result import Analysis
from agenttop.analysis.timing.path import Gap
from agenttop.model.span import NS_PER_MS
from agenttop.model.tree import top_down
from agenttop.tui.explorer.chart.series_rows import series_rows

# A span's index, or `~i` for the gap `analysis.gaps[i]`.
Node: TypeAlias = int

# A gap shorter than both of these is a framework's overhead, and is hidden with its plumbing.
_SLIGHT_GAP_SHARE = 0.01
_SLIGHT_GAP_NS = 100 * NS_PER_MS


class Scope(NamedTuple):
    plumbing: bool = False
    critical_only: bool = False


class Outline:
    """A row is a position in `nodes`. The children of a span that is left out move up to its nearest shown ancestor."""

    def __init__(self, analysis: Analysis, scope: Scope) -> None:
        self.analysis, self.scope = analysis, scope
        self.nodes: list[Node] = []
        self.depths: list[int] = []
        self.parents: list[int] = []
        # The gaps of each row that stands for several, because only plumbing lies between them.
        self._runs: dict[Node, list[Node]] = {}
        # The series that each row stands for, by the member that it shows, and that member for each of the others.
        self.series, self.shown_by = ({}, {}) if scope.plumbing else series_rows(analysis)
        self._walk(self._shown_children())
        self.rows = {node: row for row, node in enumerate(self.nodes)}
        self.rows.update({gap: self.rows[first] for first, run in self._runs.items() for gap in run})
        self.deepest = max(self.depths)
        # The row after the last descendant of each.
        self.ends = list(range(1, len(self.nodes) + 1))
        for row in range(len(self.nodes) - 1, 0, -1):
            self.ends[self.parents[row]] = max(self.ends[self.parents[row]], self.ends[row])

    def has_children(self, row: int) -> bool:
        return self.ends[row] > row + 1

    def is_last_child(self, row: int) -> bool:
        return self.ends[row] == self.ends[self.parents[row]]

    def gaps_of(self, node: Node) -> list[Gap]:
        return [self.analysis.gaps[~gap] for gap in self._runs.get(node, (node,))]

    def spans_of(self, span: int) -> tuple[int, ...]:
        return self.series[span].spans if span in self.series else (span,)

    def dependencies(self, node: Node) -> Dependencies:
        """A gap lies between two spans, so those are its neighbours."""
        if node < 0:
            gaps = self.gaps_of(node)
            sides = ([] if span is None else [span] for span in (gaps[0].before, gaps[-1].after))
            found = Dependencies(*sides)
        elif node in self.analysis.timeline.untimed:
            found = Dependencies([], [])
        else:
            found = dependencies_of(self.analysis.dag, self.spans_of(node), self._has_row)
        shown = (dict.fromkeys(self.nodes[self.nearest_row(span)] for span in side) for side in found)
        return Dependencies(*([span for span in side if span != node] for side in shown))

    def extent(self, node: Node) -> tuple[int, int]:
        if node >= 0:
            spans = self.spans_of(node)
            return self.analysis.timeline.starts[spans[0]], self.analysis.timeline.ends[spans[-1]]
        gaps = self.gaps_of(node)
        return gaps[0].start_ns, gaps[-1].start_ns + gaps[-1].duration_ns

    def on_path(self, node: Node) -> bool:
        return node < 0 or bool(self.analysis.dag.on_path[node])

    def nearest_row(self, node: Node) -> int:
        """Its own row, or that of the closest ancestor that has one."""
        while node not in self.rows:
            if node < 0:
                node = self.analysis.gaps[~node].span
            else:
                node = self.shown_by.get(node, self.analysis.timeline.parents[node])
        return self.rows[node]

    @cached_property
    def left_out(self) -> int:
        return len(self.analysis.timeline.parents) + len(self.analysis.gaps) - len(self.rows)

    @cached_property
    def critical_rows(self) -> list[int]:
        return [row for row, node in enumerate(self.nodes) if node >= 0 and self.on_path(node)]

    @cached_property
    def gap_rows(self) -> list[int]:
        return [row for row, node in enumerate(self.nodes) if node < 0]

    @cached_property
    def error_rows(self) -> list[int]:
        return sorted(self.rows[span] for span in self.analysis.reading.errors if span in self.rows)

    def _has_row(self, span: int) -> bool:
        return self.shown_by.get(span, span) in self.rows

    def _shown_children(self) -> dict[int, list[Node]]:
        analysis, timeline, scope = self.analysis, self.analysis.timeline, self.scope
        members = (span for series in self.series.values() for span in series.spans)
        hidden, on_path = frozenset() if scope.plumbing else analysis.plumbing.difference(members), analysis.dag.on_path
        shown_as = list(range(len(timeline.parents)))
        starts: dict[int, list[tuple[int, bool, int]]] = {}
        # The ordinary members of a series, and all below them. Of these, only an error gets a row.
        in_series = {*self.series, *self.shown_by}
        for span in top_down(timeline.children)[1:]:
            parent, is_hidden = shown_as[timeline.parents[span]], span in hidden
            if timeline.parents[span] in in_series:
                in_series.add(span)
                is_hidden = is_hidden or span not in analysis.reading.errors or parent in analysis.reading.errors
            if span in self.shown_by and (on_path[self.shown_by[span]] or not scope.critical_only):
                shown_as[span] = self.shown_by[span]
            elif is_hidden or (scope.critical_only and not on_path[span]):
                shown_as[span] = parent
            else:
                starts.setdefault(parent, []).append((timeline.starts[self.spans_of(span)[0]], False, span))
        for index, gap in enumerate(analysis.gaps):
            starts.setdefault(shown_as[gap.span], []).append((gap.start_ns, True, ~index))
        children = {parent: [node for _, _, node in sorted(listed)] for parent, listed in starts.items()}
        return children if scope.plumbing else {parent: self._tidied(nodes) for parent, nodes in children.items()}

    def _tidied(self, siblings: list[Node]) -> list[Node]:
        slight_ns, gaps = min(self.analysis.wall_ns * _SLIGHT_GAP_SHARE, _SLIGHT_GAP_NS), self.analysis.gaps
        kept: list[Node] = []
        run: list[Node] = []
        for node in (*siblings, None):
            if node is not None and node < 0:
                run.append(node)
                continue
            if run and sum(gaps[~gap].duration_ns for gap in run) >= slight_ns:
                kept.append(run[0])
                if len(run) > 1:
                    self._runs[run[0]] = run
            run = []
            if node is not None:
                kept.append(node)
        return kept

    def _walk(self, children: dict[int, list[Node]]) -> None:
        pending = [(self.analysis.timeline.root, 0, 0)]
        while pending:
            node, depth, parent = pending.pop()
            if node in children:
                pending += [(child, depth + 1, len(self.nodes)) for child in reversed(children[node])]
            self.nodes.append(node)
            self.depths.append(depth)
            self.parents.append(parent)


def span_of(analysis: Analysis, node: Node) -> int:
    """For a gap, the span whose own time it is."""
    return node if node >= 0 else analysis.gaps[~node].span


def following(rows: list[int], row: int, step: int) -> int:
    """The place in `rows`, which is sorted and not empty, of the next one after `row` or before it. Wraps around."""
    return (bisect_left(rows, row + 1) if step > 0 else bisect_left(rows, row) - 1) % len(rows)
