"""What every Line API widget here needs to turn a line into pixels."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from agenttop.tui.widgets.palette import DARK, PALETTES, Palette


def palette_of(widget: Widget) -> Palette:
    return PALETTES.get(widget.app.theme, DARK)


def paint(widget: Widget, pieces: Iterable[Segment], background: Style | None = None) -> Strip:
    """A full line of the widget, over its own colours."""
    base = widget.visual_style.rich_style + background
    strip = Strip(Segment(text, base + style) for text, style, _ in pieces)
    return strip.adjust_cell_length(widget.scrollable_content_region.width, base)
