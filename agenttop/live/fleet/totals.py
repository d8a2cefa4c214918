"""The runs in the window, and what their calls add up to."""

from collections import deque
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from agenttop.live.facts import CallFacts
from agenttop.live.fleet.ledger import CallLedger
from agenttop.live.fleet.rates import Spending
from agenttop.live.fleet.shared_calls import CallOwners
from agenttop.live.messages import RunRead, Trigger
from agenttop.live.rows import RunRow

_NO_FACTS = CallFacts()


class TrackedRun:
    """What the fleet keeps of one run."""

    def __init__(self, row: RunRow, is_new: bool) -> None:
        self.row = row
        # The facts of its open steps as they were reported, and without the calls that other runs count.
        self.reported = self.open = _NO_FACTS
        self.settled: deque[CallFacts] = deque()
        # The alerts of fleet rules that have fired for it.
        self.episodes: set[Hashable] = set()
        # A run counts only while it passes `--where`, which may not be known until its root arrives.
        self.shown = False
        self.held_back: list[Trigger] = []
        self.uncounted_run, self.uncounted_spans = is_new, 0


class FleetTotals:
    def __init__(self) -> None:
        self.runs: dict[str, TrackedRun] = {}
        self.ledger, self.spending = CallLedger(), Spending()
        self._owners = CallOwners()
        # Since the start, evicted or not.
        self.span_count = self.run_count = self.evicted_spans = self.evicted_runs = 0
        # Those that have never passed `--where`.
        self.left_out_runs = 0

    def shown_runs(self) -> Iterator[TrackedRun]:
        return (run for run in self.runs.values() if run.shown)

    def update(self, read: RunRead, now_ns: int) -> TrackedRun:
        if (run := self.runs.get(read.row.trace_id)) is None:
            run = self.runs[read.row.trace_id] = TrackedRun(read.row, read.is_new)
            self.left_out_runs += read.is_new and not read.matches
        elif read.matches:
            self.left_out_runs -= run.uncounted_run
        if run.shown:
            self._count(run.open, -1)
        for facts in run.settled if run.shown != read.matches else ():
            self._count(facts, 1 if read.matches else -1)
        run.row, run.reported, run.shown = read.row, read.open, read.matches
        run.open, settled = self._own(run, read.open), self._own(run, read.settled) if read.settled else None
        run.uncounted_spans += read.new_spans
        if settled is not None:
            run.settled.append(settled)
        if run.shown:
            for facts in filter(None, (run.open, settled)):
                self._count(facts, 1)
            self.spending.count_spans(run.uncounted_spans, run.row.summary.start_ns, now_ns)
            self.span_count += run.uncounted_spans
            self.run_count += run.uncounted_run
            run.uncounted_run, run.uncounted_spans = False, 0
        return run

    def add_details(self, row: RunRow, facts: CallFacts) -> None:
        run = self.runs[row.trace_id]
        before, run.row, run.reported, run.open = run.open, row, facts, self._own(run, facts)
        if run.shown:
            self._count(before, -1)
            self._count(run.open, 1)

    def evict_steps(self, trace_id: str, span_count: int) -> None:
        if (run := self.runs.get(trace_id)) and run.settled:
            facts = run.settled.popleft()
            if run.shown:
                self.ledger.count(facts, -1)
                self.evicted_spans += span_count

    def evict_run(self, trace_id: str, span_count: int) -> None:
        self.release_facts(trace_id)
        if (run := self.runs.pop(trace_id, None)) and run.shown:
            self.evicted_spans += span_count
            self.evicted_runs += 1

    def release_facts(self, trace_id: str) -> None:
        """A run's calls leave the tables. What they cost stays spent."""
        if run := self.runs.get(trace_id):
            for facts in (run.open, *run.settled) if run.shown else ():
                self.ledger.count(facts, -1)
            run.row = replace(run.row, awaits_details=False)
            run.reported, run.open, run.settled = _NO_FACTS, _NO_FACTS, deque()

    def _own(self, run: TrackedRun, facts: CallFacts) -> CallFacts:
        if not (run.shown and facts.shared):
            return facts
        for trace_id in self._owners.claim(run.row.trace_id, facts):
            if (loser := self.runs.get(trace_id)) and loser.shown:
                self._count(loser.open, -1)
                loser.open = self._owners.own_facts(trace_id, loser.reported)
                self._count(loser.open, 1)
        return self._owners.own_facts(run.row.trace_id, facts)

    def _count(self, facts: CallFacts, sign: int) -> None:
        self.ledger.count(facts, sign)
        self.spending.count_calls(facts, sign)
