"""Writes the pictures in this folder from the real app: `make screenshots`, or name the modules to run.

Every other module here defines `async def shoot(camera)`.
"""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
FONTS = '"DejaVu Sans Mono", Menlo, Consolas, "Liberation Mono", monospace'


class Camera:
    def __init__(self, folder=HERE):
        self._folder = folder

    @asynccontextmanager
    async def open(self, app, size):
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            yield pilot

    async def save(self, pilot, name):
        await pilot.pause()
        path = self._folder / f"{name}.svg"
        path.write_text(self_contained(pilot.app.export_screenshot(title="agenttop", simplify=True)), encoding="utf-8")
        print(path.name)


def self_contained(svg):
    """With the reader's own fonts in place of those that Rich would fetch, and ids that are the same on every run."""
    svg = re.sub(r"@font-face\s*{.*?}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", FONTS)
    return re.sub(r"\n\s+", "\n", re.sub(r"terminal-\d+", "t", svg))


def main():
    for name in ("NO_COLOR", "COLORFGBG", "AGENTTOP_THEME"):
        os.environ.pop(name, None)
    for name in sys.argv[1:] or sorted(path.stem for path in HERE.glob("*.py") if path.stem != "generate"):
        asyncio.run(import_module(name).shoot(Camera()))


if __name__ == "__main__":
    main()
