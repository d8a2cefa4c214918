from typing import Annotated

import typer

from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import notice
from agenttop.model.errors import InputError

Rebuild = Annotated[
    bool, typer.Option("--rebuild", help="Summarise the stored runs again, after an upgrade or a change of prices.")
]
Force = Annotated[bool, typer.Option("--force", help="Also read the files that have not changed since the last time.")]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="URL", help="Work on this Dask cluster, which shares the files and the store."),
]


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    sources: options.SourceOptions,
    rebuild: Rebuild = False,
    force: Force = False,
    scheduler: Scheduler = None,
    wanted: options.FilterOptions,
) -> None:
    """Keep files, or a backend's window, in a store, for quick questions later.

    The other commands read it with --store DIR. Running this twice counts each run once.
    A backend gives every trace of the last hour, unless told otherwise.
    """
    from msgspec.structs import replace

    from agenttop.cli.inputs import Inputs
    from agenttop.cli.progress import progress_bar
    from agenttop.cli.targets import stdin_is_piped
    from agenttop.model.units import plural
    from agenttop.runs.store import upkeep
    from agenttop.runs.store.folder import StoreFolder
    from agenttop.runs.store.ingest import ingest_files, ingest_traces
    from agenttop.runs.workers import cluster_workers, core_count, local_workers
    from agenttop.sources.files.paths import STDIN

    inputs, filters = Inputs.of(targets, sources), wanted.parsed()
    folder, settings = StoreFolder(inputs.required_store()), inputs.settings
    names_backend = bool(sources.jaeger or sources.tempo or sources.source)
    only_rebuilds = rebuild and inputs.is_query and not names_backend
    if inputs.is_query and not inputs.has_backend and not only_rebuilds:
        if not stdin_is_piped():
            raise InputError("name the files to ingest, or a backend with --jaeger URL or --tempo URL")
        inputs.paths = [STDIN]
    notices: list[str] = []
    report: list[str] = []
    with cluster_workers(scheduler) if scheduler else local_workers(core_count()) as workers:
        if not only_rebuilds:
            with progress_bar("Ingesting") as progress:
                if inputs.paths and not (inputs.trace_ids or filters.limit or filters.traceql):
                    done = ingest_files(
                        inputs.paths, folder, settings, filters, workers, progress, notices.append, force=force
                    )
                else:
                    # Here the store is where the traces go, so it must not pass for their source.
                    inputs.store = None
                    traces = inputs.stream(replace(filters, limit=filters.limit or 0), progress, notices.append)
                    done = ingest_traces(traces, folder, settings, workers)
            report.append(f"Ingested {plural(done.runs, 'run')} into {folder.name}.")
            if done.unchanged_files:
                report.append(f"Skipped {plural(done.unchanged_files, 'unchanged file')}, which --force reads again.")
        if rebuild:
            with progress_bar("Rebuilding") as progress:
                rebuilt = upkeep.rebuild(folder, settings, workers, progress)
            report.append(f"Rebuilt the summaries of {plural(rebuilt, 'run')}; any others were up to date.")
    upkeep.tidy(folder, settings, notices.append)
    for message in notices:
        notice(message)
    print(" ".join(report))
