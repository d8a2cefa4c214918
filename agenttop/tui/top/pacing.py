"""When to ask for the next snapshot."""

from time import monotonic

GLANCE_S = 0.1
_REFRESH_S, _SLOWEST_REFRESH_S = 1.0, 3.0
# A full window is summed up less often, so that it takes at most this share of the time.
_WORK_SHARE = 0.1
# From this many runs to read, the figures are out of date however often they are drawn.
BACKLOG_RUNS = 100


class Pacer:
    """Ask `is_due` every `GLANCE_S`. One snapshot is awaited at a time.

    A backlog slows the snapshots, which would take time from reading it. Its end, or a new alert, brings one forward.
    """

    def __init__(self) -> None:
        self._awaiting = self._had_backlog = False
        self._asked_at = self._due = self._due_for_alert = 0.0

    def is_due(self, alerted: bool, unread_runs: int) -> bool:
        self._had_backlog |= unread_runs >= BACKLOG_RUNS
        if self._had_backlog and not unread_runs:
            self._had_backlog, self._due = False, 0
        return not self._awaiting and monotonic() >= min(self._due, self._due_for_alert if alerted else self._due)

    def asked(self) -> None:
        self._awaiting, self._asked_at = True, monotonic()
        self._due = self._asked_at + _SLOWEST_REFRESH_S

    def answered(self) -> None:
        rest_s = max((monotonic() - self._asked_at) / _WORK_SHARE, _REFRESH_S - GLANCE_S / 2)
        self._awaiting, self._due_for_alert = False, self._asked_at + min(rest_s / 4, _REFRESH_S)
        if not self._had_backlog:
            self._due = min(self._due, self._asked_at + rest_s)

    def hurry(self) -> None:
        self._due = 0
