"""What the screen says until the first span comes."""

from agenttop.live.snapshot import Snapshot
from agenttop.render.top.blocks import filtered_text
from agenttop.sources.receiver import Receiver
from agenttop.sources.receiver.listening import LOOPBACK, HostPort
from agenttop.tui.widgets.cells import Cell, Line


def welcome(snapshot: Snapshot, receiver: Receiver | None) -> list[Line]:
    if snapshot.left_out_runs:
        return [[], [Cell(f"  Spans have come, but {filtered_text(snapshot.left_out_runs)}.", "strong")]]
    if receiver is None:
        return [[], [Cell(f"  Waiting for spans from {snapshot.source.name}.", "strong")]]
    http, grpc = receiver.http_address, receiver.grpc_address
    lines: list[Line] = [[], [Cell("  Waiting for spans.", "strong"), Cell(" Point your agents' exporter here:")]]
    if address := http or grpc:
        lines += _exports(
            f"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={_url(address)}{'/v1/traces' if http else ''}",
            f"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT={_url(address)}{'/v1/logs' if http else ''}",
            f"OTEL_EXPORTER_OTLP_PROTOCOL={'http/protobuf' if http else 'grpc'}",
        )
    if http and grpc:
        lines.append([Cell(f"    or, for gRPC, the endpoint {_url(grpc)}", "quiet")])
    lines += ([], [Cell("  An SDK holds spans back for 5 s. To see a loop within a second:")])
    lines += _exports("OTEL_BSP_SCHEDULE_DELAY=200")
    if http:
        lines += ([], [Cell("  To be halted, an agent asks between steps:")])
        lines.append([Cell(f"    GET {_url(http)}/v1/verdict/<trace id>", "accent")])
    hints = ("For one agent, with nothing to set: agenttop run -- COMMAND", "No agents at hand? agenttop demo --live")
    return [*lines, [], *([Cell(f"  {hint}", "quiet")] for hint in hints)]


def _exports(*settings: str) -> list[Line]:
    return [[Cell(f"    export {setting}", "accent")] for setting in settings]


def _url(address: HostPort) -> str:
    return f"http://{address._replace(host=LOOPBACK) if address.host in ('0.0.0.0', '::') else address}"
