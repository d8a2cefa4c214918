"""How many steps an agent's runs usually take, and what they usually cost."""

from collections import OrderedDict, deque

from msgspec import Struct

from agenttop.analysis.percentiles import percentile
from agenttop.live.requests import FinishedRun

RUNS_REMEMBERED = 200
_MOST_AGENTS = 2000
_SHARE = 0.95


class UsualRun(Struct, frozen=True):
    """What 95% of the latest finished runs stayed within. `usd` is None when too few of them have a known cost."""

    name: str
    runs: int
    steps: float
    usd: float | None


class _FinishedRuns:
    def __init__(self, name: str) -> None:
        self._name = name
        self._runs: deque[tuple[int, float | None]] = deque(maxlen=RUNS_REMEMBERED)
        self._usual: UsualRun | None = None
        self._added_since = 0

    def add(self, run: FinishedRun) -> None:
        self._runs.append((run.steps, run.usd))
        self._added_since += 1

    def usual(self) -> UsualRun:
        # Sorting after every run would be a tenth of the fleet's work, and a few runs more hardly move the figures.
        if self._usual is None or self._added_since > len(self._runs) // 25:
            costs = sorted(usd for _, usd in self._runs if usd is not None)
            usd = percentile(costs, _SHARE) if 2 * len(costs) > len(self._runs) else None
            steps = percentile(sorted(steps for steps, _ in self._runs), _SHARE)
            self._usual, self._added_since = UsualRun(self._name, len(self._runs), steps, usd), 0
        return self._usual


class UsualRuns:
    """Until its root arrives a run often goes by its service's name. It is then compared with all of that service."""

    def __init__(self) -> None:
        self._finished: OrderedDict[tuple[str | None, str | None], _FinishedRuns] = OrderedDict()

    def add(self, run: FinishedRun) -> None:
        if not run.steps:
            return
        for name in {run.agent, run.service}:
            key = (run.service, name)
            if key not in self._finished:
                self._finished[key] = _FinishedRuns(name or "unnamed agents")
            self._finished[key].add(run)
            self._finished.move_to_end(key)
        while len(self._finished) > _MOST_AGENTS:
            self._finished.popitem(last=False)

    def of(self, service: str | None, agent: str | None) -> UsualRun | None:
        finished = self._finished.get((service, agent))
        return finished.usual() if finished else None
