"""What was planted in a simulated service, and whether the causes of `why --json` name it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

EPOCH_MS, MINUTE_MS = 1_790_000_000_000, 60_000
# The runs that a cause picks must overlap the affected ones by this much.
_LEAST_OVERLAP = 0.8
# Its start and end may be wrong by this share of the whole period.
_TIME_TOLERANCE = 1 / 12


@dataclass(frozen=True)
class Fault:
    metric: str
    # Each is a fair name for it, with `|` between them.
    mechanisms: str
    # What it does to a run, in the terms of its service.
    effect: Any
    operation: str | None = None
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # How many minutes after the incident's onset it begins, and for how many it lasts.
    delay: float = 0
    minutes: float = inf
    traffic: float = 1


class PlantedIncident:
    """Times are minutes from the start of the period."""

    def __init__(self, faults: list[Fault], onset: float, minutes: float) -> None:
        self.faults, self._onset, self._minutes = faults, onset, minutes
        # For each run: its start, the values that a slice may name, and the faults that it has.
        self.truth: list[tuple[float, set[str], list[bool]]] = []

    def hits(self, fault: Fault, minute: float, labels: Mapping[str, str]) -> bool:
        return self._is_on(fault, minute) and all(labels.get(key) in values for key, values in fault.where.items())

    def mistakes(self, causes: list[dict[str, Any]]) -> list[str]:
        """Each fault must be among as many first causes as there are faults."""
        if not self.faults or not causes:
            return [] if bool(causes) == bool(self.faults) else ["false alarm" if causes else "missed"]
        first = causes[: len(self.faults)]
        judged = (min((self._judge(number, cause) for cause in first), key=len) for number in range(len(self.faults)))
        return [mistake for mistakes in judged for mistake in mistakes]

    def _is_on(self, fault: Fault, minute: float) -> bool:
        return 0 <= minute - self._onset - fault.delay < fault.minutes

    def _judge(self, number: int, cause: dict[str, Any]) -> list[str]:
        fault, tolerance = self.faults[number], _TIME_TOLERANCE * self._minutes
        wanted = [{*value} if isinstance(value, list) else {value} for value in cause["where"].values()]
        during = [run for run in self.truth if self._is_on(fault, run[0])]
        pairs = [(all(any_of & labels for any_of in wanted), hits[number]) for _, labels, hits in during]
        started, ended = (((cause[key] or 0) - EPOCH_MS) / MINUTE_MS for key in ("started_unix_ms", "ended_unix_ms"))
        began = self._onset + fault.delay
        checks = {
            "where": sum(map(all, pairs)) >= _LEAST_OVERLAP * sum(map(any, pairs)),
            "operation": fault.operation in (None, cause["operation"]),
            "mechanism": cause["mechanism"] in fault.mechanisms.split("|"),
            "start": abs(started - began) <= tolerance,
            "end": ended < 0 if fault.minutes == inf else abs(ended - began - fault.minutes) <= tolerance,
        }
        return [name for name, held in checks.items() if not held]
