"""`demo --live`: the simulated fleet, sending to the real receiver."""

from msgspec.structs import replace

from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.cli.live.screen import show_screen
from agenttop.cli.live.source import LiveSource
from agenttop.cli.live.top import print_snapshot
from agenttop.cli.output import OutputFormat, has_screen
from agenttop.demo.live import SETTINGS, SimulatedFleet


def run_live_demo() -> None:
    on_screen = has_screen()
    source = LiveSource(FeedOptions(listen="0", duration=None if on_screen else "4s"), RuleOptions())
    # The user's own rules, actions and store are not for simulated agents.
    source.settings = replace(SETTINGS, live=replace(SETTINGS.live, workers=0))
    source.store = None
    # A snapshot has only a few seconds in which to show everything.
    fleet = SimulatedFleet(speed=1 if on_screen else 6)

    def start() -> None:
        if source.receiver:
            fleet.start(f"http://{source.receiver.http_address}")

    try:
        if on_screen:
            show_screen(source, follow=True, on_start=start, command=["demo", "--live"])
        else:
            print_snapshot(source, OutputFormat.TEXT, on_start=start)
    finally:
        fleet.stop()
