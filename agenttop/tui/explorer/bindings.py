"""The explorer's keys. The key bar shows as many as fit, in this order."""

from textual.binding import Binding, BindingType


def _hidden(keys: str, action: str, tooltip: str) -> Binding:
    return Binding(keys, action, tooltip=tooltip, show=False)


EXPLORER_BINDINGS: list[BindingType] = [
    Binding("escape", "back", "back", tooltip="Go back a step"),
    Binding("v", "more", "more", tooltip="Show long values, or shorten them"),
    Binding("tab", "app.focus_next", "pane", tooltip="The next pane", system=True),
    *(Binding(str(number), f"finding({number})", show=False) for number in range(2, 10)),
    Binding("1", "finding(1)", "finding", key_display="1-5", tooltip="Go to the span behind a finding", system=True),
    Binding("t", "conversation", "conversation", tooltip="The conversation in words"),
    Binding("slash", "search", "find", tooltip="Find spans by name, error, id or content"),
    Binding("n", "jump('match', 1)", "next", tooltip="The next match"),
    _hidden("N", "jump('match', -1)", "The previous match"),
    Binding("s", "steps", "steps", tooltip="Steps, loops, budget and health"),
    Binding("d", "dependencies", "depends", tooltip="Mark what it waited for and what waits for it"),
    _hidden("left_square_bracket", "follow_edge(-1)", "Go to what it waited for"),
    _hidden("right_square_bracket", "follow_edge(1)", "Go to what waits for it"),
    _hidden("right_curly_bracket", "switch_branch(1)", "The next branch of that step"),
    _hidden("left_curly_bracket", "switch_branch(-1)", "The previous branch of that step"),
    Binding("plus,equals_sign", "zoom(2)", "zoom", tooltip="Zoom in"),
    _hidden("minus,underscore", "zoom(0.5)", "Zoom out"),
    Binding("z", "zoom_to_selection", "fit", tooltip="Zoom to the selection, and back"),
    _hidden("0", "zoom_home", "Show the whole trace"),
    _hidden("comma,H,shift+left", "pan(-0.25)", "Pan to earlier"),
    _hidden("full_stop,L,shift+right", "pan(0.25)", "Pan to later"),
    Binding("f", "flame", "flame", tooltip="Flame view or waterfall"),
    Binding("c", "jump('critical span', 1)", "critical", tooltip="The next span on the critical path"),
    _hidden("C", "jump('critical span', -1)", "The previous span on the critical path"),
    Binding("u", "jump('gap', 1)", "gap", tooltip="The next gap (unaccounted time)"),
    _hidden("U", "jump('gap', -1)", "The previous gap"),
    Binding("e", "jump('error', 1)", "error", tooltip="The next error"),
    _hidden("E", "jump('error', -1)", "The previous error"),
    Binding("o", "critical_only", "path only", tooltip="Only the critical path, or everything"),
    Binding("p", "plumbing", "plumbing", tooltip="Show or hide plumbing and slight gaps"),
    _hidden("left,h", "sideways(-1)", "Fold, or go up; flame: earlier"),
    _hidden("right,l", "sideways(1)", "Unfold, or go in; flame: later"),
    _hidden("space", "fold", "Fold or unfold"),
    _hidden("x", "fold_all", "Fold or unfold everything"),
    _hidden("m", "maximise", "Hide or show the findings and phases"),
    _hidden("w", "warnings", "Warnings and assumptions"),
    _hidden("r", "report", "The whole report"),
    Binding("y", "copy_selection", "copy", tooltip="Copy the selection's detail"),
    _hidden("Y", "copy_report", "Copy the report as Markdown"),
    _hidden("i", "copy_id('span')", "Copy the span id"),
    _hidden("I", "copy_id('trace')", "Copy the trace id"),
]
