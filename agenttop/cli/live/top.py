"""`top --once`: one snapshot."""

from collections.abc import Callable

from agenttop.cli.live.ending import exiting_on_signals, finish
from agenttop.cli.live.log_file import tell
from agenttop.cli.live.source import LiveSource
from agenttop.cli.output import OutputFormat, notice
from agenttop.cli.printing import print_blocks
from agenttop.live.messages import Details
from agenttop.live.requests import GetSnapshot, GetStatus
from agenttop.render.core.json_text import encode
from agenttop.render.top.as_json import snapshot_json
from agenttop.render.top.blocks import snapshot_blocks

# Longer than the 5 s for which an SDK holds spans back by default.
_LISTEN_S = 6


def print_snapshot(source: LiveSource, output: OutputFormat, on_start: Callable[[], object] = lambda: None) -> None:
    """A snapshot runs no action."""
    live = (source.listens and not source.names_only_store) or source.duration_s is not None
    service = source.service(live=live, acts=False, details=Details.AT_ONCE)
    with exiting_on_signals():
        try:
            if live:
                seconds = _LISTEN_S if source.duration_s is None else source.duration_s
                source.start(service)
                on_start()
                notice(f"watching {service.ask(GetStatus()).source.name} for {seconds:g} s")
                source.wait_for_end(service, seconds, lambda: None)
            else:
                source.review(service)
        finally:
            finish(service, tell, None)
    snapshot = service.ask(GetSnapshot())
    if output is OutputFormat.JSON:
        print(encode(snapshot_json(snapshot)))
    else:
        print_blocks(snapshot_blocks(snapshot), output)
