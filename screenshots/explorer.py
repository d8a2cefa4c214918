"""The explorer, on the bundled incident."""

from agenttop.analysis.analyse import analyse
from agenttop.config.settings import Settings
from agenttop.demo.incident import incident_trace
from agenttop.tui.explorer.prepared import prepare
from agenttop.tui.explorer.screen import ExplorerScreen
from agenttop.tui.shell.app import BaseApp

# A picture's name, the terminal's size, and the keys that lead to it.
PICTURES = (
    ("explorer", (160, 48), ""),
    ("explorer-small", (80, 24), ""),
    ("explorer-light", (140, 42), "T tab enter"),
    ("detail", (160, 45), "tab enter enter"),
    ("flame", (120, 32), "tab enter enter escape escape f"),
    ("steps", (120, 50), "s n n"),
    ("help", (132, 36), "tab tab question_mark"),
)


async def shoot(camera):
    prepared = prepare(analyse(incident_trace(), Settings()))
    for name, size, keys in PICTURES:
        async with camera.open(BaseApp(lambda: ExplorerScreen(prepared)), size) as pilot:
            await pilot.press(*keys.split())
            await pilot.pause(0.5)
            await camera.save(pilot, name)
