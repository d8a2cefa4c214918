"""The summaries of many runs, as plain rows."""

import warnings
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agenttop.api.functions import settings_from
from agenttop.config.settings import Settings
from agenttop.model.errors import InputError
from agenttop.model.units import moment
from agenttop.model.vocabulary import Phase
from agenttop.render.core.json_text import ms
from agenttop.render.listing import run_json
from agenttop.runs.filters import Filters
from agenttop.sources.backends.connect import chosen_source, open_backend

if TYPE_CHECKING:
    from agenttop.runs.repository import Repository


def summaries(
    *paths: str | Path,
    store: str | Path | None = None,
    jaeger: str | None = None,
    tempo: str | None = None,
    source: str | None = None,
    where: str | Iterable[str] = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    limit: int | None = None,
    keys: str | Iterable[str] = (),
    config: str | Path | None = None,
) -> list[dict[str, Any]]:
    """One row for each run, in start order, as `pandas.DataFrame` takes them. None is unknown.

    Name files, a store or a backend; with none, the config file's is used. The filters are those of `agenttop list`.
    Each of `keys`, such as "tenant.id", adds a column. A reason why runs may be missing becomes a Python warning.
    """
    settings = settings_from(config)
    times = (each.isoformat() if isinstance(each, datetime) else each for each in (since, until))
    filters = Filters.parse(next(times), next(times), limit=limit, where=_listed(where))
    runs = _repository(settings, paths, store, (jaeger, tempo, source)).runs(filters)
    for notice in runs.notices:
        warnings.warn(notice, stacklevel=2)
    labels = {key: dict(runs.rows(f"SELECT run, label FROM {runs.labels(key)}")) for key in _listed(keys)}
    return [
        {"start": moment(run.start_ns)}
        | {key: by_run.get(number) for key, by_run in labels.items()}
        | run_json(run)
        | {f"{phase}_ms": ms(run.phases.get(phase, 0)) for phase in Phase}
        for number, run in enumerate(runs.summaries())
    ]


def _repository(
    settings: Settings, paths: tuple[str | Path, ...], store: str | Path | None, backend: tuple[str | None, ...]
) -> "Repository":
    # These load DuckDB, which a script about one trace should not wait for.
    from agenttop.runs.backend_repository import BackendRepository
    from agenttop.runs.repository import FileRepository
    from agenttop.runs.store.reader import StoreRepository

    if sum(map(bool, (paths, store, any(backend)))) > 1:
        raise InputError("name one source: files, a store or a backend")
    if paths:
        # Worker processes would run the caller's script again, unless it guards against that.
        return FileRepository(settings, list(map(str, paths)), cores=1)
    if not store and (choice := chosen_source(settings, *backend)):
        return BackendRepository(settings, open_backend(settings, choice))
    if store := store or settings.store.path:
        return StoreRepository(settings, Path(store))
    raise InputError("name files, a store or a backend")


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
