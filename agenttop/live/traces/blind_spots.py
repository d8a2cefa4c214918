"""What the rules cannot see. A kill switch that is silently blind is worse than none."""

from collections.abc import Iterator

from agenttop.config.settings import Settings
from agenttop.live.rows import RunRow
from agenttop.live.traces.evidence import RunEvidence, calls_of
from agenttop.live.traces.progress import shows_answer
from agenttop.model.text import one_line
from agenttop.semantics.reading import Reading

# Log records are sent apart from their spans, and may be this many loops behind.
_LOOPS_OF_PATIENCE = 3
_MOST_MODELS = 1000


class BlindSpots:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._models_with_tokens: set[str] = set()

    def find(self, row: RunRow, evidence: RunEvidence, gets_logs: bool) -> Iterator[str]:
        settings = self._settings
        if settings.alerts.loop.enabled and _hides_loops(row, settings.loop.repeats, gets_logs):
            yield (
                f"loops in {one_line(row.summary.service or row.agent, 60)} cannot be seen: tool arguments are not "
                "recorded, or are cut short; `agenttop doctor` says how to turn capture on"
            )
        if settings.alerts.budget.enabled:
            yield from self._uncounted(evidence)

    def _uncounted(self, evidence: RunEvidence) -> Iterator[str]:
        budget, with_tokens = self._settings.alerts.budget, self._models_with_tokens
        in_usd = budget.run_usd is not None or budget.fleet_usd is not None
        in_tokens = budget.run_tokens is not None or budget.fleet_tokens is not None
        if not (in_usd or in_tokens):
            return
        if len(with_tokens) < _MOST_MODELS:
            with_tokens.update(call.name for _, call in evidence.models if call.tokens is not None)
        cut_short = _maybe_cut_short(evidence.reading)
        for span, call in evidence.models:
            if call.error is not None or not call.billed:
                continue
            if call.tokens is None and (in_tokens or call.usd is None):
                name, usually_counted = one_line(call.name, 60), call.name in with_tokens
                if span not in cut_short:
                    some = "some " * usually_counted
                    yield f"{some}calls to {name} record no tokens, so the budget does not count them"
                elif not usually_counted:
                    yield f"a call to {name} recorded no answer and no tokens, so the budget does not count it"
            elif in_usd and call.usd is None:
                yield (
                    f"{one_line(call.name, 60)} has no known price, so the budget does not count it; "
                    "add it to [prices] in the config file, or set a token budget"
                )


def _maybe_cut_short(reading: Reading) -> set[int]:
    """The spans of model calls that show no answer, and that no call followed. Their lack of tokens says nothing."""
    silent = [call for call in reading.model_calls if not shows_answer(reading, call)]
    last_start_ns = max([call.start_ns for call in calls_of(reading)]) if silent else 0
    return {call.span for call in silent if call.end_ns > last_start_ns}


def _hides_loops(row: RunRow, repeats: int, gets_logs: bool) -> bool:
    """Arguments may come after their call: in the model's span, in the next prompt, or in a log record."""
    if row.summary.looping is not None:
        return False
    if row.finished:
        return not gets_logs or row.summary.tool_calls >= repeats
    return row.summary.tool_calls >= repeats * (_LOOPS_OF_PATIENCE if gets_logs else 1)
