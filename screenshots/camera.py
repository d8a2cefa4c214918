"""Takes a picture of a running app, as SVG.

Textual's own export fetches a font and leaves bars to it. Here blocks are rectangles, crisp in any font.
"""

import re
from html import escape

from rich.cells import cell_len

CELL_WIDTH, CELL_HEIGHT, BASELINE, MARGIN = 9, 19, 14, 10
FONT = "15px 'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace"
# Left edge, top edge, width and height, as shares of a cell, and opacity.
BLOCKS = {
    **{glyph: (0, 0, eighths / 8, 1, 1) for eighths, glyph in enumerate("▏▎▍▌▋▊▉█", 1)},
    **{glyph: (0, 1 - eighths / 8, 1, eighths / 8, 1) for eighths, glyph in enumerate("▁▂▃▄▅▆▇", 1)},
    **{glyph: (0, 0, 1, 1, quarters / 4) for quarters, glyph in enumerate("░▒▓", 1)},
    "▐": (0.5, 0, 0.5, 1, 1),
    "▕": (0.875, 0, 0.125, 1, 1),
    "─": (0, 0.47, 1, 0.06, 1),
    "━": (0, 0.42, 1, 0.16, 1),
    "┃": (0.35, 0, 0.3, 1, 1),
}
_SHAPES = "".join(BLOCKS)
_PIECE = re.compile(rf"([█░▒▓─━])\1*|[{_SHAPES}]|[^ {_SHAPES}]+(?: [^ {_SHAPES}]+)*")


def picture(app):
    page, ink = app.current_theme.background, app.current_theme.foreground
    with app._context():
        strips = app.screen._compositor.render_strips()
    backgrounds, marks = [], []
    for row, strip in enumerate(strips):
        column = 0
        for text, style, _ in strip.simplify():
            front, back = _hex(style and style.color, ink), _hex(style and style.bgcolor, page)
            if style and style.reverse:
                front, back = back, front
            if back != page:
                backgrounds.append(_rectangle(column, row, cell_len(text), 1, back))
            for piece in _PIECE.finditer(text):
                at = column + cell_len(text[: piece.start()])
                marks.append(_mark(piece[0], at, row, front, bold=bool(style and style.bold)))
            column += cell_len(text)
    width, height = app.size.width * CELL_WIDTH + 2 * MARGIN, app.size.height * CELL_HEIGHT + 2 * MARGIN
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
            f"<style>text{{font:{FONT}}}.b{{font-weight:bold}}g rect{{shape-rendering:crispEdges}}</style>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{page}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})">',
            *backgrounds,
            *marks,
            "</g></svg>\n",
        )
    )


def _hex(colour, default):
    return default if colour is None or colour.is_default else colour.get_truecolor().hex


def _mark(text, column, row, colour, bold):
    if text[0] in BLOCKS:
        left, top, width, height, opacity = BLOCKS[text[0]]
        return _rectangle(column + left, row + top, width * len(text), height, colour, opacity)
    place = f'x="{column * CELL_WIDTH}" y="{row * CELL_HEIGHT + BASELINE}" textLength="{cell_len(text) * CELL_WIDTH}"'
    weight = ' class="b"' if bold else ""
    return f'<text {place} fill="{colour}"{weight}>{escape(text, quote=False)}</text>'


def _rectangle(column, row, columns, rows, colour, opacity=1):
    place = f'x="{column * CELL_WIDTH:g}" y="{row * CELL_HEIGHT:g}"'
    size = f'width="{columns * CELL_WIDTH:g}" height="{rows * CELL_HEIGHT:g}"'
    return f'<rect {place} {size} fill="{colour}"' + (f' opacity="{opacity}"/>' if opacity < 1 else "/>")
