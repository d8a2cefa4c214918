"""What every screen needs to know: the settings, where runs come from, and which of them are wanted."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agenttop.analysis.timing.speeds import Speeds
from agenttop.config.settings import Settings
from agenttop.runs.filters import Filters

if TYPE_CHECKING:
    from agenttop.runs.repository import Repository
    from agenttop.runs.run_set import RunSet


@dataclass(frozen=True)
class Context:
    """It never changes, so it can be handed to a thread. The app replaces it as the user moves about."""

    settings: Settings
    repository: "Repository"
    filters: Filters = field(default_factory=Filters)
    # Lent by `--baseline`.
    speeds: Speeds = field(default_factory=dict)
    # The keys that tables of runs show as extra columns.
    columns: tuple[str, ...] = ()
    # The runs that the current view is about. None before they have loaded, and when no view is open.
    runs: "RunSet | None" = None
    # The runs that say what is usual, where a view knows better than the time window: the base of a comparison.
    peers: "RunSet | None" = None
