"""Where the user has been, so that Esc can go back one step at a time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from textual.screen import Screen

from agenttop.runs.filters import Filters
from agenttop.tui.shell.views import View

if TYPE_CHECKING:
    from agenttop.runs.repository import Repository

_MOST_VISITS = 100
# A result can be large, so older visits work theirs out again.
_MOST_RESULTS = 8


@dataclass(frozen=True)
class Location:
    """Everything that decides what a view shows."""

    # None for an app that was opened on one run or conversation.
    view: View | None
    repository: "Repository"
    filters: Filters
    # The view's own, such as a profile's question.
    options: Any = None


@dataclass(eq=False)
class Visit:
    location: Location
    # The view's own record of its tab, order and cursor.
    position: Any = None
    result: Any = None
    # The screens that were open on top of the view when the user left it.
    screens: list[Screen[Any]] = field(default_factory=list)


class Visits:
    def __init__(self, first: Location) -> None:
        self._visits = [Visit(first)]

    def __len__(self) -> int:
        return len(self._visits)

    @property
    def current(self) -> Visit:
        return self._visits[-1]

    @property
    def first(self) -> Location:
        return self._visits[0].location

    def add(self, location: Location, position: Any = None) -> None:
        """A location that was visited before brings its result, and its position unless another is given."""
        visit = Visit(location, position)
        if earlier := next((each for each in reversed(self._visits) if each.location == location), None):
            visit.result, visit.position = earlier.result, earlier.position if position is None else position
        self._visits.append(visit)
        # The first visit stays, since it may be the only way back to the trace that the app was opened on.
        del self._visits[1 : -_MOST_VISITS + 1]
        for old in self._visits[:-_MOST_RESULTS]:
            old.result = None

    def back(self) -> None:
        self._visits.pop()

    def latest(self, view: View, repository: "Repository") -> Visit | None:
        places = ((visit, visit.location) for visit in reversed(self._visits))
        return next((visit for visit, at in places if at.view is view and at.repository is repository), None)

    def forget_results(self) -> None:
        for visit in self._visits:
            visit.result = None
