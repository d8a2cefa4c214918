"""One call that several traces record, such as a client's and its gateway's, counts once in the fleet's totals."""

from collections import OrderedDict

from msgspec import Struct

from agenttop.live.facts import CallFacts
from agenttop.semantics.calls.call_ids import CallRecord, same_call

_MOST_CALLS = 50_000


class _Owner(Struct, frozen=True, gc=False):
    trace_id: str
    record: CallRecord
    has_tokens: bool


class CallOwners:
    """The record that came first counts, unless only a later one has the tokens."""

    def __init__(self) -> None:
        self._owners: OrderedDict[str, _Owner] = OrderedDict()

    def claim(self, trace_id: str, facts: CallFacts) -> set[str]:
        """Returns the runs that lose a call to this one."""
        losers = set()
        for call in facts.shared:
            rival = self._rival(trace_id, call.record)
            if rival is None or (call.has_tokens and not rival.has_tokens):
                self._owners[call.record.id] = _Owner(trace_id, call.record, call.has_tokens)
                losers.update([rival.trace_id] if rival else [])
        while len(self._owners) > _MOST_CALLS:
            self._owners.popitem(last=False)
        return losers

    def own_facts(self, trace_id: str, facts: CallFacts) -> CallFacts:
        """Without the calls that another run counts."""
        others = {id(part) for call in facts.shared if self._rival(trace_id, call.record) for part in call.parts}
        if not others:
            return facts
        return CallFacts(
            [use for use in facts.tools if id(use) not in others],
            [use for use in facts.models if id(use) not in others],
            [use for use in facts.resources if id(use) not in others],
            [bill for bill in facts.bills if id(bill) not in others],
        )

    def _rival(self, trace_id: str, record: CallRecord) -> _Owner | None:
        owner = self._owners.get(record.id)
        return owner if owner and owner.trace_id != trace_id and same_call(owner.record, record) else None
