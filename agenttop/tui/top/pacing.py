"""When to ask for the next snapshot."""

from time import monotonic

GLANCE_S = 0.2
_REFRESH_S, _SLOWEST_REFRESH_S = 1.0, 3.0
# A full window is summed up less often, so that it takes at most this share of the time.
_WORK_SHARE = 0.1


class Pacer:
    """Ask `is_due` every `GLANCE_S`. One snapshot is awaited at a time, and a new alert brings the next one forward."""

    def __init__(self) -> None:
        self._awaiting = False
        self._asked_at = self._due = self._due_for_alert = 0.0

    def is_due(self, alerted: bool) -> bool:
        return not self._awaiting and monotonic() >= (self._due_for_alert if alerted else self._due)

    def asked(self) -> None:
        self._awaiting, self._asked_at = True, monotonic()

    def answered(self) -> None:
        rest_s = max((monotonic() - self._asked_at) / _WORK_SHARE, _REFRESH_S - GLANCE_S / 2)
        self._awaiting, self._due = False, self._asked_at + min(rest_s, _SLOWEST_REFRESH_S)
        self._due_for_alert = self._asked_at + min(rest_s / 4, _REFRESH_S)

    def hurry(self) -> None:
        self._due = 0
