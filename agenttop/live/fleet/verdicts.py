"""Which runs must stop. Kept apart from the window, so that a halt outlives its run's spans."""

from collections import OrderedDict

from agenttop.config.live import RuleName, Verdict
from agenttop.live.alerts import Alert

_MOST_REMEMBERED = 50_000
_RANK = {verdict: rank for rank, verdict in enumerate(Verdict)}


class Verdicts:
    """A `run_id` is a trace id, or names the run of a session. The fragments of that run share its halt."""

    def __init__(self) -> None:
        self._halts: OrderedDict[str, Alert] = OrderedDict()
        self._session_runs: OrderedDict[str, str] = OrderedDict()
        self._halt_of_unknown: Alert | None = None

    def halt_of(self, trace_id: str) -> Alert | None:
        return self._halts.get(trace_id) or self._halts.get(self._session_runs.get(trace_id, ""))

    def join(self, trace_id: str, session_run: str) -> None:
        self._session_runs[trace_id] = session_run
        if len(self._session_runs) > _MOST_REMEMBERED:
            self._session_runs.popitem(last=False)

    def impose(self, run_id: str, alert: Alert) -> None:
        """The first reason stands until a sterner verdict comes."""
        standing = self._halts.get(run_id)
        if _RANK[alert.verdict] > _RANK[standing.verdict if standing else Verdict.CONTINUE]:
            self._halts[run_id] = alert
            if len(self._halts) > _MOST_REMEMBERED:
                self._halts.popitem(last=False)

    def impose_on_unknown(self, alert: Alert) -> None:
        if alert.verdict is not Verdict.CONTINUE:
            self._halt_of_unknown = alert

    def lift(self, run_id: str) -> Alert | None:
        shared = self._halts.pop(self._session_runs.get(run_id, ""), None)
        return self._halts.pop(run_id, shared)

    def end_replan(self, run_id: str) -> None:
        """The run is no longer stuck, so the new plan has led somewhere."""
        halt = self._halts.get(run_id)
        if halt and (halt.rule, halt.verdict) == (RuleName.LOOP, Verdict.HALT_AND_REPLAN):
            del self._halts[run_id]

    def asked_about(self, trace_id: str, known: bool) -> Alert | None:
        """The halt that an agent is told of. One that is still asked about is the last to be forgotten."""
        if trace_id in self._halts:
            self._halts.move_to_end(trace_id)
        return self.halt_of(trace_id) or (None if known else self._halt_of_unknown)
