"""Halts a run by hand, or lifts its halt, once the user has said yes."""

from functools import partial

from agenttop.config.live import Verdict
from agenttop.live.requests import GetRun, GetVerdict, HaltRun, LiftHalt
from agenttop.live.rows import RunRow
from agenttop.live.service import LiveService
from agenttop.model.text import one_line
from agenttop.render.top.blocks import run_note, whose_run
from agenttop.tui.shell.app import BaseScreen
from agenttop.tui.shell.background import in_background
from agenttop.tui.top.confirm import ConfirmScreen
from agenttop.tui.widgets.cells import Cell


class HaltDialogue:
    """Where halts are `advisory`, no agent can ask for its verdict, so a run is only flagged."""

    def __init__(self, screen: BaseScreen, service: LiveService, trace_id: str, advisory: bool) -> None:
        self._screen, self._service, self._trace_id, self._advisory = screen, service, trace_id, advisory

    def begin(self) -> None:
        in_background(self._screen, self._standing, lambda found: self._confirm(*found), self._screen.base_app.fail)

    def _standing(self) -> tuple[RunRow | None, Verdict]:
        """Asked afresh: the screen may be paused, and a rule may have halted the run since."""
        return self._service.ask(GetRun(self._trace_id)), self._service.ask(GetVerdict(self._trace_id)).verdict

    def _confirm(self, run: RunRow | None, verdict: Verdict) -> None:
        app = self._screen.base_app
        lift, agent = verdict is not Verdict.CONTINUE, one_line(run.agent, 40) if run else "this run"
        if run is not None and run.finished and not lift:
            app.tell(f"This run of {agent} has already ended, so there is nothing to halt")
            return
        question, outcome = self._wording(agent, lift)

        def decided(yes: bool | None) -> None:
            if yes:
                change = (LiftHalt if lift else HaltRun)(self._trace_id)
                in_background(self._screen, partial(self._service.ask, change), lambda _: app.tell(outcome), app.fail)

        if self._screen.is_active:
            app.push_screen(ConfirmScreen(question, self._notes(run)), decided)

    def _wording(self, agent: str, lift: bool) -> tuple[str, str]:
        if self._advisory:
            return (f"Unflag {agent}?", f"Unflagged {agent}") if lift else (f"Flag {agent}?", f"Flagged {agent}")
        if lift:
            return f"Lift the halt of {agent}?", f"Lifted the halt of {agent}"
        return f"Halt {agent}?", f"The verdict for {agent} is now halt"

    def _notes(self, run: RunRow | None) -> list[Cell]:
        notes = [Cell(f"Run {one_line(self._trace_id, 64)}")]
        if run is not None:
            notes += [Cell(f"For {whose}")] if (whose := whose_run(run)) else []
            notes.append(Cell(one_line(run_note(run)), "quiet"))
        if run is not None and run.finished:
            notes.append(Cell("This run has already ended.", "warning"))
        elif self._advisory:
            told = "Only your actions are told." if self._service.plan.settings.alerts.actions else "It goes on."
            notes.append(Cell(f"The agent cannot ask this source for a verdict. {told}", "warning"))
        return notes
