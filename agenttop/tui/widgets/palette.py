"""Colours, named by meaning. No meaning rests on colour alone: shapes and words carry it too."""

from collections.abc import Mapping
from dataclasses import replace

from rich.color import Color, blend_rgb
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.theme import BUILTIN_THEMES, Theme

from agenttop.model.vocabulary import Phase
from agenttop.render.core.figures import Ink as Ink


class Palette:
    """`palette[ink]` is a style. `selected` lies under the styles of the cursor's row."""

    def __init__(self, theme: Theme, inks: Mapping[Ink, str], selected: str) -> None:
        self.theme = theme
        self._inks = {ink: Style.parse(style) for ink, style in inks.items()}
        self.selected = Style.parse(selected)
        self.coloured = not theme.ansi
        self.page = Color.parse(theme.background or "") if self.coloured else Color.default()
        self._faded: dict[tuple[Ink, float], Style] = {}

    def __getitem__(self, ink: Ink) -> Style:
        return self._inks.get(ink) or Style.null()

    def faded(self, ink: Ink, share: float) -> Style:
        """Blended into the page by this share."""
        if (colour := self[ink].color) is None:
            return self[ink]
        if (ink, share) not in self._faded:
            blend = blend_rgb(colour.get_truecolor(), self.page.get_truecolor(), share)
            self._faded[ink, share] = Style(color=Color.from_triplet(blend))
        return self._faded[ink, share]

    def terminal_theme(self) -> TerminalTheme:
        """Gives the named colours of `render.core.terminal` this palette's shades."""
        inks: tuple[Ink, ...] = ("faint", "alarm", "good", "warning", "accent", Phase.RE_PREFILL, "heading", "plain")
        shades = [(self[ink].color or Color.default()).get_truecolor() for ink in inks]
        return TerminalTheme(self.page.get_truecolor(), shades[-1], list(shades))


def _coloured(name: str, page: str, band: str, selected: str, inks: dict[Ink, str]) -> Palette:
    theme = Theme(
        name,
        primary=inks["accent"],
        accent=inks["accent"],
        warning=inks["warning"],
        error=inks["alarm"],
        success=inks["good"],
        foreground=inks["plain"],
        background=page,
        surface=page,
        panel=band,
        dark=name == "dark",
        variables={
            "border-blurred": inks["faint"],
            "scrollbar": inks["faint"],
            "scrollbar-hover": inks["quiet"],
            "scrollbar-background": page,
            "scrollbar-background-hover": band,
            "scrollbar-background-active": band,
        },
    )
    bold: dict[Ink, str] = {"strong": f"bold {inks['strong']}", "heading": f"bold {inks['accent']}"}
    return Palette(theme, inks | bold | {"match": f"bold {page} on {inks['warning']}"}, f"on {selected}")


# The backgrounds are near grey, so that they stay apart in the 256 colours that SSH usually leaves.
DARK = _coloured(
    "dark",
    page="#16181b",
    band="#25282d",
    selected="#393f49",
    inks={
        "plain": "#d3d7de",
        "strong": "#f4f6fa",
        "quiet": "#959ca8",
        "faint": "#565c66",
        "accent": "#6cb6ff",
        "good": "#6bcf8f",
        "warning": "#f0c058",
        "alarm": "#ff7570",
        "money": "#8fd9a8",
        Phase.INPUT_ASSEMBLY: "#c9b38c",
        Phase.RETRIEVAL: "#4fd1c5",
        Phase.PREFILL: "#c4a7ff",
        Phase.RE_PREFILL: "#f590e4",
        Phase.DECODE: "#5aa9ff",
        Phase.LLM_UNSPLIT: "#8796f5",
        Phase.TOOL_DISPATCH: "#c3dc7a",
        Phase.TOOL_EXECUTION: "#55c283",
        Phase.WAITING: "#ff9e64",
        Phase.OTHER: "#9aa5b5",
        Phase.UNACCOUNTED: "#f0c058",
    },
)
LIGHT = _coloured(
    "light",
    page="#fcfcfc",
    band="#ebecee",
    selected="#d3dcea",
    inks={
        "plain": "#272c33",
        "strong": "#0b0d10",
        "quiet": "#5b6470",
        "faint": "#a6acb5",
        "accent": "#0a60c9",
        "good": "#17773a",
        "warning": "#8f6100",
        "alarm": "#c8202c",
        "money": "#17773a",
        Phase.INPUT_ASSEMBLY: "#85693a",
        Phase.RETRIEVAL: "#0b827e",
        Phase.PREFILL: "#7548dc",
        Phase.RE_PREFILL: "#b8359f",
        Phase.DECODE: "#1873dc",
        Phase.LLM_UNSPLIT: "#4f5cd0",
        Phase.TOOL_DISPATCH: "#66800f",
        Phase.TOOL_EXECUTION: "#1f8f4c",
        Phase.WAITING: "#c4540e",
        Phase.OTHER: "#66717f",
        Phase.UNACCOUNTED: "#a87300",
    },
)
_UNCOLOURED: dict[Ink, str] = {
    "strong": "bold",
    "heading": "bold",
    "alarm": "bold",
    "faint": "dim",
    "match": "underline",
}
_ANSI = BUILTIN_THEMES["ansi-dark"]
_CURSOR_STYLES = ("block-cursor-text-style", "block-cursor-blurred-text-style", "input-cursor-text-style")
# For NO_COLOR: the terminal's own foreground and background.
PLAIN = Palette(
    replace(_ANSI, name="plain", variables=_ANSI.variables | dict.fromkeys(_CURSOR_STYLES, "reverse")),
    # Bars keep their shape on the cursor's row.
    {ink: _UNCOLOURED.get(ink, "not reverse") for ink in (*_UNCOLOURED, *Phase)},
    selected="reverse",
)
PALETTES = {palette.theme.name: palette for palette in (DARK, LIGHT, PLAIN)}
