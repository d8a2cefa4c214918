"""The options that the live commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import OptionGroup


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


class RuleOptions(OptionGroup, frozen=True):
    """What is done with spans, wherever they come from."""

    record: Annotated[Path | None, _option("--record", "FILE", "Append every span to this file.")] = None
    store: Annotated[Path | None, _option("--store", "DIR", "Write runs to this store as they finish.")] = None
    window: Annotated[str | None, _option("--window", "DURATION", "Evict what is older. Default: 15m.")] = None
    max_spans: Annotated[int | None, _option("--max-spans", "N", "Evict beyond this many. Default: 200000.")] = None
    budget: Annotated[float | None, _option("--budget", "USD", "Halt a run that spends more.")] = None
    token_budget: Annotated[int | None, _option("--token-budget", "N", "Halt a run that uses more tokens.")] = None
    fleet_budget: Annotated[
        float | None, _option("--fleet-budget", "USD", "Halt every run once all together have spent more.")
    ] = None
    allow_tool: Annotated[
        list[str] | None,
        _option(
            "--allow-tool", "PATTERN", "Halt a run that calls any other tool. Can be repeated, or list with commas."
        ),
    ] = None
    ignore_tool: Annotated[
        list[str] | None,
        _option("--ignore-tool", "PATTERN", "Never take this tool for a loop. Can be repeated, or list with commas."),
    ] = None
    tool_error_rate: Annotated[
        float | None, _option("--tool-error-rate", "SHARE", "Alert when a tool fails this often. Default: 0.25.")
    ] = None
    model_error_rate: Annotated[
        float | None, _option("--model-error-rate", "SHARE", "Alert when a model fails this often. Default: 0.25.")
    ] = None
    stall_after: Annotated[
        str | None, _option("--stall-after", "DURATION", "Alert when a run is silent this long. Default: 5m.")
    ] = None
    verdicts: Annotated[
        list[str] | None,
        _option("--on", "RULE=VERDICT", "Set a rule to continue, halt, halt_and_replan or off. Can be repeated."),
    ] = None
    webhook: Annotated[list[str] | None, _option("--webhook", "URL", "Post each alert here as JSON.")] = None
    slack_webhook: Annotated[
        list[str] | None, _option("--slack-webhook", "URL", "Post each alert here as a Slack message.")
    ] = None
    execute: Annotated[
        list[str] | None, _option("--exec", "COMMAND", "Run this, with no shell, and the alert as JSON on its stdin.")
    ] = None
    dry_run: Annotated[bool, _option("--dry-run", None, "Log alerts, but run no action and halt no run.")] = False
    log_file: Annotated[
        Path | None, _option("--log-file", "FILE", "Append alerts, warnings and agenttop's own faults to this file.")
    ] = None
    config: options.Config = None
    no_skew: options.NoSkew = False


class FeedOptions(OptionGroup, frozen=True):
    """Where spans come from, and for how long."""

    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", show_default=False, help="Files or folders of spans; - is stdin."),
    ] = None
    files: options.Files = None
    listen: Annotated[
        str | None, _option("--listen", "HOST:PORT", "Receive OTLP/HTTP, and give verdicts. A port alone is loopback.")
    ] = None
    listen_grpc: Annotated[str | None, _option("--listen-grpc", "HOST:PORT", "Receive OTLP/gRPC.")] = None
    token_env: Annotated[
        str | None, _option("--token-env", "NAME", "Require the bearer token that this variable holds.")
    ] = None
    jaeger: options.Jaeger = None
    tempo: options.Tempo = None
    source: options.Source = None
    service: Annotated[str | None, _option("--service", "NAME", "Poll a backend for this service only.")] = None
    replay: Annotated[str | None, _option("--replay", "FILE", "Play a recording back. No action is run.")] = None
    speed: Annotated[float | None, _option("--speed", "N", "Replay this many times faster; inf for no pauses.")] = None
    duration: Annotated[str | None, _option("--duration", "DURATION", "Stop after, say, 30s or 2h.")] = None
    where: options.Where = None
    workers: Annotated[
        int | None, _option("--workers", "N", "Analyse in this many processes. Default: one a core, up to 4.")
    ] = None
