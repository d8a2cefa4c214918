import shutil

from agenttop.cli import options
from agenttop.cli.output import OutputFormat, choose_format, has_screen, notice

_BACKEND_LIMIT = 100


def command(
    targets: options.Targets = None,
    since: options.Since = None,
    until: options.Until = None,
    service: options.Service = None,
    agent: options.Agent = None,
    session: options.Session = None,
    slower_than: options.SlowerThan = None,
    errors: options.Errors = False,
    traceql: options.TraceQL = None,
    limit: options.Limit = None,
    files: options.Files = None,
    jaeger: options.Jaeger = None,
    tempo: options.Tempo = None,
    source: options.Source = None,
    config: options.Config = None,
    no_skew: options.NoSkew = False,
    as_json: options.Json = False,
    as_markdown: options.Markdown = False,
    named_format: options.Format = None,
) -> None:
    """Find traces, on a backend or in files.

    A backend gives the newest 100 of the last hour, unless told otherwise.
    A session is listed as its turns in order, with the slowest marked.
    """
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.progress import progress_bar
    from agenttop.fleet.listing import Listing, TraceRow
    from agenttop.fleet.search import Filters
    from agenttop.render.listing import listing_blocks, listing_json

    output = choose_format(named_format, as_json, as_markdown)
    inputs = Inputs(targets, files, jaeger, tempo, source, config, no_skew)
    if limit is None and inputs.is_query:
        limit = _BACKEND_LIMIT
    filters = Filters.parse(since, until, service, agent, session, slower_than, errors, traceql, limit)
    warnings: list[str] = []
    with progress_bar("Finding traces") as progress:
        rows = [TraceRow.of(trace, inputs.settings) for trace in inputs.stream(filters, progress, warnings.append)]
    listing = Listing.of(rows, filters.session, warnings)
    if output is OutputFormat.JSON:
        print(listing_json(listing))
    else:
        width = shutil.get_terminal_size().columns if has_screen() and output is OutputFormat.TEXT else None
        print_blocks(listing_blocks(listing, width), output)
    for message in warnings if rows else [*warnings, inputs.why_nothing(filters)]:
        notice(message)
