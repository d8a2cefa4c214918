"""The pane that shows the selection's detail."""

from textual.app import ComposeResult
from textual.containers import Vertical

from agenttop.tui.cells import Cell, Line, rule
from agenttop.tui.explorer import symbols, wording
from agenttop.tui.explorer.detail import Detail
from agenttop.tui.explorer.navigator import Navigator
from agenttop.tui.explorer.outline import Node, Outline
from agenttop.tui.explorer.values import BRIEF, LONG
from agenttop.tui.widgets.lines import Lines
from agenttop.tui.widgets.pager import Pager

_COPIED_WIDTH = 120


class DetailPane(Vertical):
    DEFAULT_CSS = """
    DetailPane { display: none; padding-left: 1; }
    DetailPane Pager { height: 1fr; }
    """

    def __init__(self, navigator: Navigator) -> None:
        super().__init__()
        self.pager, self._heading = Pager(), Lines(self._title)
        self._navigator, self._allowance = navigator, BRIEF
        self._shown: tuple[Outline, Node] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._heading, self.pager)

    def sync(self, keep_place: bool = False) -> None:
        navigator = self._navigator
        if not self.display:
            return
        self._heading.redraw()
        if self._shown == (shown := (navigator.outline, navigator.node)):
            return
        if not keep_place:
            self._allowance = BRIEF
        prepared, allowance, self._shown = navigator.prepared, self._allowance, shown
        self.pager.show(lambda width: Detail(prepared, width, allowance).lines(*shown), keep_place)

    def toggle_length(self) -> None:
        self._allowance, self._shown = LONG if self._allowance is BRIEF else BRIEF, None
        self.sync(keep_place=True)

    def as_text(self) -> str:
        outline, node = self._navigator.outline, self._navigator.node
        lines = Detail(self._navigator.prepared, _COPIED_WIDTH, self._allowance).lines(outline, node)
        texts = ("".join(cell.text for cell in line).rstrip("─ ") for line in lines)
        return "\n".join((wording.node_name(outline, node), *texts)) + "\n"

    def _title(self, width: int) -> list[Line]:
        outline, node, reading = self._navigator.outline, self._navigator.node, self.pager.has_focus
        icon = symbols.GAP if node < 0 else symbols.icon(outline.analysis, node)
        name = Cell(f" {wording.node_name(outline, node)}", "heading" if reading else "strong")
        return [rule([icon, name], width, [Cell("↑ ↓ scroll" if reading else "enter to read on", "quiet")])]
