import os
import shutil

from msgspec.structs import replace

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
    """Find runs in files, a store or a backend.

    Opens a screen in a terminal. Prints text with --format text, or into a pipe.
    When printing, a backend gives the newest 100 of the last hour, unless told otherwise.
    A session is listed as its turns in order, with the slowest marked.
    """
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_blocks
    from agenttop.cli.progress import progress_bar
    from agenttop.fleet.listing import Listing
    from agenttop.render.listing import listing_blocks, listing_json

    output = formats.chosen()
    inputs = Inputs.of(targets, sources)
    filters = wanted.parsed()
    if has_screen() and not formats.any_given and os.environ.get("TERM") != "dumb":
        from agenttop.cli.screens import open_app
        from agenttop.tui.shell.views import View

        open_app(inputs, filters, View.RUNS)
        return
    repository = inputs.repository(only_to_list=filters)
    if filters.limit is None and repository.is_remote:
        filters = replace(filters, limit=_BACKEND_LIMIT)
    with progress_bar("Finding traces") as progress:
        runs = repository.runs(filters, progress)
    listing = Listing(list(runs.summaries()), filters.session, runs.notices)
    if output is OutputFormat.JSON:
        print(listing_json(listing))
    else:
        width = shutil.get_terminal_size().columns if has_screen() and output is OutputFormat.TEXT else None
        print_blocks(listing_blocks(listing, width), output)
    for message in runs.notices if runs else [*runs.notices, repository.why_nothing(filters)]:
        notice(message)
