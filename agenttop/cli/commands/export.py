from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import notice, write_output
from agenttop.model.errors import InputError, SourceError
from agenttop.model.span import Span
from agenttop.model.units import plural


class ExportFormat(StrEnum):
    OTLP = "otlp"
    PERFETTO = "perfetto"
    SPEEDSCOPE = "speedscope"
    DOT = "dot"
    CSV = "csv"


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    export_format: Annotated[ExportFormat, typer.Option("--format", help="What to write.")] = ExportFormat.OTLP,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="Write here, not to stdout.")
    ] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="Send to this OTLP/HTTP endpoint.")] = None,
    header_env: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER=VARIABLE", help="Send the endpoint a header with this variable's value."),
    ] = None,
    redact: Annotated[
        bool, typer.Option("--redact", help="Keep only what is known to be safe, and replace user and session ids.")
    ] = False,
    sources: options.SourceOptions,
    filters: options.FilterOptions,
    baseline: options.Baseline = None,
) -> None:
    """Write traces with their analysis, for dashboards, profilers and spreadsheets."""
    from agenttop.analysis.analyse import analyse_all
    from agenttop.analysis.redaction.traces import redact_trace
    from agenttop.cli.analyses import lent_speeds
    from agenttop.cli.inputs import Inputs
    from agenttop.render.export.otlp import annotated_spans
    from agenttop.render.export.writers import WRITERS

    if endpoint and (export_format is not ExportFormat.OTLP or output):
        raise InputError("--endpoint sends OTLP, and takes no other --format and no --output")
    inputs = Inputs.of(targets, sources)
    if output and output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs.paths):
        raise InputError(f"{output}: is also the input, and would be overwritten; name another --output")
    speeds = lent_speeds(baseline)
    traces = inputs.load(filters=None if filters == options.FilterOptions() else filters.parsed())
    if redact:
        traces = [redact_trace(trace, inputs.settings) for trace in traces]
    analyses = analyse_all(traces, inputs.settings, speeds)
    if endpoint:
        _send(annotated_spans(analyses), endpoint, header_env or [])
    else:
        write_output(WRITERS[export_format](analyses), output)


def _send(spans: Iterable[Span], endpoint: str, header_env: list[str]) -> None:
    from agenttop.config.sources import Connection
    from agenttop.sources.sinks.otel_variables import compression_wanted, headers_for
    from agenttop.sources.sinks.push import push_spans

    headers = headers_for(endpoint, notice)
    try:
        variables = {name: variable for name, _, variable in (pair.partition("=") for pair in header_env)}
        connection = Connection(headers=headers, headers_env=variables)
    except ValueError:
        raise InputError(
            "--header-env takes a header and the name of a variable, as in Authorization=OTLP_TOKEN"
        ) from None
    pushed = push_spans(spans, endpoint, connection, compression_wanted())
    for message in pushed.messages:
        notice(f"{pushed.endpoint} says: {message}")
    if pushed.rejected:
        raise SourceError(f"{pushed.endpoint} rejected {plural(pushed.rejected, 'span')} and took {pushed.accepted:,}")
    notice(f"sent {plural(pushed.accepted, 'span')} to {pushed.endpoint}")
