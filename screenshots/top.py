"""`top` on the simulated fleet. It runs in real time, until the sparklines are full."""

import asyncio

from agenttop.live.monitor import Monitor
from agenttop.live.session import Session

from agenttop.demo.live import SETTINGS, SimulatedFleet
from agenttop.sources.receiver import Receiver
from agenttop.tui.shell.app import BaseApp
from agenttop.tui.top.screen import TopScreen

SECONDS = 55
PICTURES = (("top", (140, 42), ""), ("top-small", (80, 24), "x"))


async def shoot(camera):
    session, fleet = Session(Monitor(SETTINGS)), SimulatedFleet()
    receiver = Receiver("0", None, verdict=session.verdict)
    session.start(receiver)
    try:
        fleet.start(f"http://{receiver.http_address}")
        await asyncio.sleep(SECONDS)
        for name, size, keys in PICTURES:
            async with camera.open(BaseApp(lambda: TopScreen(session, session.snapshot(), receiver)), size) as pilot:
                await pilot.press(*keys.split())
                await pilot.pause(0.5)
                await camera.save(pilot, name)
    finally:
        fleet.stop()
        session.stop()
