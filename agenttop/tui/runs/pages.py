"""The rows of the run table, fetched a page at a time so that their number does not matter."""

from collections.abc import Sequence

from agenttop.runs.run_set import ListedRun, RunSet
from agenttop.tui.shell.views import Order

PAGE_SIZE = 200
IDENTITY_KEYS = ("agent", "user", "session", "version")
_SAMPLED_VALUES = 20


class RunPages:
    """`fetch` and `locate` query the runs, so they belong in a thread. The rest only reads what those have kept."""

    def __init__(self, runs: RunSet, order: Order, keys: Sequence[str]) -> None:
        self.runs, self.order, self.keys = runs, order, keys
        self._pages: dict[int, list[ListedRun]] = {}
        self._indexes: dict[str, int] = {}
        # The commonest values of each key that has a column, by which to size that.
        self.samples = {
            key: [value for value, _ in runs.values(key, most=_SAMPLED_VALUES)] for key in (*IDENTITY_KEYS, *keys)
        }
        self.period = runs.period
        self.slowest = runs.page(0, 1, "wall", True)[0].summary.trace_id if len(runs) > 1 else None
        # Each run's turn, when the runs are those of one session.
        turns = runs.summaries() if runs.filters.session_asked else ()
        self.turns = {run.trace_id: turn for turn, run in enumerate(turns, 1)}

    def row_at(self, index: int) -> ListedRun | None:
        page = self._pages.get(index // PAGE_SIZE, ())
        return page[index % PAGE_SIZE] if index % PAGE_SIZE < len(page) else None

    def index_of(self, trace_id: str) -> int | None:
        return self._indexes.get(trace_id)

    def missing_around(self, index: int) -> list[int]:
        """The pages within half a page of this row that are still to be fetched."""
        near = (min(max(index + step, 0), len(self.runs) - 1) for step in (0, PAGE_SIZE // 2, -PAGE_SIZE // 2))
        return [page for page in dict.fromkeys(row // PAGE_SIZE for row in near) if page not in self._pages]

    def fetch(self, pages: Sequence[int]) -> None:
        for page in pages:
            rows = self.runs.page(page * PAGE_SIZE, PAGE_SIZE, *self.order, self.keys)
            self._indexes |= {row.summary.trace_id: index for index, row in enumerate(rows, page * PAGE_SIZE)}
            self._pages[page] = rows

    def locate(self, trace_id: str | None) -> "RunPages":
        """Fetches the rows around this run, or else the first."""
        index = None if trace_id is None else self.runs.position(trace_id, *self.order)
        self.fetch(self.missing_around(index or 0))
        return self
