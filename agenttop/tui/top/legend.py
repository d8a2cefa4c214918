"""What the screen's words mean, for the help."""

from agenttop.tui.widgets.cells import Cell, Line, fit
from agenttop.tui.widgets.palette import Ink

_MEANINGS: tuple[tuple[str, Ink, str], ...] = (
    ("looping", "alarm", "repeats a tool call and learns nothing new"),
    ("stalled", "warning", "has not ended, and sends no more spans"),
    ("failed", "warning", "ended with an error, or after it was stuck"),
    ("HALT", "alarm", "its verdict is halt; REPLAN is halt_and_replan"),
    ("FLAG", "alarm", "a halt is advised, but no agent can ask this source"),
    ("useful", "plain", "the share of steps that brought something new"),
    ("loop", "plain", "how alike its latest tool arguments are, 0 to 1"),
    ("Fails", "plain", "failed tool calls and model attempts, in the last minute"),
    ("in flight", "plain", "the most calls at once in the window"),
    ("? ≥ ~", "plain", "unknown, at least, estimated"),
)
LEGEND: list[Line] = [[Cell(fit(word, 11), ink), Cell(meaning)] for word, ink, meaning in _MEANINGS]
