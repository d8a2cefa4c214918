"""Options that mean the same on every command."""

from pathlib import Path
from typing import Annotated

import typer

from agenttop.cli.output import OutputFormat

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
Config = Annotated[Path | None, typer.Option("--config", metavar="PATH", help="Use this config file.")]
NoSkew = Annotated[bool, typer.Option("--no-skew", help="Do not correct clock skew between hosts.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Markdown = Annotated[bool, typer.Option("--markdown", "--md", help="Print Markdown.")]
Format = Annotated[OutputFormat | None, typer.Option("--format", help="The output format.", show_default=False)]
