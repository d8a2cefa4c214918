"""What `--where` keeps from the rules. A filter must not disarm them in silence."""

from agenttop.live.fleet.totals import TrackedRun
from agenttop.live.messages import MissingKeys, RunRead
from agenttop.model.text import one_line
from agenttop.runs.conditions import NAMED_KEYS, Condition, format_line
from agenttop.runs.filters import Filters, unknown_key_notice

_MOST_KEYS = 2000


class FilterWarnings:
    """`current` is replaced whole, so any thread may read it. A warning leaves it when it is no longer true."""

    def __init__(self, filters: Filters) -> None:
        self.current: tuple[str, ...] = ()
        self._filters = filters
        self._flag = f"--where {one_line(format_line(filters.where), 60)}"
        # The keys that no run has had, each with its notice. None before the first run.
        self._unseen: dict[str, str] | None = None
        self._attribute_keys: set[str] = set()
        self._any_matched = self._any_judged = False
        self._late: str | None = None

    def take(self, read: RunRead, before: TrackedRun | None) -> None:
        """`before` is the run as it was until this reading."""
        if not self._filters.where:
            return
        self._update_keys(read.missing_keys or MissingKeys())
        self._any_matched |= read.matches
        self._any_judged |= read.row.has_calls or read.row.finished
        if before and not before.shown and read.matches and self._late is None:
            self._late = self._lateness(before, read)
        warnings = [*(self._unseen or {}).values()]
        if not self._any_matched:
            warnings.append(f"no run has matched {self._flag} so far, and the rules apply only to runs that do")
        self.current = tuple(filter(None, (*warnings, self._late))) if self._any_judged else ()

    def _update_keys(self, missing: MissingKeys) -> None:
        # Each shard knows only its own runs.
        known, count = self._unseen, len(self._attribute_keys)
        keys = [key for key in missing.keys if known is None or key in known]
        if count < _MOST_KEYS:
            self._attribute_keys |= missing.attribute_keys
        if known is None or len(keys) < len(known) or len(self._attribute_keys) > count:
            self._unseen = {key: self._key_notice(key) for key in keys}

    def _key_notice(self, key: str) -> str:
        if key in NAMED_KEYS and any(each.key == key and not each.negated for each in self._filters.where):
            return f"no run has named its {key} so far; some name it only as they end, too late for a halt"
        return unknown_key_notice(key, sorted(self._attribute_keys))

    def _lateness(self, before: TrackedRun, read: RunRead) -> str | None:
        if read.row.finished and before.row.has_calls and not before.row.finished:
            when = "only as it ended, too late to halt it"
        elif before.held_back:
            when = "late, which held its alerts back"
        else:
            return None
        service = before.row.summary.service
        if service and not service.startswith("unknown_service"):
            advice = f"use --where {one_line(format_line([Condition.equal('service', service)]), 60)}"
        else:
            advice = "set OTEL_SERVICE_NAME, and filter on service"
        return f"a run matched {self._flag} {when}; {advice}, which every span has"
