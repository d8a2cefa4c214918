"""Where the user is in a trace: the selection, folds and zoom that the waterfall and the flame view share."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from agenttop.analysis.dependencies import Dependencies
from agenttop.tui.explorer.chart.folding import Folding
from agenttop.tui.explorer.chart.outline import Node, Outline, Scope, following, span_of
from agenttop.tui.explorer.prepared import Prepared

Target: TypeAlias = Literal["critical span", "gap", "error", "match"]

_EVERYTHING = Scope(plumbing=True)
# A span that is jumped to and takes less of the view than this is zoomed in on, with room for its neighbours.
_TOO_SMALL_TO_SEE = 0.002
_NEIGHBOURHOOD = 4


class Navigator:
    def __init__(self, prepared: Prepared) -> None:
        self.prepared = prepared
        self.outline = prepared.outline(Scope())
        self.folding = Folding(self.outline)
        self.viewport = prepared.home
        self.row = 0
        self.query = ""
        self.matches: set[int] = set()
        # Whether the waterfall marks what the selection waited for, and what waits for it.
        self.shows_dependencies = False
        self._dependencies: tuple[tuple[Outline, Node], Dependencies] | None = None
        # The spans that the last step along an edge could have gone to.
        self._branches: list[int] = []

    @property
    def node(self) -> Node:
        return self.outline.nodes[self.row]

    @property
    def zoom(self) -> float:
        return self.prepared.home.length / self.viewport.length

    @property
    def is_zoomed_in(self) -> bool:
        """By enough to mention."""
        return self.zoom >= 1.5

    @property
    def middle_of_selection(self) -> int:
        """Of as much of it as is in view."""
        start, end = self.outline.extent(self.node)
        return (max(start, self.viewport.start) + min(end, self.viewport.end)) // 2

    @property
    def dependencies(self) -> Dependencies:
        """Those of the selection, among the rows of the outline. The first use builds the graph, which is slow."""
        outline, node = self.outline, self.node
        if not self.shows_dependencies:
            return Dependencies([], [])
        if self._dependencies is None or self._dependencies[0] != (outline, node):
            self._dependencies = (outline, node), outline.dependencies(node)
        return self._dependencies[1]

    def follow_edge(self, step: int) -> str:
        """Back to what the selection waited for, or on to what waits for it. Returns what to tell the user."""
        spans = self.dependencies.awaited if step < 0 else self.dependencies.waiting
        if not spans:
            return "it waited for nothing" if step < 0 else "nothing waits for it"
        self._branches = spans
        return self._take_branch(0)

    def switch_branch(self, step: int) -> str:
        if len(self._branches) < 2 or self.node not in self._branches:
            return "no other branch"
        return self._take_branch((self._branches.index(self.node) + step) % len(self._branches))

    def _take_branch(self, place: int) -> str:
        self.show(self._branches[place])
        return f"branch {place + 1:,} of {len(self._branches):,}; }} for the next" if len(self._branches) > 1 else ""

    def select(self, row: int) -> None:
        self.row = row
        self.folding.reveal(row)
        if self.zoom > 1:
            self.viewport = self.viewport.reaching(*self.outline.extent(self.node))

    def show(self, node: Node) -> None:
        """Selects it and makes it visible, whatever hid it."""
        scope = self.outline.scope
        if node not in self.outline.rows and not self.outline.on_path(node):
            self.set_scope(scope := scope._replace(critical_only=False))
        if node not in self.outline.rows:
            self.set_scope(scope._replace(plumbing=True))
        self.select(self.outline.rows[node])
        start, end = self.outline.extent(self.node)
        self.viewport = self.viewport.reaching(start, end)
        if 0 < end - start < self.viewport.length * _TOO_SMALL_TO_SEE and self.prepared.is_large:
            self.viewport = self.viewport.framing(start, end, _NEIGHBOURHOOD)

    def set_scope(self, scope: Scope) -> None:
        self._adopt(self.prepared.outline(scope), self.node, self._folded_nodes())

    def update(self, prepared: Prepared) -> None:
        """Swaps in a newer analysis of the same trace, in which spans may have other indices."""
        old, new, node = self.prepared.analysis, prepared.analysis, self.node
        span = span_of(old, node)
        folded = self._folded_nodes()
        wanted = {old.span_id(kept) for kept in (span, *folded)}
        index_of = {found.span_id: index for index, found in enumerate(new.trace.spans) if found.span_id in wanted}

        def renumbered(kept: int) -> int:
            return index_of.get(old.span_id(kept) or "", new.timeline.root)

        same_gaps = (~at for at, gap in enumerate(new.gaps) if gap.start_ns == old.gaps[~node].start_ns)
        selected = next(same_gaps, renumbered(span)) if node < 0 else renumbered(span)
        at_home, self.prepared = self.viewport == self.prepared.home, prepared
        self.viewport = prepared.home if at_home else prepared.home.moved(self.viewport.start, self.viewport.length)
        self.matches, self._branches = prepared.matches(self.query), []
        still_there = (kept for kept in folded if old.is_virtual(kept) or old.span_id(kept) in index_of)
        self._adopt(prepared.outline(self.outline.scope), selected, map(renumbered, still_there))

    def fold_or_climb(self) -> None:
        if self.outline.has_children(self.row) and self.row not in self.folding.folded:
            self.folding.fold(self.row)
        else:
            self.select(self.outline.parents[self.row])

    def unfold_or_descend(self) -> None:
        if self.row in self.folding.folded:
            self.folding.unfold(self.row)
        elif self.outline.has_children(self.row):
            self.select(self.row + 1)

    def toggle_fold(self) -> None:
        (self.folding.unfold if self.row in self.folding.folded else self.folding.fold)(self.row)

    def toggle_all_folds(self) -> None:
        """Opens everything if anything is folded, and otherwise leaves only the root's children."""
        below_root = (row for row in range(1, len(self.outline.nodes)) if self.outline.has_children(row))
        self.folding = Folding(self.outline, () if self.folding.folded else below_root)
        self.row = self.folding.lines[self.folding.line_of(self.row)]

    def zoom_by(self, factor: float) -> None:
        self.viewport = self.viewport.zoomed(factor, self.middle_of_selection)

    def zoom_to_selection(self) -> None:
        """A second time, back to the whole trace."""
        framed = self.viewport.framing(*self.outline.extent(self.node), margin=0.05)
        self.viewport = self.prepared.home if framed == self.viewport else framed

    def prepare_search(self, query: str) -> None:
        """The slow part of a search and of the jump after it. It moves nothing, so any thread may call it."""
        if not self.prepared.matches(query) <= self.outline.rows.keys():
            self.prepared.outline(_EVERYTHING)

    def search(self, query: str) -> None:
        self.query, self.matches = query, self.prepared.matches(query)

    def jump(self, target: Target, step: int) -> str:
        """Goes to the next or previous one, and says which it is. Hidden ones count when none is shown."""
        outline = self.outline
        if target == "match" and not self.matches:
            return f"no span matches “{self.query}”"
        if target == "match" and not self.matches <= outline.rows.keys():
            outline = self.prepared.outline(_EVERYTHING)
        rows = self._rows_of(target, outline) or self._rows_of(target, outline := self.prepared.outline(_EVERYTHING))
        if not rows:
            return f"this trace has no {target}"
        place = following(rows, outline.nearest_row(self.node), step)
        self.show(outline.nodes[rows[place]])
        return f"{target} {place + 1:,} of {len(rows):,}"

    def _rows_of(self, target: Target, outline: Outline) -> list[int]:
        if target == "match":
            return sorted(outline.rows[span] for span in self.matches)
        if target == "gap":
            return outline.gap_rows
        return outline.error_rows if target == "error" else outline.critical_rows

    def _folded_nodes(self) -> list[Node]:
        return [self.outline.nodes[row] for row in self.folding.folded]

    def _adopt(self, outline: Outline, selected: Node, folded: Iterable[Node]) -> None:
        self.outline, self.row = outline, outline.nearest_row(selected)
        self.folding = Folding(outline, (outline.rows[node] for node in folded if node in outline.rows))
        self.folding.reveal(self.row)
