"""Options that mean the same on every command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from agenttop.cli.option_groups import OptionGroup
from agenttop.cli.output import OutputFormat, choose_format

if TYPE_CHECKING:
    from agenttop.runs.filters import Filters

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ID|FILE|URL]...",
        show_default=False,
        help="Files or folders (- is stdin), a trace id or its prefix, or a Jaeger or Grafana link.",
    ),
]
Files = Annotated[
    list[str] | None,
    typer.Option("--file", metavar="PATH", help="Read this file or folder; - is stdin. Can be repeated."),
]
Jaeger = Annotated[str | None, typer.Option("--jaeger", metavar="URL", help="Read from this Jaeger.")]
Tempo = Annotated[str | None, typer.Option("--tempo", metavar="URL", help="Read from this Tempo.")]
Source = Annotated[str | None, typer.Option("--source", metavar="NAME", help="Read from a source in the config file.")]
Store = Annotated[
    Path | None, typer.Option("--store", metavar="DIR", help="Use the history in this folder; see `agenttop ingest`.")
]
Config = Annotated[Path | None, typer.Option("--config", metavar="PATH", help="Use this config file.")]
NoSkew = Annotated[bool, typer.Option("--no-skew", help="Do not correct clock skew between hosts.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Markdown = Annotated[bool, typer.Option("--markdown", "--md", help="Print Markdown.")]
Format = Annotated[OutputFormat | None, typer.Option("--format", help="The output format.", show_default=False)]

Since = Annotated[
    str | None,
    typer.Option(
        "--since",
        metavar="TIME",
        help="Such as 90m, 2d, 14:30, 'tuesday 14:00' or 2026-03-17T14:00+01:00; UTC unless a zone is given. "
        "On a backend the default is 1h, or 7d for a session.",
    ),
]
Until = Annotated[str | None, typer.Option("--until", metavar="TIME", help="Written like --since. Default: now.")]
Service = Annotated[str | None, typer.Option("--service", metavar="NAME", help="Only traces that touch this service.")]
Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only traces in which this agent ran.")]
Session = Annotated[str | None, typer.Option("--session", metavar="ID", help="Only the turns of this session.")]
SlowerThan = Annotated[
    str | None, typer.Option("--slower-than", metavar="DURATION", help="Only traces longer than, say, 2s or 500ms.")
]
Errors = Annotated[bool, typer.Option("--errors", help="Only traces with a failed span.")]
TraceQL = Annotated[str | None, typer.Option("--traceql", metavar="QUERY", help="Search Tempo with this query.")]
Limit = Annotated[
    int | None, typer.Option("--limit", metavar="N", min=0, help="At most this many traces, the newest; 0 for all.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="COND",
        help="Only runs with KEY=VALUE, KEY!=VALUE, KEY~TEXT, KEY>N or KEY<N. A key is any attribute, arg.NAME, agent, "
        "service, session, user, version, model, tool, outcome, error, looping, wall, cost, tokens or text. "
        "Can be repeated.",
    ),
]
Join = Annotated[
    bool, typer.Option("--join", help="Read traces as one when they share a session or a call, or link to each other.")
]
Baseline = Annotated[
    Path | None,
    typer.Option("--baseline", metavar="FILE", help="Estimate prefill and decode with this saved baseline's speeds."),
]


class SourceOptions(OptionGroup, frozen=True):
    files: Files = None
    jaeger: Jaeger = None
    tempo: Tempo = None
    source: Source = None
    store: Store = None
    config: Config = None
    no_skew: NoSkew = False


class FilterOptions(OptionGroup, frozen=True):
    """Named as the parameters of `Filters.parse`."""

    since: Since = None
    until: Until = None
    service: Service = None
    agent: Agent = None
    session: Session = None
    slower_than: SlowerThan = None
    errors: Errors = False
    traceql: TraceQL = None
    limit: Limit = None
    where: Where = None

    def parsed(self) -> "Filters":
        from agenttop.runs.filters import Filters

        return Filters.parse(**asdict(self))


class FormatOptions(OptionGroup, frozen=True):
    as_json: Json = False
    as_markdown: Markdown = False
    named_format: Format = None

    @property
    def any_given(self) -> bool:
        return bool(self.as_json or self.as_markdown or self.named_format)

    def chosen(self) -> OutputFormat:
        return choose_format(self.named_format, self.as_json, self.as_markdown)
