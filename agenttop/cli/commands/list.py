import shutil

from msgspec.structs import asdict, replace

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, has_screen, notice

_BACKEND_LIMIT = 100


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    wanted: options.FilterOptions,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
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

    output = formats.chosen()
    inputs = Inputs.of(targets, sources)
    if wanted.limit is None and inputs.is_query:
        wanted = replace(wanted, limit=_BACKEND_LIMIT)
    filters = Filters.parse(**asdict(wanted))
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
