"""The text under the charts: the causes, and then what else is worth knowing. Most passages lead to their runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textual.binding import Binding

from agenttop.fleet.why.explain import conditions_of
from agenttop.fleet.why.result import Cause, Explanation
from agenttop.render.why import context
from agenttop.render.why.sentences import (
    cause_details,
    cause_title,
    distinct_causes,
    error_text,
    headline,
    one_for_each_fault,
)
from agenttop.runs.conditions import Condition
from agenttop.tui.runs.opening import culprit_of
from agenttop.tui.shell.views import Culprit
from agenttop.tui.widgets.cells import wrapped
from agenttop.tui.widgets.passages import Passage, PassageList, heading, marked

_MOST_ERRORS = 8


class RunsTarget(NamedTuple):
    """The runs that a passage is about."""

    conditions: Sequence[Condition]
    example: str
    culprit: Culprit | None = None
    normal: str | None = None
    started_ns: int | None = None
    ended_ns: int | None = None


class CauseList(PassageList[RunsTarget]):
    DEFAULT_CSS = "CauseList { height: 1fr; }"
    BINDINGS = [Binding("enter", "choose", "runs", tooltip="List the runs of the selected cause or stretch of time")]

    def __init__(self, explanation: Explanation) -> None:
        super().__init__()
        self._explanation = explanation

    def passages(self, width: int) -> Iterator[Passage[RunsTarget]]:
        explanation = self._explanation
        if not explanation.causes:
            yield Passage(wrapped(headline(explanation), width, "strong", 0))
        for number, cause in enumerate(distinct_causes(explanation), 1):
            yield from [Passage([[]])] * (number > 1)
            yield self._cause(f"{number}.", cause, width)
        sections: dict[str, list[Passage[RunsTarget]]] = {
            "Other changes": [Passage(marked("-", text, width)) for text in context.side_change_texts(explanation)],
            "Loops and unfinished runs": list(self._stuck_runs(width)),
            "Failed calls": list(self._errors(width)),
            "Spend": list(self._spend(width)),
            "Notes": [Passage(marked("!", text, width, "warning")) for text in context.list_warnings(explanation)],
        }
        standing = [self._cause("-", cause, width) for cause in one_for_each_fault(explanation.standing)]
        listed = list(sections.items())
        # With no change to explain, what was always so is the answer. Otherwise it is background.
        place = -1 if explanation.causes or explanation.stretch_ns else 0
        listed.insert(place, ("What has always set the worst runs apart", standing))
        for title, passages in listed:
            if passages:
                yield Passage([[], heading(title, width)])
                yield from passages

    def _cause(self, marker: str, cause: Cause, width: int) -> Passage[RunsTarget]:
        title = marked(marker, cause_title(cause, self._explanation), width, "strong")
        details = wrapped(" ".join(cause_details(cause, self._explanation)), width, "plain", len(marker) + 1)
        runs = (cause.example_trace_id, culprit_of(cause), cause.normal_trace_id)
        return Passage(title + details, RunsTarget(conditions_of(cause), *runs, cause.started_ns, cause.ended_ns))

    def _stuck_runs(self, width: int) -> Iterator[Passage[RunsTarget]]:
        started_ns, ended_ns = self._explanation.stretch_ns or (None, None)
        for stuck in self._explanation.stuck:
            text = context.stuck_text(stuck, self._explanation.end_ns)
            yield Passage(
                marked("-", text, width),
                RunsTarget(conditions_of(stuck), stuck.example_trace_id, None, None, started_ns, ended_ns),
            )

    def _errors(self, width: int) -> Iterator[Passage[RunsTarget]]:
        for group in self._explanation.errors[:_MOST_ERRORS]:
            culprit = Culprit(group.operation, failed=True) if group.operation else None
            started_ns, ended_ns = self._explanation.stretch_ns or (None, None)
            target = RunsTarget(conditions_of(group), group.example_trace_id, culprit, None, started_ns, ended_ns)
            yield Passage(marked("-", error_text(group), width), target)

    def _spend(self, width: int) -> Iterator[Passage[RunsTarget]]:
        explanation = self._explanation
        if explanation.cost_split:
            yield Passage(marked("-", context.split_text(explanation.cost_split), width))
        started_ns, ended_ns = explanation.stretch_ns or (None, None)
        spenders = (("User", "user", explanation.top_users), ("Conversation", "session", explanation.top_sessions))
        for noun, key, listed in spenders:
            for each in listed:
                conditions = [Condition.equal(key, each.name)]
                target = RunsTarget(conditions, each.example_trace_id, None, None, started_ns, ended_ns)
                yield Passage(marked("-", f"{noun} {context.spender_text(each, explanation)}", width), target)
        for growth in explanation.growing_contexts:
            target = RunsTarget([Condition.equal("session", growth.session)], growth.example_trace_id)
            yield Passage(marked("-", context.growth_text(growth), width), target)
