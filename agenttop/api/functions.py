"""Loading and analysing."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import overload

from agenttop.analysis.analyse import analyse_all
from agenttop.api.result import Result
from agenttop.config.load import load_settings
from agenttop.config.settings import Settings
from agenttop.model.memory import collector_paused
from agenttop.model.trace import Trace
from agenttop.sources.files.load import load_traces


def load(path: str | Path, *more: str | Path, config: str | Path | None = None) -> list[Trace]:
    """The traces in these files and folders, in start order.

    What had to be skipped becomes a Python warning. Raises AgenttopError when nothing can be read.
    """
    loaded = load_traces([path, *more], settings_from(config))
    for notice in loaded.notices:
        warnings.warn(notice, stacklevel=2)
    return list(loaded.traces)


@overload
def analyse(traces: Trace, *, config: str | Path | None = None) -> Result: ...
@overload
def analyse(traces: Iterable[Trace], *, config: str | Path | None = None) -> list[Result]: ...
def analyse(traces: Trace | Iterable[Trace], *, config: str | Path | None = None) -> Result | list[Result]:
    """One result for one trace, or a list for several. Traces analysed together share their models' fitted speeds."""
    with collector_paused():
        listed = [traces] if isinstance(traces, Trace) else list(traces)
        if not all(isinstance(trace, Trace) for trace in listed):
            raise TypeError("analyse takes what load returns, as in analyse(load(path))")
        results = [Result(analysis) for analysis in analyse_all(listed, settings_from(config))]
    return results[0] if isinstance(traces, Trace) else results


def settings_from(config: str | Path | None) -> Settings:
    return load_settings(None if config is None else Path(config))
