"""The names of the views, and what it takes to send the user to a list of runs."""

from enum import StrEnum
from typing import NamedTuple


class View(StrEnum):
    """The value is the command that opens the view."""

    OVERVIEW = "why"
    RUNS = "list"
    LIVE = "top"
    PROFILE = "profile"
    COMPARE = "diff"

    @property
    def label(self) -> str:
        return self.name.capitalize()

    @property
    def key(self) -> str:
        return self.name[0]


class Order(NamedTuple):
    # As `RunSet.page` takes it.
    sort: str
    descending: bool


class Culprit(NamedTuple):
    """The options of the Runs view: the operation at whose span a run opens."""

    operation: str
    failed: bool = False
    # A trace id, and the span in it that is known to be the one.
    example: tuple[str, int] | None = None


class RunsPosition(NamedTuple):
    trace_id: str | None
    # None is the newest first, or for one session its turns in order.
    order: Order | None = None
    on_slowest: bool = False
